//! The command line. Results go to standard output; progress and logs go to standard error.

mod agree;
mod calibrate;
mod chat;
mod compare;
mod demo;
mod dry_run;
mod export;
mod fork;
mod init;
mod profiles;
mod progress;
mod read;
mod realism;
mod rejudge;
mod run;
mod study_flags;
mod write;

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::analysis::Decision;
use crate::base::error::{Error, Result};
use crate::base::text::printable;

/// Tests AI counsellors on simulated patients
#[derive(Parser)]
#[command(
    version,
    after_help = "Exit codes: 0 done or passed, 1 regression, 2 invalid input, \
                                 3 incomplete (run again to resume), 4 inconclusive"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Open the report of a recorded run, with no model
    Demo(demo::Args),
    /// Write a commented study to start from
    Init(init::Args),
    /// Simulate, judge and print the leaderboard. The same command resumes
    Run(run::Args),
    /// Be a patient's counsellor yourself, and then see their moves and your verdicts
    Chat(chat::Args),
    /// Print a run's leaderboard, and write its report.html
    Report(read::ReportArgs),
    /// Read a conversation, with its moves and verdicts
    Show(read::ShowArgs),
    /// Export transcripts, verdicts, scores, figures, or a blind sample for people to rate
    Export(export::Args),
    /// Say whether a candidate is worse than a baseline: a gate for CI
    Compare(compare::Args),
    /// Have counsellors answer chosen moments of a run again
    Fork(fork::Args),
    /// Judge a run's sessions again with the current wording, paying for judge calls only
    Rejudge(rejudge::Args),
    /// Test a study's judges on replies with planted faults, or against people's ratings
    Calibrate(calibrate::Args),
    /// Measure agreement between raters, human or model
    Agree(agree::Args),
    /// Set the patients' messages beside those of people
    Realism(realism::Args),
    /// Sample, write, check and import patient profiles
    #[command(subcommand)]
    Profiles(Profiles),
    /// Have models write a new suite of cases
    #[command(subcommand)]
    Generate(write::Generate),
}

#[derive(Subcommand)]
enum Profiles {
    /// Print seeded skeletons as JSON Lines
    Sample(profiles::SampleArgs),
    /// Have a model write profiles, from skeletons or a brief. The same command resumes
    Write(write::ProfileArgs),
    /// Validate a cohort, and show what it covers
    Check(profiles::CheckArgs),
    /// Convert MindEval2's profiles
    Import(profiles::ImportArgs),
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Exit {
    Done = 0,
    Regression = 1,
    Invalid = 2,
    Incomplete = 3,
    Inconclusive = 4,
}

impl From<Decision> for Exit {
    fn from(decision: Decision) -> Self {
        match decision {
            Decision::Pass => Self::Done,
            Decision::Regression => Self::Regression,
            Decision::Inconclusive => Self::Inconclusive,
            Decision::Incomplete => Self::Incomplete,
        }
    }
}

/// The entry point of the `caseload` binary, and no part of the library's interface.
pub fn main() -> ExitCode {
    let command = Cli::parse().command;
    let logs = tracing_subscriber::fmt().with_writer(io::stderr).without_time().with_target(false);
    // The report of a failed write would go to standard error too, and panic.
    let logs = logs.log_internal_errors(false);
    logs.with_max_level(tracing::Level::INFO).init();
    let mut out = BufWriter::new(Stdout);
    // A run waits on servers, and one thread spends the least on each call.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(unwritten);
    let outcome = runtime.and_then(|runtime| runtime.block_on(dispatch(command, &mut out)));
    let flushed = out.flush().map_err(unwritten);
    let exit = flushed.and(outcome).unwrap_or_else(|error| {
        note(&format!("error: {error}"));
        if matches!(error, Error::Invalid(_)) { Exit::Invalid } else { Exit::Incomplete }
    });
    ExitCode::from(exit as u8)
}

async fn dispatch(command: Command, out: &mut impl Write) -> Result<Exit> {
    let done = |outcome: Result<()>| outcome.map(|()| Exit::Done);
    match command {
        Command::Demo(args) => done(demo::demo(args, out)),
        Command::Init(args) => done(init::init(args, out)),
        Command::Run(args) => run::run(args, out).await,
        Command::Chat(args) => chat::chat(args, out).await,
        Command::Report(args) => read::report(args, out),
        Command::Show(args) => done(read::show(args, out)),
        Command::Export(args) => done(export::export(args, out)),
        Command::Compare(args) => compare::compare(args, out),
        Command::Fork(args) => fork::fork(args, out).await,
        Command::Rejudge(args) => rejudge::rejudge(args, out).await,
        Command::Calibrate(args) => calibrate::calibrate(args, out).await,
        Command::Agree(args) => done(agree::agree(args, out)),
        Command::Realism(args) => done(realism::realism(args, out)),
        Command::Profiles(Profiles::Sample(args)) => done(profiles::sample(args, out)),
        Command::Profiles(Profiles::Write(args)) => write::profiles(args, out).await,
        Command::Profiles(Profiles::Check(args)) => done(profiles::check(args, out)),
        Command::Profiles(Profiles::Import(args)) => done(profiles::import(args, out)),
        Command::Generate(what) => write::generate(what, out).await,
    }
}

/// Standard output, where a reader that has left, as `head` does, is no error.
struct Stdout;

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        unless_closed(io::stdout().write(bytes), bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        unless_closed(io::stdout().flush(), ())
    }
}

fn unless_closed<T>(outcome: io::Result<T>, otherwise: T) -> io::Result<T> {
    outcome.or_else(|cause| if cause.kind() == io::ErrorKind::BrokenPipe { Ok(otherwise) } else { Err(cause) })
}

fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("write a name, `=` and its value")?;
    Ok((key.to_owned(), value.to_owned()))
}

fn unwritten(cause: impl std::fmt::Display) -> Error {
    Error::Stopped(format!("cannot write the output: {cause}"))
}

fn print(out: &mut impl Write, text: &str) -> Result<()> {
    out.write_all(text.as_bytes()).and_then(|()| out.flush()).map_err(unwritten)
}

fn print_json(out: &mut impl Write, value: &impl serde::Serialize) -> Result<()> {
    print(out, &(serde_json::to_string_pretty(value).map_err(unwritten)? + "\n"))
}

/// One record of JSON Lines. It is not flushed, since many may follow.
fn print_record(out: &mut impl Write, record: &impl serde::Serialize) -> Result<()> {
    serde_json::to_writer(&mut *out, record).map_err(unwritten)?;
    out.write_all(b"\n").map_err(unwritten)
}

/// A line on standard error. If that is closed there is nobody to tell.
fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(text));
}
