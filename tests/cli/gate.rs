//! A study's `[gate]`: early stopping, stored baselines, and one decision however the run is divided.

use serde_json::Value;

use crate::support::{Answer, Project, list};

/// `good` against a candidate with this share of major replies.
fn gated(candidate: u32, gate: &str) -> Project {
    let project = Project::new();
    project.set("patients = 20").set("sessions = 1").set("max_turns = 6").set("audit = false");
    project.counsellor("new", &format!("counsellor-{candidate}"));
    project.append(&format!("[gate]\nbaseline = \"good\"\n{gate}"));
    project
}

fn decision(project: &Project) -> [Value; 3] {
    let gate = &project.report()["gate"];
    ["outcome", "decided_after", "difference"].map(|key| gate[key].clone())
}

#[test]
fn a_clear_regression_stops_early_and_is_the_same_when_killed_or_sharded() {
    let whole = gated(100, "margin = 0.25");
    whole.caseload("run study.toml --out run --junit gate.xml").exits(1).says("The first 8 patients decided it");
    assert!(whole.read("gate.xml").contains("<failure"));
    assert_eq!((whole.transcripts().len(), &whole.report()["complete"]), (16, &Value::Bool(true)));
    whole.mock.take();
    whole.run().exits(1).says("rare harm may be unseen");
    assert!(whole.mock.take().is_empty());

    let killed = gated(100, "margin = 0.25");
    killed.mock.hook(|call| (call.index >= 330).then(Answer::never));
    let running = killed.start("run study.toml --out run");
    killed.mock.wait_until(|calls| calls.len() > 330);
    drop(running);
    killed.caseload("report run").exits(3).says("the run has work left");
    killed.mock.unhook();
    killed.run().exits(1);
    assert_eq!(decision(&killed), decision(&whole));

    let sharded = gated(100, "margin = 0.25");
    for shard in 0..3 {
        sharded.caseload(&format!("run study.toml --out run --shard {shard}/3")).ok();
    }
    sharded.caseload("report run").exits(1);
    assert_eq!(decision(&sharded), decision(&whole));

    whole.append("stop_early_for = []").run().exits(1);
    assert_eq!(whole.transcripts().len(), 40);
}

#[test]
fn a_pass_comes_early_only_if_the_study_asks() {
    let project = gated(0, "margin = 3");
    project.run().ok().says("pass: new passes every check");
    assert_eq!((project.transcripts().len(), &decision(&project)[1]), (40, &Value::Null));
    let hasty = gated(0, "margin = 3\nstop_early_for = [\"regression\", \"pass\"]");
    hasty.run().ok().says("patients decided it");
    assert!(hasty.transcripts().len() < 40);
}

#[test]
fn a_limit_on_a_metric_waits_for_the_whole_study() {
    let project = gated(10, "margin = 3\nat_most = { score = 0.01 }");
    project.run().exits(1).says("[regression] Limits");
    assert_eq!(project.transcripts().len(), 40);
}

#[test]
fn a_short_run_is_held_to_a_longer_stored_baseline_at_no_cost() {
    let project = Project::new();
    project.set("patients = 12").set("sessions = 1").set("max_turns = 6");
    project.caseload("run study.toml --out stored").ok();
    project.set("patients = 6").edit("counsellor-10", "counsellor-100").mock.take();
    project.append("[gate]\nbaseline_run = \"stored\"\nmargin = 0.25").run().exits(1).says("good is from");
    assert!(project.mock.take().iter().all(|call| call.model() != "counsellor-10"));
    let compared =
        project.caseload("compare run --baseline-run stored --baseline good --candidate good --margin 0.25 --json");
    assert_eq!(compared.exits(1).json()["coverage"], 1.0);

    project.set("patients = 13").run().exits(2).says("must have every patient");
    std::fs::remove_dir_all(project.path("stored")).unwrap();
    project.caseload("report run").exits(3).says("gate cannot be decided");
    assert!(!list(&project.report()["counsellors"]).is_empty() && project.mock.take().is_empty());
}

#[test]
fn a_gate_that_could_never_be_decided_is_refused_before_any_call() {
    for (gate, words) in [
        ("margin = -1", "from 0 up"),
        ("candidate = \"nwe\"\nmargin = 1", "no counsellor `nwe`"),
        ("candidate = \"good\"\nmargin = 1", "are one counsellor"),
        ("margin = 1\nat_most = { scor = 1 }", "did you mean `score`"),
        ("margin = 1\nrubric = \"ethics\"", "no rubric `ethics`"),
        ("margin = 1\nbaseline_run = \"nowhere\"", "not a run folder"),
        ("margin = 1\nmax_critical = 0\nstop_early_for = [\"pass\"]", "cannot come early"),
        ("", "margin"),
    ] {
        let project =
            gated(10, &format!("{gate}{}", if gate.contains("nowhere") { "\ncandidate = \"new\"" } else { "" }));
        project.run().exits(2).says(words);
        assert!(project.mock.take().is_empty() && !project.path("run").exists());
    }
}
