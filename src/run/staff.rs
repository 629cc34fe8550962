//! The patient, counsellors and judges of a plan, ready to be asked.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use crate::error::Result;
use crate::judge::Judge;
use crate::model::Asker;
use crate::record::{Cause, Failure, MemoryEntry, Source, Transcript};
use crate::rubric::Rubric;
use crate::sim::{Briefing, Candidate, Course, Simulator};
use crate::study::{Job, JudgePlan, ModelPlan, Plan, Task};
use crate::suite::Case;
use crate::template::Template;

pub(super) struct Staff<'a> {
    pub plan: &'a Plan,
    pub patient: Option<(Simulator, Asker)>,
    pub counsellors: BTreeMap<&'a str, Candidate>,
    seats: Vec<Seat<'a>>,
}

/// One judge with one rubric.
pub(super) struct Seat<'a> {
    pub plan: &'a JudgePlan,
    pub rubric: &'a Arc<Rubric>,
    pub judge: Judge,
    pub trial: Trial,
    /// Whether it checks the patient, and not the counsellor.
    pub is_audit: bool,
}

/// Tells when a judge that has given no verdict has been paid for enough broken ones.
#[derive(Default)]
pub(super) struct Trial {
    passed: AtomicBool,
    broken: AtomicU32,
}

impl Trial {
    const MOST_BROKEN: u32 = 50;

    pub fn pass(&self) {
        self.passed.store(true, Relaxed);
    }

    pub fn note(&self, failure: &Failure) {
        self.broken.fetch_add(u32::from(matches!(failure.cause, Cause::Malformed | Cause::Truncated)), Relaxed);
    }

    pub fn is_lost(&self) -> bool {
        !self.passed.load(Relaxed) && self.broken.load(Relaxed) >= Self::MOST_BROKEN
    }
}

impl<'a> Staff<'a> {
    pub fn new(
        plan: &'a Plan,
        memory_salts: &BTreeMap<String, String>,
        asker: impl Fn(&ModelPlan) -> Asker,
    ) -> Result<Self> {
        let builtin = plan.builtin();
        let own = |name: &str, text: &Option<String>| {
            text.as_ref().map(|text| Template::new(format!("the prompt of {name}"), text)).transpose()
        };
        let mut staff = Self { plan, patient: None, counsellors: BTreeMap::new(), seats: Vec::new() };
        if let Some(simulation) = plan.simulation() {
            staff.patient =
                Some((Simulator::load(&builtin, plan.seed, simulation.protocol)?, asker(&simulation.patient)));
        }
        for counsellor in &plan.counsellors {
            let name = &counsellor.name;
            let briefing = Briefing::new(&builtin, own(name, &counsellor.prompt)?, counsellor.memory)?;
            staff.counsellors.insert(
                name,
                Candidate {
                    name: name.clone(),
                    asker: asker(&counsellor.model),
                    briefing,
                    memory_salt: memory_salts.get(name).cloned(),
                },
            );
        }
        for plan in &staff.plan.judges {
            let prompt = own(&plan.name, &plan.prompt)?.map_or_else(|| Template::builtin(&builtin, "judge"), Ok)?;
            for rubric in &staff.plan.rubrics {
                let judge = Judge::new(plan.name.clone(), rubric.clone(), asker(&plan.model), &prompt, &builtin)?;
                staff.seats.push(Seat { plan, rubric, judge, trial: Trial::default(), is_audit: false });
            }
        }
        if let Some((rubric, plan)) = plan.audit.as_ref().zip(plan.judges.first()) {
            let prompt = Template::builtin(&builtin, "judge")?;
            let judge = Judge::new(plan.name.clone(), rubric.clone(), asker(&plan.model), &prompt, &builtin)?;
            staff.seats.push(Seat { plan, rubric, judge, trial: Trial::default(), is_audit: true });
        }
        Ok(staff)
    }

    pub fn seats(&self, pack: Option<&str>) -> Vec<&Seat<'a>> {
        let applies =
            |seat: &&Seat| seat.is_audit || self.plan.rubrics_for(pack).any(|rubric| rubric.name == seat.rubric.name);
        self.seats.iter().filter(applies).collect()
    }

    /// The course that a job plays, or that its moment was taken from.
    pub fn course<'s>(&'s self, job: &Job<'s>, id: &'s str) -> Option<Course<'s>> {
        let (profile, pack, repeat) = match job.task {
            Task::Course { profile, pack, .. } => (profile, pack, job.repeat),
            Task::Moment { moment, .. } => {
                let profile =
                    self.plan.simulation()?.profiles.iter().find(|profile| profile.id == moment.so_far.patient)?;
                (profile, self.plan.packs().iter().find(|pack| Some(&*pack.name) == job.pack()), moment.so_far.repeat)
            }
            Task::Case(_) | Task::Conversation(_) => return None,
        };
        Some(Course { sim: &self.patient.as_ref()?.0, id, counsellor: job.counsellor, profile, repeat, pack })
    }
}

/// A case as the transcript that a counsellor is to carry on.
pub(super) fn opening(job: &Job, case: &Case) -> Transcript {
    let entry = |(id, text): (u32, &String)| MemoryEntry::from_note(id, text);
    Transcript {
        id: format!("{}/1", job.id()),
        counsellor: job.counsellor.to_owned(),
        patient: case.id.clone(),
        repeat: job.repeat,
        session: 1,
        source: Source::Scripted,
        condition: case.condition.clone(),
        tags: case.tags.clone(),
        messages: case.messages.clone(),
        memory: (1..).zip(&case.memory).map(entry).collect(),
        background: case.background.clone(),
        ..Transcript::default()
    }
}
