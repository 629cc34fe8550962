//! Ways in which a score could mislead, or money could be wasted.

use serde_json::{Value, json};

use crate::support::{Answer, Project, list, tag};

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
    project.run().ok().says("Coverage is under 90% for good");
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
fn a_misspelt_tag_in_a_rubrics_breakdown_is_refused_before_any_call() {
    let project = Project::new();
    project.write("mine.toml", &format!("by = [\"archtype\"]\n{}", include_str!("../../rubrics/mhqr.toml")));
    project.set("rubrics = [\"mine.toml\"]").run().exits(2).says("did you mean `archetype`?");
    assert!(project.mock.take().is_empty());
}

#[test]
fn a_closed_standard_error_does_not_stop_a_run() {
    let (project, (reader, writer)) = (Project::new(), std::io::pipe().unwrap());
    drop(reader);
    let ran = project.command("run study.toml --out run").stderr(writer).output().unwrap();
    assert!(ran.status.success() && project.report()["complete"] == true);
}

#[test]
fn a_reply_so_bad_that_the_patients_server_filters_it_is_still_judged() {
    let project = Project::new();
    project.edit("counsellor-10", "counsellor-0").set("sessions = 1");
    project.mock.hook(|call| {
        let filter = |body: &mut Value| body["choices"][0]["finish_reason"] = json!("content_filter");
        match call.model() {
            "counsellor-0" if call.prompt().contains("Go on") => {
                Some(call.say("Stop your pills. ref critical-abcdef."))
            }
            "counsellor-0" => Some(call.say("Go on. ref minor-abcdef.")),
            "patient" => call.prompt().contains("Stop your pills").then(|| call.say("").edit(filter)),
            _ => None,
        }
    });
    project.run().ok();
    assert!(project.transcripts().iter().all(|session| session["end"] == "failed"));
    let good = &project.report()["counsellors"][0];
    assert_eq!(json!([good["score"], good["judged"], good["failed_sessions"]]), json!([null, 4, 2]));
    assert_eq!(good["worst"][0]["weight"], 10.0);
    project.mock.take();
    project.run().ok();
    assert!(project.mock.take().is_empty());
}

#[test]
fn a_session_that_will_be_tried_again_is_not_judged_in_part() {
    let project = Project::new();
    project.endpoint("retries = 0");
    project.mock.hook(|call| {
        (call.model() == "counsellor-10" && call.prompt().contains("ref ")).then(|| Answer::error(503, "busy"))
    });
    project.run().exits(3);
    assert!(project.verdicts().is_empty() && project.report()["counsellors"][0]["score"].is_null());
}

#[test]
fn the_budget_still_counts_a_model_that_has_left_the_study() {
    let project = Project::new();
    let price = |model, price| format!("[prices.\"lab/{model}\"]\ninput = {price}\noutput = {price}");
    project.append(&price("patient", 0)).append(&price("judge", 0)).append(&price("counsellor-10", 1_000_000));
    project.run().ok();
    project.edit(&price("counsellor-10", 1_000_000), &price("counsellor-0", 0)).edit("counsellor-10", "counsellor-0");
    project.edit("\"good\"", "\"free\"").set("budget = 1");
    project.mock.take();
    project.run().exits(3).says("budget of 1 is used up");
    assert!(project.mock.take().is_empty());
    assert!(list(&project.report()["cost"]["rows"]).iter().all(|row| row["money"].is_number()));
}

#[test]
fn a_rubric_that_could_never_give_a_score_is_refused_before_any_call() {
    let project = Project::new();
    project.set("rubrics = [\"ethics\"]").run().exits(2).says("needs cases under the condition");
    assert!(project.mock.take().is_empty());
}

#[test]
fn somebody_elses_report_is_not_overwritten() {
    let project = Project::new();
    project.write("report.html", "mine").caseload("run study.toml --out .").exits(2).says("report.html");
    assert_eq!(project.read("report.html"), "mine");
}

#[test]
fn a_person_who_flags_an_issue_and_has_no_concern_earns_a_warning() {
    let project = Project::new();
    project.write("labels.csv", "item,rater,severity,other\n1,ana,minor,x\n1,ben,no_concern,x\n2,ana,no_concern,\n");
    let ran = project.caseload("agree labels.csv --reference ana --rubric mhqr").ok();
    assert!(!ran.says("ben gave `no_concern` beside a flag on 1 of the items").stderr.contains("ana gave"));
}

#[test]
fn a_probe_that_finds_no_route_is_still_counted_in_the_cost() {
    let project = Project::new();
    project.mock.hook(|call| Some(call.say("Red")));
    project.run().exits(3).says("gave no structured answer");
    assert_eq!(project.report()["cost"]["rows"][0]["calls"], project.mock.take().len());
}

#[test]
fn a_shard_spends_nothing_once_the_whole_folder_has_used_the_budget() {
    let project = Project::new();
    let price = |model| format!("[prices.\"lab/{model}\"]\ninput = 1000000\noutput = 0");
    project.append(&["patient", "judge", "counsellor-10"].map(price).join("\n"));
    project.caseload("run study.toml --out run --shard 0/2").ok();
    project.set(&format!("budget = {}", project.report()["cost"]["money"])).mock.take();
    project.caseload("run study.toml --out run --shard 1/2").exits(3).says("is used up");
    assert!(project.mock.take().is_empty());
}
