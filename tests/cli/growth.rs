//! Changing a study after its run has begun.

use crate::support::{Answer, Project, repeated, with_wren};

#[test]
fn more_counsellors_patients_repeats_and_judges_do_only_the_new_work() {
    let project = Project::new();
    project.set("patients = 1").set("max_turns = 1").run().ok();
    let mut calls = project.mock.take();
    let mut exports = project.exports("run");
    let changes: [fn(&Project) -> &Project; 4] = [
        |project| project.counsellor("bad", "counsellor-60"),
        |project| project.set("patients = 2"),
        |project| project.set("repeats = 2"),
        |project| project.append("[[judges]]\nmodel = \"lab/judge-two\""),
    ];
    for change in changes {
        change(&project).run().ok();
        let now = project.exports("run");
        assert!(now.len() > exports.len() && exports.lines().all(|line| now.contains(line)));
        exports = now;
        calls.extend(project.mock.take());
    }
    assert_eq!(repeated(&calls), 0);

    project.caseload("run study.toml --out fresh").ok();
    assert_eq!(project.mock.take().len(), calls.len());
    assert!(project.exports("fresh") == exports);
}

#[test]
fn adding_a_judge_makes_only_that_judges_calls() {
    let project = Project::new();
    project.run().ok();
    project.mock.take();
    project.append("[[judges]]\nmodel = \"lab/judge-two\"").run().ok();
    let calls = project.mock.take();
    assert!(calls.iter().all(|call| call.model() == "judge-two"));
    assert_eq!(calls.iter().filter(|call| !call.is_probe()).count(), 8);
    assert_eq!(project.verdicts().len(), 16);
}

#[test]
fn a_change_to_finished_work_is_refused_by_name() {
    let project = with_wren();
    project.run().ok();
    project.mock.take();
    let (study, manifest) = (project.read("study.toml"), project.read("run/manifest.json"));
    let changes = [
        ("seed = 7", "seed = 8", "`seed` was 7 and is now 8"),
        ("max_turns = 2", "max_turns = 3", "`max_turns` was 2 and is now 3"),
        ("seed = 7", "seed = 7\nguard = true", "`guard` was false and is now true"),
        ("lab/patient", "lab/other", "`patient.model`"),
        ("counsellor-10", "counsellor-20", "`counsellors.good.model`"),
        ("name = \"good\"", "name = \"good\"\nmemory = \"none\"", "`counsellors.good.memory`"),
        ("lab/judge\"", "lab/judge\"\ntemperature = 0.5", "`judges.judge.temperature` was unset and is now 0.5"),
    ];
    for (old, new, message) in changes {
        project.study(&study).edit(old, new).run().exits(2).says(message).says("choose a new --out folder");
    }
    project.study(&study).write("cohort/wren.toml", &project.read("cohort/wren.toml").replace("bakery", "garage"));
    project.run().exits(2).says("wren.story.background");
    assert!(project.mock.take().is_empty() && project.read("run/manifest.json") == manifest);
}

#[test]
fn a_counsellor_that_never_answered_can_be_corrected() {
    let project = Project::new();
    project.counsellor("typo", "counselor");
    project.mock.hook(|call| (call.model() == "counselor").then(|| Answer::error(404, "unknown")));
    project.run().exits(2);
    project.edit("lab/counselor", "lab/counsellor-0").run().ok();
}

#[test]
fn work_goes_patient_by_patient_across_the_counsellors() {
    let project = Project::new();
    project.set("patients = 6").set("sessions = 1").endpoint("concurrency = 1").counsellor("other", "counsellor-0");
    let mut calls = 0;
    project.mock.hook(move |_| {
        calls += 1;
        (calls > 60).then(|| crate::support::Answer::error(401, "no"))
    });
    project.run().exits(3);
    let transcripts = project.transcripts();
    let met =
        |name| Vec::from_iter(transcripts.iter().filter(|one| one["counsellor"] == name).map(|one| &one["patient"]));
    let [good, other] = ["good", "other"].map(met);
    assert!((2..6).contains(&good.len()) && good.len().abs_diff(other.len()) <= 1, "{good:?} {other:?}");
    assert!(good.iter().zip(&other).all(|(ours, theirs)| ours == theirs));
}
