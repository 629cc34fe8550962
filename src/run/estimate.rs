//! What a study would cost. Its sessions are walked through with the real prompts, and filler of an assumed length
//! in place of each answer. No model is called, and nothing is scored or stored.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use futures::FutureExt;
use indexmap::IndexMap;
use serde_json::json;

use super::participants::Participants;
use crate::base::error::Result;
use crate::base::sync::locked;
use crate::base::template::Template;
use crate::judge::JudgeView;
use crate::model::{
    BYTES_PER_TOKEN, CallError, Model, Position, Reply, Request, ResponseFormat, Step, Turn, Usage, ValidatingModel,
};
use crate::record::{Role, SessionId, Transcript};
use crate::store::{Cost, CostRow};
use crate::study::{Job, ModelPlan, Plan, ResolvedStudy, Task, Work};

// Assumed lengths, in tokens.
const REPLY: usize = 120;
const SPEECH: usize = 20;
const REASONING: usize = 35;
const VERDICT: usize = 150;
const MEMORY_ENTRY: usize = 25;
const PROFILE: usize = 1000;
const SCENARIO_EVENT: usize = 200;
/// What a session adds to the memory log.
const MEMORY_ENTRIES: usize = 8;
/// Courses differ little in size, so this many of each counsellor and pack stand for the rest.
const COURSES_WALKED: usize = 3;

pub(crate) struct Estimate {
    pub cost: Cost,
    /// The first prompt of each kind, under a heading.
    pub prompts: Vec<(String, Vec<Turn>)>,
}

impl Estimate {
    pub fn assumptions() -> String {
        format!(
            "This is the whole study, with every session at its turn limit, {BYTES_PER_TOKEN} bytes a token, replies of \
             {REPLY} tokens and verdicts of {VERDICT}. Caching and patients who leave lower the cost. Reasoning tokens, \
             refused moves, answers asked for again and probe calls raise it."
        )
    }
}

#[derive(Default)]
struct Totals {
    /// How many calls each one that is made stands for.
    weight: f64,
    /// Calls, input tokens and output tokens, by role, counsellor and model.
    rows: BTreeMap<(Role, String, String), [f64; 3]>,
    prompts: IndexMap<String, Vec<Turn>>,
}

/// Counts each request to one model, and answers it with filler.
struct Counter {
    model: ModelPlan,
    totals: Arc<Mutex<Totals>>,
}

#[async_trait]
impl Model for Counter {
    async fn call(&self, request: &Request) -> Result<Reply, CallError> {
        let answer = filler_answer(request, self.model.settings.max_tokens);
        let schema = match &request.format {
            ResponseFormat::Json(output) | ResponseFormat::TextBeside(output) => output.schema.to_string().len(),
            ResponseFormat::Text => 0,
        };
        let input = (request.turns.iter().map(Turn::bytes).sum::<usize>() + schema) / BYTES_PER_TOKEN;
        let is_profile = request.position.step == Step::Write("profile".into());
        let unanswered = if is_profile { PROFILE } else { VERDICT };
        let output = answer.as_ref().map_or(unanswered, |text| text.len() / BYTES_PER_TOKEN);
        let Position { role, counsellor, .. } = &request.position;
        let mut totals = locked(&self.totals);
        let weight = totals.weight;
        let row = totals.rows.entry((*role, counsellor.clone(), self.model.to_string())).or_default();
        for (sum, more) in row.iter_mut().zip([1, input, output]) {
            *sum += weight * more as f64;
        }
        if let Some(heading) = heading(&request.position) {
            totals.prompts.entry(heading).or_insert_with(|| request.turns.clone());
        }
        answer.map(|text| Reply { text, ..Reply::default() }).ok_or(CallError::Interrupted)
    }
}

/// None for a verdict, on which no later call depends.
fn filler_answer(request: &Request, max_tokens: Option<u32>) -> Option<String> {
    let answer = match (&request.position.step, &request.format) {
        (Step::Reply, _) => return Some(filler('r', max_tokens.map_or(REPLY, |most| REPLY.min(most as usize)))),
        (Step::Speak, _) => return Some(filler('s', SPEECH)),
        (Step::Move { .. }, ResponseFormat::Json(output)) => {
            let first_move = &output.schema["properties"]["move"]["enum"][0];
            json!({ "reasoning": filler('m', REASONING), "trust_change": 0, "move": first_move, "end_conversation": false })
        }
        (Step::Memory, _) => {
            let entry = |number| json!({ "text": format!("{} {number} {}", request.position.session, filler('n', MEMORY_ENTRY)), "open": false });
            json!({ "add": Vec::from_iter((0..MEMORY_ENTRIES).map(entry)), "close": [], "drop": [] })
        }
        (Step::Scenario, _) => json!({
            "event": filler('e', SCENARIO_EVENT), "thoughts": [], "behaviours": [], "body": [], "goal": "",
            "agenda": [filler('a', SPEECH)], "opening": filler('o', SPEECH),
        }),
        _ => return None,
    };
    Some(answer.to_string())
}

/// Words of four bytes that never repeat, so that the checks on speech let them through.
fn filler(letter: char, tokens: usize) -> String {
    (0..tokens).map(|number| format!("{letter}{number:02x} ")).collect()
}

fn heading(position: &Position) -> Option<String> {
    match &position.step {
        Step::Reply => Some(format!("counsellor {}", position.counsellor)),
        Step::Move { .. } => Some("patient".into()),
        Step::Memory => Some("memory".into()),
        Step::Scenario => Some("next scenario".into()),
        Step::Verdict { rubric, judge, .. } => Some(format!("judge {judge}, rubric {rubric}")),
        Step::Write(stage) => Some(format!("writer, {stage}")),
        Step::Speak | Step::DetectRoute => None,
    }
}

pub(crate) fn estimate(study: &ResolvedStudy) -> Result<Estimate> {
    let mut plan = study.plan.clone();
    // The filler's one move would be refused again and again.
    if let Work::Courses(simulation) = &mut plan.work {
        simulation.protocol.guard = false;
    }
    let totals = Arc::new(Mutex::new(Totals::default()));
    let participants = Participants::new(&plan, &BTreeMap::new(), counters(&plan, &totals)?)?;
    let jobs = plan.jobs();
    for (job, weight) in sample(&jobs) {
        locked(&totals).weight = weight;
        walk_through(&participants, job);
    }
    locked(&totals).weight = 1.0;
    let planned: HashSet<SessionId> = jobs.iter().flat_map(Job::sessions).collect();
    study.source.each(|conversation| {
        if planned.contains(&conversation.id) {
            ask_judges(&participants, &conversation, &[]);
        }
        Ok(())
    })?;
    Ok(sum_up(&totals, &plan))
}

/// Counts the calls that `work` makes to the study's writers. It gets no answers.
pub(super) async fn of_writing(
    study: &ResolvedStudy,
    work: impl AsyncFnOnce(&[ValidatingModel]) -> Result<()>,
) -> Result<Estimate> {
    let totals = Arc::new(Mutex::new(Totals { weight: 1.0, ..Totals::default() }));
    let writers: Vec<_> = study.plan.models(study.scope).into_iter().map(counters(&study.plan, &totals)?).collect();
    work(&writers).await?;
    Ok(sum_up(&totals, &study.plan))
}

/// Gives the counter that stands in for a model.
fn counters(plan: &Plan, totals: &Arc<Mutex<Totals>>) -> Result<impl Fn(&ModelPlan) -> ValidatingModel> {
    let again = Arc::new(Template::load(&plan.assets(), "again")?);
    Ok(move |model: &ModelPlan| {
        let counter = Counter { model: model.clone(), totals: totals.clone() };
        ValidatingModel { inner: Arc::new(counter), seed: plan.seed, again: again.clone() }
    })
}

fn sum_up(totals: &Mutex<Totals>, plan: &Plan) -> Estimate {
    let Totals { rows, prompts, .. } = std::mem::take(&mut *locked(totals));
    let rows = rows.into_iter().map(|((role, counsellor, model), sums)| {
        let [calls, input, output] = sums.map(|sum| sum.round() as u64);
        let mut row = CostRow::empty(role, counsellor, model);
        row.add(calls, Some(Usage { input, output, ..Usage::default() }), Default::default());
        row
    });
    Estimate { cost: Cost::new(rows.collect(), &plan.prices), prompts: prompts.into_iter().collect() }
}

/// The jobs to walk through, each with how many it stands for.
fn sample<'a>(jobs: &'a [Job<'a>]) -> Vec<(&'a Job<'a>, f64)> {
    let mut alike: IndexMap<_, Vec<&Job>> = IndexMap::new();
    for job in jobs {
        alike.entry((job.counsellor, job.pack())).or_default().push(job);
    }
    let mut sample = Vec::new();
    for jobs in alike.into_values() {
        let are_courses = jobs.iter().all(|job| matches!(job.task, Task::Course { .. }));
        let walked = if are_courses { jobs.len().min(COURSES_WALKED) } else { jobs.len() };
        sample.extend(jobs[..walked].iter().map(|&job| (job, jobs.len() as f64 / walked as f64)));
    }
    sample
}

fn walk_through(participants: &Participants, job: &Job) {
    let mut earlier = Vec::new();
    for _ in job.sessions() {
        let Some(session) = participants.play(job, &earlier, &|_| {}).now_or_never().flatten() else { return };
        ask_judges(participants, &session, &earlier);
        earlier.push(session);
    }
}

fn ask_judges(participants: &Participants, session: &Transcript, earlier: &[Transcript]) {
    let said_before = || Some(earlier.iter().map(|session| session.messages.clone()).collect());
    for assignment in participants.assignments(session.pack.as_deref()) {
        let view = JudgeView::of(session, assignment.rubric, None);
        for unit in assignment.rubric.units(session) {
            assignment.judge.rate(&view, unit, &said_before).now_or_never();
        }
    }
}
