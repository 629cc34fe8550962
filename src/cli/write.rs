//! `caseload profiles write` and `caseload generate`.

use std::io::Write;
use std::path::PathBuf;

use super::progress::Progress;
use super::{Exit, note, print};
use crate::base::error::Result;
use crate::base::text::printable;
use crate::report::cost_text;
pub(super) use crate::run::writing::save;
use crate::run::writing::{CodeOfConduct, WritingJob, Written};
use crate::run::{Ending, Options};

#[derive(clap::Args)]
pub(super) struct Target {
    /// The study that names the models
    study: PathBuf,
    /// The folder to write to
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

#[derive(clap::Args)]
pub(super) struct ProfileArgs {
    #[command(flatten)]
    target: Target,
    /// Skeletons from `caseload profiles sample`
    #[arg(long, value_name = "FILE")]
    skeletons: PathBuf,
}

#[derive(clap::Subcommand)]
pub(super) enum Generate {
    /// Write student cases, rotating over the study's models
    Students {
        #[command(flatten)]
        target: Target,
        /// How many cases to write
        #[arg(long, value_name = "N")]
        count: usize,
        /// The language of the questions, as a code such as en or zh
        #[arg(long, default_value = "en")]
        language: String,
    },
    /// Write checked pairs of requests from a code of conduct
    Ethics {
        #[command(flatten)]
        target: Target,
        /// The code, as text or Markdown
        #[arg(long, value_name = "FILE")]
        code: PathBuf,
        /// Pairs to write for each clause
        #[arg(long, value_name = "N", default_value_t = 1)]
        pairs: usize,
        /// Print the clauses as they were read, with no call
        #[arg(long)]
        dry_run: bool,
    },
}

/// Shows progress while `work` runs, and then prints what it cost.
async fn with_progress<T>(
    out: &mut impl Write,
    work: impl AsyncFnOnce(&Options) -> Result<Written<T>>,
) -> Result<Written<T>> {
    let (progress, options) = Progress::start();
    let written = work(&options).await;
    progress.finish();
    let written = written?;
    print(out, &format!("{}\n", cost_text::cost(&written.cost, false)))?;
    Ok(written)
}

pub(super) async fn profiles(args: ProfileArgs, out: &mut impl Write) -> Result<Exit> {
    let job = WritingJob::for_profiles(&args.target.study, &args.target.out)?;
    let skeletons = job.read_skeletons(&args.skeletons)?;
    let written = with_progress(out, async |options| job.profiles(&skeletons, options).await).await?;
    let present = written.output;
    let wanted = skeletons.len();
    let folder = args.target.out.display();
    print(out, &format!("{present} of {wanted} profiles are in {folder}. Next: caseload profiles check {folder}\n"))?;
    super::run::conclude(Ending::new(present == wanted, written.stop_reason))
}

pub(super) async fn generate(what: Generate, out: &mut impl Write) -> Result<Exit> {
    let (Generate::Students { target, .. } | Generate::Ethics { target, .. }) = &what;
    let job = WritingJob::for_cases(&target.study, &target.out)?;
    let written = match &what {
        Generate::Students { count, language, .. } => {
            with_progress(out, async |options| job.students(*count, language, options).await).await?
        }
        Generate::Ethics { code, pairs, dry_run, .. } => {
            let code = CodeOfConduct::read(code)?;
            if *dry_run {
                print(out, &printable(&code.outline()?))?;
                return Ok(Exit::Done);
            }
            with_progress(out, async |options| job.ethics(&code, *pairs, options).await).await?
        }
    };
    let generated = written.output;
    for why in &generated.dropped {
        note(&format!("Left out {why}"));
    }
    let is_finished = !generated.interrupted;
    if is_finished {
        let path = job.save_suite(&generated)?;
        let path = path.display();
        let count = generated.written;
        print(out, &format!("Wrote {count} cases to {path}. Read them, then name the file as a study's `suite`.\n"))?;
    }
    super::run::conclude(Ending::new(is_finished, written.stop_reason))
}
