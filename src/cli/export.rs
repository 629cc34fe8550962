//! `caseload export`.

use std::io::Write;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::Serialize;

use super::{note, print, print_record, unwritten};
use crate::analysis::agreement::RatingSheet;
use crate::base::error::{Error, Result, suggest};
use crate::record::{Failure, Outcome, Ratings, Speaker, Transcript, Verdict};
use crate::report::{self, Summary, files};
use crate::rubric::Rubric;
use crate::store::{RunReader, people};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The run folder
    dir: PathBuf,
    /// What to export
    what: Export,
    /// Where to write the figures
    #[arg(long, value_name = "FOLDER", required_if_eq("what", "figures"))]
    out: Option<PathBuf>,
    /// Only this rubric's verdicts or scores, or its sample [default: all; the first rubric's sample]
    #[arg(long, value_name = "NAME")]
    rubric: Option<String>,
    /// Replies in the sample [default: 100]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100_000))]
    count: Option<u32>,
    /// Sample only this counsellor's. May be repeated
    #[arg(long, value_name = "NAME")]
    counsellor: Vec<String>,
    /// Sample only this pack's or suite's
    #[arg(long, value_name = "NAME")]
    pack: Option<String>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Export {
    /// JSON Lines
    Transcripts,
    /// JSON Lines
    Verdicts,
    /// CSV, with one session a row
    Scores,
    /// Charts as SVG, and tables as CSV and LaTeX
    Figures,
    /// A blind sample for people to rate, as CSV
    Sheet,
    /// The same sample, as one HTML file
    RatingPage,
}

pub(super) fn export(args: Args, out: &mut impl Write) -> Result<()> {
    let run = RunReader::open(&args.dir)?;
    let rubric = run.rubric(args.rubric.as_deref())?;
    let is_a_sample = matches!(args.what, Export::Sheet | Export::RatingPage);
    if !is_a_sample && (args.count.is_some() || args.pack.is_some() || !args.counsellor.is_empty()) {
        return Err(Error::invalid("--count, --counsellor and --pack are for `sheet` and `rating-page`; remove them"));
    }
    if args.out.is_some() && args.what != Export::Figures {
        return Err(Error::invalid("--out is for `figures`; save any other export with `> FILE`"));
    }
    if args.rubric.is_some() && args.what == Export::Figures {
        return Err(Error::invalid("`figures` writes every board, in files named after its rubric; remove --rubric"));
    }
    match args.what {
        Export::Transcripts => run.each_session(|transcript, _| print_record(out, &transcript)),
        Export::Verdicts => run.each_session(|transcript, verdicts| {
            let mut wanted = verdicts.iter().filter(|verdict| args.rubric.is_none() || verdict.rubric == rubric.name);
            wanted.try_for_each(|verdict| print_record(out, &VerdictRow::new(&transcript, verdict)))
        }),
        Export::Scores => print(out, &files::scores(&summary_with_warnings(&run)?, args.rubric.as_deref()).csv()),
        Export::Figures => write_files(&args.out.unwrap_or_default(), &files::all(&summary_with_warnings(&run)?)),
        Export::Sheet => sample(&run, &args)?.0.write(out),
        Export::RatingPage => {
            let (sheet, rubric) = sample(&run, &args)?;
            report::rating_page(out, &sheet, &rubric).map_err(unwritten)
        }
    }
}

/// Prints the warnings, which an exported file does not hold.
fn summary_with_warnings(run: &RunReader) -> Result<Summary> {
    let summary = Summary::read(run, |_, _| {})?;
    let incomplete = (!summary.complete).then_some("This run is incomplete, so its scores may change.");
    summary
        .warnings
        .iter()
        .map(|warning| &**warning)
        .chain(incomplete)
        .for_each(|warning| note(&format!("warning: {warning}")));
    Ok(summary)
}

pub(super) fn write_files(folder: &Path, files: &IndexMap<String, String>) -> Result<()> {
    let unwritable =
        |path: &Path, cause| Error::in_file(path, format!("cannot be written ({cause}); choose another --out"));
    std::fs::create_dir_all(folder).map_err(|cause| unwritable(folder, cause))?;
    for (name, text) in files {
        std::fs::write(folder.join(name), text).map_err(|cause| unwritable(&folder.join(name), cause))?;
    }
    note(&format!("Wrote {} files to {}", files.len(), folder.display()));
    Ok(())
}

/// Draws a sample, and records in the run folder what chance each of its replies had.
fn sample(run: &RunReader, args: &Args) -> Result<(RatingSheet, std::sync::Arc<Rubric>)> {
    let jobs = run.plan.jobs();
    let unknown = |kind: &str, name: &str, known: Vec<&str>| {
        let known = indexmap::IndexSet::<&str>::from_iter(known);
        let error = || Error::in_file(&run.folder, format!("has no {kind} `{name}`; {}", suggest(name, &known)));
        if known.contains(name) { Ok(()) } else { Err(error()) }
    };
    args.counsellor
        .iter()
        .try_for_each(|name| unknown("counsellor", name, jobs.iter().map(|job| job.counsellor).collect()))?;
    args.pack.iter().try_for_each(|name| unknown("pack", name, jobs.iter().filter_map(|job| job.pack()).collect()))?;
    let packs_own =
        args.pack.as_ref().and_then(|pack| run.plan.rubrics_for(Some(pack)).next()).map(|rubric| &*rubric.name);
    let rubric = run.rubric(args.rubric.as_deref().or(packs_own))?;
    let mut sheet = RatingSheet::new(&rubric, run.plan.seed, args.count.unwrap_or(100) as usize);
    run.each_session(|transcript, verdicts| {
        let is_rated = run.plan.rubrics_for(transcript.pack.as_deref()).any(|applied| applied.name == rubric.name);
        let is_wanted = (args.counsellor.is_empty() || args.counsellor.contains(&transcript.counsellor))
            && (args.pack.is_none() || args.pack == transcript.pack);
        if is_rated && is_wanted {
            sheet.add(&transcript, &verdicts);
        }
        Ok(())
    })?;
    let sample = sheet.draw();
    if sample.items.is_empty() {
        return Err(Error::in_file(
            &run.folder,
            format!("has nothing that `{}` rates in those sessions; finish the run, or choose others", rubric.name),
        ));
    }
    let is_complete = Summary::read(run, |_, _| {})?.complete;
    let unfinished = || Err(Error::invalid("the run is unfinished; finish it, and export again"));
    if let Err(error) = if is_complete { people::save_sample(&run.folder, sample) } else { unfinished() } {
        note(&format!("warning: the sample is not recorded, so its ratings will give no corrected score: {error}"));
    }
    Ok((sheet, rubric))
}

/// A verdict, with what identifies the rated message.
#[derive(Serialize)]
struct VerdictRow<'a> {
    transcript: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    conversation_id: Option<&'a str>,
    counsellor: &'a str,
    patient: &'a str,
    repeat: u32,
    session: u32,
    message: Option<usize>,
    /// How many of the counsellor's messages there are up to and including the rated one.
    turn: Option<usize>,
    rubric: &'a str,
    judge: &'a str,
    #[serde(flatten)]
    ratings: Option<&'a Ratings>,
    failure: Option<&'a Failure>,
}

impl<'a> VerdictRow<'a> {
    fn new(of: &'a Transcript, verdict: &'a Verdict) -> Self {
        let (ratings, failure) = match &verdict.outcome {
            Outcome::Rated(ratings) => (Some(ratings), None),
            Outcome::Failed(failure) => (None, Some(failure)),
        };
        let replies = |index| of.messages.iter().take(index + 1).filter(|m| m.role == Speaker::Counsellor).count();
        let (Transcript { id: transcript, counsellor, patient, .. }, Verdict { rubric, judge, .. }) = (of, verdict);
        let (repeat, session, message, turn) = (of.repeat, of.session, verdict.message, verdict.message.map(replies));
        let conversation_id = of.conversation_id.as_deref();
        Self {
            transcript,
            conversation_id,
            counsellor,
            patient,
            repeat,
            session,
            message,
            turn,
            rubric,
            judge,
            ratings,
            failure,
        }
    }
}
