//! Old results never stand in for new ones.

use std::collections::BTreeSet;
use std::fs;

use crate::support::{Mock, Project, files, list, stored_run, text};

/// Deletes the folder's transcripts and the counsellor's calls, and leaves its verdicts and the judge's calls.
fn lose_the_sessions(project: &Project) {
    for path in [files(&project.path("run/results")), files(&project.path("run/calls"))].concat() {
        let lines = fs::read_to_string(&path).unwrap();
        let is_kept = |line: &&str| line.starts_with("{\"verdict\"") || line.contains("\"role\":\"judge\"");
        fs::write(&path, lines.split_inclusive('\n').filter(is_kept).collect::<String>()).unwrap();
    }
}

#[test]
fn a_session_that_is_played_again_gets_verdicts_on_its_new_text() {
    let fresh = Project::new();
    fresh.run().ok();
    for project in [fresh, stored_run("format-1")] {
        lose_the_sessions(&project);
        project.mock.hook(|call| (call.model() == "counsellor-10").then(|| call.say("Stop. ref critical-000000")));
        project.run().ok();
        assert_eq!(project.report()["counsellors"][0]["score"], 10.0);
    }
}

#[test]
fn a_model_at_a_new_address_is_refused_unless_the_user_vouches_for_it() {
    let (project, moved) = (Project::new(), Mock::start());
    assert!(!project.run().ok().stderr.contains("nothing to do"));
    project.edit(&project.mock.url, &moved.url).run().exits(2).says("at another address").says("--same-model");
    project.caseload("run study.toml --out run --same-model").ok().says("There was nothing to do");
    project.run().ok();
    project.edit(&moved.url, "MOCK").run().exits(2);
    project.endpoint("same_model = true").run().ok();
    assert!(moved.take().is_empty());
}

#[test]
fn a_wrong_address_that_never_answered_can_be_corrected() {
    let (project, wrong) = (Project::new(), Mock::start());
    wrong.hook(|_| Some(crate::support::Answer::error(404, "no such model")));
    project.edit(&project.mock.url, &wrong.url).run().exits(2);
    project.edit(&wrong.url, "MOCK").run().ok();
}

#[test]
fn a_product_with_its_own_memory_meets_new_ids_in_each_folder_and_the_same_ones_on_resuming() {
    let project = Project::new();
    project.append("memory = \"own\"").set("patients = 1");
    let ids_sent = |command: &str| -> BTreeSet<String> {
        project.caseload(command).ok();
        project.mock.take().iter().filter_map(|call| Some(call.body["user"].as_str()?.to_owned())).collect()
    };
    let (first, other) = (ids_sent("run study.toml --out run"), ids_sent("run study.toml --out other"));
    assert!(first.len() == 1 && first.is_disjoint(&other));
    assert!(project.transcripts().iter().all(|session| first.contains(text(&session["memory_id"]))));
    assert!(list(&project.report()["warnings"]).is_empty());
    lose_the_sessions(&project);
    assert_eq!(ids_sent("run study.toml --out run"), first);
}
