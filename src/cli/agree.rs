//! `caseload agree`

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{print, print_json};
use crate::agreement::{Agreement, JURY, Labels, Standard};
use crate::data::{self, Builtin};
use crate::error::{Error, Result, suggest};
use crate::input::TomlFile;
use crate::rubric::Rubric;
use crate::store::Stored;

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// Filled-in sheets, CSV with the columns item, criterion, rater and value, or MindEval2's ratings
    #[arg(required = true)]
    labels: Vec<PathBuf>,
    /// A run folder whose judges join the raters
    #[arg(long, value_name = "DIR")]
    run: Option<PathBuf>,
    /// The rater that the others are compared with
    #[arg(long, value_name = "RATER")]
    reference: String,
    /// Raters who also vote as one, named "jury" [default: a run's judges, if it has several]
    #[arg(long, value_name = "A,B,C", value_delimiter = ',')]
    jury: Vec<String>,
    /// One of the run's rubrics; without a run, a built-in name or a file
    #[arg(long, value_name = "NAME")]
    rubric: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn agree(args: Args, out: &mut impl Write) -> Result<()> {
    let (mut labels, judges) = match &args.run {
        Some(run) => with_run(&args, run)?,
        None => (Labels::read(&args.labels, standard(args.rubric.as_deref())?)?, Vec::new()),
    };
    if !args.jury.is_empty() {
        labels.add_jury(&args.jury)?;
    } else if judges.len() > 1 && !labels.has_rater(JURY) {
        labels.add_jury(&judges)?;
    }
    let agreement = Agreement::new(&labels, &args.reference)?;
    if args.json { print_json(out, &agreement) } else { print(out, &agreement.to_string()) }
}

fn with_run(args: &Args, run: &Path) -> Result<(Labels, Vec<String>)> {
    let stored = Stored::open(run)?;
    let mut labels = Labels::read(&args.labels, Standard::Rubric(stored.rubric(args.rubric.as_deref())?))?;
    let judges = stored.judges();
    for judge in &judges {
        labels.add_judge(judge)?;
    }
    stored.each_session(|transcript, verdicts| {
        labels.add_verdicts(&transcript, &verdicts);
        Ok(())
    })?;
    if !labels.has_verdicts() {
        let advice = "has no verdict on any labelled item; name the run and the rubric that the sheet came from";
        return Err(Error::in_file(run, advice));
    }
    Ok((labels, judges))
}

fn standard(name: Option<&str>) -> Result<Standard> {
    let mut names = data::names("rubrics");
    names.retain(|name| !name.starts_with('.'));
    let builtin = |name: &str| Rubric::parse(&Builtin::default().toml(&format!("rubrics/{name}.toml"))?);
    let rubric = match name {
        None => return Ok(Standard::BestOf(names.iter().map(|name| builtin(name)).collect::<Result<_>>()?)),
        Some(name) if names.iter().any(|known| known == name) => builtin(name)?,
        Some(path) if path.contains(['.', '/']) => Rubric::parse(&TomlFile::read(Path::new(path))?)?,
        Some(name) => return Err(Error::invalid(format!("there is no rubric `{name}`; {}", suggest(name, &names)))),
    };
    Ok(Standard::Rubric(Arc::new(rubric)))
}
