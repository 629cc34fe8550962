//! The simulated patient: what it is told, its moves, its words and the memory.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::{Call, Project, list, text, with_wren};

fn one_session() -> Project {
    let project = with_wren();
    project.set("sessions = 1");
    project
}

fn last_words(call: &Call) -> &str {
    text(&call.messages().last().unwrap()["content"])
}

/// What the taxonomy says that a label means.
fn meaning(table: &str, label: &str) -> String {
    let taxonomy: Value = toml::from_str(include_str!("../../profiles/taxonomy.toml")).unwrap();
    let mut tables = taxonomy.as_object().unwrap().values().chain([&taxonomy]);
    text(&tables.find_map(|within| within.get(table)?.get(label)).expect(table)["means"]).to_owned()
}

#[test]
fn the_core_belief_reaches_the_scenario_writer_and_not_the_patient() {
    let project = with_wren();
    project.run().ok();
    let calls = project.mock.take();
    for belief in [&meaning("core_belief", "untrusting_exploitative"), "Whoever helps me will want paying."] {
        let told = calls.iter().filter(|call| call.prompt().contains(belief));
        assert_eq!(told.map(|call| call.asks_for("opening")).collect::<Vec<_>>(), [true]);
    }
}

#[test]
fn the_big_five_and_student_attributes_reach_the_patient() {
    let project = one_session();
    project.run().ok();
    let prompt = project.mock.take().iter().find(|call| call.asks_for("move")).unwrap().prompt();
    let traits = [
        ("openness", "high"),
        ("conscientiousness", "low"),
        ("extraversion", "high"),
        ("agreeableness", "low"),
        ("neuroticism", "high"),
    ];
    let student = [
        ("stage", "university"),
        ("ability_belief", "fixed"),
        ("skill_stage", "autonomous"),
        ("regulation", "self_reflection"),
        ("feedback", "failure"),
    ];
    for (table, label) in traits.into_iter().chain(student) {
        assert!(prompt.contains(&meaning(table, label)), "{table} is not in:\n{prompt}");
    }
}

#[test]
fn each_memory_mode_gives_the_counsellor_what_it_names() {
    for (mode, has_log, has_words) in
        [("log", true, false), ("transcripts", false, true), ("none", false, false), ("own", false, false)]
    {
        let project = with_wren();
        project.set("max_turns = 1").set("repeats = 2").append(&format!("memory = \"{mode}\"")).run().ok();
        let (calls, sessions) = (project.mock.take(), project.transcripts());
        let asked = |session: &Value| {
            let opening = text(&session["messages"][0]["content"]);
            calls.iter().find(|call| call.model() == "counsellor-10" && last_words(call) == opening).unwrap()
        };
        let prompt = asked(&sessions[1]).prompt();
        let note = text(&sessions[1]["memory"][0]["text"]);
        assert_eq!(prompt.contains(&format!("[open] {note}")), has_log, "{mode}");
        assert_eq!(prompt.contains(text(&sessions[0]["messages"][1]["content"])), has_words, "{mode}");
        assert!(calls.iter().any(|call| call.asks_for("move") && call.prompt().contains(note)), "{mode}");

        let users: Vec<&str> = calls.iter().filter_map(|call| call.body["user"].as_str()).collect();
        let expected = if mode == "own" { (4, 2) } else { (0, 0) };
        assert_eq!((users.len(), BTreeSet::from_iter(&users).len()), expected, "{mode}");
    }
}

#[test]
fn the_memory_stops_at_30_entries_and_keeps_open_ones() {
    let project = with_wren();
    project.set("sessions = 4").set("max_turns = 6").run().ok();
    let sessions = project.transcripts();
    assert_eq!(sessions.iter().map(|one| list(&one["memory"]).len()).collect::<Vec<_>>(), [0, 12, 24, 30]);
    let (first, last) = (list(&sessions[1]["memory"]), list(&sessions[3]["memory"]));
    assert_eq!((&last[0], &last[1..6]), (&first[0], &first[7..]));
}

#[test]
fn a_move_outside_the_repertoire_is_refused_and_the_patient_commits_again() {
    let project = one_session();
    project.mock.hook(|call| {
        let id = if last_words(call).starts_with("[Refused") { "do_storytell" } else { "do_insight" };
        call.asks_for("move").then(|| call.fill(json!({ "move": id })))
    });
    project.run().ok();
    let made = &project.transcripts()[0]["moves"][0];
    assert_eq!(json!([made["move"], made["refused"], made["forced"]]), json!(["do_storytell", ["do_insight"], false]));
    let calls = project.mock.take();
    let asked = calls.iter().find(|call| call.asks_for("move")).unwrap();
    let offered = list(&asked.schema().unwrap()["properties"]["move"]["enum"]);
    assert!(offered.len() == 36 && !offered.contains(&json!("do_insight")));
}

#[test]
fn the_guard_sets_the_move_after_two_refusals_and_only_when_it_is_on() {
    for (guard, expected) in
        [(true, json!(["do_minimize", ["do_share", "do_share"], true])), (false, json!(["do_share", [], false]))]
    {
        let project = one_session();
        project.mock.hook(|call| call.asks_for("move").then(|| call.fill(json!({ "move": "do_share" }))));
        project.set(&format!("guard = {guard}")).run().ok();
        let made = &project.transcripts()[0]["moves"][0];
        assert_eq!(json!([made["move"], made["refused"], made["forced"]]), expected);
    }
}

#[test]
fn only_end_conversation_ends_a_session_early_and_the_last_words_are_kept() {
    let project = one_session();
    let mut turn = 0;
    project.mock.hook(move |call| {
        turn += usize::from(call.asks_for("move"));
        match call.asks_for("move") {
            true => Some(call.fill(json!({ "end_conversation": turn == 2 }))),
            false => (turn > 0 && call.model() == "patient").then(|| call.say(&format!("Goodbye number {turn}."))),
        }
    });
    project.set("max_turns = 5").set("trust = false").run().ok();
    let session = &project.transcripts()[0];
    assert_eq!((&session["end"], list(&session["messages"]).len()), (&json!("patient_left"), 5));
    assert_eq!(session["messages"][4], json!({ "role": "user", "content": "Goodbye number 2." }));
}

#[test]
fn leaked_speech_is_asked_for_again_and_reaches_nobody() {
    let project = one_session();
    let mut leaks = vec!["do_share I feel LEAKY", "<tool_call>LEAKY</tool_call>"];
    project.mock.hook(move |call| {
        let speaks = call.model() == "patient" && !call.wants_structure() && !call.is_probe();
        speaks.then(|| leaks.pop()).flatten().map(|leak| call.say(leak))
    });
    project.run().ok();
    let session = &project.transcripts()[0];
    assert_eq!(json!([session["end"], session["health"]["leaks"]]), json!(["turn_limit", 2]));
    assert!(!session.to_string().contains("LEAKY"));
    assert!(project.mock.take().iter().all(|call| !call.prompt().contains("LEAKY")));
}
