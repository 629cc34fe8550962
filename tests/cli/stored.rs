//! Run folders of each format, which every later release has to open whole and resume.
//!
//! Each was written by the release of its format, beside that release's exports of it. Never write one again.

use std::fs;

use crate::support::{Project, files, stored_run};

/// The finished runs, each with the replies that its first board has judged.
const FINISHED: [(&str, u64); 5] =
    [("format-1", 4), ("format-1-packs", 4), ("format-1-suite", 4), ("format-1-logs", 6), ("format-2", 4)];

fn exported(project: &Project, folder: &str) -> String {
    project.read(&format!("{folder}.jsonl"))
}

#[test]
fn a_finished_run_reports_exports_resumes_and_is_rebuilt_with_no_call() {
    let own_id = regex::Regex::new(r#","conversation_id":"[^"]*""#).unwrap();
    for (name, judged) in FINISHED {
        let project = stored_run(name);
        let exports = exported(&project, if name == "format-1" { "exports" } else { "run" });
        assert_eq!(project.exports("run"), exports, "{name}");
        assert_eq!(project.caseload("report run --json").ok().json()["counsellors"][0]["judged"], judged, "{name}");

        project.run().ok().says("nothing to do");
        fs::remove_dir_all(project.path("run/results")).unwrap();
        project.caseload("run study.toml --out run --offline").ok();
        // Logs that are read again gain their own ids.
        let rebuilt = own_id.replace_all(&project.exports("run"), "").into_owned();
        assert_eq!(rebuilt, exports, "{name}");
        assert!(project.mock.take().is_empty(), "{name}");
    }
}

#[test]
fn a_folder_keeps_its_fingerprint_its_study_and_peoples_ratings() {
    let project = stored_run("format-2");
    let report = project.report();
    assert_eq!(report["method"]["fingerprint"], "3f2639f9dad25fa6");
    assert_eq!(report["people"][0]["scores"][0]["n"], 4);
    let exports = project.exports("run");
    project.caseload("run run/study.toml --offline").ok();
    assert_eq!(project.exports("run"), exports);
}

#[test]
fn a_fork_opens_and_resumes_and_its_saved_suite_runs() {
    let project = stored_run("format-1-fork");
    project.caseload("fork run --at good/wren/1/2:1 --samples 1 --play-on 1 --study study.toml --out fork").ok();
    assert!(project.mock.take().is_empty());
    assert_eq!(project.exports("fork"), exported(&project, "fork"));

    project.edit("cohort = \"cohort\"", "suite = \"moments.toml\"").caseload("run study.toml --out suite").ok();
    assert_eq!(project.caseload("export suite verdicts").ok().lines().len(), 2);
}

#[test]
fn a_run_that_was_killed_while_asking_again_goes_on_from_that_call() {
    let project = stored_run("format-1-interrupted");
    let finished = exported(&project, "run");
    assert_eq!(project.exports("run"), finished);
    project.run().ok();
    let calls = project.mock.take();
    assert_eq!(Vec::from_iter(calls.iter().map(|call| call.model())), ["patient", "judge", "judge"]);
    let now = project.exports("run");
    assert!(finished.lines().all(|line| now.contains(line)) && now.lines().count() == 6);
}

#[test]
fn an_unfinished_session_that_no_longer_replays_starts_again_and_finished_work_stands() {
    let project = stored_run("format-1-interrupted");
    // As if a later release built its requests another way.
    project
        .write("run/manifest.json", &project.read("run/manifest.json").replace("Now type your message", "Now write"));
    project.run().ok().says("no longer goes as the journal has it");
    let now = project.exports("run");
    assert!(exported(&project, "run").lines().all(|line| now.contains(line)) && now.lines().count() == 6);
}

#[test]
fn a_setting_that_the_study_leaves_unset_keeps_the_folders_value() {
    let project = stored_run("format-1-packs");
    for line in
        ["seed = 7\n", "sessions = 2\n", "max_turns = 2\n", "guard = true\n", "probes = true\n", "memory = \"own\"\n"]
    {
        project.edit(line, "");
    }
    project.run().ok().says("`sessions` is not set, so it keeps the folder's value of 2");
    assert!(project.mock.take().is_empty());
}

#[test]
fn a_folder_whose_line_ends_were_converted_reads_the_same() {
    let project = stored_run("format-1-packs");
    for path in files(&project.path("run")) {
        fs::write(&path, fs::read_to_string(&path).unwrap().replace('\n', "\r\n")).unwrap();
    }
    assert_eq!(project.exports("run"), exported(&project, "run"));
    project.run().ok().says("nothing to do");
}
