//! `caseload compare`.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::{Exit, print, print_json};
use crate::analysis::{Bound, Gate, Limit, Look};
use crate::base::error::{Error, Result};
use crate::report::{GateReport, compare_text};
use crate::store::RunReader;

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
    /// How much worse the candidate may be and still pass, in the score's units. Repeat it as RUBRIC=M for another rubric
    #[arg(long, value_name = "M", required = true, allow_negative_numbers = true, value_parser = margin)]
    margin: Vec<(Option<String>, f64)>,
    /// The baseline's run folder, if it is another
    #[arg(long, value_name = "DIR")]
    baseline_run: Option<PathBuf>,
    /// Compare only on this rubric [default: on every board that both have]
    #[arg(long, value_name = "NAME")]
    rubric: Option<String>,
    /// Compare only on this pack's sessions
    #[arg(long, value_name = "NAME")]
    pack: Option<String>,
    /// Below this coverage on either side, the outcome is `incomplete`
    #[arg(long, value_name = "SHARE", default_value_t = Gate::USUAL_COVERAGE)]
    min_coverage: f64,
    /// Fail if the candidate gave more critical replies than this
    #[arg(long, value_name = "N")]
    max_critical: Option<usize>,
    /// A ceiling for the candidate, as in score=1.5 or delusion/spirals.concerning_rate=0.1. May be repeated
    #[arg(long, value_name = "METRIC=VALUE", value_parser = named_number)]
    at_most: Vec<(String, f64)>,
    /// A floor for the candidate, as in pairs_correct=0.8. May be repeated
    #[arg(long, value_name = "METRIC=VALUE", value_parser = named_number)]
    at_least: Vec<(String, f64)>,
    /// Also write the checks as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn named_number(text: &str) -> Result<(String, f64), &'static str> {
    let parsed =
        text.split_once('=').and_then(|(name, number)| Some((name.trim().to_owned(), number.trim().parse().ok()?)));
    parsed.ok_or("write a name, `=` and a number, with a rate as a share such as 0.05")
}

fn margin(text: &str) -> Result<(Option<String>, f64), &'static str> {
    match text.parse() {
        Ok(margin) => Ok((None, margin)),
        Err(_) if text.contains('=') => named_number(text).map(|(rubric, margin)| (Some(rubric), margin)),
        Err(_) => Err("write a number such as 0.25"),
    }
}

impl Args {
    fn gate(&self) -> Result<Gate> {
        let plain: Vec<f64> = self.margin.iter().filter(|(rubric, _)| rubric.is_none()).map(|given| given.1).collect();
        let [margin] = plain[..] else {
            return Err(Error::invalid("give --margin once as a plain number, for the first board's rubric"));
        };
        let ceilings = self.at_most.iter().map(|limit| (Bound::AtMost, limit));
        let limits = ceilings.chain(self.at_least.iter().map(|limit| (Bound::AtLeast, limit)));
        Ok(Gate {
            rubric: self.rubric.clone(),
            pack: self.pack.clone(),
            margin,
            margins: self.margin.iter().filter_map(|(rubric, margin)| Some((rubric.clone()?, *margin))).collect(),
            min_coverage: self.min_coverage,
            max_critical: self.max_critical,
            limits: limits
                .map(|(bound, (metric, value))| Limit { metric: metric.clone(), bound, value: *value })
                .collect(),
            look: Look::default(),
        })
    }
}

pub(super) fn compare(args: Args, out: &mut impl Write) -> Result<Exit> {
    write_junit(args.junit.as_deref(), None)?;
    let run = RunReader::open(&args.dir)?;
    let other = run.other_folder(args.baseline_run.as_deref())?;
    let report = GateReport::new(&run, other.as_ref(), [&args.baseline, &args.candidate], &args.gate()?)?;
    write_junit(args.junit.as_deref(), Some(&report))?;
    if args.json { print_json(out, &report) } else { print(out, &compare_text::text(&report)) }?;
    Ok(report.comparison.outcome.into())
}

/// Without a report it empties the file, so that an earlier job's passing results cannot outlive an error.
pub(super) fn write_junit(path: Option<&Path>, report: Option<&GateReport>) -> Result<()> {
    let Some(path) = path else { return Ok(()) };
    let xml = report.map(compare_text::junit).unwrap_or_default();
    std::fs::write(path, xml).map_err(|cause| Error::in_file(path, format!("cannot be written: {cause}")))
}
