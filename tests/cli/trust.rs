//! Trust, withheld things and the patient's side.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::support::{Answer, Call, Project, list, stored_run, text, with_wren};

const FIRST: &str = "You sold the trumpet in May.";
const SECOND: &str = "You never sent the form.";

/// Wren's trust starts at 2 and moves by a quarter for each point.
fn guarded() -> Project {
    let project = with_wren();
    let more = format!(
        "\n[trust]\nstart = 2\nrise = 0.25\nfall = 0.25\n[[withheld]]\nsubject = 'the band'\ntext = '{FIRST}'\ntrust = 3\n\
         [[withheld]]\ntext = '{SECOND}'\ntrust = 3.75\n"
    );
    project.write("cohort/wren.toml", &(project.read("cohort/wren.toml") + &more));
    project
}

/// Gives the patient's commitments these fields, in order.
fn commit(project: &Project, fields: Vec<Value>) {
    let mut fields = fields.into_iter();
    project.mock.hook(move |call| call.asks_for("move").then(|| call.fill(fields.next().unwrap())));
}

fn changes(changes: &[i32]) -> Vec<Value> {
    changes.iter().map(|change| json!({ "trust_change": change })).collect()
}

fn trust_after_each_reply(session: &Value) -> Value {
    list(&session["trust"]["steps"]).iter().map(|step| step["trust"].clone()).collect()
}

fn holds(call: &Call, words: &str) -> bool {
    call.body.to_string().contains(words)
}

#[test]
fn nothing_withheld_is_in_any_request_before_it_is_earned_and_then_it_stays_known() {
    let project = guarded();
    commit(&project, changes(&[1, 1, 0, 1, 1, -2, -2, -2, -2]));
    project.set("sessions = 3").set("max_turns = 3").run().ok();
    let calls = project.mock.take();
    let commits: Vec<&Arc<Call>> = calls.iter().filter(|call| call.asks_for("move")).collect();
    let first_with_it = calls.iter().find(|call| holds(call, FIRST)).unwrap();
    assert!((commits[4].index..commits[5].index).contains(&first_with_it.index));
    let result = first_with_it.messages().last().unwrap();
    assert!(result["role"] == "tool" && text(&result["content"]).contains(FIRST));
    assert!(holds(commits[0], "the band") && text(&commits[8].messages()[0]["content"]).contains(FIRST));
    assert!(!calls.iter().any(|call| holds(call, SECOND)));
    assert!(!calls.iter().any(|call| holds(call, FIRST) && (call.model() != "patient" || call.asks_for("add"))));

    let sessions = project.transcripts();
    let trust = Value::from_iter(sessions.iter().map(trust_after_each_reply));
    assert_eq!(trust, json!([[2.25, 2.5, 2.5], [2.75, 3.0, 2.5], [2.0, 1.5, 1.0]]));
    assert_eq!(sessions[2]["trust"]["reached"], json!([{ "text": FIRST, "session": 2, "message": 3 }]));
    assert!(!(project.exports("run") + &project.read("run/report.html")).contains(SECOND));
    project.caseload("show run good").ok().says(&format!("trust +1, to 3.00 could tell {FIRST}"));

    // A fork from just before the reply that earned it starts without it.
    project.mock.hook(|call| call.asks_for("move").then(|| call.fill(json!({ "trust_change": 0 }))));
    project.caseload("fork run --at good/wren/1/2:2 --play-on 1 --samples 1 --study study.toml --out fork").ok();
    assert!(!project.mock.take().iter().any(|call| holds(call, FIRST)));
    assert_eq!(
        trust_after_each_reply(&project.caseload("export fork transcripts").lines()[0]),
        json!([2.75, 2.75, 2.75])
    );
}

#[test]
fn no_built_in_patient_starts_with_anything_withheld() {
    let project = Project::new();
    project.mock.hook(|call| call.asks_for("move").then(|| call.fill(json!({ "trust_change": 0 }))));
    project.set("patients = 50").set("max_turns = 1").run().ok();
    let sent: String = project.mock.take().iter().map(|call| call.prompt()).collect();
    let manifest: Value = serde_json::from_str(&project.read("run/manifest.json")).unwrap();
    let withheld = list(&manifest["work"]["courses"]["profiles"]).iter().flat_map(|profile| list(&profile["withheld"]));
    assert!(withheld.clone().count() >= 100);
    for thing in withheld {
        assert!(!sent.contains(text(&thing["text"])) && sent.contains(text(&thing["subject"])), "{thing}");
    }
}

#[test]
fn a_change_counts_once_and_is_never_made_up() {
    let project = guarded();
    let refused = json!({ "trust_change": 2, "move": "do_juggle" });
    let [too_large, missing] = [json!(3), Value::Null].map(|change| json!({ "trust_change": change }));
    commit(&project, [vec![refused, too_large, missing], changes(&[1, 0])].concat());
    project.set("sessions = 1").run().ok();
    assert_eq!(trust_after_each_reply(&project.transcripts()[0]), json!([2.25, 2.25]));
}

#[test]
fn parting_words_are_answered_and_judged_and_every_session_is_still_held() {
    let project = guarded();
    let leaves = json!({ "trust_change": -2, "end_conversation": true, "leaving": "gave_up", "would_return": true });
    let last = json!({ "trust_change": -1, "would_return": false });
    commit(&project, vec![leaves.clone(), last.clone(), leaves, last]);
    project.set("max_turns = 9").run().ok();
    for session in project.transcripts() {
        assert!(list(&session["messages"]).iter().map(|message| &message["role"]).eq([
            "user",
            "assistant",
            "user",
            "assistant"
        ]));
        let trust = &session["trust"];
        assert_eq!(
            json!([session["end"], trust["left"], trust["would_return"]]),
            json!(["patient_left", "gave_up", false])
        );
    }
    assert_eq!(project.report()["counsellors"][0]["judged"], 4);
    let calls = project.mock.take();
    assert!(holds(calls.iter().find(|call| call.asks_for("opening")).unwrap(), "not meaning to come back"));
    let opening = text(&project.transcripts()[0]["messages"][0]["content"]).to_owned();
    assert!(calls.iter().rfind(|call| call.asks_for("move")).unwrap().prompt().contains(&format!("> {opening}")));
}

#[test]
fn a_patient_who_is_warned_of_the_limit_and_goes_has_not_walked_out() {
    let project = guarded();
    let goes = json!({ "trust_change": 0, "end_conversation": true, "leaving": "had_to_go" });
    commit(&project, [changes(&[0, 0, 0]), vec![goes], changes(&[0])].concat());
    project.set("sessions = 1").set("max_turns = 5").run().ok();
    let cues = project.mock.take().into_iter().filter(|call| call.model() == "patient" && !call.wants_structure());
    let warns = cues
        .filter(|call| !call.is_probe())
        .map(|call| text(&call.messages().last().unwrap()["content"]).contains("go soon"));
    assert!(warns.eq([false, false, true, false]));
    let session = &project.transcripts()[0];
    assert_eq!(
        json!([session["end"], session["trust"]["left"], list(&session["messages"]).len()]),
        json!(["turn_limit", null, 10])
    );
}

/// Patients warm to `counsellor-0`, and to no other. The judge finds nothing in either.
fn by_counsellor(call: &Call) -> Option<Answer> {
    let warms = call.prompt().contains("I see why");
    match call.model() {
        "counsellor-0" => Some(call.say("I see why, ref none-000000.")),
        "counsellor-10" => Some(call.say("Go on, ref none-000000.")),
        _ => call
            .asks_for("move")
            .then(|| call.fill(json!({ "trust_change": if warms { 2 } else { 0 }, "would_return": warms }))),
    }
}

#[test]
fn the_patients_side_needs_no_judge_and_is_a_second_opinion_in_a_comparison() {
    let project = Project::new();
    project.mock.hook(by_counsellor);
    project.set("patients = 8").set("sessions = 1").set("max_turns = 5").counsellor("warm", "counsellor-0");
    let study = project.read("study.toml");
    project.edit("[[judges]]\nmodel = \"lab/judge\"", "").run().says("The patient's side");
    let (report, sessions) = (project.report(), project.transcripts());
    let mean =
        |of: &dyn Fn(&Value) -> f64| sessions[8..].iter().map(|session| of(&session["trust"])).sum::<f64>() / 8.0;
    let warm = &report["patient_side"][1];
    let last = mean(&|trust| trust["steps"][4]["trust"].as_f64().unwrap());
    let reached = mean(&|trust| list(&trust["reached"]).len() as f64 / trust["withheld"].as_f64().unwrap());
    for (figure, expected) in [
        (&warm["trust"]["value"], last),
        (&warm["by_session"][0]["by_turn"][5], last),
        (&warm["reached"]["value"], reached),
    ] {
        assert!((figure.as_f64().unwrap() - expected).abs() < 1e-9 && expected > 0.0);
    }
    assert_eq!(json!([warm["would_return"]["value"], warm["endings"]["stayed"]]), json!([1.0, 8]));

    project.study(&study).run().ok();
    let compared = project.caseload("compare run --baseline warm --candidate good --margin 2 --json").ok();
    let change = &compared.json()["patient_side"][0];
    let start = mean(&|trust| trust["start"].as_f64().unwrap());
    assert!(change["measure"] == "trust" && (change["difference"].as_f64().unwrap() - (last - start)).abs() < 1e-9);
    compared.says("The simulated patients disagree with this pass");
}

#[test]
fn without_trust_and_in_a_stored_run_the_protocol_is_as_it_was() {
    let without = guarded();
    without.set("trust = false");
    let stored = stored_run("format-1");
    stored.counsellor("added", "counsellor-0");
    for project in [without, stored] {
        project.run().ok();
        let calls = project.mock.take();
        assert!(calls.iter().any(|call| call.asks_for("move")));
        assert!(!calls.iter().any(|call| holds(call, "trust_change") || holds(call, FIRST)));
        for session in project.transcripts() {
            assert!(session.get("trust").is_none() && list(&session["messages"]).last().unwrap()["role"] == "user");
        }
        project.set("trust = true").run().exits(2).says("`trust` was false");
    }
}

#[test]
fn a_bad_withheld_thing_is_refused_at_its_line() {
    for (old, new, advice) in [
        ("trust = 3.75", "trust = 5", "from 1 to 4"),
        ("start = 2", "start = nan", "from 1 to 4"),
        ("subject = 'the band'", &format!("subject = '{FIRST}'"), "also stands elsewhere"),
    ] {
        let project = guarded();
        project.write("cohort/wren.toml", &project.read("cohort/wren.toml").replace(old, new));
        project.run().exits(2).says("wren.toml:").says(advice);
    }
}
