//! A run folder, opened for reading. Nothing is executed again.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::dates::Dates;
use super::manifest::Manifest;
use super::results::Results;
use crate::base::error::{Error, Result, suggest};
use crate::record::{Audit, End, Outcome, Ratings, SessionId, Transcript, Verdict};
use crate::rubric::Rubric;
use crate::study::Plan;

#[derive(Debug)]
pub(crate) struct RunReader {
    pub folder: PathBuf,
    /// Without the patients that a gate found no need of.
    pub plan: Plan,
    pub results: Arc<Results>,
}

impl RunReader {
    pub fn open(folder: &Path) -> Result<Self> {
        let missing = || Error::in_file(folder, "not a run folder; give the folder that `caseload run --out` wrote");
        let Manifest { plan, stopped_after, .. } = Manifest::read(folder)?.ok_or_else(missing)?;
        Self::under(folder, stopped_after.map(|count| plan.with_first_patients(count)).unwrap_or(plan))
    }

    /// What a folder, which need not exist, holds of this plan.
    pub fn under(folder: &Path, plan: Plan) -> Result<Self> {
        Ok(Self { folder: folder.to_owned(), plan, results: Arc::new(Results::open(folder)?) })
    }

    /// The same results, as a part of the plan sees them.
    pub fn with_plan(&self, plan: Plan) -> Self {
        Self { folder: self.folder.clone(), plan, results: self.results.clone() }
    }

    /// Opens `folder`, unless it is this run's own.
    pub fn other_folder(&self, folder: Option<&Path>) -> Result<Option<Self>> {
        let is_own =
            |folder: &Path| folder.canonicalize().is_ok_and(|own| self.folder.canonicalize().ok() == Some(own));
        folder.filter(|folder| !is_own(folder)).map(Self::open).transpose()
    }

    /// The named rubric, or the run's first.
    pub fn rubric(&self, name: Option<&str>) -> Result<Arc<Rubric>> {
        let found = self.plan.rubrics.iter().find(|rubric| name.is_none_or(|name| rubric.name == name));
        found.cloned().ok_or_else(|| {
            let (name, known) = (name.unwrap_or_default(), self.plan.rubrics.iter().map(|rubric| &rubric.name));
            Error::in_file(&self.folder, format!("has no rubric `{name}`; {}", suggest(name, known)))
        })
    }

    /// The release that began the run.
    pub fn release(&self) -> Result<Option<String>> {
        Ok(Manifest::read(&self.folder)?.map(|manifest| manifest.caseload))
    }

    /// Where there are several judges, their combined verdict on each unit, without its reasons.
    pub fn jury_verdicts(&self, verdicts: &[Verdict]) -> Vec<Verdict> {
        let by_unit = verdicts.chunk_by(|a, b| a.rubric == b.rubric && a.message == b.message);
        let combined = |own: &[Verdict]| {
            let jurors: Vec<&Ratings> = own.iter().filter_map(|verdict| verdict.outcome.ratings()).collect();
            let first = own.first().filter(|_| !jurors.is_empty())?;
            let values = self.plan.rubrics.iter().find(|rubric| rubric.name == first.rubric)?.jury(&jurors).values;
            let (transcript, rubric, outcome) = (
                first.transcript.clone(),
                first.rubric.clone(),
                Outcome::Rated(Ratings { values, ..Ratings::default() }),
            );
            Some(Verdict { transcript, rubric, judge: "jury".into(), message: first.message, outcome })
        };
        by_unit.filter(|_| self.plan.judges.len() > 1).filter_map(combined).collect()
    }

    pub fn dates(&self) -> Option<Dates> {
        Dates::of(&self.folder)
    }

    pub fn judges(&self) -> Vec<String> {
        self.plan.judges.iter().map(|judge| judge.name.clone()).collect()
    }

    /// The ids of the sessions that the plan calls for, in the order of exports.
    pub fn ids(&self) -> Vec<SessionId> {
        let mut jobs = self.plan.jobs();
        jobs.sort_by_cached_key(|job| (job.counsellor, job.subject(), job.repeat));
        jobs.iter().flat_map(|job| job.sessions()).collect()
    }

    /// A session with its audit, and the verdicts that the plan calls for.
    pub fn session(&self, id: &SessionId) -> Result<Option<(Transcript, Vec<Verdict>)>> {
        let Some(mut transcript) = self.results.transcript(id)? else { return Ok(None) };
        let mut verdicts = self.results.verdicts(id)?;
        verdicts.retain(|verdict| self.plan.judges.iter().any(|judge| judge.name == verdict.judge));
        if let Some(audit) = self.plan.audit.as_ref().filter(|audit| !audit.units(&transcript).is_empty()) {
            let audits = verdicts.iter().filter(|verdict| verdict.rubric == audit.name);
            transcript.audit = Some(Audit::of(audits.map(|verdict| &verdict.outcome)));
        }
        verdicts.retain(|verdict| {
            self.plan.rubrics_for(transcript.pack.as_deref()).any(|rubric| rubric.name == verdict.rubric)
        });
        transcript.voiced = self.is_voiced(&transcript, &verdicts);
        Ok(Some((transcript, verdicts)))
    }

    /// Only a whole session can be expected to hold what its tags say: not one that a failure cut short, nor a moment.
    fn is_voiced(&self, session: &Transcript, verdicts: &[Verdict]) -> Option<bool> {
        if session.end == End::Failed || session.moment().is_some() {
            return None;
        }
        let by_rubric = |rubric: &Arc<Rubric>| {
            let own = verdicts.iter().filter(|verdict| verdict.rubric == rubric.name);
            let jurors: Vec<&Ratings> = own.filter_map(|verdict| verdict.outcome.ratings()).collect();
            rubric.is_voiced(session, &jurors)
        };
        self.plan
            .rubrics_for(session.pack.as_deref())
            .filter(|rubric| rubric.void.is_some())
            .filter_map(by_rubric)
            .min()
    }

    pub fn each_session(&self, mut each: impl FnMut(Transcript, Vec<Verdict>) -> Result<()>) -> Result<()> {
        for id in self.ids() {
            if let Some((transcript, verdicts)) = self.session(&id)? {
                each(transcript, verdicts)?;
            }
        }
        Ok(())
    }
}
