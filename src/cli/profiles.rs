//! `caseload profiles sample`, `check` and `import`.

use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use clap::Args;

use crate::data::Builtin;
use crate::error::{Error, Result};
use crate::input;
use crate::profile::{self, Filter, Taxonomy};
use crate::text::printable;

const MOST_REPEATS_SHOWN: usize = 40;

#[derive(Debug, Args)]
struct TaxonomyArg {
    /// Your own labels, rates and rules, in place of the built-in profiles/taxonomy.toml
    #[arg(long, value_name = "FILE")]
    taxonomy: Option<PathBuf>,
}

impl TaxonomyArg {
    fn load(&self) -> Result<Taxonomy> {
        let mut builtin = Builtin::default();
        if let Some(path) = &self.taxonomy {
            builtin.replace(Taxonomy::PATH, path.display().to_string(), input::read(path)?);
        }
        Taxonomy::load(&builtin)
    }
}

#[derive(Debug, Args)]
pub(crate) struct SampleArgs {
    /// How many skeletons to print
    #[arg(long, value_name = "N", default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..))]
    count: u32,
    /// The same seed gives the same skeletons
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// Only students
    #[arg(long)]
    students: bool,
    /// Only this main problem
    #[arg(long, value_name = "LABEL")]
    problem: Option<String>,
    /// Only this archetype
    #[arg(long, value_name = "NAME")]
    archetype: Option<String>,
    /// Take people from a Nemotron-Personas file (JSON Lines or CSV)
    #[arg(long, value_name = "FILE")]
    personas: Option<PathBuf>,
    #[command(flatten)]
    taxonomy: TaxonomyArg,
}

#[derive(Debug, Args)]
pub(crate) struct CheckArgs {
    /// A folder of profiles, or one profile [default: the built-in cohort]
    dir: Option<PathBuf>,
    #[command(flatten)]
    taxonomy: TaxonomyArg,
}

#[derive(Debug, Args)]
pub(crate) struct ImportArgs {
    /// MindEval2's profiles, as JSON Lines
    file: PathBuf,
    /// The folder to write one TOML file a profile into
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    taxonomy: TaxonomyArg,
}

pub(crate) fn sample(args: SampleArgs, out: &mut impl Write) -> Result<()> {
    let taxonomy = args.taxonomy.load()?;
    let personas = args.personas.map(|path| profile::read_personas(&path, &taxonomy)).transpose()?;
    let filter = Filter { students: args.students, problem: args.problem, archetype: args.archetype };
    let skeletons = profile::sample(&taxonomy, args.seed, args.count as usize, &filter, &personas.unwrap_or_default())?;
    skeletons.iter().try_for_each(|skeleton| say(out, &serde_json::to_string(skeleton).map_err(Error::invalid)?))
}

pub(crate) fn check(args: CheckArgs, out: &mut impl Write) -> Result<()> {
    let taxonomy = args.taxonomy.load()?;
    let (mut profiles, mut broken) = (Vec::new(), Vec::new());
    for file in profile::read_cohort(args.dir.as_deref(), &taxonomy)? {
        match file {
            Ok(profile) => profiles.push(profile),
            Err(error) => broken.push(error.to_string()),
        }
    }
    if !broken.is_empty() {
        let (count, all) = (broken.len(), broken.len() + profiles.len());
        return Err(Error::invalid(format!("{}\n\nbroken profiles: {count} of {all}", broken.join("\n\n"))));
    }
    let students = profiles.iter().filter(|profile| profile.student.is_some()).count();
    let repeats = profile::repeats(&profiles);
    let coverage = profile::coverage(&profiles, &taxonomy);
    say(out, &format!("{coverage}Valid profiles: {}. Students: {students}.", profiles.len()))?;
    if repeats.is_empty() {
        return say(out, "No near-duplicate text or recurring phrases.");
    }
    say(out, &format!("Near-duplicate text and recurring phrases: {}.", repeats.len()))?;
    repeats.iter().take(MOST_REPEATS_SHOWN).try_for_each(|repeat| say(out, &printable(&format!("  {repeat}"))))?;
    match repeats.len().saturating_sub(MOST_REPEATS_SHOWN) {
        0 => Ok(()),
        more => say(out, &format!("  and {more} more")),
    }
}

/// Writes nothing unless every record is sound and no file is in the way.
pub(crate) fn import(args: ImportArgs, out: &mut impl Write) -> Result<()> {
    let profiles = profile::import_mindeval(&args.file, &args.taxonomy.load()?)?;
    if args.out.is_file() {
        return Err(Error::in_file(&args.out, "is a file; give --out a folder"));
    }
    let mut present = 0;
    for profile in &profiles {
        present += usize::from(profile.is_saved(&args.out)?);
    }
    profiles.iter().try_for_each(|profile| profile.save(&args.out))?;
    let written = profiles.len() - present;
    say(out, &printable(&format!("Profiles written to {}: {written}. Already there: {present}.", args.out.display())))
}

/// A reader that has had enough, as `head` does, is no error.
fn say(out: &mut impl Write, line: &str) -> Result<()> {
    match writeln!(out, "{line}") {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => Err(Error::Stopped(format!("cannot print: {cause}"))),
        _ => Ok(()),
    }
}
