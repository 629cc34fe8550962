//! A run folder in format 1, which every later release has to read and resume.

use std::fs;

use crate::support::stored_run;

#[test]
fn a_format_1_run_reports_exports_resumes_and_is_rebuilt() {
    let project = stored_run("format-1");
    let exports = project.read("exports.jsonl");
    assert_eq!(project.exports("run"), exports);
    assert_eq!(project.caseload("report run --json").ok().json()["counsellors"][0]["judged"], 4);

    project.run().ok();
    fs::remove_dir_all(project.path("run/results")).unwrap();
    project.caseload("run study.toml --out run --offline").ok();
    assert_eq!(project.exports("run"), exports);
    assert!(project.mock.take().is_empty());
}
