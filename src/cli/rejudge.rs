//! `caseload rejudge`.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use super::run::{drive, leaderboard, refuse_same_folder};
use super::{Exit, note};
use crate::base::error::Result;
use crate::run::{self, Options};
use crate::store::RunReader;
use crate::study::ParsedStudy;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The run folder whose sessions are judged again. It is left as it is
    dir: PathBuf,
    /// The study whose judges, endpoints and budget are used
    #[arg(long, value_name = "FILE")]
    study: PathBuf,
    /// A new run folder
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

pub(super) async fn rejudge(args: Args, out: &mut impl Write) -> Result<Exit> {
    let parent = Arc::new(RunReader::open(&args.dir)?);
    refuse_same_folder(&args.dir, &args.out)?;
    run::check_rejudge_folder(&parent, &args.out)?;
    let study = run::prepare(&ParsedStudy::read(&args.study)?, &run::rejudge_purpose(&parent)?, &args.out)?;
    let ending = drive(&study, &args.out, Options { sessions_from: Some(parent), ..Options::default() }).await?;
    let exit = leaderboard(ending, &args.out, None, out)?;
    if exit == Exit::Incomplete {
        note(&format!("No session is played here. If {} lacks any, finish that run first.", args.dir.display()));
    }
    Ok(exit)
}
