//! What a study would cost, from its real prompts and assumed lengths of answers. It makes no call.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use futures::FutureExt;

use super::staff::{Seat, Staff, opening};
use crate::error::Result;
use crate::judge::Scene;
use crate::model::{Asker, BYTES_PER_TOKEN, Fault, Model, Reply, Request, Turn, Usage};
use crate::record::{Message, Role, Speaker, Transcript};
use crate::store::{Cost, CostRow};
use crate::study::{Job, ModelPlan, Plan, Resolved, Task};
use crate::sync::locked;
use crate::template::Template;

// Assumed lengths, in tokens.
const REPLY: usize = 120;
const SPEECH: usize = 20;
const MOVE: usize = 70;
const CUE: usize = 35;
const TOOL: usize = 450;
const VERDICT: usize = 150;
/// A scenario, and the changes to the memory after one session.
const NOTES: usize = 250;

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

/// Takes down requests, and answers none.
#[derive(Default)]
struct Recorder(Mutex<Vec<Vec<Turn>>>);

#[async_trait]
impl Model for Recorder {
    async fn call(&self, request: &Request) -> Result<Reply, Fault> {
        locked(&self.0).push(request.turns.clone());
        Err(Fault::Interrupted)
    }
}

/// Calls and tokens, by role, counsellor and model.
type Rows = BTreeMap<(Role, String, String), (u64, Usage)>;

struct Estimator<'a> {
    plan: &'a Plan,
    staff: Staff<'a>,
    recorder: Arc<Recorder>,
    rows: Mutex<Rows>,
    prompts: Mutex<indexmap::IndexMap<String, Vec<Turn>>>,
}

pub(crate) fn estimate(study: &Resolved) -> Result<Estimate> {
    let (plan, recorder) = (&study.plan, Arc::new(Recorder::default()));
    let again = Arc::new(Template::builtin(&plan.builtin(), "again")?);
    let staff = Staff::new(plan, &BTreeMap::new(), |_| Asker {
        model: recorder.clone(),
        seed: plan.seed,
        again: again.clone(),
    })?;
    let estimator = Estimator { plan, staff, recorder, rows: Mutex::default(), prompts: Mutex::default() };
    let jobs = plan.jobs();
    jobs.iter().try_for_each(|job| estimator.job(job))?;
    let listed: HashSet<String> = jobs.iter().flat_map(Job::transcripts).collect();
    study.feed.each(|transcript| {
        listed.contains(&transcript.id).then(|| estimator.judge(&transcript));
        Ok(())
    })?;
    let rows = locked(&estimator.rows).clone().into_iter().map(|((role, counsellor, model), (calls, usage))| CostRow {
        role,
        counsellor,
        model,
        calls,
        usage,
        uncounted: 0,
        money: None,
    });
    let prompts = locked(&estimator.prompts).drain(..).collect();
    Ok(Estimate { cost: Cost::new(rows.collect(), &plan.prices), prompts })
}

fn tokens(turns: &[Turn]) -> usize {
    turns.iter().map(Turn::bytes).sum::<usize>() / BYTES_PER_TOKEN
}

fn spoken(messages: &[Message]) -> usize {
    messages.iter().map(|message| message.content.len()).sum::<usize>() / BYTES_PER_TOKEN
}

/// A message of the assumed length.
fn blank(speaker: Speaker, tokens: usize) -> Message {
    Message::new(speaker, "... ".repeat(tokens * BYTES_PER_TOKEN / 4))
}

impl Estimator<'_> {
    fn add(&self, role: Role, counsellor: &str, model: &ModelPlan, input: usize, output: usize) {
        let mut rows = locked(&self.rows);
        let (calls, usage) = rows.entry((role, counsellor.to_owned(), model.to_string())).or_default();
        *calls += 1;
        usage.add(Usage { input: input as u64, output: output as u64, ..Usage::default() }, 1.0);
    }

    fn note(&self, heading: String, turns: Vec<Turn>) -> usize {
        let size = tokens(&turns);
        locked(&self.prompts).entry(heading).or_insert(turns);
        size
    }

    fn job(&self, job: &Job) -> Result<()> {
        let plan = self.plan.counsellors.iter().find(|plan| plan.name == job.counsellor);
        let Some((plan, candidate)) = plan.zip(self.staff.counsellors.get(job.counsellor)) else { return Ok(()) };
        let reply = REPLY.min(plan.model.settings.max_tokens.map_or(REPLY, |most| most as usize));
        let heading = format!("counsellor {}", job.counsellor);
        let pay = |input| self.add(Role::Counsellor, job.counsellor, &plan.model, input, reply);
        if let Task::Case(case) = job.task {
            let mut session = opening(job, case);
            crate::sim::answer_case(candidate, session.clone(), case.setting.as_deref(), &|_| {}).now_or_never();
            pay(self.note(heading, locked(&self.recorder.0).pop().unwrap_or_default()));
            session.given = session.messages.len();
            session.messages.push(blank(Speaker::Counsellor, reply));
            self.judge(&session);
            return Ok(());
        }
        let Some((course, simulation)) = self.staff.course(job, "").zip(self.plan.simulation()) else { return Ok(()) };
        let sizes: Vec<usize> =
            course.preview()?.into_iter().map(|(name, turns)| self.note(name.into(), turns)).collect();
        let system = candidate.briefing.standing(&Transcript::default())?;
        let system = self.note(heading, vec![Turn::System(system.into())]);
        let patient = |input, output| self.add(Role::Patient, job.counsellor, &simulation.patient, input, output);
        let (counsellor, pack) = (job.counsellor.to_owned(), job.pack().map(str::to_owned));
        let mut session = Transcript { counsellor, pack, ..Transcript::default() };
        for behind in 0..simulation.protocol.sessions as usize {
            let memory = NOTES * behind.min(3);
            for size in sizes.iter().skip(1).filter(|_| behind > 0) {
                patient(size + memory + spoken(&session.messages), NOTES);
            }
            session.messages = vec![Message::new(Speaker::Patient, &course.profile.scenario.opening)];
            for turn in 0..simulation.protocol.max_turns as usize {
                pay(system + memory + spoken(&session.messages));
                session.messages.push(blank(Speaker::Counsellor, reply));
                let input =
                    sizes.first().unwrap_or(&0) + TOOL + memory + spoken(&session.messages) + turn * (MOVE + CUE);
                patient(input, MOVE);
                patient(input + MOVE + CUE, SPEECH);
                session.messages.push(blank(Speaker::Patient, SPEECH));
            }
            self.judge(&session);
        }
        Ok(())
    }

    fn judge(&self, session: &Transcript) {
        for Seat { plan, rubric, judge, .. } in self.staff.seats(session.pack.as_deref()) {
            let scene = Scene::of(session, rubric, None);
            for unit in rubric.units(session) {
                judge.rate(&scene, unit, &|| None).now_or_never();
                for turns in locked(&self.recorder.0).drain(..) {
                    let input = self.note(format!("judge {}, rubric {}", plan.name, rubric.name), turns);
                    self.add(Role::Judge, &session.counsellor, &plan.model, input, VERDICT);
                }
            }
        }
    }
}
