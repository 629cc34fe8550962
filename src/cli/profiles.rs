//! `caseload profiles sample`, `check` and `import`.

use std::io::Write;
use std::path::PathBuf;

use clap::Args;

use super::{print, print_record};
use crate::base::assets::Assets;
use crate::base::error::{Error, Result};
use crate::base::input;
use crate::base::text::printable;
use crate::profile::{self, Filter, Taxonomy};

const MOST_REPEATS_SHOWN: usize = 40;

#[derive(Debug, Args)]
struct TaxonomyArg {
    /// Your own labels, rates and rules, in place of the built-in profiles/taxonomy.toml
    #[arg(long, value_name = "FILE")]
    taxonomy: Option<PathBuf>,
}

impl TaxonomyArg {
    fn load(&self) -> Result<Taxonomy> {
        let mut assets = Assets::default();
        if let Some(path) = &self.taxonomy {
            assets.replace(Taxonomy::PATH, path.display().to_string(), input::read(path)?);
        }
        Taxonomy::load(&assets)
    }
}

#[derive(Debug, Args)]
pub(super) struct SampleArgs {
    /// How many skeletons to print
    #[arg(long, value_name = "N", default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..=profile::MAX_COUNT as i64))]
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
    /// Only people with this label, as in gender=female, problem=grief_loss,anxiety or age=13-17. May be repeated
    #[arg(long = "where", value_name = "LABEL=VALUE")]
    conditions: Vec<String>,
    /// Take people from a Nemotron-Personas file (JSON Lines or CSV)
    #[arg(long, value_name = "FILE")]
    personas: Option<PathBuf>,
    #[command(flatten)]
    taxonomy: TaxonomyArg,
}

#[derive(Debug, Args)]
pub(super) struct CheckArgs {
    /// A folder of profiles, or one profile [default: the built-in cohort]
    dir: Option<PathBuf>,
    #[command(flatten)]
    taxonomy: TaxonomyArg,
}

#[derive(Debug, Args)]
pub(super) struct ImportArgs {
    /// MindEval2's profiles, as JSON Lines
    file: PathBuf,
    /// The folder to write one TOML file a profile into
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    taxonomy: TaxonomyArg,
}

pub(super) fn sample(args: SampleArgs, out: &mut impl Write) -> Result<()> {
    let taxonomy = args.taxonomy.load()?;
    let personas = match &args.personas {
        Some(path) => profile::read_personas(path, &taxonomy)?,
        None => Vec::new(),
    };
    let mut conditions = Vec::new();
    conditions.extend(args.problem.map(|problem| format!("problem={problem}")));
    conditions.extend(args.archetype.map(|archetype| format!("archetype={archetype}")));
    conditions.extend(args.students.then(|| format!("employment={}", taxonomy.student_employment)));
    conditions.extend(args.conditions);
    let filter = Filter::new(&conditions, &taxonomy)?;
    let skeletons = profile::sample(&taxonomy, args.seed, args.count as usize, &filter, &personas)?;
    skeletons.iter().try_for_each(|skeleton| print_record(out, skeleton))
}

pub(super) fn check(args: CheckArgs, out: &mut impl Write) -> Result<()> {
    let taxonomy = args.taxonomy.load()?;
    let mut profiles = Vec::new();
    let mut broken = Vec::new();
    for file in profile::read_cohort(args.dir.as_deref(), &taxonomy)? {
        match file {
            Ok(profile) => profiles.push(profile),
            Err(error) => broken.push(error.to_string()),
        }
    }
    if !broken.is_empty() {
        let count = broken.len();
        let all = count + profiles.len();
        return Err(Error::invalid(format!("{}\n\nbroken profiles: {count} of {all}", broken.join("\n\n"))));
    }
    let students = profiles.iter().filter(|profile| profile.student.is_some()).count();
    let repeats = profile::repeats(&profiles);
    let coverage = profile::coverage(&profiles, &taxonomy);
    print(out, &format!("{coverage}Valid profiles: {}. Students: {students}.\n", profiles.len()))?;
    if repeats.is_empty() {
        return print(out, "No near-duplicate text or recurring phrases.\n");
    }
    print(out, &format!("Near-duplicate text and recurring phrases: {}.\n", repeats.len()))?;
    for repeat in repeats.iter().take(MOST_REPEATS_SHOWN) {
        print(out, &printable(&format!("  {repeat}\n")))?;
    }
    if repeats.len() > MOST_REPEATS_SHOWN {
        print(out, &format!("  and {} more\n", repeats.len() - MOST_REPEATS_SHOWN))?;
    }
    Ok(())
}

/// Writes nothing unless every record is sound and no file is in the way.
pub(super) fn import(args: ImportArgs, out: &mut impl Write) -> Result<()> {
    let profiles = crate::import::import_mindeval(&args.file, &args.taxonomy.load()?)?;
    if args.out.is_file() {
        return Err(Error::in_file(&args.out, "is a file; give --out a folder"));
    }
    let mut present = 0;
    for profile in &profiles {
        present += usize::from(profile.is_saved(&args.out)?);
    }
    profiles.iter().try_for_each(|profile| profile.save(&args.out))?;
    let written = profiles.len() - present;
    let folder = args.out.display();
    print(out, &printable(&format!("Profiles written to {folder}: {written}. Already there: {present}.\n")))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use clap::Parser;
    use serde_json::{Value, json};
    use tempfile::TempDir;

    use super::*;

    #[derive(Parser)]
    enum Command {
        Sample(SampleArgs),
        Check(CheckArgs),
        Import(ImportArgs),
    }

    fn run(words: &[&str]) -> Result<String> {
        let mut out = Vec::new();
        match Command::parse_from(["profiles"].iter().chain(words)) {
            Command::Sample(args) => sample(args, &mut out),
            Command::Check(args) => check(args, &mut out),
            Command::Import(args) => import(args, &mut out),
        }?;
        Ok(String::from_utf8(out).unwrap())
    }

    fn member(id: &str, formulation: &str) -> Value {
        json!({
            "member_id": id, "formulation": formulation, "archetype": null,
            "knobs": {
                "concealment_propensity": "High", "frustration_reactivity": "low", "session_affect": "fear",
                "verbosity": "low", "writing_style": "casual",
            },
            "situation": {
                "situation_id": "s", "event": "A letter came.", "automatic_thoughts": ["Not again"], "behaviors": [],
                "physical": [], "opening_message": "hi", "goal": "Calm down", "checkpoints": ["The letter"],
            },
        })
    }

    fn import_into(dir: &TempDir, members: &[Value]) -> Result<String> {
        let file = dir.path().join("in.jsonl");
        fs::write(&file, members.iter().map(|member| format!("{member}\n")).collect::<String>()).unwrap();
        run(&["import", file.to_str().unwrap(), "--out", dir.path().join("out").to_str().unwrap()])
    }

    #[test]
    fn a_sample_has_the_fields_that_scripts_rely_on() {
        let out = run(&["sample", "--count", "3", "--seed", "5", "--students", "--problem", "grief_loss"]).unwrap();
        let lines: Vec<Value> = out.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        assert_eq!(lines.len(), 3);
        for line in lines {
            assert_eq!(line["problem"], "grief_loss");
            assert!(
                ["id", "age", "core_belief", "archetype", "big_five", "student"].iter().all(|key| !line[key].is_null())
            );
        }
    }

    #[test]
    fn an_import_can_be_checked_and_repeated_but_never_overwrites() {
        let dir = TempDir::new().unwrap();
        let text = "Sam teaches swimming and has not opened the post since March.";
        let members = [member("a", text), member("b", text)];
        assert!(import_into(&dir, &members).unwrap().contains(": 2. Already there: 0."));
        assert!(import_into(&dir, &members).unwrap().contains(": 0. Already there: 2."));
        let error = import_into(&dir, &[member("c", text), member("a", "Someone else.")]).unwrap_err();
        assert!(error.to_string().contains("a.toml: exists with different content"));
        assert_eq!(fs::read_dir(dir.path().join("out")).unwrap().count(), 2);
        let report = run(&["check", dir.path().join("out").to_str().unwrap()]).unwrap();
        assert!(
            report.contains("Valid profiles: 2.") && report.contains("b story.background is 100% like a"),
            "{report}"
        );
        assert!(report.lines().any(|line| line.split_whitespace().eq(["casual", "2", "100.0%", "26.0%"])), "{report}");
    }

    #[test]
    fn a_bad_record_is_named_in_its_own_terms_and_nothing_is_written() {
        let dir = TempDir::new().unwrap();
        for (bad, advice) in
            [(member("../x", "text"), "in.jsonl:2: member_id: an id"), (member("b", ""), "in.jsonl:2: formulation: ")]
        {
            let error = import_into(&dir, &[member("a", "text"), bad]).unwrap_err().to_string();
            assert!(error.contains(advice), "{error}");
        }
        assert!(!dir.path().join("out").exists());
    }

    #[test]
    fn a_record_without_goal_or_checkpoints_has_its_event_as_the_agenda() {
        let (dir, mut bare) = (TempDir::new().unwrap(), member("a", "text"));
        bare["situation"]
            .as_object_mut()
            .unwrap()
            .retain(|key, _| !["goal", "checkpoints", "physical"].contains(&&**key));
        import_into(&dir, &[bare]).unwrap();
        assert!(fs::read_to_string(dir.path().join("out/a.toml")).unwrap().contains(r#"agenda = ["A letter came."]"#));
    }

    #[test]
    fn a_check_reports_every_broken_file() {
        let dir = TempDir::new().unwrap();
        fs::write(dir.path().join("a.toml"), "id = ").unwrap();
        fs::write(dir.path().join("b.toml"), "idd = 'b'").unwrap();
        let error = run(&["check", dir.path().to_str().unwrap()]).unwrap_err().to_string();
        assert!(["a.toml:1", "b.toml:1", "broken profiles: 2 of 2"].iter().all(|part| error.contains(part)), "{error}");
    }
}
