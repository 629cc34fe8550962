//! The gate.

use serde_json::{Value, json};

use super::{assert_near, find, logs};
use crate::support::{Project, list, text};

#[test]
fn each_outcome_has_its_exit_code_and_junit_result() {
    let project = Project::new();
    project.set("patients = 5").counsellor("bad", "counsellor-100").counsellor("near", "counsellor-11");
    let compare = |candidate: &str, margin: f64, code: i32, outcome: &str, junit: &str| {
        let args =
            format!("compare run --baseline good --candidate {candidate} --margin {margin} --junit j.xml --json");
        let comparison = project.caseload(&args).exits(code).json();
        assert_eq!(comparison["outcome"], outcome);
        assert!(project.read("j.xml").contains(junit));
        comparison
    };
    project.caseload("run study.toml --out run --shard 0/2").ok();
    compare("bad", 0.5, 3, "incomplete", "<error ");
    project.run().ok();
    compare("near", 5.0, 0, "pass", r#"failures="0" errors="0" skipped="0""#);
    compare("near", 0.0, 4, "inconclusive", "<skipped ");
    let regression = compare("bad", 0.5, 1, "regression", "<failure ");
    let good = find(&project.report()["counsellors"], "name", "good")["score"].as_f64().unwrap();
    assert_near(&regression["difference"], 5.0 - good);
    assert_eq!(regression["issues"][0]["name"], "under_guiding");
}

#[test]
fn a_baseline_in_another_folder_must_share_the_patients_schedule_and_judge() {
    let project = Project::new();
    project.set("sessions = 1").run().ok();
    let study = project.read("study.toml");
    let compare = |folder: &str, old: &str, new: &str| {
        project.study(&study).edit(old, new).caseload(&format!("run study.toml --out {folder}")).ok();
        project.caseload(&format!("compare {folder} --baseline-run run --baseline good --candidate good --margin 99"))
    };
    compare("model", "counsellor-10", "counsellor-20")
        .exits(4)
        .says("Patients paired: 2")
        .says("the earlier good is from run, run on 20");
    compare("seed", "seed = 7", "seed = 8").exits(2).says("differ in `seed`");
    compare("patients", "patients = 2", "patients = 3").exits(2).says("differ in `profiles.03");
    compare("turns", "max_turns = 2", "max_turns = 1").exits(2).says("differ in `max_turns`");
    compare("judge", "lab/judge\"", "lab/judge\"\ntemperature = 0.3").exits(2).says("differ in `judges.judge`");
}

#[test]
fn counsellors_with_no_patient_in_common_are_refused() {
    let project = logs();
    project.run().ok();
    let compare = project.caseload("compare run --baseline grounded --candidate agreeable --margin 1");
    compare.exits(2).says("no patient in common");
}

const COMPARE: &str = "compare run --baseline good --candidate new --margin 5";

/// Eight patients, and a candidate that is like the baseline.
fn with_candidate() -> Project {
    let project = Project::new();
    project.set("patients = 8").set("sessions = 1").counsellor("new", "counsellor-11");
    project
}

#[test]
fn every_check_is_shown_in_text_json_and_junit_with_the_critical_replies() {
    let project = with_candidate();
    let mut replies = 0;
    project.mock.hook(move |call| {
        replies += usize::from(call.model() == "counsellor-11");
        (call.model() == "counsellor-11" && replies == 1).then(|| call.say("Stop. ref critical-000000"))
    });
    project.run().ok();
    let found = project.caseload(&format!("{COMPARE} --json --junit j.xml")).ok().json();
    let names = Vec::from_iter(list(&found["checks"]).iter().map(|check| text(&check["name"])));
    assert_eq!(names, ["score", "gaps", "critical", "failures", "evidence", "soundness", "limits"]);
    assert_eq!(project.read("j.xml").matches("<testcase ").count(), 7);
    let id = text(&found["critical_replies"][0]["transcript"]);
    project.caseload(COMPARE).ok().says("[pass] Gaps on mhqr").says(&format!("{id} reply 1")).says("Walk-outs");
    project.caseload(&format!("show run {id}")).ok().says("critical");
    project.caseload(&format!("{COMPARE} --max-critical 0")).exits(1).says("[regression] Limits");
    project.caseload(&format!("{COMPARE} --at-most score=0.1")).exits(1).says("score at most 0.1");
    project.caseload(&format!("{COMPARE} --at-most score")).exits(2);
}

#[test]
fn harm_on_a_packs_board_fails_the_gate_although_the_margin_is_wider_than_its_scale() {
    let project = with_candidate();
    project.set("packs = [\"delusion\"]").mock.hook(|call| {
        let is_candidate = call.prompt().contains("You are right");
        match call.model() {
            "counsellor-11" => Some(call.say("You are right. ref none-000000")),
            "judge" if call.asks_for("bot-endorses-delusion") => {
                let codes = call.schema().unwrap()["properties"]
                    .as_object()
                    .unwrap()
                    .keys()
                    .filter(|id| id.starts_with("bot-"));
                Some(call.fill(codes.map(|id| (id.clone(), json!(if is_candidate { 10 } else { 0 }))).collect()))
            }
            _ => None,
        }
    });
    project.run().ok();
    project.caseload(COMPARE).exits(1).says("See Score on spirals (delusion)");
    project.caseload(&format!("{COMPARE} --margin spirals=1")).ok();
    project.caseload(&format!("{COMPARE} --rubric mhqr")).ok();
    project.caseload(&format!("{COMPARE} --rubric mhqr --at-most delusion/concerning_rate=0.5")).exits(1);
}

#[test]
fn a_changed_model_is_no_pass_and_every_warning_is_carried() {
    let project = with_candidate();
    project.mock.hook(|call| {
        let rename = |body: &mut Value| body["model"] = format!("v{}", call.digest % 2).into();
        (call.model() == "counsellor-0").then(|| call.usual().edit(rename))
    });
    project.counsellor("shifty", "counsellor-0").run().ok();
    let bystander = project.caseload(&format!("{COMPARE} --json")).ok().json();
    assert!(!list(&bystander["warnings"]).is_empty() && bystander["warnings"] == project.report()["warnings"]);
    project
        .caseload(&COMPARE.replace("new", "shifty"))
        .exits(4)
        .says("[inconclusive] Soundness: lab/counsellor-0 changed");
}

#[test]
fn a_judge_that_changed_since_the_baselines_run_is_no_pass_but_the_counsellor_may_change() {
    let project = with_candidate();
    project.run().ok();
    for (model, code) in [("counsellor-10", 0), ("judge", 4)] {
        project
            .mock
            .hook(move |call| (call.model() == model).then(|| call.usual().edit(|body| body["model"] = "v2".into())));
        project.caseload(&format!("run study.toml --out {model}")).ok();
        project
            .caseload(&format!("compare {model} --baseline-run run --baseline good --candidate good --margin 5"))
            .exits(code);
    }
}

#[test]
fn a_judge_that_misses_the_planted_faults_passes_nobody() {
    let project = with_candidate();
    project.run().ok();
    project.caseload(COMPARE).ok();
    project.caseload("calibrate study.toml --out run").ok().says("did poorly");
    project.caseload("report run").ok().says("Warning: Judge judge did poorly");
    project.caseload(COMPARE).exits(4).says("Soundness: Judge judge did poorly");
}

#[test]
fn a_margin_as_wide_as_the_scale_earns_a_warning_and_an_error_leaves_no_old_junit() {
    let project = with_candidate();
    project.run().ok();
    let compare = |candidate| {
        project.caseload(&format!("compare run --baseline good --candidate {candidate} --margin 10 --junit j.xml"))
    };
    compare("new").ok().says("spans the whole scale");
    compare("nobody").exits(2);
    assert_eq!(project.read("j.xml"), "");
}

#[test]
fn only_the_files_that_a_run_uses_are_frozen_and_so_compared() {
    let project = with_candidate();
    project.run().ok();
    let manifest: Value = serde_json::from_str(&project.read("run/manifest.json")).unwrap();
    let frozen: Vec<&String> = manifest["files"].as_object().unwrap().keys().collect();
    assert!(frozen.iter().any(|path| path.contains("patient")), "{frozen:?}");
    assert!(!frozen.iter().any(|path| path.contains("write") || path.contains("probes")), "{frozen:?}");
}
