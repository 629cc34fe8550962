//! What a folder's results leave to do.

use std::collections::BTreeSet;

use crate::base::error::Result;
use crate::record::{End, Role, Transcript};
use crate::rubric::Rubric;
use crate::store::{RunReader, TextDigest};
use crate::study::{Job, JudgePlan, ModelPlan, Scope, Task};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Progress {
    /// No session is stored.
    NotBegun,
    Begun,
    /// Everything has been asked for, and some of it failed in a way that another try may mend.
    Tried,
    Done,
}

/// What one job has left.
pub(super) struct Left<'a> {
    pub progress: Progress,
    /// The sessions that stand, from the first, each with the verdicts that it lacks.
    pub played: Vec<Vec<Unjudged<'a>>>,
    /// Whether any session is still to be played.
    pub has_sessions_left: bool,
}

pub(super) struct Unjudged<'a> {
    pub judge: &'a JudgePlan,
    pub rubric: &'a str,
    /// Of the session's units.
    pub share: f64,
    is_tried: bool,
}

impl<'a> Left<'a> {
    pub fn of(run: &'a RunReader, job: &Job) -> Result<Self> {
        let mut left = Self { progress: Progress::Done, played: Vec::new(), has_sessions_left: false };
        for id in job.sessions() {
            let Some(session) = run.results.transcript(&id)? else {
                left.progress = if left.played.is_empty() { Progress::NotBegun } else { Progress::Begun };
                left.has_sessions_left = true;
                break;
            };
            let unjudged = unjudged(run, &session)?;
            let least = unjudged.iter().map(|gap| if gap.is_tried { Progress::Tried } else { Progress::Begun }).min();
            left.progress = left.progress.min(least.unwrap_or(Progress::Done));
            if !session.is_settled() {
                left.progress = left.progress.min(Progress::Tried);
                left.has_sessions_left = true;
                break;
            }
            left.played.push(unjudged);
            if session.end == End::Failed {
                break;
            }
        }
        // A logged conversation is stored before any work is done on it.
        let is_untouched = left.played.iter().flatten().all(|gap| gap.share == 1.0);
        if matches!(job.task, Task::Conversation(_)) && left.progress == Progress::Begun && is_untouched {
            left.progress = Progress::NotBegun;
        }
        Ok(left)
    }
}

fn unjudged<'a>(run: &'a RunReader, session: &Transcript) -> Result<Vec<Unjudged<'a>>> {
    let (plan, text) = (&run.plan, TextDigest::of(session));
    let verdicts = run.results.verdicts(&session.id)?;
    let gap = |rubric: &'a Rubric, judges: &'a [JudgePlan]| {
        let is_judged =
            |unit| judges.iter().any(|judge| run.results.is_judged(&session.id, text, &rubric.name, &judge.name, unit));
        let own = verdicts.iter().filter(|verdict| verdict.rubric == rubric.name);
        let own = own.filter(|verdict| judges.iter().any(|judge| judge.name == verdict.judge));
        let tried: BTreeSet<Option<usize>> = own.map(|verdict| verdict.message).collect();
        let units = rubric.units(session);
        let missing: Vec<_> = units.iter().filter(|&&unit| !is_judged(unit)).collect();
        let share = missing.len() as f64 / units.len().max(1) as f64;
        let is_tried = missing.iter().all(|unit| tried.contains(unit));
        (share > 0.0).then_some(Unjudged { judge: judges.first()?, rubric: &rubric.name, share, is_tried })
    };
    let mut gaps = Vec::new();
    for rubric in plan.rubrics_for(session.pack.as_deref()) {
        gaps.extend(plan.judges.chunks(1).filter_map(|judge| gap(rubric, judge)));
    }
    // One audit is enough, whichever judge made it.
    gaps.extend(plan.audit.as_ref().and_then(|audit| gap(audit, &plan.judges)));
    Ok(gaps)
}

/// Whether all the work of these counsellors has been asked for.
pub(crate) fn is_all_tried(run: &RunReader, counsellors: &[&str]) -> Result<bool> {
    for job in run.plan.jobs().iter().filter(|job| counsellors.contains(&job.counsellor)) {
        if Left::of(run, job)?.progress < Progress::Tried {
            return Ok(false);
        }
    }
    Ok(true)
}

/// How many patients, from the first, have had all their courses.
pub(crate) fn patients_finished(run: &RunReader) -> Result<usize> {
    let mut unfinished = BTreeSet::new();
    for job in run.plan.jobs().iter().filter(|job| matches!(job.task, Task::Course { .. })) {
        if !unfinished.contains(job.patient()) && Left::of(run, job)?.progress < Progress::Tried {
            unfinished.insert(job.patient());
        }
    }
    let profiles = run.plan.simulation().map_or(&[][..], |simulation| &simulation.profiles);
    Ok(profiles.iter().take_while(|profile| !unfinished.contains(&*profile.id)).count())
}

/// Whether the work that is left could call such a model.
pub(super) fn needs_model(run: &RunReader, is_it: impl Fn(&ModelPlan) -> bool) -> Result<bool> {
    let plan = &run.plan;
    let structured = plan.structured_models(Scope::Everything);
    let serves = |role| structured.iter().any(|&(own, model)| own == role && is_it(model));
    if serves(Role::Writer) {
        return Ok(true);
    }
    for job in plan.jobs() {
        let left = Left::of(run, &job)?;
        let is_its_counsellor = plan.counsellors.iter().any(|one| one.name == job.counsellor && is_it(&one.model));
        let is_in_a_session = is_its_counsellor || serves(Role::Patient) || serves(Role::Judge);
        let has_verdicts_left = left.played.iter().flatten().any(|gap| is_it(&gap.judge.model));
        if left.has_sessions_left && is_in_a_session || has_verdicts_left {
            return Ok(true);
        }
    }
    Ok(false)
}
