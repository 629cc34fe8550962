//! `caseload run`.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::compare::write_junit;
use super::progress::Progress;
use super::study_flags::{CounsellorFlags, FlagStudy, LogFlags, SessionFlags};
use super::{Exit, dry_run, note, print};
use crate::analysis::Decision;
use crate::base::error::{Error, Result};
use crate::base::text::wrapped;
use crate::report;
use crate::run::{self, Ending, Options};
use crate::store::{Dates, MANIFEST, PAGE, RunReader, Shard};
use crate::study::{ModelPlan, ParsedStudy, Purpose, ResolvedStudy};

const RESUME: &str = "Finished work is kept, and the same command resumes.";
const REAL_STUDY: &str = r#"
For a real study, change these lines and choose a new --out folder:

    patients = 50, sessions = 3, max_turns = 30      one on each line
    model = "openai/gpt-6.1-sol"                     in [patient], [[counsellors]] and [[judges]]
    max_tokens = ...                                 remove these

Any of openai, openrouter, deepseek, anthropic, gemini, ollama, vllm or llamacpp can come before
the slash. Add --dry-run to see the calls and tokens before you pay.

To see what strong models give, in a recorded run: caseload demo
"#;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The study file
    #[arg(required_unless_present_any = ["counsellor", "logs"])]
    study: Option<PathBuf>,
    /// The run folder [default: one in runs/, named after the study]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Check the study and estimate its calls, tokens and cost, with no call
    #[arg(long, conflicts_with_all = ["offline", "shard"])]
    dry_run: bool,
    #[command(flatten)]
    estimate: dry_run::Flags,
    /// Also write the checks of the study's [gate] as JUnit XML
    #[arg(long, value_name = "FILE", conflicts_with_all = ["dry_run", "shard"])]
    junit: Option<PathBuf>,
    /// Rebuild the results from the journal, with no server
    #[arg(long)]
    offline: bool,
    /// Say that a model whose address has changed, or a changed script, is still the one that gave the folder's results
    #[arg(long, conflicts_with = "dry_run")]
    same_model: bool,
    /// Do only this share of the work, counting from 0
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    counsellors: CounsellorFlags,
    #[command(flatten)]
    sessions: SessionFlags,
    #[command(flatten)]
    logs: LogFlags,
}

pub(super) async fn run(args: Args, out: &mut impl Write) -> Result<Exit> {
    write_junit(args.junit.as_deref(), None)?;
    let flags = FlagStudy::new(&args.sessions).with_counsellors(&args.counsellors).with_logs(&args.logs)?;
    let draft = args.study.as_deref().map_or_else(|| flags.parse(), ParsedStudy::read)?;
    let folder = match (&args.out, &args.study) {
        (Some(folder), _) => folder.clone(),
        (None, Some(study)) => default_folder(study),
        (None, None) => flags.default_folder()?,
    };
    let study = run::prepare(&draft, &Purpose::Run, &folder)?;
    report::check_gate(&study.plan, &folder)?;
    if args.junit.is_some() && study.plan.gate.is_none() {
        return Err(Error::invalid("--junit is for a study with a [gate] table; add one, or use `compare --junit`"));
    }
    if args.dry_run {
        return dry_run::dry_run(&study, &folder, &args.estimate, out).map(|()| Exit::Done);
    }
    study.source.overview().and_then(|read| read.what_was_left_out()).inspect(|left_out| note(&wrapped(left_out)));
    if args.out.is_none() {
        note(&format!("Run folder: {}", folder.display()));
    }
    let files_to_keep = draft.files_to_keep(&study.plan, &folder)?;
    let shard = args.shard.unwrap_or(Shard::WHOLE);
    let options = Options {
        shard,
        offline: args.offline,
        same_model: args.same_model,
        files_to_keep,
        is_decided: report::is_decided,
        ..Options::default()
    };
    let ending = drive(&study, &folder, options).await?;
    if shard != Shard::WHOLE {
        if matches!(ending, Ending::Finished) {
            note(&format!("Shard {} is done. For the results: caseload report {}", shard.name(), folder.display()));
        }
        return conclude(ending);
    }
    let is_small = study.plan.simulation().is_some_and(|sim| sim.patient.endpoint == ModelPlan::EMBEDDED);
    drop(study);
    let exit = leaderboard(ending, &folder, args.junit.as_deref(), out)?;
    print(out, if is_small && args.study.is_some() { REAL_STUDY } else { "" }).map(|()| exit)
}

/// `a.toml` and `a/study.toml` run in `runs/a`. A study that lies in a run folder runs there.
fn default_folder(study: &Path) -> PathBuf {
    let beside = study.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."));
    if beside.join(MANIFEST).is_file() {
        return beside.to_owned();
    }
    let stem = study.file_stem().unwrap_or_default();
    Path::new("runs").join(beside.file_name().filter(|_| stem == "study").unwrap_or(stem))
}

/// Runs with a display of progress, until the end or an interruption.
pub(super) async fn drive(study: &ResolvedStudy, folder: &Path, options: Options) -> Result<Ending> {
    let (progress, Options { stop, observer, .. }) = Progress::start();
    let may_call = !options.offline;
    let ending = run::run(study, folder, &Options { stop, observer, ..options }).await;
    progress.finish();
    if may_call && matches!(ending, Ok(Ending::Finished)) && progress.calls() == 0 {
        let dates = Dates::of(folder).map(|dates| format!(", made {dates}")).unwrap_or_default();
        note(&wrapped(&format!(
            "There was nothing to do, and no model was called: these are the folder's stored results{dates}. \
             To test a model as it is now, choose a new --out folder.\n"
        )));
    }
    ending
}

pub(super) fn refuse_same_folder(source: &Path, out: &Path) -> Result<()> {
    if std::fs::canonicalize(out).ok() == std::fs::canonicalize(source).ok() {
        return Err(Error::in_file(out, "is the run being read; give --out a folder of its own"));
    }
    Ok(())
}

/// Prints the results, unless the run was stopped before it had any.
pub(super) fn leaderboard(ending: Ending, folder: &Path, junit: Option<&Path>, out: &mut impl Write) -> Result<Exit> {
    let summary = match (RunReader::open(folder).and_then(|run| report::write_page(&run)), &ending) {
        (Ok(summary), Ending::Stopped(_)) if summary.counsellors.iter().all(|one| one.judged == 0) => None,
        (Err(_), Ending::Stopped(_)) => None,
        (summary, _) => Some(summary?),
    };
    let Some(summary) = summary else { return conclude(ending) };
    print(out, &format!("{}\nReport: {}\n", summary.text(false), folder.join(PAGE).display()))?;
    write_junit(junit, summary.gate.as_ref())?;
    match (summary.decision(), &ending) {
        // The gate has allowed for whatever is missing.
        (Some(decision @ (Decision::Pass | Decision::Regression)), _) | (Some(decision), Ending::Finished) => {
            Ok(decision.into())
        }
        _ => conclude(ending),
    }
}

pub(super) fn conclude(ending: Ending) -> Result<Exit> {
    match ending {
        Ending::Finished => Ok(Exit::Done),
        Ending::Unfinished => {
            note(&format!("Some work failed or is still to do. {RESUME}"));
            Ok(Exit::Incomplete)
        }
        Ending::Stopped(Error::Stopped(why)) => Err(Error::Stopped(format!("{why}\n{RESUME}"))),
        Ending::Stopped(error) => Err(error),
    }
}
