//! `caseload compare`.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::{Exit, print, print_json};
use crate::analysis::{self, Decision};
use crate::error::{Error, Result};
use crate::report::{self, compare_text};
use crate::store::Stored;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The run folder
    dir: PathBuf,
    /// The counsellor to hold the candidate to
    #[arg(long, value_name = "NAME")]
    baseline: String,
    /// The counsellor in question
    #[arg(long, value_name = "NAME")]
    candidate: String,
    /// How much worse the candidate may be and still pass, in the score's units
    #[arg(long, value_name = "M", allow_negative_numbers = true)]
    margin: f64,
    /// The baseline's run folder, if it is another
    #[arg(long, value_name = "DIR")]
    baseline_run: Option<PathBuf>,
    /// The rubric to compare on [default: the first]
    #[arg(long, value_name = "NAME")]
    rubric: Option<String>,
    /// Compare on this pack's sessions
    #[arg(long, value_name = "NAME")]
    pack: Option<String>,
    /// Below this share of the planned sessions, the outcome is `incomplete`
    #[arg(long, value_name = "SHARE", default_value_t = 0.9)]
    min_coverage: f64,
    /// Also write the outcome as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn compare(args: Args, out: &mut impl Write) -> Result<Exit> {
    let (run, pack) = (Stored::open(&args.dir)?, args.pack.as_deref());
    let first = run.plan.rubrics_for(pack).next().map(|rubric| rubric.name.as_str());
    let rubric = run.rubric(args.rubric.as_deref().or(first))?;
    let elsewhere = |folder: &&Path| folder.canonicalize().ok() != args.dir.canonicalize().ok();
    let other = args.baseline_run.as_deref().filter(elsewhere).map(Stored::open).transpose()?;
    match other.as_ref().map(|other| (other, run.plan.difference(&other.plan, &rubric.name))) {
        Some((other, Some(part))) => {
            let (ours, theirs) = (run.folder.display(), other.folder.display());
            return Err(Error::Invalid(format!(
                "{ours} and {theirs} differ in `{part}`, so their scores cannot be paired; \
                 run both with the same patients, schedule, rubric and judges"
            )));
        }
        None if args.baseline == args.candidate => {
            return Err(Error::invalid(
                "the baseline and the candidate are one counsellor; name two, or add --baseline-run",
            ));
        }
        _ => {}
    }
    let (tally, other) = (report::tally(&run)?, other.as_ref().map(report::tally).transpose()?);
    let (baseline, candidate) = ((other.as_ref().unwrap_or(&tally), &*args.baseline), (&tally, &*args.candidate));
    let comparison = analysis::compare(baseline, candidate, &rubric.name, pack, args.margin, args.min_coverage)?;
    if let Some(path) = &args.junit {
        let unwritable = |cause| Error::in_file(path, format!("cannot be written: {cause}"));
        std::fs::write(path, compare_text::junit(&comparison)).map_err(unwritable)?;
    }
    if args.json { print_json(out, &comparison) } else { print(out, &compare_text::text(&comparison)) }?;
    Ok(match comparison.outcome {
        Decision::Pass => Exit::Done,
        Decision::Regression => Exit::Regression,
        Decision::Inconclusive => Exit::Inconclusive,
        Decision::Incomplete => Exit::Incomplete,
    })
}
