//! The gate.

use super::{assert_near, find, logs};
use crate::support::Project;

#[test]
fn each_outcome_has_its_exit_code_and_junit_result() {
    let project = Project::new();
    project.set("patients = 4").counsellor("bad", "counsellor-100").counsellor("near", "counsellor-11");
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
    compare("model", "counsellor-10", "counsellor-20").ok().says("Patients paired: 2");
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
