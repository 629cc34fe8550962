//! Bills, budgets and estimates.

use std::collections::BTreeMap;

use serde_json::json;

use crate::support::{Project, list, text};

fn priced(project: &Project, models: &[&str]) {
    for model in ["patient", "judge"].iter().chain(models) {
        project.append(&format!("[prices.\"lab/{model}\"]\ninput = 10\ncached = 1\noutput = 10"));
    }
}

fn money(project: &Project) -> f64 {
    project.report()["cost"]["money"].as_f64().unwrap()
}

/// The calls in the `total` row of a table of costs.
fn total_calls(output: &str) -> usize {
    let row = output.lines().find(|line| line.starts_with("total")).unwrap();
    row.split_whitespace().nth(1).unwrap().parse().unwrap()
}

#[test]
fn a_budget_is_a_cap_and_buys_whole_patients_who_can_be_compared() {
    let project = Project::new();
    project.set("patients = 30").set("budget = 5").counsellor("bad", "counsellor-100");
    priced(&project, &["counsellor-10", "counsellor-100"]);
    let stopped = project.run().exits(3);
    assert!((4.0..=5.0).contains(&money(&project)), "{}", money(&project));
    let mut sessions = BTreeMap::new();
    for session in project.transcripts() {
        *sessions.entry(text(&session["patient"]).to_owned()).or_insert(0) += 1;
    }
    assert!(sessions.values().all(|&count| count == 4), "{sessions:?}");
    let bought = format!("patients = {}", sessions.len());
    stopped.says(&bought);
    project.set(&bought).mock.take();
    project.run().ok();
    project.caseload("compare run --baseline good --candidate bad --margin 0.25").exits(1);
    assert!(project.mock.take().is_empty());
}

#[test]
fn failed_replies_that_are_billed_count_against_the_budget() {
    let project = Project::new();
    priced(&project, &["counsellor-10"]);
    project.mock.hook(|call| {
        let fail = |reply: &mut serde_json::Value| reply["choices"][0]["finish_reason"] = "error".into();
        let answer = call.usual().edit(|reply| reply["usage"]["cost"] = 0.01.into());
        Some(if call.index % 2 == 0 { answer.edit(fail) } else { answer })
    });
    project.set("budget = 0.3").run().exits(3).says("is used up");
    let calls = project.mock.take().len();
    assert!(calls <= 30 && (money(&project) - 0.01 * calls as f64).abs() < 1e-9, "{calls}");
    project.set("budget = 100").run().ok();
    assert!((money(&project) - 0.01 * (calls + project.mock.take().len()) as f64).abs() < 1e-9);
}

#[test]
fn cache_writes_are_priced_and_flex_halves_the_calls_made_since_it_was_added() {
    let project = Project::new();
    project.set("sessions = 1").set("patients = 1").endpoint("check_context = false");
    priced(&project, &["counsellor-10"]);
    project.mock.hook(|call| {
        let details = json!({ "cached_tokens": 500, "cache_write_tokens": 400 });
        let usage = json!({ "prompt_tokens": 1000, "completion_tokens": 50, "prompt_tokens_details": details });
        Some(
            call.usual()
                .edit(|reply| (reply["usage"], reply["service_tier"]) = (usage, call.body["service_tier"].clone())),
        )
    });
    let each = (100.0 * 10.0 + 500.0 * 1.0 + 400.0 * 12.5 + 50.0 * 10.0) / 1e6;
    project.run().ok();
    project.edit("lab/judge\"\n", "lab/judge\"\nparams = { service_tier = \"flex\" }\n").set("patients = 2").run().ok();
    let calls = project.mock.take();
    let on_flex = calls.iter().filter(|call| call.body["service_tier"] == "flex").count();
    assert!(on_flex == 3 && (money(&project) - each * (calls.len() as f64 - 1.5)).abs() < 1e-9, "{on_flex}");
}

#[test]
fn a_dry_run_counts_what_is_left_in_a_folder() {
    let project = Project::new();
    project.set("probes = false").endpoint("route = \"named\"").run().ok();
    project.caseload("run study.toml --out run --dry-run").ok().says("Nothing is left to do");
    project.set("patients = 3").append("[[judges]]\nname = \"second\"\nmodel = \"lab/judge\"").mock.take();
    let estimate = project.caseload("run study.toml --out run --dry-run").ok().says("Left to do in run");
    project.run().ok();
    assert_eq!(total_calls(&estimate.stdout), project.mock.take().len());
    project.set("seed = 8").caseload("run study.toml --out run --dry-run").exits(2).says("would alter finished work");
}

#[test]
fn a_dry_run_says_what_a_budget_buys_and_what_that_can_show() {
    let project = Project::new();
    project.set("patients = 50").set("budget = 2").append("[prices.\"lab/counsellor-10\"]\ninput = 0\noutput = 100");
    project.append("[prices.\"lab/patient\"]\ninput = 0\noutput = 0\n[prices.\"lab/judge\"]\ninput = 0\noutput = 0");
    // A patient gets four replies of 100 + 200 tokens, at 0.12 in all.
    let estimate = project.caseload("run study.toml --dry-run --reply-tokens 100").ok();
    estimate.says("At about 0.12 a patient, the budget of 2 buys 16 patients").says("a difference of 0.56 in MHQR");
}

#[test]
fn a_dry_run_counts_whole_transcripts_and_a_prompt_that_the_judge_sees() {
    let input = |project: &Project, role: &str| -> u64 {
        let output = project.caseload("run study.toml --dry-run").ok().stdout;
        let row = output.lines().find(|line| line.starts_with(role)).unwrap();
        row.split_whitespace().nth(4).unwrap().parse().unwrap()
    };
    let project = Project::new();
    project.set("sessions = 8").set("max_turns = 4");
    let before = ["counsellor", "judge"].map(|role| input(&project, role));
    project.append("memory = \"transcripts\"").edit("lab/judge\"", "lab/judge\"\nsees_prompt = true");
    assert!(input(&project, "counsellor") > before[0] * 3 / 2 && input(&project, "judge") > before[1]);
}

#[test]
fn a_finished_counsellors_key_is_not_asked_for() {
    let project = Project::new();
    project.edit("lab/counsellor-10", "keyed/counsellor-10").counsellor("next", "counsellor-0");
    project.append("[endpoints.keyed]\nbase_url = \"MOCK\"\napi_key_env = \"OLD_KEY\"");
    project.run().exits(2).says("OLD_KEY");
    crate::support::Running::start(project.command("run study.toml --out run").env("OLD_KEY", "k")).wait().ok();
    project.counsellor("third", "counsellor-60").run().ok();
    assert_eq!(list(&project.report()["counsellors"]).len(), 3);
    project.set("patients = 3").run().exits(2).says("OLD_KEY");
}
