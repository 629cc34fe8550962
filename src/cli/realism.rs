//! `caseload realism`

use std::io::Write;
use std::path::{Path, PathBuf};

use super::{key_and_value, note, print, print_json, unwritten};
use crate::analysis::{Realism, RealismSheet, SheetRatings};
use crate::base::error::{Error, Result};
use crate::base::input::Input;
use crate::base::text::wrapped;
use crate::import::{Layout, Logs, read_realism_ratings};
use crate::record::{Speaker, Transcript};
use crate::store::{MANIFEST, RunReader};

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// A run folder, or a file, folder or zip of conversations
    path: PathBuf,
    /// Conversations to measure the distance to: a file, or another run folder
    #[arg(long, value_name = "FILE")]
    reference: Option<PathBuf>,
    /// Print a blind sheet as CSV, on which people rate how real the messages are. A reference's are mixed in
    #[arg(long, conflicts_with_all = ["json", "ratings"])]
    sheet: bool,
    /// Messages on the sheet, from each source
    #[arg(long, value_name = "N", requires = "sheet", default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    count: u32,
    /// Filled-in sheets, whose ratings are given for each source
    #[arg(long, value_name = "FILE", num_args = 1..)]
    ratings: Vec<PathBuf>,
    /// What a field or role of the logs is called, as in role=who or patient=A,B: a key of [log_fields]
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    field: Vec<(String, String)>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

const HOW_TO_RATE: &str = "Ask raters how likely it is that a real person typed each patient_message, from 1 (surely not) \
    through 3 (cannot tell) to 5 (surely), and to put an x under each sign of a fake that they see. \
    Then give the same command --ratings FILE in place of --sheet.";

impl Args {
    /// Shows each session to `each`, with the name of its source.
    fn each_session(&self, mut each: impl FnMut(&'static str, &Transcript)) -> Result<()> {
        read(&self.path, self, |session| each("patient", session))?;
        self.reference.iter().try_for_each(|path| read(path, self, |session| each("reference", session)))
    }
}

pub(super) fn realism(args: Args, out: &mut impl Write) -> Result<()> {
    if args.sheet {
        return sheet(&args, out);
    }
    if !args.ratings.is_empty() {
        return ratings(&args, out);
    }
    let realism = measure(&args.path, &args)?;
    let summary = match &args.reference {
        Some(reference) => realism.summary_beside(&measure(reference, &args)?),
        None => realism.summary(),
    };
    if args.json { print_json(out, &summary) } else { print(out, &summary.to_string()) }
}

fn sheet(args: &Args, out: &mut impl Write) -> Result<()> {
    let seed = if is_a_run(&args.path) { RunReader::open(&args.path)?.plan.seed } else { 0 };
    let mut sheet = RealismSheet::new(seed, args.count as usize);
    args.each_session(|source, session| sheet.add(source, session))?;
    note(&wrapped(HOW_TO_RATE));
    sheet.write(out).map_err(unwritten)
}

fn ratings(args: &Args, out: &mut impl Write) -> Result<()> {
    let mut ratings = SheetRatings::default();
    args.ratings.iter().try_for_each(|path| read_realism_ratings(path, &mut ratings))?;
    args.each_session(|source, session| ratings.place(source, session))?;
    if let Some(item) = ratings.stray_item() {
        let fix = "give the run and the --reference that the sheet was made from";
        return Err(Error::Invalid(format!("the rated item `{item}` is none of these messages; {fix}")));
    }
    if args.json { print_json(out, &ratings.by_source()) } else { print(out, &ratings.to_string()) }
}

fn measure(path: &Path, args: &Args) -> Result<Realism> {
    let mut realism = Realism::default();
    read(path, args, |session| realism.add(session))?;
    Ok(realism)
}

fn is_a_run(path: &Path) -> bool {
    path.join(MANIFEST).is_file() && path.join("results").is_dir()
}

fn read(path: &Path, args: &Args, mut each: impl FnMut(&Transcript)) -> Result<()> {
    let mut has_patient_messages = false;
    let mut add = |session: Transcript| {
        has_patient_messages |= session.messages.iter().skip(session.given).any(|one| one.role == Speaker::Patient);
        each(&session);
        Ok(())
    };
    if is_a_run(path) {
        RunReader::open(path)?.each_session(|session, _| add(session))?;
    } else {
        let layout = Layout::from_flags(&args.field).map_err(Error::Invalid)?;
        let overview = Logs::of_patients(vec![Input::on_disk(path)], layout)?.read(add)?;
        overview.what_was_left_out().inspect(|left_out| note(&wrapped(left_out)));
    }
    if !has_patient_messages {
        return Err(Error::in_file(
            path,
            "holds no patient messages, and a suite's do not count; finish the run, or check that the role is `user`",
        ));
    }
    Ok(())
}
