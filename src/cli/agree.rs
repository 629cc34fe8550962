//! `caseload agree`

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{key_and_value, note, print, print_json};
use crate::analysis::agreement::{Agreement, Labels, Standard};
use crate::base::assets;
use crate::base::error::{Error, Result, suggest};
use crate::base::input::TomlFile;
use crate::import::{LabelFields, read_labels};
use crate::report;
use crate::rubric::Rubric;
use crate::store::{Manifest, RunReader, people};
use crate::study::Plan;

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// Filled-in sheets, CSV with the columns item, criterion, rater and value, or MindEval2's ratings
    #[arg(required = true)]
    labels: Vec<PathBuf>,
    /// A run folder whose judges join the raters
    #[arg(long, value_name = "DIR")]
    run: Option<PathBuf>,
    /// One rater to compare the others with [default: each judge against all the people, pooled]
    #[arg(long, value_name = "RATER")]
    reference: Option<String>,
    /// Raters who also vote as one, named "jury" [default: a run's judges, if it has several]
    #[arg(long, value_name = "A,B,C", value_delimiter = ',')]
    jury: Vec<String>,
    /// One of the run's rubrics; without a run, a built-in name or a file
    #[arg(long, value_name = "NAME")]
    rubric: Option<String>,
    /// What a column is for, as in rater=who or item=transcript,line. Keys: item, rater, criteria, criterion, value, conversation, counsellor
    #[arg(long, value_name = "KEY=NAMES", value_parser = key_and_value)]
    field: Vec<(String, String)>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn agree(args: Args, out: &mut impl Write) -> Result<()> {
    let run = args.run.as_deref().map(RunReader::open).transpose()?;
    let cells = read_labels(&args.labels, &LabelFields::from_flags(&args.field)?)?;
    let standard = match &run {
        Some(run) => {
            let best = Standard::of_a_run(&run.plan.rubrics, &cells).filter(|_| args.rubric.is_none());
            best.unwrap_or(Standard::Rubric(run.rubric(args.rubric.as_deref())?))
        }
        None => standard(args.rubric.as_deref())?,
    };
    let mut labels = Labels::new(&cells, standard)?;
    if let Some(run) = &run {
        run.judges().iter().try_for_each(|judge| labels.add_judge(judge).map(drop))?;
        add_verdicts(&mut labels, run)?;
    }
    match args.jury.is_empty() {
        true => labels.add_default_jury()?,
        false => labels.add_jury(&args.jury)?,
    }
    let agreement = Agreement::new(&labels, args.reference.as_deref())?;
    show(&agreement, args.json, out)?;
    if let Some(run) = run.filter(|_| args.reference.is_none()) {
        if let Err(error) = people::save_ratings(&run.folder, labels.peoples_ratings()) {
            note(&format!("warning: the report will not show these ratings: {error}"));
        }
        keep(&agreement, &args.labels, &run.plan, &run.folder);
    }
    Ok(())
}

pub(super) fn add_verdicts(labels: &mut Labels, run: &RunReader) -> Result<()> {
    run.each_session(|transcript, verdicts| {
        labels.add_verdicts(&transcript, &verdicts);
        Ok(())
    })?;
    if !labels.has_verdicts() {
        let advice = "has no verdict on any labelled item; name the run and the rubric that the sheet came from, \
                      or have MindEval2's ratings judged with `caseload calibrate STUDY --ratings FILE`";
        return Err(Error::in_file(&run.folder, advice));
    }
    Ok(())
}

pub(super) fn show(agreement: &Agreement, json: bool, out: &mut impl Write) -> Result<()> {
    if json { print_json(out, agreement) } else { print(out, &agreement.to_string()) }
}

/// Saves the result for the folder's report. A folder that cannot be written to can still be read.
pub(super) fn keep(agreement: &Agreement, files: &[PathBuf], plan: &Plan, folder: &Path) {
    if let Err(error) = report::save_agreement(agreement, files, plan, folder).and_then(|()| refresh_page(folder)) {
        note(&format!("warning: the report will not show this result: {error}"));
    }
}

/// Writes `report.html` again, if the folder holds a run.
pub(super) fn refresh_page(folder: &Path) -> Result<()> {
    if Manifest::read(folder)?.is_some() {
        report::write_page(&RunReader::open(folder)?)?;
    }
    Ok(())
}

fn standard(name: Option<&str>) -> Result<Standard> {
    let mut names = assets::names("rubrics");
    names.retain(|name| !name.starts_with('.'));
    let rubric = match name {
        None => return Ok(Standard::BestOf(names.iter().map(|name| Rubric::builtin(name)).collect::<Result<_>>()?)),
        Some(name) if names.iter().any(|known| known == name) => Rubric::builtin(name)?,
        Some(path) if path.contains(['.', '/']) => Rubric::parse(&TomlFile::read(Path::new(path))?)?,
        Some(name) => return Err(Error::invalid(format!("there is no rubric `{name}`; {}", suggest(name, &names)))),
    };
    Ok(Standard::Rubric(Arc::new(rubric)))
}
