//! `caseload realism`

use std::io::Write;
use std::path::{Path, PathBuf};

use super::{print, print_json};
use crate::analysis::Realism;
use crate::base::error::{Error, Result};
use crate::import::read_logs;
use crate::store::RunReader;

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// A run folder, or a file of conversations
    path: PathBuf,
    /// Conversations to measure the distance to: a file, or another run folder
    #[arg(long, value_name = "FILE")]
    reference: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn realism(args: Args, out: &mut impl Write) -> Result<()> {
    let realism = measure(&args.path)?;
    let summary = match &args.reference {
        Some(reference) => realism.summary_beside(&measure(reference)?),
        None => realism.summary(),
    };
    if args.json { print_json(out, &summary) } else { print(out, &summary.to_string()) }
}

fn measure(path: &Path) -> Result<Realism> {
    let mut realism = Realism::default();
    let mut add = |transcript| {
        realism.add(&transcript);
        Ok(())
    };
    if path.is_dir() {
        RunReader::open(path)?.each_session(|transcript, _| add(transcript))?;
    } else {
        read_logs(path, add)?;
    }
    if realism.summary().figures.messages == 0 {
        return Err(Error::in_file(
            path,
            "holds no patient messages, and a suite's do not count; finish the run, or check that the role is `user`",
        ));
    }
    Ok(realism)
}
