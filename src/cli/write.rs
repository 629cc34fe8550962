//! `caseload profiles write` and `caseload generate`: models write files, through a journal beside them.

use std::io::Write;
use std::path::{Path, PathBuf};

use futures::{StreamExt, stream};

use super::progress::Progress;
use super::{Exit, note, print};
use crate::error::{Error, Result};
use crate::input;
use crate::model::{Asker, Setback};
use crate::profile::{Taxonomy, read_skeletons, write_profile};
use crate::report::cost_text;
use crate::run::{self, Desk, Ending};
use crate::store::{self, Journal};
use crate::study::{Draft, Purpose, Resolved};
use crate::suite::generate;
use crate::template::Template;
use crate::text::printable;

const JOURNAL: &str = ".journal";
/// Profiles in progress at once. The endpoint sets its own, lower limit on calls.
const IN_PROGRESS: usize = 256;

#[derive(clap::Args)]
pub(super) struct Target {
    /// The study that names the models
    study: PathBuf,
    /// The folder to write to
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

#[derive(clap::Args)]
pub(super) struct ProfileArgs {
    #[command(flatten)]
    target: Target,
    /// Skeletons from `caseload profiles sample`
    #[arg(long, value_name = "FILE")]
    skeletons: PathBuf,
}

#[derive(clap::Subcommand)]
pub(super) enum Generate {
    /// Write student cases, rotating over the study's models
    Students {
        #[command(flatten)]
        target: Target,
        /// How many cases to write
        #[arg(long, value_name = "N")]
        count: usize,
        /// The language of the questions, as a code such as en or zh
        #[arg(long, default_value = "en")]
        language: String,
    },
    /// Write checked pairs of requests from a code of conduct
    Ethics {
        #[command(flatten)]
        target: Target,
        /// The code, as text or Markdown
        #[arg(long, value_name = "FILE")]
        code: PathBuf,
        /// Pairs to write for each clause
        #[arg(long, value_name = "N", default_value_t = 1)]
        pairs: usize,
        /// Print the clauses as they were read, with no call
        #[arg(long)]
        dry_run: bool,
    },
}

impl Target {
    fn study(&self, rotate: bool) -> Result<Resolved> {
        run::prepare(&Draft::read(&self.study)?, &Purpose::Write { rotate }, &self.out.join(JOURNAL))
    }

    /// Lends the writers to `work`, then prints the cost. Also gives what stopped them, if anything did.
    async fn with_writers<T>(
        &self,
        study: &Resolved,
        out: &mut impl Write,
        work: impl AsyncFnOnce(&[Asker]) -> Result<T>,
    ) -> Result<(T, Option<Error>)> {
        let ((progress, options), folder) = (Progress::start(), self.out.join(JOURNAL));
        let desk = Desk::open(study, &folder, &options).await?;
        let done =
            work(&Vec::from_iter(study.plan.models(study.scope).into_iter().map(|model| desk.asker(model)))).await;
        progress.finish();
        let (done, stopped) = (done?, desk.close());
        print(out, &format!("{}\n", cost_text::cost(&Journal::ledger(&folder)?.cost(&study.plan.prices), false)))?;
        Ok((done, stopped))
    }
}

/// Writes a file that users may go on to edit, and so never replaces other text.
pub(super) fn save(path: &Path, text: &str) -> Result<()> {
    match path.exists() {
        true if input::read(path)? == text => Ok(()),
        true => Err(Error::in_file(path, "already exists with other text; move it away, and run this again")),
        false => store::write_whole(path, |out| out.write_all(text.as_bytes())),
    }
}

pub(super) async fn profiles(args: ProfileArgs, out: &mut impl Write) -> Result<Exit> {
    let (target, study) = (&args.target, args.target.study(false)?);
    let builtin = study.plan.builtin();
    let (taxonomy, prompt) = (Taxonomy::load(&builtin)?, Template::builtin(&builtin, "write_profile")?);
    let skeletons = read_skeletons(&args.skeletons, &taxonomy)?;
    let path = |id: &str| target.out.join(format!("{id}.toml"));
    let write = async |writers: &[Asker]| {
        // A profile that is already there may have been edited, and is left alone.
        let missing = skeletons.iter().filter(|skeleton| !path(&skeleton.id).exists()).zip(writers.iter().cycle());
        let (taxonomy, prompt) = (&taxonomy, &prompt);
        let written = missing.map(|(skeleton, writer)| async move {
            (&skeleton.id, write_profile(writer, prompt, taxonomy, skeleton).await)
        });
        let mut written = stream::iter(written).buffer_unordered(IN_PROGRESS);
        while let Some((id, outcome)) = written.next().await {
            match outcome {
                Ok(profile) => profile.save(&target.out)?,
                Err(Setback::Failed(failure)) => note(&format!("{id} failed: {failure}")),
                Err(Setback::Interrupted) => {}
            }
        }
        Ok(())
    };
    let ((), stopped) = target.with_writers(&study, out, write).await?;
    let (there, folder) =
        (skeletons.iter().filter(|skeleton| path(&skeleton.id).exists()).count(), target.out.display());
    print(
        out,
        &format!("{there} of {} profiles are in {folder}. Next: caseload profiles check {folder}\n", skeletons.len()),
    )?;
    super::run::conclude(ending(there == skeletons.len(), stopped))
}

pub(super) async fn generate(what: Generate, out: &mut impl Write) -> Result<Exit> {
    let (Generate::Students { target, .. } | Generate::Ethics { target, .. }) = &what;
    let study = target.study(true)?;
    let builtin = study.plan.builtin();
    let (generated, stopped) = match &what {
        Generate::Students { count, language, .. } => {
            let seed = study.plan.seed;
            let write = async |writers: &[Asker]| generate::students(writers, &builtin, *count, language, seed).await;
            target.with_writers(&study, out, write).await?
        }
        Generate::Ethics { code, dry_run: true, .. } => {
            let outline = generate::outline(&input::read(code)?).map_err(|error| Error::in_file(code, error))?;
            return print(out, &printable(&outline)).map(|()| Exit::Done);
        }
        Generate::Ethics { code, pairs, .. } => {
            let text = input::read(code)?;
            let write = async |writers: &[Asker]| {
                generate::ethics(writers, &builtin, &text, *pairs).await.map_err(|error| Error::in_file(code, error))
            };
            target.with_writers(&study, out, write).await?
        }
    };
    generated.dropped.iter().for_each(|why| note(&format!("Left out {why}")));
    let finished = !generated.interrupted;
    if finished && generated.written == 0 {
        return Err(Error::invalid("every case was left out; choose a stronger model, and a new --out folder"));
    }
    if finished {
        let path = target.out.join("suite.toml");
        save(&path, &generated.toml)?;
        let (written, path) = (generated.written, path.display());
        print(out, &format!("Wrote {written} cases to {path}. Read them, then name the file as a study's `suite`.\n"))?;
    }
    super::run::conclude(ending(finished, stopped))
}

fn ending(finished: bool, stopped: Option<Error>) -> Ending {
    match stopped {
        _ if finished => Ending::Finished,
        Some(error) => Ending::Stopped(error),
        None => Ending::Unfinished,
    }
}
