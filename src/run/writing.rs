//! Has a study's models write profiles or cases into a folder. A journal in that folder lets the work resume.

use std::path::{Path, PathBuf};

use super::{Estimate, Options, RunContext, estimate, prepare};
use crate::author::{self, Generated, Population};
use crate::base::error::{Error, Result};
use crate::base::input;
use crate::model::{StepError, ValidatingModel};
use crate::profile::{self, Filter, Skeleton, Taxonomy};
use crate::store::{self, Cost, Journal};
use crate::study::{ParsedStudy, Purpose, ResolvedStudy};

const JOURNAL: &str = ".journal";

/// A study, and the folder that its models write to.
pub(crate) struct WritingJob {
    study: ResolvedStudy,
    folder: PathBuf,
}

/// The people whose profiles are to be written.
pub(crate) enum Skeletons {
    Given(Vec<Skeleton>),
    /// They are drawn again under the labels that a brief comes to.
    Drawn {
        conditions: Vec<String>,
        unbriefed: Vec<Skeleton>,
    },
}

impl Skeletons {
    pub fn without_brief(&self) -> &[Skeleton] {
        let (Self::Given(skeletons) | Self::Drawn { unbriefed: skeletons, .. }) = self;
        skeletons
    }
}

pub(crate) struct Written<T> {
    pub output: T,
    /// Of all the calls in the journal, including those of earlier invocations.
    pub cost: Cost,
    pub stop_reason: Option<Error>,
}

impl WritingJob {
    pub fn for_profiles(study: &Path, folder: &Path) -> Result<Self> {
        Self::new(study, folder, &Purpose::Write { rotate: false })
    }

    pub fn for_cases(study: &Path, folder: &Path) -> Result<Self> {
        Self::new(study, folder, &Purpose::Write { rotate: true })
    }

    fn new(study: &Path, folder: &Path, purpose: &Purpose) -> Result<Self> {
        let study = prepare(&ParsedStudy::read(study)?, purpose, &folder.join(JOURNAL))?;
        Ok(Self { study, folder: folder.to_owned() })
    }

    /// Reads skeletons, and checks them against the study's taxonomy.
    pub fn read_skeletons(&self, path: &Path) -> Result<Skeletons> {
        profile::read_skeletons(path, &Taxonomy::load(&self.study.plan.assets())?).map(Skeletons::Given)
    }

    /// Checks that the conditions can be met, before any call.
    pub fn skeletons_to_draw(&self, count: usize, conditions: Vec<String>) -> Result<Skeletons> {
        let taxonomy = Taxonomy::load(&self.study.plan.assets())?;
        let filter = Filter::new(&conditions, &taxonomy)?;
        let unbriefed = profile::sample(&taxonomy, self.study.plan.seed, count, &filter, &[])?;
        Ok(Skeletons::Drawn { conditions, unbriefed })
    }

    /// The output is how many of the skeletons now have a profile in the folder.
    pub async fn profiles(
        &self,
        skeletons: &Skeletons,
        population: &Population,
        options: &Options,
    ) -> Result<Written<usize>> {
        let work = async |writers: &[ValidatingModel]| match self.under_brief(writers, skeletons, population).await? {
            Ok(skeletons) => self.write_profiles(writers, &skeletons, population).await,
            Err(StepError::Interrupted) => Ok(0),
            Err(StepError::Failed(failure)) => {
                let fix = "run again, or say it with --where, which comes before the brief";
                Err(Error::Stopped(format!("the brief could not be turned into labels ({failure}); {fix}")))
            }
        };
        self.with_writers(options, work).await
    }

    /// What the profiles that the folder lacks would cost. With no call, a brief cannot narrow the labels.
    pub async fn estimate_profiles(&self, skeletons: &Skeletons, population: &Population) -> Result<Estimate> {
        let work = async |writers: &[ValidatingModel]| {
            let drawn = self.under_brief(writers, skeletons, population).await?;
            self.write_profiles(writers, drawn.as_deref().unwrap_or(skeletons.without_brief()), population)
                .await
                .map(drop)
        };
        estimate::of_writing(&self.study, work).await
    }

    async fn under_brief(
        &self,
        writers: &[ValidatingModel],
        skeletons: &Skeletons,
        population: &Population,
    ) -> Result<Result<Vec<Skeleton>, StepError>> {
        match (skeletons, writers.first()) {
            (Skeletons::Drawn { conditions, unbriefed }, Some(writer)) => {
                population.sample(writer, &self.study.plan.assets(), conditions, unbriefed.len()).await
            }
            _ => Ok(Ok(skeletons.without_brief().to_vec())),
        }
    }

    async fn write_profiles(
        &self,
        writers: &[ValidatingModel],
        skeletons: &[Skeleton],
        population: &Population,
    ) -> Result<usize> {
        author::write_missing_profiles(writers, &self.study.plan.assets(), skeletons, population, &self.folder).await
    }

    pub async fn students(&self, count: usize, language: &str, options: &Options) -> Result<Written<Generated>> {
        let assets = self.study.plan.assets();
        let seed = self.study.plan.seed;
        let work = async |writers: &[ValidatingModel]| author::students(writers, &assets, count, language, seed).await;
        self.with_writers(options, work).await
    }

    pub async fn ethics(&self, code: &CodeOfConduct, pairs: usize, options: &Options) -> Result<Written<Generated>> {
        let assets = self.study.plan.assets();
        let work = async |writers: &[ValidatingModel]| {
            let generated = author::ethics(writers, &assets, &code.text, pairs).await;
            generated.map_err(|error| Error::in_file(&code.path, error))
        };
        self.with_writers(options, work).await
    }

    /// Saves the cases of a job that has finished, and returns the path of the suite.
    pub fn save_suite(&self, generated: &Generated) -> Result<PathBuf> {
        if generated.written == 0 {
            return Err(Error::invalid("every case was left out; choose a stronger model, and a new --out folder"));
        }
        let path = self.folder.join("suite.toml");
        save(&path, &generated.toml)?;
        Ok(path)
    }

    /// Opens the journal, runs `work` with the study's models, and closes the journal.
    async fn with_writers<T>(
        &self,
        options: &Options,
        work: impl AsyncFnOnce(&[ValidatingModel]) -> Result<T>,
    ) -> Result<Written<T>> {
        let plan = &self.study.plan;
        let journal = self.folder.join(JOURNAL);
        let context = RunContext::open(&self.study, &journal, options).await?;
        let writers: Vec<_> = plan.models(self.study.scope).into_iter().map(|model| context.model(model)).collect();
        let output = work(&writers).await?;
        let stop_reason = context.close().await;
        let cost = Journal::ledger(&journal)?.cost(&plan.prices);
        Ok(Written { output, cost, stop_reason })
    }
}

pub(crate) struct CodeOfConduct {
    path: PathBuf,
    text: String,
}

impl CodeOfConduct {
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self { path: path.to_owned(), text: input::read(path)? })
    }

    /// Its clauses, as the writers would be given them.
    pub fn outline(&self) -> Result<String> {
        author::outline(&self.text).map_err(|error| Error::in_file(&self.path, error))
    }
}

/// Writes a file that users may go on to edit, and so never replaces other text.
pub(crate) fn save(path: &Path, text: &str) -> Result<()> {
    if !path.exists() {
        return store::write_whole(path, |out| out.write_all(text.as_bytes()));
    }
    if input::read(path)? != text {
        return Err(Error::in_file(path, "already exists with other text; move it away, and run this again"));
    }
    Ok(())
}
