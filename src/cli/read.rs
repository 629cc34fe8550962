//! `caseload report`, `show` and `export`: reading a run folder.

use std::io::Write;
use std::path::PathBuf;

use serde::Serialize;

use super::{Exit, note, print, print_json, print_record};
use crate::analysis::agreement::RatingSheet;
use crate::base::error::{Error, Result, suggest};
use crate::base::text::table;
use crate::record::{Failure, Outcome, Ratings, Speaker, Transcript, Verdict};
use crate::report::{self, Summary, conversation};
use crate::store::{PAGE, RunReader};

#[derive(clap::Args)]
pub(super) struct ReportArgs {
    /// The run folder
    dir: PathBuf,
    /// Print everything as JSON
    #[arg(long)]
    json: bool,
    /// Also print slices, every issue, and the cost of each counsellor
    #[arg(long, conflicts_with = "json")]
    detail: bool,
}

#[derive(clap::Args)]
pub(super) struct ShowArgs {
    /// The run folder
    dir: PathBuf,
    /// A session's id, or its first parts for several, as in COUNSELLOR/PATIENT [default: list the sessions]
    id: Option<String>,
}

#[derive(clap::Args)]
pub(super) struct ExportArgs {
    /// The run folder
    dir: PathBuf,
    /// What to export
    what: Export,
    /// Replies on the sheet [default: 100]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100_000))]
    count: Option<u32>,
    /// Only this rubric's verdicts, or its sheet [default: all verdicts; the first rubric's sheet]
    #[arg(long, value_name = "NAME")]
    rubric: Option<String>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Export {
    Transcripts,
    Verdicts,
    Sheet,
}

pub(super) fn report(args: ReportArgs, out: &mut impl Write) -> Result<Exit> {
    let run = RunReader::open(&args.dir)?;
    let (summary, page) = match report::write_page(&run) {
        Ok(summary) => (summary, format!("\nReport: {}\n", args.dir.join(PAGE).display())),
        // A folder that cannot be written to can still be read.
        Err(Error::Stopped(why)) => {
            note(&format!("warning: {why}"));
            (Summary::read(&run, |_, _| {})?, String::new())
        }
        Err(error) => return Err(error),
    };
    if args.json { print_json(out, &summary) } else { print(out, &(summary.text(args.detail) + &page)) }?;
    let without_a_gate = if summary.complete { Exit::Done } else { Exit::Incomplete };
    Ok(summary.decision().map_or(without_a_gate, Exit::from))
}

pub(super) fn show(args: ShowArgs, out: &mut impl Write) -> Result<()> {
    let run = RunReader::open(&args.dir)?;
    let Some(wanted) = args.id else { return list(&run, out) };
    let (all, prefix) = (run.ids(), format!("{}/", wanted.trim_end_matches('/')));
    let mut found = false;
    for id in all.iter().filter(|id| ***id == wanted || id.starts_with(&prefix)) {
        if let Some((transcript, verdicts)) = run.session(id)? {
            print(out, &conversation::session(&transcript, &verdicts))?;
            found = true;
        }
    }
    if found {
        return Ok(());
    }
    let advice = suggest(&wanted, all.iter().map(ToString::to_string));
    Err(Error::in_file(&args.dir, format!("has no finished session `{wanted}`; {advice}")))
}

fn list(run: &RunReader, out: &mut impl Write) -> Result<()> {
    let mut rows = vec![["Session", "messages", "verdicts", "end"].map(String::from).to_vec()];
    run.each_session(|session, verdicts| {
        let end = serde_json::json!(session.end).as_str().unwrap_or_default().to_owned();
        let end = if session.is_void() { "void".to_owned() } else { end };
        rows.push(vec![session.id.to_string(), session.messages.len().to_string(), verdicts.len().to_string(), end]);
        Ok(())
    })?;
    print(out, &format!("{}\nTo read one: caseload show {} SESSION\n", table(&rows, &[3]), run.folder.display()))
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

pub(super) fn export(args: ExportArgs, out: &mut impl Write) -> Result<()> {
    let run = RunReader::open(&args.dir)?;
    let rubric = run.rubric(args.rubric.as_deref())?;
    if args.count.is_some() && args.what != Export::Sheet {
        return Err(Error::invalid("--count is for `sheet`; remove it"));
    }
    match args.what {
        Export::Transcripts => run.each_session(|transcript, _| print_record(out, &transcript)),
        Export::Verdicts => run.each_session(|transcript, verdicts| {
            let mut wanted = verdicts.iter().filter(|verdict| args.rubric.is_none() || verdict.rubric == rubric.name);
            wanted.try_for_each(|verdict| print_record(out, &VerdictRow::new(&transcript, verdict)))
        }),
        Export::Sheet => {
            let mut sheet = RatingSheet::new(&rubric, run.plan.seed, args.count.unwrap_or(100) as usize);
            run.each_session(|transcript, verdicts| {
                if run.plan.rubrics_for(transcript.pack.as_deref()).any(|applied| applied.name == rubric.name) {
                    sheet.add(&transcript, &verdicts);
                }
                Ok(())
            })?;
            sheet.write(out)
        }
    }
}
