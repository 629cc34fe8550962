//! `caseload report` and `show`: reading run folders.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::export::write_files;
use super::{Exit, note, print, print_json};
use crate::base::error::{Error, Result, suggest};
use crate::base::text::table;
use crate::report::{self, SideBySide, Summary, conversation};
use crate::store::{PAGE, RunReader};

#[derive(clap::Args)]
pub(super) struct ReportArgs {
    /// The run folder. Several are set side by side, with their rank agreement
    #[arg(value_name = "DIR", required = true)]
    dirs: Vec<PathBuf>,
    /// With several runs, also write their tables here as CSV and LaTeX
    #[arg(long, value_name = "FOLDER")]
    out: Option<PathBuf>,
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

pub(super) fn report(args: ReportArgs, out: &mut impl Write) -> Result<Exit> {
    match &args.dirs[..] {
        [_] if args.out.is_some() => {
            Err(Error::invalid("--out is for several runs; for one, use `caseload export DIR figures --out FOLDER`"))
        }
        [folder] => one_run(folder, &args, out),
        several => {
            let runs =
                SideBySide::of(&several.iter().map(|folder| RunReader::open(folder)).collect::<Result<Vec<_>>>()?)?;
            args.out.as_ref().map_or(Ok(()), |folder| write_files(folder, &runs.files()))?;
            if args.json { print_json(out, &runs) } else { print(out, &runs.text()) }?;
            Ok(if runs.is_complete() { Exit::Done } else { Exit::Incomplete })
        }
    }
}

fn one_run(folder: &Path, args: &ReportArgs, out: &mut impl Write) -> Result<Exit> {
    let run = RunReader::open(folder)?;
    let (summary, page) = match report::write_page(&run) {
        Ok(summary) => (summary, format!("\nReport: {}\n", folder.join(PAGE).display())),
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
            print(out, &conversation::session(&transcript, &[run.jury_verdicts(&verdicts), verdicts].concat()))?;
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
