//! What a study would cost. Its sessions are walked through with the real prompts, and filler of an assumed length
//! in place of each answer. No model is called, and nothing is scored or stored.

mod cache;
mod counter;
mod lengths;

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use futures::FutureExt;
use indexmap::IndexMap;

use super::left::Left;
use super::participants::{JudgeAssignment, Participants};
use crate::base::error::Result;
use crate::base::sync::locked;
use crate::base::template::Template;
use crate::model::{Turn, ValidatingModel};
use crate::record::{MemoryMode, SessionId, Transcript};
use crate::store::{Cost, Journal, RunReader};
use crate::study::{Job, ModelPlan, ResolvedStudy, Task, Work};
use cache::SimulatedCache;
use counter::{Counter, Totals};
pub(crate) use lengths::Lengths;

/// Courses differ little in size, so a few of each counsellor and pack stand for the rest: up to this many, and no
/// more than hold so many replies.
const COURSES_WALKED: usize = 3;
const REPLIES_WALKED: u32 = 300;
/// By this session the memory log is full, so it stands for all later ones.
const SESSIONS_WALKED: usize = 6;

pub(crate) struct Estimate {
    pub cost: Cost,
    /// The first prompt of each kind, under a heading.
    pub prompts: Vec<(String, Vec<Turn>)>,
}

/// Of the work that `folder` lacks, or without one of the whole study.
pub(crate) fn estimate(study: &ResolvedStudy, folder: Option<&RunReader>, lengths: Lengths) -> Result<Estimate> {
    let mut plan = study.plan.clone();
    // The filler's one move would be refused again and again.
    if let Work::Courses(simulation) = &mut plan.work {
        simulation.protocol.guard = false;
    }
    let totals = Arc::new(Mutex::new(Totals::default()));
    let paid = folder.map(|run| Journal::ledger(&run.folder)).transpose()?.map(|ledger| ledger.cost(&plan.prices));
    let participants = Participants::new(&plan, &BTreeMap::new(), counters(study, lengths, paid, &totals)?)?;
    let walk = Walk { participants: &participants, totals: &totals };
    let jobs = plan.jobs();
    let mut alike: IndexMap<_, Vec<ToDo>> = IndexMap::new();
    let mut conversations: HashMap<&SessionId, ToDo> = HashMap::new();
    for job in &jobs {
        let to_do = ToDo { job, left: folder.map(|run| Left::of(run, job)).transpose()? };
        match job.task {
            Task::Course { .. } => alike.entry((job.counsellor, job.pack())).or_default().push(to_do),
            Task::Conversation(entry) => drop(conversations.insert(&entry.id, to_do)),
            Task::Case { .. } | Task::Moment { .. } => walk.job(job, &[to_do], 1.0),
        }
    }
    for courses in alike.values() {
        let protocol = plan.simulation().map(|simulation| simulation.protocol);
        let replies = protocol.map_or(1, |protocol| protocol.sessions * protocol.max_turns);
        let walked = ((REPLIES_WALKED / replies) as usize).clamp(1, COURSES_WALKED).min(courses.len());
        courses[..walked].iter().for_each(|course| walk.job(course.job, courses, 1.0 / walked as f64));
    }
    study.source.each(|conversation| {
        if let Some(to_do) = conversations.get(&conversation.id) {
            walk.judges(&conversation, &[], |assignment| to_do.share_to_judge(0, assignment));
        }
        Ok(())
    })?;
    Ok(sum_up(&totals, study))
}

/// Counts the calls that `work` makes to the study's writers. It gets no answers.
pub(super) async fn of_writing(
    study: &ResolvedStudy,
    work: impl AsyncFnOnce(&[ValidatingModel]) -> Result<()>,
) -> Result<Estimate> {
    let totals = Arc::new(Mutex::new(Totals::default()));
    locked(&totals).weight = 1.0;
    let counter = counters(study, Lengths::default(), None, &totals)?;
    work(&Vec::from_iter(study.plan.models(study.scope).into_iter().map(counter))).await?;
    Ok(sum_up(&totals, study))
}

/// Gives the counter that stands in for a model.
fn counters(
    study: &ResolvedStudy,
    lengths: Lengths,
    paid: Option<Cost>,
    totals: &Arc<Mutex<Totals>>,
) -> Result<impl Fn(&ModelPlan) -> ValidatingModel> {
    let again = Arc::new(Template::load(&study.plan.assets(), "again")?);
    Ok(move |model: &ModelPlan| {
        let counter = Counter {
            model: model.clone(),
            lengths: lengths.of(model, paid.as_ref()),
            cache: Mutex::new(SimulatedCache::new(study.cache_rule(model))),
            totals: totals.clone(),
        };
        ValidatingModel { inner: Arc::new(counter), seed: study.plan.seed, again: again.clone() }
    })
}

fn sum_up(totals: &Mutex<Totals>, study: &ResolvedStudy) -> Estimate {
    let totals = std::mem::take(&mut *locked(totals));
    Estimate { cost: Cost::new(totals.rows(), &study.plan.prices), prompts: totals.prompts.into_iter().collect() }
}

struct ToDo<'a> {
    job: &'a Job<'a>,
    /// None if all of it is.
    left: Option<Left<'a>>,
}

impl ToDo<'_> {
    /// Sessions are counted from 0.
    fn share_to_play(&self, session: usize) -> f64 {
        f64::from(self.left.as_ref().is_none_or(|left| left.has_sessions_left && session >= left.played.len()))
    }

    fn share_to_judge(&self, session: usize, assignment: &JudgeAssignment) -> f64 {
        let Some(gaps) = self.left.as_ref().and_then(|left| left.played.get(session)) else {
            return self.share_to_play(session);
        };
        let own =
            gaps.iter().find(|gap| gap.judge.name == assignment.plan.name && gap.rubric == assignment.rubric.name);
        own.map_or(0.0, |gap| gap.share)
    }
}

struct Walk<'a> {
    participants: &'a Participants<'a>,
    totals: &'a Mutex<Totals>,
}

impl Walk<'_> {
    /// Walks through one job, which stands for this part of all those `alike`.
    fn job(&self, job: &Job, alike: &[ToDo], part: f64) {
        let counsellor = self.participants.plan.counsellors.iter().find(|one| one.name == job.counsellor);
        let keeps_growing = counsellor.is_some_and(|counsellor| counsellor.memory == MemoryMode::Transcripts);
        let sessions = job.sessions().len();
        let walked = if keeps_growing { sessions } else { sessions.min(SESSIONS_WALKED) };
        let mut earlier = Vec::new();
        for number in 0..walked {
            let stands_for = number..if number + 1 == walked { sessions } else { number + 1 };
            let weight = |share: &dyn Fn(&ToDo, usize) -> f64| {
                let of_job = |to_do| stands_for.clone().map(|session| share(to_do, session)).sum::<f64>();
                part * alike.iter().map(of_job).sum::<f64>()
            };
            locked(self.totals).weight = weight(&|to_do, session| to_do.share_to_play(session));
            let Some(session) = self.participants.play(job, &earlier, &|_| {}).now_or_never().flatten() else { return };
            self.judges(&session, &earlier, |assignment| {
                weight(&|to_do, session| to_do.share_to_judge(session, assignment))
            });
            earlier.push(session);
        }
    }

    fn judges(&self, session: &Transcript, earlier: &[Transcript], weight: impl Fn(&JudgeAssignment) -> f64) {
        let said_before = || Some(earlier.iter().map(|session| session.messages.clone()).collect());
        for assignment in self.participants.assignments(session.pack.as_deref()) {
            locked(self.totals).weight = weight(assignment);
            let view = self.participants.view(assignment, session);
            for unit in assignment.rubric.units(session) {
                assignment.judge.rate(&view, unit, &said_before).now_or_never();
            }
        }
    }
}
