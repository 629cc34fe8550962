//! Drives a plan, and tells an observer what happens.

mod budget;
mod circuit_breaker;
mod context;
mod conversations;
mod cut_prompts;
mod earlier;
mod engine;
mod estimate;
mod fork;
mod journalled;
mod left;
mod options;
mod participants;
mod rejudge;
mod rounds;
mod routes;
mod schedule;
mod servers;
mod state;
mod tally;
pub(crate) mod writing;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::base::error::{Error, Result};
use crate::base::sync::locked;
use crate::model::Position;
use crate::record::{CourseId, Role};
use crate::store::{Lock, Manifest, ResultWriter, RunReader, Shard};
use crate::study::{Job, ModelPlan, ParsedStudy, Plan, Purpose, ResolvedStudy, Work};
pub(crate) use context::RunContext;
use engine::{Concurrency, Engine};
pub(crate) use estimate::{Estimate, Lengths, estimate};
pub(crate) use fork::{Choice, Fork};
pub(crate) use left::{is_all_tried, patients_finished};
pub(crate) use options::{Ending, Event, Options};
use participants::Participants;
pub(crate) use rejudge::{check_rejudge_folder, rejudge_purpose};
use rounds::Rounds;
pub(crate) use tally::{empty_tally, tally};

/// Checks a study against the files that the run in `folder` began with, if there is one.
pub(crate) fn prepare(draft: &ParsedStudy, purpose: &Purpose, folder: &Path) -> Result<ResolvedStudy> {
    draft.resolve(purpose, Manifest::read(folder)?.as_ref().map(|manifest| &manifest.plan))
}

pub(crate) async fn run(study: &ResolvedStudy, folder: &Path, options: &Options) -> Result<Ending> {
    let plan = &study.plan;
    let context = RunContext::open(study, folder, options).await?;
    let blocks = schedule::blocks(plan, options.shard);
    let jobs: Vec<Job> = blocks.concat();
    let writer = ResultWriter::new(folder, options.shard);
    let results = match &options.sessions_from {
        Some(parent) => rejudge::copy_results(parent, plan, folder, &writer)?,
        None => conversations::store_conversations(study, &jobs, folder, &writer)?,
    };
    let before = RunReader { folder: folder.to_owned(), plan: plan.clone(), results: Arc::new(results) };
    let participants = Participants::new(plan, &context.memory_salts, |model| context.model(model))?;
    let concurrency = concurrency(study, jobs.len());
    let sessions = jobs.iter().map(|job| job.sessions().len()).sum();
    let serial = matches!(concurrency, Concurrency::Serial) || jobs.len() == 1;
    (options.observer)(Event::Began { sessions, serial });

    let engine = Engine {
        participants: &participants,
        state: &context.state,
        results: &before.results,
        writer: &writer,
        study,
        concurrency,
        unfinished: AtomicBool::new(false),
    };
    let worked = Rounds { study, before: &before, engine: &engine, options }.work_through(&blocks).await;
    let is_finished = !engine.unfinished.into_inner();
    for call in locked(&context.state.cut_calls).iter() {
        withdraw_results_of(call, plan, &writer)?;
    }
    writer.sync()?;
    let is_out_of_money = context.state.budget.is_used_up() && options.shard == Shard::WHOLE;
    let mut stop_reason = context.close().await;
    if worked? {
        note_early_stop(folder, options).await?;
        return Ok(Ending::Finished);
    }
    if let Some(Error::Stopped(why)) = stop_reason.as_mut().filter(|_| is_out_of_money) {
        *why += &what_was_bought(&RunReader::open(folder)?)?;
    }
    Ok(Ending::new(is_finished, stop_reason))
}

/// From then on, readers of the folder expect no more patients than it has.
async fn note_early_stop(folder: &Path, options: &Options) -> Result<()> {
    let _lock = Lock::wait(folder, "manifest", &options.stop).await?;
    let Some(mut manifest) = Manifest::read(folder)? else { return Ok(()) };
    manifest.stopped_after = Some(patients_finished(&RunReader::under(folder, manifest.plan.clone())?)?);
    manifest.write(folder)
}

fn what_was_bought(run: &RunReader) -> Result<String> {
    let planned = run.plan.simulation().map_or(0, |simulation| simulation.profiles.len());
    Ok(match patients_finished(run)? {
        finished if finished == 0 || finished == planned || !matches!(run.plan.work, Work::Courses(_)) => String::new(),
        finished => format!(
            ". {finished} of {planned} patients are finished with every counsellor; to compare on those alone, \
             set `patients = {finished}` and run again"
        ),
    })
}

/// Withdraws what rests on one call: a session's verdicts, or the session and the rest of its course.
fn withdraw_results_of(call: &Position, plan: &Plan, writer: &ResultWriter) -> Result<()> {
    if call.role == Role::Judge {
        return writer.withdraw_verdicts(call.subject.as_str().into());
    }
    // The subject is a course or, for a single answer to a case or a moment, the session itself.
    writer.withdraw_session(call.subject.as_str().into())?;
    let course = CourseId::from(&call.subject);
    let last = plan.simulation().map_or(0, |simulation| simulation.protocol.sessions);
    (call.session..=last).try_for_each(|number| writer.withdraw_session(course.session(number)))
}

/// Enough jobs to fill every endpoint, and no more, since memory follows the jobs under way.
fn concurrency(study: &ResolvedStudy, jobs: usize) -> Concurrency {
    const CUSTOM_CONCURRENCY: usize = 16;
    const FEWEST_VERDICTS: usize = 4;
    let models = study.plan.models(study.scope);
    if models.iter().all(|model| model.endpoint == ModelPlan::EMBEDDED) {
        return Concurrency::Serial;
    }
    let mut calls: usize = study.endpoints.values().map(|endpoint| endpoint.concurrency()).sum();
    for product in models.iter().filter(|model| model.endpoint == ModelPlan::CUSTOM) {
        calls += study.programs.get(&product.settings.model).map_or(CUSTOM_CONCURRENCY, |program| program.concurrency);
    }
    let verdicts = FEWEST_VERDICTS.max(calls / jobs.max(1));
    Concurrency::Parallel { jobs: calls.max(study.plan.counsellors.len()), verdicts }
}
