//! Drives a plan, and tells an observer what happens.

mod context;
mod desk;
mod earlier;
mod engine;
mod estimate;
mod fork;
mod paid;
mod rejudge;
mod servers;
mod staff;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use tokio_util::sync::CancellationToken;

use crate::error::{Error, Result};
use crate::model::{Model, Position};
use crate::record::{Role, Transcript, Verdict, course_of};
use crate::store::{Manifest, ResultWriter, Results, Shard, Stored, Withdrawal};
use crate::study::{Draft, Job, Listed, ModelPlan, Plan, Purpose, Resolved, Task};
use crate::sync::locked;
pub(crate) use desk::Desk;
use engine::{Engine, Pace};
pub(crate) use estimate::{Estimate, estimate};
pub(crate) use fork::{Choice, Fork};
pub(crate) use rejudge::rejudge_purpose;
use staff::Staff;

pub(crate) enum Event<'a> {
    /// `serial` runs make one call at a time.
    Began {
        sessions: usize,
        serial: bool,
    },
    /// A session gained a message.
    Spoke(&'a Transcript),
    /// A session is over, or was found in the folder.
    Ended(&'a Transcript),
    Judged(&'a Verdict),
    Called,
}

pub(crate) type Observer = Arc<dyn Fn(Event) + Send + Sync>;

pub(crate) struct Options {
    pub shard: Shard,
    /// Replay the journal, and make no call.
    pub offline: bool,
    /// The user says that a model at a new address is the one that gave the folder's results.
    pub same_model: bool,
    pub stop: CancellationToken,
    pub observer: Observer,
    /// The counsellors that `custom/NAME` stands for.
    pub custom: BTreeMap<String, Arc<dyn Model>>,
    /// The run whose sessions are judged again.
    pub sessions_from: Option<Arc<Stored>>,
}

impl Default for Options {
    fn default() -> Self {
        let (stop, custom) = Default::default();
        Self {
            shard: Shard::WHOLE,
            offline: false,
            same_model: false,
            stop,
            observer: Arc::new(|_| {}),
            custom,
            sessions_from: None,
        }
    }
}

/// How this process's share of a run ended.
pub(crate) enum Ending {
    Finished,
    /// Some work failed, or was not in the journal of an offline run.
    Unfinished,
    Stopped(Error),
}

/// Checks a study against the files that the run in `folder` began with, if there is one.
pub(crate) fn prepare(draft: &Draft, purpose: &Purpose, folder: &Path) -> Result<Resolved> {
    draft.resolve(purpose, Manifest::read(folder)?.as_ref().map(|manifest| &manifest.plan))
}

pub(crate) async fn run(study: &Resolved, folder: &Path, options: &Options) -> Result<Ending> {
    let plan = &study.plan;
    let desk = Desk::open(study, folder, options).await?;
    let jobs = plan.jobs().into_iter().enumerate().filter(|(index, _)| options.shard.has(*index));
    let jobs: Vec<Job> = jobs.map(|(_, job)| job).collect();
    let writer = ResultWriter::new(folder, options.shard);
    let results = match &options.sessions_from {
        Some(parent) => rejudge::copy_results(parent, plan, folder, &writer)?,
        None => import(study, &jobs, folder, &writer)?,
    };
    let staff = Staff::new(plan, &desk.memory_salts, |model| desk.asker(model))?;
    let pace = pace(study, jobs.len());
    let sessions = jobs.iter().map(|job| job.transcripts().len()).sum();
    (options.observer)(Event::Began { sessions, serial: matches!(pace, Pace::Serial) || jobs.len() == 1 });
    let unfinished = AtomicBool::new(false);
    let engine = Engine {
        staff: &staff,
        accounts: &desk.accounts,
        results: &results,
        writer: &writer,
        scope: study.scope,
        pace,
        unfinished,
    };
    engine.work_through(jobs).await;
    let unfinished = engine.unfinished.into_inner();
    for call in locked(&desk.accounts.cut_calls).iter() {
        withdrawals(plan, call).into_iter().try_for_each(|withdrawal| writer.withdraw(withdrawal))?;
    }
    writer.sync()?;
    Ok(match desk.close() {
        _ if !unfinished => Ending::Finished,
        Some(error) => Ending::Stopped(error),
        None => Ending::Unfinished,
    })
}

/// The results that rest on one call: a session's verdicts, or the session and the rest of its course.
fn withdrawals(plan: &Plan, call: &Position) -> Vec<Withdrawal> {
    let subject = &call.subject;
    if call.role == Role::Judge {
        return vec![Withdrawal::Verdicts(subject.clone())];
    }
    let last = plan.simulation().map_or(0, |simulation| simulation.protocol.sessions);
    // A single answer to a case or a moment has its transcript as its subject.
    let ids = (call.session..=last).map(|session| format!("{subject}/{session}")).chain([subject.clone()]);
    ids.map(Withdrawal::Session).collect()
}

/// Enough jobs to fill every endpoint, and no more, since memory follows the jobs under way.
fn pace(study: &Resolved, jobs: usize) -> Pace {
    const CUSTOM_CONCURRENCY: usize = 16;
    const FEWEST_VERDICTS: usize = 4;
    let models = study.plan.models(study.scope);
    if models.iter().all(|model| model.endpoint == ModelPlan::EMBEDDED) {
        return Pace::Serial;
    }
    let custom = models.iter().any(|model| model.endpoint == ModelPlan::CUSTOM).then_some(CUSTOM_CONCURRENCY);
    let calls: usize = study.endpoints.values().map(|endpoint| endpoint.concurrency()).chain(custom).sum();
    Pace::Parallel { jobs: calls.max(study.plan.counsellors.len()), verdicts: FEWEST_VERDICTS.max(calls / jobs.max(1)) }
}

/// Stores the conversations of `jobs` that the folder lacks, and gives the folder's results.
/// Where a judge may check the past, the same people's other conversations are stored too, sampled or not.
fn import(study: &Resolved, jobs: &[Job], folder: &Path, writer: &ResultWriter) -> Result<Results> {
    let results = Results::open(folder)?;
    let listed = jobs.iter().filter_map(|job| match job.task {
        Task::Conversation(listed) => Some((listed.id.as_str(), &listed.digest)),
        _ => None,
    });
    let listed: HashMap<&str, &String> = listed.collect();
    let checks_the_past = study.plan.rubrics.iter().any(|rubric| rubric.checks_earlier_sessions());
    let courses: HashSet<&str> = listed.keys().filter(|_| checks_the_past).map(|id| course_of(id)).collect();
    let mut stored_any = false;
    study.feed.each(|transcript| {
        let digest = listed.get(transcript.id.as_str());
        if digest.is_none() && !courses.contains(transcript.course()) {
            return Ok(());
        }
        if digest.is_some_and(|&digest| *digest != Listed::digest(&transcript)) {
            return Err(Error::invalid("the logs changed while they were being read; run on a copy that holds still"));
        }
        if let Some(stored) = results.transcript(&transcript.id)? {
            let problem = format!("holds another conversation as `{}`; choose a new --out folder", stored.id);
            return if stored.messages == transcript.messages { Ok(()) } else { Err(Error::in_file(folder, problem)) };
        }
        stored_any = true;
        writer.transcript(&transcript)
    })?;
    if stored_any { Results::open(folder) } else { Ok(results) }
}
