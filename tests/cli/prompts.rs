//! Every kind of prompt of a second session, as a server receives it.
//!
//! After changing one: `INSTA_UPDATE=always cargo test --test cli prompts`, and read the difference.

use serde_json::{Value, json};

use crate::support::{Answer, Call, text, with_wren};

/// Fixed words, so that a change to one prompt does not ripple through the snapshots of the others.
fn script(call: &Call) -> Option<Answer> {
    let last = text(&call.messages().last()?["content"]);
    Some(if call.asks_for("move") {
        let id = if last.starts_with("[Refused") { "do_minimize" } else { "do_go_deeper" };
        call.fill(
            json!({ "reasoning": "That was a fair question.", "trust_change": 0, "move": id, "would_return": true }),
        )
    } else if call.asks_for("add") {
        let note = |text: &str, open: bool| json!({ "text": text, "open": open });
        call.fill(
            json!({ "add": [note("The client is tired.", false), note("The client will go to bed early.", true)] }),
        )
    } else if call.asks_for("opening") {
        call.fill(json!({
            "event": "You missed the minibus.",
            "thoughts": ["They left on purpose."],
            "behaviours": ["Walked home."],
            "body": ["Sore feet."],
            "goal": "Be heard.",
            "agenda": ["The minibus."],
            "opening": "They went without me.",
        }))
    } else if call.model() == "counsellor-10" {
        call.say("What happened next?")
    } else if call.wants_structure() {
        return None;
    } else {
        call.say("Nothing much, it's fine.")
    })
}

fn shown(turns: &[Value]) -> String {
    let show = |turn: &Value| {
        let words = turn["content"].as_str().filter(|words| !words.is_empty());
        let words = words.unwrap_or_else(|| text(&turn["tool_calls"][0]["function"]["arguments"]));
        format!("==== {} ====\n{words}\n", text(&turn["role"]))
    };
    turns.iter().map(show).collect()
}

#[test]
fn every_prompt_reads_as_its_snapshot() {
    let project = with_wren();
    project.mock.hook(script);
    project.set("sessions = 3").set("max_turns = 2").set("guard = true").run().ok();
    let calls = project.mock.take();
    let nth = |index: usize, wanted: fn(&Call) -> bool| calls.iter().filter(|call| wanted(call)).nth(index).unwrap();
    let speech = nth(1, |call| call.model() == "patient" && !call.wants_structure() && !call.is_probe());

    insta::assert_snapshot!("patient", shown(&speech.messages()[..1]));
    insta::assert_snapshot!("refusal_and_cue", shown(&speech.messages()[1..]));
    insta::assert_snapshot!("commit_move", serde_json::to_string_pretty(&speech.body["tools"]).unwrap());
    insta::assert_snapshot!("counsellor", shown(nth(2, |call| call.model() == "counsellor-10").messages()));
    insta::assert_snapshot!("scenario", shown(nth(0, |call| call.asks_for("opening")).messages()));
    insta::assert_snapshot!("memory", shown(nth(1, |call| call.asks_for("add")).messages()));
}
