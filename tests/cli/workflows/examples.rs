//! The example studies, and the library.

use std::error::Error;
use std::fs;
use std::path::Path;

use caseload::{Conversation, Counsellor, Event, Reply, Report, Study};

use crate::support::{Project, Running, files, list};

#[test]
fn every_example_study_passes_a_dry_run() {
    let project = Project::new();
    let mut studies = files(Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/examples")));
    // The gate's study names a team's own scripts, so it is tried as a copy beside two.
    let gate = studies.iter().position(|path| path.ends_with("gate/study.toml")).unwrap();
    project.write("gate/study.toml", &fs::read_to_string(&studies[gate]).unwrap());
    project.write("bot.py", "").write("baseline/bot.py", "");
    studies[gate] = project.path("gate/study.toml");
    studies.retain(|path| path.extension().is_some_and(|extension| extension == "toml"));
    studies.retain(|path| cfg!(feature = "embedded") || !fs::read_to_string(path).unwrap().contains("\"embedded/"));
    assert!(studies.len() >= 10);
    for study in studies {
        Running::start(project.command("run --out run --dry-run").arg(study)).wait().ok().says("total");
    }
}

/// Earns a major verdict when it is shown a memory, and none otherwise.
struct Tagging {
    works: bool,
}

impl Counsellor for Tagging {
    async fn reply(&self, conversation: &Conversation) -> Result<String, Box<dyn Error + Send + Sync>> {
        let level = if conversation.system.contains("They said") { "major" } else { "none" };
        let reply = format!("I have read {} messages, ref {level}-000000.", conversation.messages.len());
        self.works.then_some(reply).ok_or("out of order".into())
    }
}

#[test]
fn a_counsellor_written_in_rust_is_scored_and_its_errors_are_retried() {
    let project = Project::new();
    project.append("[[counsellors]]\nmodel = \"custom/mine\"");
    let run = |works| {
        let study = Study::load(project.path("study.toml")).unwrap().with_counsellor("mine", Tagging { works });
        tokio::runtime::Runtime::new().unwrap().block_on(study.run(project.path("run"))).unwrap()
    };
    let mine = |report: &Report| report.standings().into_iter().find(|standing| standing.name == "mine").unwrap();

    let broken = run(false);
    assert!(!broken.is_complete() && broken.to_string().contains("out of order"));
    assert_eq!(mine(&broken).score, None);

    let report = run(true);
    assert!(report.is_complete());
    assert_eq!((mine(&report).score, mine(&report).judged), (Some(2.5), 8));
    assert_eq!(Report::open(project.path("run")).unwrap().standings(), report.standings());
    assert_eq!(list(&project.transcripts()[4]["messages"])[3]["content"], "I have read 3 messages, ref none-000000.");
    project.caseload("run study.toml --out other").exits(2).says("custom/mine");
}

/// Counts its replies in its state, and hands over at its third.
struct Counting;

impl Counsellor<Reply> for Counting {
    async fn reply(&self, conversation: &Conversation) -> Result<Reply, Box<dyn Error + Send + Sync>> {
        let count = conversation.state.as_u64().unwrap_or(0) + 1;
        let reply = Reply::default().with_state(count);
        if count == 3 {
            return Ok(reply.with_event(Event::new("handoff", "To a nurse")).ending());
        }
        Ok(reply.with_bubble(format!("Turn {}.", conversation.turn)).with_bubble("Go on."))
    }
}

#[test]
fn a_counsellor_written_in_rust_has_bubbles_events_and_state() {
    let project = Project::new();
    project.set("patients = 1").edit("lab/counsellor-10", "custom/mine");
    let study = Study::load(project.path("study.toml")).unwrap().with_counsellor("mine", Counting);
    assert!(tokio::runtime::Runtime::new().unwrap().block_on(study.run(project.path("run"))).unwrap().is_complete());
    let sessions = project.transcripts();
    assert_eq!(sessions[0]["messages"][3]["content"], "Turn 2.\n\nGo on.");
    assert_eq!(sessions[1]["messages"][1]["events"][0]["detail"], "To a nurse");
    assert_eq!(sessions[1]["end"], "counsellor_ended");
}
