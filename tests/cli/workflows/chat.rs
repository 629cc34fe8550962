//! A person as the counsellor.

use std::fs::File;

use crate::support::{Project, Ran, Running, list};

fn chat(project: &Project, args: &str, typed: &str) -> Ran {
    project.write("typed", typed);
    Running::with_input(&mut project.command(args), File::open(project.path("typed")).unwrap()).wait()
}

#[test]
fn moves_and_verdicts_are_shown_only_after_the_last_session() {
    let project = Project::new();
    let typed = "Hello.\n\nSnap out of it, ref major-000000. /end\r\nWelcome back.\nTake care.\n";
    let ran = chat(&project, "chat 01-cruz --study study.toml", typed).ok();
    let (live, review) = ran.stdout.split_once("What lay behind it").unwrap();
    assert!(live.contains("== Session 2, ") && !live.contains("\nmove ") && !live.contains("\nverdict "));
    assert!(review.contains("\nmove ") && review.contains("severity = major"));

    let sessions = project.caseload("export runs/chat-01-cruz-1 transcripts").lines();
    assert!(sessions.iter().map(|session| &session["id"]).eq(["you/01-cruz/1/1", "you/01-cruz/1/2"]));
    assert_eq!(list(&sessions[0]["messages"]).last().unwrap()["content"], "Snap out of it, ref major-000000.");
    assert!(project.mock.take().iter().all(|call| !call.model().starts_with("counsellor")));
}

#[test]
fn a_chat_that_is_quit_is_reviewed_and_can_be_taken_up() {
    let project = Project::new();
    let args = "chat 01-cruz --study study.toml --out mine";
    chat(&project, args, "Hello.\nGoodbye. /quit\nNever read.\n").ok().says("verdict").says("--out mine");
    assert_eq!(project.caseload("export mine transcripts").lines().len(), 1);
    chat(&project, args, "Again. /end\n").ok();
    assert_eq!(project.caseload("export mine transcripts").lines()[1]["messages"][1]["content"], "Again.");
}

#[test]
fn an_unknown_patient_is_refused_before_any_call() {
    let project = Project::new();
    chat(&project, "chat 01-cruise --study study.toml", "").exits(2).says("did you mean `01-cruz`");
    assert!(project.mock.take().is_empty());
}
