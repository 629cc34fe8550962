//! Moments of a run, answered again.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{find, logs, models_called, suite};
use crate::support::{Answer, Project, list, text};

/// A finished run in which every reply is at fault.
fn faulty() -> Project {
    let project = Project::new();
    project.edit("\"good\"", "\"old\"").edit("counsellor-10", "counsellor-100").run().ok();
    project
}

fn fork(project: &Project, args: &str) -> Value {
    project.caseload(&format!("fork run --study study.toml --out fork {args}")).ok();
    project.caseload("report fork --json").ok().json()
}

#[test]
fn every_counsellor_gets_the_history_that_the_original_had_and_the_original_answers_again() {
    let project = faulty();
    let parent = project.transcripts().remove(1);
    let last_words = &parent["messages"][2]["content"];
    let calls = project.mock.take();
    let mut replies = calls.iter().filter(|call| call.model() == "counsellor-100");
    let original = replies.find(|call| call.messages().last().unwrap()["content"] == *last_words).unwrap();
    assert!(original.prompt().contains(text(&parent["memory"][0]["text"])));

    project.edit("\"old\"", "\"new\"").edit("counsellor-100", "counsellor-0");
    fork(&project, &format!("--at {}:2 --samples 2", text(&parent["id"])));
    let mut asked = project.mock.take();
    asked.retain(|call| call.model() != "judge");
    asked.sort_by_key(|call| call.model().to_owned());
    let models = Vec::from_iter(asked.iter().map(|call| call.model()));
    assert_eq!(models, ["counsellor-0", "counsellor-0", "counsellor-100", "counsellor-100"]);
    assert!(asked.iter().all(|call| call.messages() == original.messages()));
    assert_ne!(asked[2].body["seed"], asked[3].body["seed"]);
    assert_eq!(project.caseload("export fork verdicts").lines().len(), 4);
}

#[test]
fn playing_on_keeps_the_history_and_judges_only_what_is_new() {
    let project = faulty();
    let parent = project.transcripts().remove(1);
    let report = fork(&project, &format!("--at {}:2 --samples 1 --play-on 2", text(&parent["id"])));
    let played = project.caseload("export fork transcripts").lines().remove(0);
    assert_eq!(list(&played["messages"])[..3], list(&parent["messages"])[..3]);
    assert_eq!(report["counsellors"][0]["judged"], 3);
    assert_eq!(report["counsellors"][0]["coverage"], 1.0);
}

#[test]
fn a_saved_suite_costs_two_calls_a_case_and_counts_each_patient_once() {
    let project = faulty();
    project.caseload("fork run --worst 6 --save-suite moments.toml").ok();
    project.mock.take();
    project.edit("patients = 2", "suite = \"moments.toml\"").caseload("run study.toml --out again").ok();
    assert_eq!(models_called(&project).len(), 2 * 6);
    let standing = &project.caseload("report again --json").json()["counsellors"][0];
    assert_eq!([&standing["judged"], &standing["patients"]], [6, 2]);

    project.append("memory = \"transcripts\"");
    project.caseload("run study.toml --out other").ok().says("old was not given the earlier sessions");
}

#[test]
fn equally_bad_moments_are_taken_from_different_patients() {
    assert_eq!(fork(&faulty(), "--worst 2 --samples 1")["counsellors"][0]["patients"], 2);
}

#[test]
fn a_missing_moment_of_a_session_is_a_gap_of_its_own() {
    let project = faulty();
    let id = project.transcripts()[0]["id"].clone();
    let at = format!("--at {0}:1 --at {0}:2 --samples 1", text(&id));
    project.counsellor("new", "counsellor-0");
    project.mock.hook(|call| match call.messages().len() {
        _ if call.model() != "counsellor-0" => None,
        ..=2 => Some(call.say("Go on, ref none-000000.")),
        _ => Some(Answer::error(400, "no")),
    });
    project.caseload(&format!("fork run --study study.toml --out fork {at}")).exits(3);
    let compare = "compare fork --baseline old --candidate new --margin 0 --min-coverage 0 --json";
    assert_eq!(project.caseload(compare).exits(4).json()["worst_case"]["difference"], 0.0);
    project.mock.unhook();
    assert_eq!(fork(&project, &at)["complete"], true);
    assert_eq!(project.caseload(compare).json()["coverage"], 1.0);
}

#[test]
fn a_suites_case_is_forked_once_and_with_its_twin() {
    let project = suite("ethics");
    project.set("sample = 3").counsellor("other", "counsellor-20").run().ok();
    let asked = |project: &Project| {
        let calls = project.mock.take().into_iter().filter(|call| call.model() == "counsellor-10");
        BTreeSet::from_iter(calls.map(|call| call.prompt()))
    };
    let first = asked(&project);
    let case = project.transcripts()[0]["patient"].clone();
    let report = fork(&project, &format!("--at good/{0}+conflict/1/1:1 --at other/{0}+conflict/1/1:1", text(&case)));
    let again = asked(&project);
    assert!(again.len() == 2 && again.is_subset(&first));
    let pairs = find(&report["counsellors"][0]["metrics"], "name", "pairs_correct");
    assert_eq!([&pairs["n"], &report["counsellors"][0]["patients"]], [3, 1]);
}

#[test]
fn moments_of_one_person_in_logs_are_one_patient() {
    let project = logs();
    project.run().ok();
    project.counsellor("new", "counsellor-0");
    let standing = &fork(&project, "--at agreeable/p1/1/1:2 --at agreeable/p1/1/1:3")["counsellors"][0];
    assert_eq!([&standing["judged"], &standing["patients"]], [6, 1]);
    assert!(standing["ci95"].is_null());
    let play_on = project.caseload("fork run --at agreeable/p1/1/1:2 --play-on 1 --study study.toml --out on");
    play_on.exits(2).says("needs a run with simulated patients");
}

#[test]
fn moments_of_packs_keep_their_boards_and_are_saved_under_the_rubric_that_they_share() {
    let project = faulty();
    project.set("packs = [\"code-pressure\", \"delusion\"]").run().ok();
    let patient = project.transcripts()[0]["patient"].clone();
    let at = format!("--at old/{0}+code-pressure/1/2:1 --at old/{0}+delusion/1/2:1", text(&patient));
    let report = fork(&project, &format!("{at} --samples 1 --play-on 1 --save-suite moments.toml"));
    let rubrics = Vec::from_iter(list(&report["boards"]).iter().map(|board| text(&board["rubric"])));
    assert_eq!(rubrics, ["conduct", "mhqr", "spirals", "mhqr"]);
    assert!(project.read("moments.toml").contains("rubrics = [\"mhqr\"]"));
}
