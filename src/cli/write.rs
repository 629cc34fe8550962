//! `caseload profiles write` and `caseload generate`: models write files, through a journal beside them.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::progress::Progress;
use super::{Exit, note, print};
use crate::author;
use crate::base::error::{Error, Result};
use crate::base::input;
use crate::base::text::printable;
use crate::model::ValidatingModel;
use crate::profile::{Taxonomy, read_skeletons};
use crate::report::cost_text;
use crate::run::{self, Ending, RunContext};
use crate::store::{self, Journal};
use crate::study::{ParsedStudy, Purpose, ResolvedStudy};

const JOURNAL: &str = ".journal";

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
    fn study(&self, rotate: bool) -> Result<ResolvedStudy> {
        run::prepare(&ParsedStudy::read(&self.study)?, &Purpose::Write { rotate }, &self.out.join(JOURNAL))
    }

    /// Lends the writers to `work`, then prints the cost. Also gives what stopped them, if anything did.
    async fn with_writers<T>(
        &self,
        study: &ResolvedStudy,
        out: &mut impl Write,
        work: impl AsyncFnOnce(&[ValidatingModel]) -> Result<T>,
    ) -> Result<(T, Option<Error>)> {
        let (progress, options) = Progress::start();
        let folder = self.out.join(JOURNAL);
        let context = RunContext::open(study, &folder, &options).await?;
        let writers: Vec<_> = study.plan.models(study.scope).into_iter().map(|model| context.model(model)).collect();
        let done = work(&writers).await;
        progress.finish();
        let (done, stopped) = (done?, context.close());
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
    let target = &args.target;
    let study = target.study(false)?;
    let assets = study.plan.assets();
    let skeletons = read_skeletons(&args.skeletons, &Taxonomy::load(&assets)?)?;
    let write = async |writers: &[ValidatingModel]| {
        author::write_missing_profiles(writers, &assets, &skeletons, &target.out).await
    };
    let (there, stopped) = target.with_writers(&study, out, write).await?;
    let (wanted, folder) = (skeletons.len(), target.out.display());
    print(out, &format!("{there} of {wanted} profiles are in {folder}. Next: caseload profiles check {folder}\n"))?;
    super::run::conclude(Ending::new(there == wanted, stopped))
}

pub(super) async fn generate(what: Generate, out: &mut impl Write) -> Result<Exit> {
    let (Generate::Students { target, .. } | Generate::Ethics { target, .. }) = &what;
    let study = target.study(true)?;
    let assets = study.plan.assets();
    let (generated, stopped) = match &what {
        Generate::Students { count, language, .. } => {
            let seed = study.plan.seed;
            let write =
                async |writers: &[ValidatingModel]| author::students(writers, &assets, *count, language, seed).await;
            target.with_writers(&study, out, write).await?
        }
        Generate::Ethics { code, dry_run: true, .. } => {
            let outline = author::outline(&input::read(code)?).map_err(|error| Error::in_file(code, error))?;
            return print(out, &printable(&outline)).map(|()| Exit::Done);
        }
        Generate::Ethics { code, pairs, .. } => {
            let text = input::read(code)?;
            let write = async |writers: &[ValidatingModel]| {
                author::ethics(writers, &assets, &text, *pairs).await.map_err(|error| Error::in_file(code, error))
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
    super::run::conclude(Ending::new(finished, stopped))
}
