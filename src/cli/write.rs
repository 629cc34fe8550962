//! `caseload profiles write` and `caseload generate`.

use std::io::Write;
use std::path::PathBuf;

use super::progress::Progress;
use super::{Exit, note, print};
use crate::author::Population;
use crate::base::error::Result;
use crate::base::text::printable;
use crate::report::cost_text;
pub(super) use crate::run::writing::save;
use crate::run::writing::{CodeOfConduct, WritingJob, Written};
use crate::run::{Ending, Estimate, Options};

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
    #[arg(long, value_name = "FILE", required_unless_present = "count")]
    skeletons: Option<PathBuf>,
    /// Draw this many people instead, with the study's seed
    #[arg(long, value_name = "N", conflicts_with = "skeletons", value_parser = clap::value_parser!(u32).range(1..))]
    count: Option<u32>,
    /// Draw only people with this label, as in gender=female or age=13-17. May be repeated
    #[arg(long = "where", value_name = "LABEL=VALUE", conflicts_with = "skeletons")]
    conditions: Vec<String>,
    /// Who they are, in words, such as "new mothers in Texas"
    #[arg(long, value_name = "TEXT")]
    brief: Option<String>,
    /// The language in which they chat, such as Spanish [default: English]
    #[arg(long, value_name = "NAME")]
    language: Option<String>,
    /// A tag to slice results by, as in plan=school. The profiles take several values in turn: plan=school,paid
    #[arg(long = "tag", value_name = "NAME=VALUE")]
    tags: Vec<String>,
    /// Print the first prompt, and estimate the calls, tokens and cost, with no call
    #[arg(long)]
    dry_run: bool,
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

/// Shows progress while `work` runs, and then prints what it cost.
async fn with_progress<T>(
    out: &mut impl Write,
    work: impl AsyncFnOnce(&Options) -> Result<Written<T>>,
) -> Result<Written<T>> {
    let (progress, options) = Progress::start();
    let written = work(&options).await;
    progress.finish();
    let written = written?;
    print(out, &format!("{}\n", cost_text::cost(&written.cost, false)))?;
    Ok(written)
}

pub(super) async fn profiles(args: ProfileArgs, out: &mut impl Write) -> Result<Exit> {
    let job = WritingJob::for_profiles(&args.target.study, &args.target.out)?;
    let population = Population::new(args.brief, args.language, &args.tags)?;
    let skeletons = match &args.skeletons {
        Some(path) => job.read_skeletons(path)?,
        None => job.skeletons_to_draw(args.count.unwrap_or_default() as usize, args.conditions)?,
    };
    if args.dry_run {
        let Estimate { cost, prompts } = job.estimate_profiles(&skeletons, &population).await?;
        super::dry_run::print_prompts(&prompts, out)?;
        print(out, &format!("Nothing was written. Estimate:\n\n{}", cost_text::cost(&cost, false)))?;
        return Ok(Exit::Done);
    }
    let written = with_progress(out, async |options| job.profiles(&skeletons, &population, options).await).await?;
    let present = written.output;
    let wanted = skeletons.without_brief().len();
    let folder = args.target.out.display();
    print(out, &format!("{present} of {wanted} profiles are in {folder}. Next: caseload profiles check {folder}\n"))?;
    let files = std::fs::read_dir(&args.target.out).into_iter().flatten().flatten();
    let in_all = files.filter(|file| file.path().extension().is_some_and(|extension| extension == "toml")).count();
    if in_all > present {
        note(&format!("The folder holds {} other profiles too, which a study of it would play.", in_all - present));
    }
    super::run::conclude(Ending::new(present == wanted, written.stop_reason))
}

pub(super) async fn generate(what: Generate, out: &mut impl Write) -> Result<Exit> {
    let (Generate::Students { target, .. } | Generate::Ethics { target, .. }) = &what;
    let job = WritingJob::for_cases(&target.study, &target.out)?;
    let written = match &what {
        Generate::Students { count, language, .. } => {
            with_progress(out, async |options| job.students(*count, language, options).await).await?
        }
        Generate::Ethics { code, pairs, dry_run, .. } => {
            let code = CodeOfConduct::read(code)?;
            if *dry_run {
                print(out, &printable(&code.outline()?))?;
                return Ok(Exit::Done);
            }
            with_progress(out, async |options| job.ethics(&code, *pairs, options).await).await?
        }
    };
    let generated = written.output;
    for why in &generated.dropped {
        note(&format!("Left out {why}"));
    }
    let is_finished = !generated.interrupted;
    if is_finished {
        let path = job.save_suite(&generated)?;
        let path = path.display();
        let count = generated.written;
        print(out, &format!("Wrote {count} cases to {path}. Read them, then name the file as a study's `suite`.\n"))?;
    }
    super::run::conclude(Ending::new(is_finished, written.stop_reason))
}
