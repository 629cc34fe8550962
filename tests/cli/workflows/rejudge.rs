//! Judging a stored run again.

use super::{models_called, tossing_coins};
use crate::support::{Answer, Project, stored_run};

const REJUDGE: &str = "rejudge run --study study.toml --out again";

#[test]
fn a_run_with_an_earlier_wording_is_judged_again_for_judge_calls_only() {
    let project = stored_run("format-1");
    let before = project.exports("run");
    project.caseload("report run").ok().says("keeps an earlier wording of `mhqr`");

    let printed = project.caseload(REJUDGE).ok().stdout;
    let calls = project.mock.take();
    assert!(calls.iter().all(|call| call.model() == "judge") && !printed.contains("earlier wording"));
    assert_eq!(calls.iter().filter(|call| call.prompt().contains("Is there enough to work on?")).count(), 4);
    assert_eq!(project.caseload("export again transcripts").ok().lines(), project.transcripts());
    assert_eq!(project.exports("run"), before);

    project.caseload(REJUDGE).ok();
    project.caseload("run study.toml --out again").ok();
    assert!(models_called(&project).is_empty());
}

#[test]
fn only_what_has_changed_is_paid_for_and_the_counsellor_need_not_be_reachable() {
    let project = Project::new();
    project.mock.hook(tossing_coins);
    let mine = include_str!("../../../rubrics/mhqr.toml").replace("name = \"mhqr\"", "name = \"mine\"");
    project.write("mine.toml", &mine).set("rubrics = [\"mhqr\", \"mine.toml\"]").run().ok();
    project.mock.take();
    project.write("mine.toml", &mine.replace("You are a clinical supervisor", "You are a teacher"));
    project.edit("lab/counsellor-10", "openai/gone").caseload(REJUDGE).ok();
    assert_eq!(models_called(&project), ["judge"; 8]);
    assert_eq!(project.caseload("export again verdicts").ok().lines().len(), 16);
}

#[test]
fn no_missing_session_is_played_and_the_first_runs_warnings_stay() {
    let project = Project::new();
    let mut replies = 0;
    project.mock.hook(move |call| {
        replies += usize::from(call.model() == "counsellor-10");
        (call.model() == "counsellor-10").then(|| match replies {
            1 => call.usual().edit(|body| body["model"] = "another".into()),
            8.. => Answer::error(400, "no"),
            _ => call.usual(),
        })
    });
    project.run().exits(3);
    project.mock.take();
    project.edit("lab/judge", "lab/second");
    project.caseload(REJUDGE).exits(3).says("finish that run first").says("changed during the run");
    assert_eq!(models_called(&project), ["second"; 6]);
}

#[test]
fn a_folder_that_holds_other_sessions_is_refused() {
    let project = Project::new();
    project.run().ok();
    project.mock.hook(|call| (call.model() == "counsellor-10").then(|| call.say("Other words.")));
    project.caseload("run study.toml --out again").ok();
    project.caseload(REJUDGE).exits(2).says("holds another session");
    project.counsellor("other", "counsellor-0").caseload("run study.toml --out wider").ok();
    project.caseload("rejudge run --study study.toml --out wider").exits(2).says("holds a run of `other`");
    project.caseload("rejudge run --study study.toml --out run").exits(2).says("a folder of its own");
}
