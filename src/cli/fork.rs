//! `caseload fork`.

use std::io::Write;
use std::path::PathBuf;

use clap::{ArgGroup, value_parser};

use super::{Exit, note};
use crate::base::error::Result;
use crate::record::SessionId;
use crate::run::{self, Choice, Fork, Options};
use crate::store::RunReader;
use crate::study::{ParsedStudy, Purpose};

#[derive(clap::Args)]
#[command(group = ArgGroup::new("moments").required(true).args(["at", "worst"]))]
#[command(group = ArgGroup::new("aim").required(true).multiple(true).args(["study", "save_suite"]))]
pub(super) struct Args {
    /// The run folder to take moments from
    dir: PathBuf,
    /// A reply to answer again: a session's id, a colon and the reply's number. May be repeated
    #[arg(long, value_name = "SESSION:REPLY", value_parser = place)]
    at: Vec<(SessionId, usize)>,
    /// Take the N worst replies
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=10_000))]
    worst: Option<u32>,
    /// The rubric by which they are worst [default: the first]
    #[arg(long, value_name = "NAME", requires = "worst")]
    rubric: Option<String>,
    /// The study whose counsellors answer beside the original, and whose endpoints and judges are used
    #[arg(long, value_name = "FILE", requires = "out")]
    study: Option<PathBuf>,
    /// The fork's own run folder
    #[arg(long, value_name = "DIR", requires = "study")]
    out: Option<PathBuf>,
    /// Answers from each counsellor to each moment
    #[arg(long, value_name = "K", requires = "study", default_value_t = 3, value_parser = value_parser!(u32).range(1..=1000))]
    samples: u32,
    /// Let the patient go on, for up to this many more replies
    #[arg(long, value_name = "REPLIES", requires = "study", default_value_t = 0, value_parser = value_parser!(u32).range(0..=1000))]
    play_on: u32,
    /// Save the moments as a suite, to run as a regression test
    #[arg(long, value_name = "FILE")]
    save_suite: Option<PathBuf>,
}

fn place(text: &str) -> Result<(SessionId, usize), &'static str> {
    let place = text.rsplit_once(':').and_then(|(id, reply)| Some((id.into(), reply.parse().ok()?)));
    place.ok_or("write a session's id, a colon and a reply's number, as in baseline/01-cruz/1/2:4")
}

pub(super) async fn fork(args: Args, out: &mut impl Write) -> Result<Exit> {
    let parent = RunReader::open(&args.dir)?;
    let worst = args.worst.map(|count| Choice::Worst { count: count as usize, rubric: args.rubric });
    let fork = Fork::new(&parent, &worst.unwrap_or(Choice::At(args.at)))?;
    if let Some(path) = &args.save_suite {
        super::write::save(path, &fork.suite("moments")?)?;
        note(&format!("Wrote {}. To run it, name it as a study's `suite`.", path.display()));
    }
    let Some((study, folder)) = args.study.zip(args.out) else { return Ok(Exit::Done) };
    let purpose = Purpose::Fork(Box::new(fork.plan(args.samples, args.play_on)?));
    super::run::refuse_same_folder(&args.dir, &folder)?;
    let study = run::prepare(&ParsedStudy::read(&study)?, &purpose, &folder)?;
    if study.plan.simulation().is_none() {
        note("These are chosen moments, not a sample, so do not set their scores beside the first run's.");
    }
    let ending = super::run::drive(&study, &folder, Options::default()).await?;
    super::run::leaderboard(ending, &folder, None, out)
}
