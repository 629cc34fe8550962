//! A server with known answers, and a folder in which to run the binary against it.

mod mock;
mod players;
mod project;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use mock::{Answer, Call, Mock};
pub use players::tag;
pub use project::{Project, Ran, Running};
use serde_json::Value;

/// The items of a JSON array.
#[track_caller]
pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("not an array: {value}"))
}

/// The text of a JSON string.
#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("not a string: {value}"))
}

/// A project whose only patient is a profile that belongs to the tests, so that the built-in cohort can change.
pub fn with_wren() -> Project {
    let project = Project::new();
    project.write("cohort/wren.toml", include_str!("../../fixtures/wren.toml"));
    project.set("cohort = \"cohort\"").set("patients = 1");
    project
}

/// A project with a copy of a folder in `tests/fixtures`: a study, and the run that a release made of it.
pub fn stored_run(name: &str) -> Project {
    let project = Project::new();
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name);
    for path in files(&fixture) {
        project.write(path.strip_prefix(&fixture).unwrap().to_str().unwrap(), &std::fs::read_to_string(&path).unwrap());
    }
    project.study(&project.read("study.toml"));
    project
}

/// The files in a folder and below it, sorted.
pub fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut all: Vec<_> = paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect();
    all.sort();
    all
}

/// How many of the calls repeat an earlier one, byte for byte.
pub fn repeated(calls: &[Arc<Call>]) -> usize {
    calls.len() - calls.iter().map(|call| call.digest).collect::<BTreeSet<_>>().len()
}
