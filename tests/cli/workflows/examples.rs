//! The example studies, and the library.

use std::error::Error;
use std::fs;

use caseload::{Conversation, Counsellor, Report, Study};

use crate::support::{Project, Running, list};

#[test]
fn every_example_study_passes_a_dry_run() {
    let project = Project::new();
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/examples")).unwrap();
    let mut studies = Vec::from_iter(files.map(|file| file.unwrap().path()));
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
