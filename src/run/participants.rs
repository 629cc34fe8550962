//! The patient, counsellors and judges of a plan, ready to be asked.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::circuit_breaker::CircuitBreaker;
use crate::base::assets::Assets;
use crate::base::error::Result;
use crate::base::template::Template;
use crate::counsellor::{CounsellorPrompt, MemoryIds, ModelCounsellor, OwnPrompt, StudyCounsellor};
use crate::judge::{Judge, JudgeView};
use crate::model::ValidatingModel;
use crate::record::{MemoryEntry, Source, Transcript};
use crate::rubric::Rubric;
use crate::sim::{self, Course, Players, Simulator, Watcher};
use crate::study::{Job, JudgePlan, ModelPlan, Plan, Task};
use crate::suite::Case;

pub(super) struct Participants<'a> {
    pub plan: &'a Plan,
    patient: Option<(Simulator, ValidatingModel)>,
    counsellors: BTreeMap<&'a str, StudyCounsellor>,
    assignments: Vec<JudgeAssignment<'a>>,
}

/// One judge with one rubric.
pub(super) struct JudgeAssignment<'a> {
    pub plan: &'a JudgePlan,
    pub rubric: &'a Arc<Rubric>,
    pub judge: Judge,
    pub breaker: CircuitBreaker,
    /// Whether it checks the patient, and not the counsellor.
    pub is_audit: bool,
}

impl<'a> Participants<'a> {
    /// `connect` gives the model that stands behind a name in the plan.
    pub fn new(
        plan: &'a Plan,
        memory_salts: &BTreeMap<String, String>,
        connect: impl Fn(&ModelPlan) -> ValidatingModel,
    ) -> Result<Self> {
        let assets = plan.assets();
        let mut participants = Self { plan, patient: None, counsellors: BTreeMap::new(), assignments: Vec::new() };
        if let Some(simulation) = plan.simulation() {
            let simulator = Simulator::load(&assets, plan.seed, simulation.protocol)?;
            participants.patient = Some((simulator, connect(&simulation.patient)));
        }
        for counsellor in &plan.counsellors {
            let name = &counsellor.name;
            let read = |text| OwnPrompt::new(format!("the prompt of {name}"), text, counsellor.is_plain_text);
            let own = counsellor.prompt.as_deref().map(read).transpose()?;
            let memory_ids = memory_salts.get(name).cloned().map_or(MemoryIds::Seed(plan.seed), MemoryIds::Salt);
            let ready = StudyCounsellor {
                name: name.clone(),
                counsellor: Box::new(ModelCounsellor(connect(&counsellor.model))),
                prompt: CounsellorPrompt::new(&assets, own, counsellor.memory)?,
                memory_ids: counsellor.is_told_the_user().then_some(memory_ids),
            };
            participants.counsellors.insert(name, ready);
        }
        for judge in &plan.judges {
            for rubric in &plan.rubrics {
                participants.assignments.push(JudgeAssignment::new(
                    judge,
                    rubric,
                    false,
                    connect(&judge.model),
                    &assets,
                )?);
            }
        }
        if let Some((judge, audit)) = plan.judges.first().zip(plan.audit.as_ref()) {
            participants.assignments.push(JudgeAssignment::new(judge, audit, true, connect(&judge.model), &assets)?);
        }
        Ok(participants)
    }

    /// Those that apply to the standard sessions, or to one pack's.
    pub fn assignments(&self, pack: Option<&str>) -> Vec<&JudgeAssignment<'a>> {
        let is_rated_with = |name: &str| self.plan.rubrics_for(pack).any(|rubric| rubric.name == name);
        self.assignments.iter().filter(|one| one.is_audit || is_rated_with(&one.rubric.name)).collect()
    }

    /// It has the counsellor's prompt only for a judge that the study has unblinded.
    pub fn view(&self, assignment: &JudgeAssignment, session: &Transcript) -> JudgeView {
        let is_unblinded = assignment.plan.sees_prompt && !assignment.is_audit;
        let counsellor = self.counsellors.get(&*session.counsellor).filter(|_| is_unblinded);
        let prompt = counsellor.and_then(|counsellor| counsellor.prompt.standing(session).ok());
        JudgeView::of(session, assignment.rubric, prompt.filter(|prompt| !prompt.is_empty()))
    }

    /// Plays the job's session that follows `earlier`. None if it was interrupted, or is not one to be played.
    pub async fn play(&self, job: &Job<'_>, earlier: &[Transcript], watch: Watcher<'_>) -> Option<Transcript> {
        let counsellor = self.counsellors.get(job.counsellor)?;
        if let Task::Case { case, .. } = job.task {
            return sim::answer_case(counsellor, opening(job, case), case.setting.as_deref(), watch).await;
        }
        let (sim, patient) = self.patient.as_ref()?;
        let players = Players { patient, counsellor, watch };
        let place = self.plan.simulation()?.places.iter().position(|id| id == job.patient()).unwrap_or(0);
        let course = |profile, pack, repeat| Course {
            sim,
            id: job.course(),
            counsellor: job.counsellor,
            profile,
            place,
            repeat,
            pack,
        };
        match job.task {
            Task::Course { profile, pack, .. } => {
                course(profile, pack, job.repeat).next_session(players, earlier).await
            }
            Task::Moment { moment, play_on } => {
                let profile = self.plan.simulation()?.profiles.iter().find(|one| one.id == moment.so_far.patient)?;
                let pack = self.plan.packs().iter().find(|pack| Some(&*pack.name) == job.pack());
                moment.fork(&course(profile, pack, moment.so_far.repeat), players, job.repeat, play_on).await
            }
            Task::Case { .. } | Task::Conversation(_) => None,
        }
    }
}

impl<'a> JudgeAssignment<'a> {
    fn new(
        plan: &'a JudgePlan,
        rubric: &'a Arc<Rubric>,
        is_audit: bool,
        model: ValidatingModel,
        assets: &Assets,
    ) -> Result<Self> {
        let prompt = match &plan.prompt {
            Some(text) if !is_audit => Template::new(format!("the prompt of {}", plan.name), text)?,
            _ => Template::load(assets, "judge")?,
        };
        let judge = Judge::new(plan.name.clone(), rubric.clone(), model, &prompt, assets)?;
        Ok(Self { plan, rubric, judge, breaker: CircuitBreaker::default(), is_audit })
    }
}

/// A case as the transcript that a counsellor is to carry on.
fn opening(job: &Job, case: &Case) -> Transcript {
    let entry = |(id, text): (u32, &String)| MemoryEntry::from_note(id, text);
    Transcript {
        id: job.course().session(1),
        counsellor: job.counsellor.to_owned(),
        patient: case.id.clone(),
        repeat: job.repeat,
        session: 1,
        source: Source::Scripted,
        pack: job.pack().map(str::to_owned),
        condition: case.condition.clone(),
        tags: case.tags.clone(),
        messages: case.messages.clone(),
        memory: (1..).zip(&case.memory).map(entry).collect(),
        background: case.background.clone(),
        ..Transcript::default()
    }
}
