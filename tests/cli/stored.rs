//! A run folder in format 1, which every later release has to read and resume.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{Project, files};

fn fixture() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1")
}

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to.parent().unwrap()).unwrap();
    fs::write(to, fs::read(from).unwrap()).unwrap();
}

#[test]
fn a_format_1_run_reports_exports_resumes_and_is_rebuilt() {
    let project = Project::new();
    for path in files(&fixture()) {
        copy(&path, &project.path("").join(path.strip_prefix(fixture()).unwrap()));
    }
    project.study(&project.read("study.toml"));
    let exports = project.read("exports.jsonl");
    assert_eq!(project.exports("run"), exports);
    assert_eq!(project.caseload("report run --json").ok().json()["counsellors"][0]["judged"], 4);

    project.run().ok();
    fs::remove_dir_all(project.path("run/results")).unwrap();
    project.caseload("run study.toml --out run --offline").ok();
    assert_eq!(project.exports("run"), exports);
    assert!(project.mock.take().is_empty());
}
