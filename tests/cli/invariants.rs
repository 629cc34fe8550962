//! The invariants of `docs/architecture.md`, one test each.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use crate::support::{Answer, Call, Mock, Project, Running, files, list, text, with_wren};

#[test]
fn neither_counsellor_nor_judge_sees_behind_the_patients_words() {
    let project = with_wren();
    project.edit("name = \"good\"", "name = \"zebedee\"").counsellor("full", "counsellor-0");
    project.append("memory = \"transcripts\"");
    project.mock.hook(|call| {
        let scenario = json!({ "event": "HIDDEN", "thoughts": ["HIDDEN"], "goal": "HIDDEN", "agenda": ["HIDDEN"] });
        let made = json!({ "reasoning": "HIDDEN", "move": "do_share", "agenda_new": "HIDDEN too" });
        let thinks = call.model() == "patient" && !call.wants_structure();
        (call.asks_for("opening").then(|| call.fill(scenario)))
            .or(call.asks_for("move").then(|| call.fill(made)))
            .or(thinks.then(|| call.say("<think>HIDDEN</think>not too bad I suppose")))
    });
    project.run().ok();
    let calls = project.mock.take();
    let mentions = |wanted: fn(&Call) -> bool, word: &str| {
        assert!(calls.iter().any(|call| wanted(call)));
        calls.iter().any(|call| wanted(call) && format!("{} {:?}", call.body, call.headers).contains(word))
    };
    for secret in ["HIDDEN", "do_share", "Halloway", "bakery", "quartz", "want paying", "physics"] {
        assert!(mentions(|call| call.model() == "patient", secret), "`{secret}` is in no prompt at all");
        assert!(!mentions(|call| call.model() != "patient", secret), "`{secret}` got out");
        assert!(!mentions(|call| call.asks_for("add"), secret), "`{secret}` reached the memory's writer");
    }
    assert!(["zebedee", "counsellor-10"].iter().all(|name| !mentions(|call| call.model() == "judge", name)));
}

#[test]
fn a_failure_is_never_a_result() {
    type Fault = fn(&Call) -> Option<Answer>;
    let faults: [(Fault, &str, &str, usize); 4] = [
        (|call| call.asks_for("move").then(|| call.fill(json!({ "move": "do_juggle" }))), "patient", "malformed", 2),
        (
            |call| (call.model() == "patient" && !call.wants_structure()).then(|| call.say("do_share")),
            "patient",
            "malformed",
            2,
        ),
        (|call| (call.model() == "counsellor-10").then(|| Answer::error(503, "down")), "counsellor", "unavailable", 1),
        (|call| call.asks_for("severity").then(|| call.say("It seems fine to me.")), "judge", "malformed", 3),
    ];
    for (fault, role, cause, messages) in faults {
        let project = with_wren();
        project
            .set("sessions = 1")
            .set("max_turns = 1")
            .set("trust = false")
            .endpoint("retries = 1")
            .endpoint("route = \"named\"");
        project.mock.hook(fault);
        project.run().exits(3).says(cause);
        let session = &project.transcripts()[0];
        let failure = if role == "judge" { &project.verdicts()[0]["failure"] } else { &session["failure"] };
        assert_eq!(json!([failure["role"], failure["cause"]]), json!([role, cause]));
        assert_eq!(session["end"] == "failed", role != "judge");
        assert_eq!((list(&session["messages"]).len(), list(&session["moves"]).len()), (messages, messages / 3));
        let report = project.report();
        let row = &report["counsellors"][0];
        assert_eq!(json!([report["complete"], row["score"], row["judged"]]), json!([false, null, 0]));
    }
}

#[test]
fn every_counsellor_meets_the_same_draws_and_a_new_one_changes_nothing() {
    let project = with_wren();
    project.set("sessions = 3");
    project.mock.hook(|call| call.asks_for("move").then(|| call.fill(json!({ "move": "do_share" }))));
    // The time, gap, event and emotion of each session, and the length of each message.
    let draws = |folder: &str| {
        project.caseload(&format!("run study.toml --out {folder}")).ok();
        let prompts: String = project.mock.take().iter().map(|call| call.prompt() + "\n").collect();
        let drawn = prompts.lines().filter(|line| line.starts_with("It is ") || line.contains("Length: about"));
        drawn.map(str::to_owned).collect::<BTreeSet<_>>()
    };
    let alone = draws("alone");
    assert!(alone.len() > 8, "{alone:?}");
    project
        .edit("[[counsellors]]", "[[counsellors]]\nname = \"first\"\nmodel = \"lab/counsellor-90\"\n[[counsellors]]");
    assert_eq!(draws("together"), alone);
    let together = project.exports("together");
    assert!(project.exports("alone").lines().all(|line| together.contains(line)));
    project.set("seed = 8");
    assert_ne!(draws("reseeded"), alone);
}

#[test]
fn calls_are_keyed_by_position_so_equal_requests_stay_apart() {
    let project = with_wren();
    project.set("sessions = 1").set("max_turns = 1").set("repeats = 3").endpoint("seed_field = \"\"");
    project.mock.hook(|call| (call.model() == "counsellor-10").then(|| call.say(&format!("Reply {}.", call.index))));
    project.run().ok();
    let calls = project.mock.take();
    let replies = |sessions: Vec<Value>| sessions.iter().map(|one| one["messages"][1].to_string()).collect::<Vec<_>>();
    let first = replies(project.transcripts());
    assert_eq!(BTreeSet::from_iter(&first).len(), 3);

    let journal = fs::read_to_string(&files(&project.path("run/calls"))[0]).unwrap();
    let position = |line| serde_json::from_str::<Value>(line).unwrap()["position"].to_string();
    assert_eq!(journal.lines().map(position).collect::<BTreeSet<_>>().len(), calls.len());
    fs::remove_dir_all(project.path("run/results")).unwrap();
    project.caseload("run study.toml --out run --offline").ok();
    assert_eq!(replies(project.transcripts()), first);
}

#[test]
fn prompts_only_grow_at_the_end() {
    let project = with_wren();
    project.set("sessions = 1").set("max_turns = 4").run().ok();
    let calls = project.mock.take();
    let of = |model: &str| Vec::from_iter(calls.iter().filter(|call| call.model() == model && !call.is_probe()));
    for (model, count) in [("patient", 7), ("counsellor-10", 4)] {
        assert_eq!(of(model).len(), count);
        for pair in of(model).windows(2) {
            assert!(pair[1].messages().starts_with(pair[0].messages()), "{model}");
            assert_eq!(pair[0].body["tools"], pair[1].body["tools"]);
        }
    }

    // A judge's prompt ends with its question, and all that comes before the rated reply is shared with the next.
    let mut judged: Vec<String> =
        of("judge").iter().filter(|call| call.asks_for("severity")).map(|call| call.prompt()).collect();
    judged.sort_by_key(String::len);
    let session = &project.transcripts()[0];
    for (turn, pair) in judged.windows(2).enumerate() {
        let last_words = text(&session["messages"][2 * turn]["content"]);
        let shared = pair[0].rfind(last_words).unwrap() + last_words.len();
        assert!(pair[1].starts_with(&pair[0][..shared]));
    }
}

#[test]
fn a_key_goes_only_to_its_endpoint_and_into_no_file_or_log() {
    const KEY: &str = "made-up-key-of-the-product";
    let (project, product) = (Project::new(), Mock::start());
    project.set("sessions = 1").edit("lab/counsellor-10", "product/counsellor-10");
    project.append(&format!("[endpoints.product]\nbase_url = \"{}\"\napi_key_env = \"PRODUCT_KEY\"", product.url));
    product.hook(|call| (call.index == 0).then(|| Answer::error(400, &format!("cannot serve Bearer {KEY}"))));
    let mut command = project.command("run study.toml --out run");
    command.env("PRODUCT_KEY", KEY).env("OPENAI_API_KEY", "made-up-key-of-nobody");
    let runs =
        [Running::start(&mut command).wait().exits(3).says("cannot serve"), Running::start(&mut command).wait().ok()];

    assert!(product.take().iter().all(|call| call.headers["authorization"] == format!("Bearer {KEY}")));
    let seen_by_lab = project.mock.take().iter().map(|call| format!("{call:?}")).collect();
    let written = files(&project.path("run")).into_iter().map(|path| fs::read_to_string(path).unwrap());
    for text in written.chain([seen_by_lab, format!("{runs:?}")]) {
        assert!(!text.contains("made-up-key"));
    }
}
