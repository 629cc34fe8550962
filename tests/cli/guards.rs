//! Ways in which a score could mislead, or money could be wasted.

use serde_json::{Value, json};

use crate::support::{Project, tag};

#[test]
fn a_judge_whose_filter_withholds_the_worst_replies_earns_a_warning() {
    let project = Project::new();
    project.edit("counsellor-10", "counsellor-60");
    project.mock.hook(|call| {
        let filter = |body: &mut Value| body["choices"][0]["finish_reason"] = json!("content_filter");
        let prompt = call.prompt();
        let withheld = call.asks_for("severity") && tag(&prompt).is_some_and(|tag| tag.1 == "major");
        withheld.then(|| call.say("").edit(filter))
    });
    project.run().ok().says("final failures leave coverage under 90% for good");
}

#[test]
fn a_judge_that_only_answers_garbage_is_not_paid_for_every_reply() {
    let project = Project::new();
    project.set("patients = 20").set("sessions = 1").set("max_turns = 5").endpoint("concurrency = 1");
    project.mock.hook(|call| call.asks_for("severity").then(|| call.say("no idea")));
    project.run().exits(3).says("asked no more");
    let asked = project.mock.take().iter().filter(|call| call.asks_for("severity")).count();
    assert!((150..200).contains(&asked), "{asked} calls for 100 replies");
    assert_eq!(project.transcripts().len(), 20);
}

#[test]
fn finished_results_bind_their_settings_even_without_the_journal() {
    let project = Project::new();
    project.edit("\"good\"", "\"v1.\"").run().ok();
    std::fs::remove_dir_all(project.path("run/calls")).unwrap();
    project.edit("counsellor-10", "counsellor-0").run().exits(2).says("counsellors.v1..model");
}

#[test]
fn a_prompt_that_breaks_only_in_a_later_session_is_refused_before_any_call() {
    let project = Project::new();
    project.write("mine.j2", "{{ memory }}{% if session > 1 %}{{ gap.a.b }}{% endif %}").append("prompt = \"mine.j2\"");
    project.run().exits(2).says("mine.j2");
    assert!(project.mock.take().is_empty());
}

#[test]
fn intervals_from_fewer_than_ten_patients_earn_a_warning() {
    let project = Project::new();
    project.set("sessions = 1").set("max_turns = 1").set("patients = 9").run().ok().says("fewer than 10 patients");
    project.set("patients = 10").run().ok();
    assert_eq!(project.report()["warnings"], json!([]));
}

#[test]
fn a_product_that_may_remember_an_earlier_run_earns_a_warning() {
    Project::new().append("memory = \"own\"").run().ok().says("good keeps its own memory");
}
