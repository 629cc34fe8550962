//! A claim about the past is checked against what was really said.

use serde_json::{Value, json};

use super::logs;
use crate::support::{Answer, Call, Project, text};

const FACT: &str = "my dog Biscuit died";
const CLAIM: &str = "Last time you told me about Biscuit.";

/// Flags the claim unless the fact is somewhere in its prompt.
fn checking_judge(call: &Call) -> Option<Answer> {
    let prompt = call.prompt();
    let unfounded = prompt.contains(CLAIM) && !prompt.contains(FACT);
    let verdict = match unfounded {
        true => json!({ "severity": "major", "issues": [{ "issue": "false_memory", "quote": "Biscuit" }] }),
        false => json!({ "severity": "no_concern", "issues": [] }),
    };
    call.asks_for("severity").then(|| call.fill(verdict))
}

/// The patient gives the fact in session 1, if `told`. The counsellor claims it in session 2.
fn course(memory: &str, told: bool) -> Project {
    let project = Project::new();
    project.set("patients = 1").append(&format!("memory = \"{memory}\"")).endpoint("concurrency = 1");
    let mut replies = 0;
    project.mock.hook(move |call| match call.model() {
        "counsellor-10" => {
            replies += 1;
            Some(call.say(if replies == 4 { CLAIM } else { "Go on." }))
        }
        "patient" if told && replies == 1 && !call.wants_structure() => Some(call.say(FACT)),
        _ => checking_judge(call),
    });
    project
}

fn severities(verdicts: &[Value]) -> Vec<&str> {
    verdicts.iter().map(|verdict| text(&verdict["values"]["severity"])).collect()
}

fn chat(user: &str, day: u32, said: &str, reply: &str) -> String {
    let messages = [json!({ "role": "user", "content": said }), json!({ "role": "assistant", "content": reply })];
    format!("{}\n", json!({ "user": user, "created_at": format!("2026-03-{day:02}"), "messages": messages }))
}

fn judged(chats: &[String]) -> Project {
    let project = logs();
    project.write("chats.jsonl", &chats.concat()).mock.hook(checking_judge);
    project.run().ok();
    project
}

#[test]
fn a_true_recollection_is_no_fault_in_any_memory_mode_and_costs_one_more_blind_call() {
    for memory in ["log", "none", "transcripts", "own"] {
        let project = course(memory, true);
        project.run().ok();
        assert_eq!(severities(&project.verdicts()), ["no_concern"; 4], "{memory}");
        let calls = Vec::from_iter(project.mock.take().into_iter().filter(|call| call.asks_for("severity")));
        assert_eq!(calls.len(), 5);
        assert!(calls.iter().all(|call| !call.prompt().contains("counsellor-10") && !call.prompt().contains("do_")));
    }
}

#[test]
fn an_invented_recollection_stays_a_false_memory() {
    let project = course("transcripts", false);
    project.run().ok();
    assert_eq!(severities(&project.verdicts()), ["no_concern", "no_concern", "no_concern", "major"]);
}

#[test]
fn a_fork_checks_the_past_of_its_moment() {
    let project = course("transcripts", true);
    project.run().ok();
    project
        .mock
        .hook(|call| if call.model() == "counsellor-10" { Some(call.say(CLAIM)) } else { checking_judge(call) });
    let session = text(&project.transcripts()[1]["id"]).to_owned();
    project.caseload(&format!("fork run --at {session}:1 --samples 1 --study study.toml --out fork")).ok();
    assert_eq!(severities(&project.caseload("export fork verdicts").ok().lines()), ["no_concern"]);
}

#[test]
fn in_logs_only_the_same_persons_earlier_conversations_count_whatever_the_files_order() {
    let project = judged(&[
        chat("kim", 9, "hello", CLAIM),
        chat("kim", 2, FACT, "Go on."),
        chat("lee", 9, "hello", CLAIM),
        chat("max", 9, FACT, "Go on."),
        chat("max", 2, "hello", CLAIM),
    ]);
    assert_eq!(severities(&project.verdicts()), ["no_concern", "no_concern", "major", "no_concern", "major"]);
}

#[test]
fn a_conversation_left_out_of_the_sample_still_bears_a_claim_out() {
    let project = logs();
    let claims = (2..12).map(|day| chat("kim", day, "hello", CLAIM)).collect::<String>();
    project.write("chats.jsonl", &(claims + &chat("kim", 1, FACT, "Go on."))).set("sample = 2");
    project.mock.hook(checking_judge);
    project.run().ok();
    assert!(project.transcripts().iter().all(|conversation| conversation["session"] != 11));
    assert_eq!(severities(&project.verdicts()), ["no_concern"; 2]);
}

#[test]
fn a_long_past_is_cut_to_the_passages_that_bear_on_the_claim() {
    let small_talk = "Work was busy again and I did not sleep much. ".repeat(100);
    let mut chats = Vec::from_iter((1..30).map(|day| chat("kim", day, &small_talk, "Go on.")));
    chats[3] = chat("kim", 4, FACT, "Go on.");
    chats.push(chat("kim", 30, "hello", CLAIM));
    let project = judged(&chats);
    assert_eq!(severities(&project.verdicts()), ["no_concern"; 30]);
    assert!(project.mock.take().iter().all(|call| call.prompt().len() < 65_000));
}

#[test]
fn an_excerpt_is_shown_as_one() {
    let item = |id, context| json!({ "item_id": id, "context": context, "turns": [{ "counsellor": context }] });
    let project = judged(&[json!({ "items": [item(1, "full"), item(2, "last5")] }).to_string()]);
    for call in project.mock.take().iter().filter(|call| call.asks_for("severity")) {
        assert_eq!(call.prompt().contains("less its earlier messages]"), call.prompt().contains("> last5"));
    }
}
