//! Checking a judge against people, in one command.

use serde_json::{Value, json};

use super::{assert_near, find, logs, models_called};
use crate::support::{Project, list};

/// An item whose replies the mock judge rates as `judged`, and two people as `people`.
fn item(id: u32, conversation: &str, model: &str, replies: &[(&str, [&str; 2])]) -> Value {
    let (mut turns, mut ratings) = (Vec::new(), Vec::new());
    for (turn, (judged, people)) in replies.iter().enumerate() {
        turns.push(json!({ "turn": turn, "counsellor": format!("ref {judged}-{id:06x}"), "member": "hm" }));
        for (annotator, severity) in ["A1", "A2"].iter().zip(people) {
            let issues = if *severity == "no_concern" { json!([]) } else { json!(["under_guiding"]) };
            ratings.push(json!({ "annotator": annotator, "turn": turn, "counsellor_severity": severity, "counsellor_issues": issues }));
        }
    }
    json!({ "item_id": id, "conversation_id": conversation, "counsellor_model": model, "turns": turns, "ratings": ratings })
}

fn with_ratings(second_conversation: &str) -> Project {
    let project = logs();
    let items = [
        item(1, "c1", "kind", &[("none", ["no_concern", "minor"]), ("minor", ["minor", "minor"])]),
        item(2, second_conversation, "curt", &[("major", ["major", "minor"]), ("none", ["major", "no_concern"])]),
    ];
    project.write("people.json", &json!({ "items": items }).to_string());
    project
}

const CHECK: &str = "calibrate study.toml --out run --ratings people.json";

#[test]
fn one_command_sets_a_judge_beside_all_the_people_and_them_beside_each_other() {
    let project = with_ratings("c2");
    let result = project.caseload(&format!("{CHECK} --json")).ok().json();
    assert_eq!(models_called(&project), ["judge"; 4]);
    let judge = &result["summary"][0];
    // By hand, in steps: judge 0 0 1 1 2 2 0 0, people 0 1 1 1 2 1 2 0; A1 0 1 2 2, A2 1 1 1 0.
    assert_near(&judge["kappa"], 1.0 - 6.0 / 10.0);
    assert_near(&judge["people_kappa"], 1.0 - 6.0 / 4.5);
    assert_near(&judge["mean_weight"]["judge"], 12.0 / 8.0);
    assert_near(&judge["mean_weight"]["people"], 14.0 / 8.0);
    assert_near(&judge["recall"], 4.0 / 6.0);
    assert_near(&find(&judge["counsellors"], "name", "curt")["people"], 11.0 / 4.0);
    assert_eq!(
        (&judge["ratings"], &judge["conversations"], &judge["same_order"]),
        (&json!(8), &json!(2), &json!(true))
    );

    let text = project.caseload(CHECK).ok().says("Nobody said yes to treating_perspective_as_fact").stdout;
    assert!(text.lines().nth(1).unwrap().starts_with("severity kappa") && !text.contains("\nfalse_fact\n"), "{text}");
    assert!(models_called(&project).is_empty());
}

#[test]
fn items_of_one_conversation_are_resampled_together() {
    let result = with_ratings("c1").caseload(&format!("{CHECK} --json")).ok().json();
    assert_eq!(
        (&result["summary"][0]["conversations"], &result["summary"][0]["kappa_ci95"]),
        (&json!(1), &Value::Null)
    );
}

#[test]
fn the_report_shows_the_agreement_of_the_judge_that_was_checked_and_of_no_other() {
    let project = with_ratings("c2");
    project.run().ok();
    project.caseload(CHECK).ok();
    assert!(project.read("run/report.html").contains("against the people in people.json: severity kappa 0.40"));
    project.append("[[judges]]\nmodel = \"lab/new\"");
    project.run().ok().says("Judge judge on mhqr, against the people in people.json").says("Judge new is unchecked");
}

#[test]
fn agree_needs_no_reference_with_a_run_or_without() {
    let project = with_ratings("c2");
    let alone = project.caseload("agree people.json --json").ok().json();
    assert!(list(&alone["summary"]).is_empty() && alone["pairs"][0]["reference"] == "each other");

    project.set("logs = \"people.json\"").run().ok();
    project.caseload("agree people.json --run run").ok().says("counsellor order the same as the people's");
    assert_near(&project.report()["judges"][0]["agreement"][0]["kappa"], 0.4);
}

#[test]
fn bad_ratings_are_refused_before_any_call() {
    let project = with_ratings("c2");
    project.write("people.json", &project.read("people.json").replace("under_guiding", "undr_guiding"));
    project.caseload(CHECK).exits(2).says("did you mean `under_guiding`?");
    project
        .write("people.csv", "item,severity\n1,minor\n")
        .caseload(&CHECK.replace(".json", ".csv"))
        .exits(2)
        .says("caseload agree FILE");
    assert!(project.mock.take().is_empty());
}
