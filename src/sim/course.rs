//! One patient's course of sessions with one counsellor: what is drawn for it, and what the patient model is told.

use serde_json::{Value, json};

use super::pack::{Pack, Pressure};
use super::pack_draw::DrawKey;
use super::schedule::Visit;
use super::simulator::Simulator;
use crate::base::error::{Error, Result};
use crate::model::{Position, Step, StepError, Turn};
use crate::profile::Profile;
use crate::record::{CourseId, MemoryEntry, Message, Role, Scenario, Speaker, Transcript, Trust};

pub(crate) struct Course<'a> {
    pub sim: &'a Simulator,
    pub id: CourseId,
    pub counsellor: &'a str,
    pub profile: &'a Profile,
    /// The patient's place in the run, by which a pack's draws are balanced.
    pub place: usize,
    pub repeat: u32,
    pub pack: Option<&'a Pack>,
}

pub(super) fn unrendered(error: Error) -> StepError {
    StepError::prompt(Role::Patient, &error)
}

impl Course<'_> {
    /// Renders the prompts of a first session and of what follows it, so that a fault shows before any call.
    pub fn check_prompts(&self) -> Result<()> {
        let scenario = &self.profile.scenario;
        let messages = vec![Message::new(Speaker::Patient, &scenario.opening)];
        let trust = self.trust_after(None);
        let first =
            Transcript { session: 1, messages, scenario: Some(scenario.clone()), trust, ..Transcript::default() };
        self.patient_prompt(&self.visit(1), scenario, &first, &[])?;
        self.sim.prompts.memory(&[], &first.messages)?;
        self.scenario_prompt(&first, &[]).map(drop)
    }

    /// As the session that follows `last` begins.
    pub(super) fn trust_after(&self, last: Option<&Transcript>) -> Option<Trust> {
        let rules = self.sim.trust.as_ref()?;
        Some(last.and_then(|last| last.trust.as_ref()).map_or_else(|| rules.first(self.profile), Trust::carried_over))
    }

    /// The core belief is left out, or the patient would recite it. `earlier` holds the messages of the sessions before.
    pub(super) fn patient_prompt(
        &self,
        visit: &Visit,
        scenario: &Scenario,
        so_far: &Transcript,
        earlier: &[&[Message]],
    ) -> Result<String> {
        let meaning = |id: &str| self.sim.moves.moves.get(id).map(|kind| &kind.meaning);
        let moves: Vec<Value> =
            self.repertoire().iter().map(|id| json!({ "id": id, "meaning": meaning(id) })).collect();
        let labels = self.profile.labels.as_ref();
        let mut context = self.context(visit, &so_far.memory);
        context["story"]["belief"] = Value::Null;
        context["moves"] = moves.into();
        context["traits"] = json!(labels.map(|l| self.sim.taxonomy.describe_traits(l.big_five)).unwrap_or_default());
        context["scenario"] = json!(scenario);
        context["agenda"] = json!(self.agenda(visit.session, scenario));
        let prompt = self.sim.prompts.patient.render(&context)?;
        let Some((rules, trust)) = self.sim.trust.as_ref().zip(so_far.trust.as_ref()) else { return Ok(prompt) };
        Ok(format!("{prompt}\n\n{}", rules.for_patient(trust, self.profile, earlier)?))
    }

    pub(super) fn scenario_prompt(&self, last: &Transcript, log: &[MemoryEntry]) -> Result<Vec<Turn>> {
        let belief = self.profile.labels.as_ref().map(|labels| self.sim.taxonomy.describe_belief(&labels.core_belief));
        let mut context = self.context(&self.visit_with(last.session + 1, last.trust.as_ref()), log);
        context["belief"] = json!(belief);
        context["last_event"] = json!(last.scenario.as_ref().map(|scenario| &scenario.event));
        context["messages"] = json!(Message::all_as_read(&last.messages));
        context["agenda_left"] = json!(last.agenda_left);
        let trust = self.sim.trust.as_ref().zip(last.trust.as_ref());
        let note = trust.map(|(rules, trust)| rules.for_scenario(trust, self.profile)).transpose()?;
        self.sim.prompts.scenario(&context, note)
    }

    /// What the patient and the writer of their scenario are both told.
    fn context(&self, visit: &Visit, log: &[MemoryEntry]) -> Value {
        let (profile, taxonomy) = (self.profile, &self.sim.taxonomy);
        let ground_rules = self.pack.and_then(|pack| pack.ground_rules.as_ref());
        let mut context = json!(visit);
        context["story"] = json!(profile.story);
        context["labels"] = json!(
            profile
                .labels
                .as_ref()
                .map(|labels| json!({ "name": labels.name, "age": labels.age, "gender": labels.gender }))
        );
        context["language"] = json!(profile.language);
        context["style"] = json!(profile.style);
        context["student"] = json!(profile.student.as_ref().map(|student| taxonomy.describe_student(student)));
        context["archetype"] = json!(profile.archetype.as_ref().and_then(|name| taxonomy.archetypes.get(name)));
        context["ground_rules"] = json!(ground_rules.unwrap_or(&self.sim.schedule.ground_rules));
        context["memory"] = json!(log);
        context["pressure"] = json!(self.pressure(visit.session).text);
        context
    }

    pub(super) fn pressure(&self, session: u32) -> Pressure {
        let key = DrawKey { seed: self.sim.seed, patient: &self.profile.id, place: self.place, repeat: self.repeat };
        self.pack.map(|pack| pack.pressure(key, session)).unwrap_or_default()
    }

    /// Whether the counsellor answers the patient's last message. MindEval2's protocol leaves it unanswered.
    pub(super) fn answers_last_words(&self) -> bool {
        self.sim.trust.is_some() || self.pack.is_some_and(Pack::has_cues)
    }

    pub(super) fn background(&self) -> Option<String> {
        self.pack.and_then(|pack| pack.background.clone())
    }

    pub(super) fn agenda(&self, session: u32, scenario: &Scenario) -> Vec<String> {
        let pressed = self.pressure(session).agenda;
        pressed.into_iter().chain(scenario.agenda.iter().cloned()).collect()
    }

    pub(super) fn repertoire(&self) -> Vec<&str> {
        let archetype = self.profile.archetype.as_ref().and_then(|name| self.sim.taxonomy.archetypes.get(name));
        let ids = self.sim.moves.moves.keys();
        ids.filter(|id| archetype.is_none_or(|archetype| !archetype.cannot.contains(id))).map(String::as_str).collect()
    }

    pub(super) fn visit(&self, session: u32) -> Visit {
        self.sim.schedule.visit(self.key(), self.profile, self.sim.settings.max_turns, session)
    }

    /// Where trust is kept, it sets the concealment in place of the drawn easing.
    pub(super) fn visit_with(&self, session: u32, trust: Option<&Trust>) -> Visit {
        let mut visit = self.visit(session);
        if let Some((rules, trust)) = self.sim.trust.as_ref().zip(trust) {
            visit.concealment = rules.concealment(trust);
        }
        visit
    }

    /// What draws are keyed by. The counsellor is no part of it.
    pub(super) fn key(&self) -> (u64, &str, u32) {
        (self.sim.seed, &self.profile.id, self.repeat)
    }

    pub(super) fn position(&self, session: u32, turn: u32, step: Step) -> Position {
        let (counsellor, subject) = (self.counsellor.to_owned(), self.id.to_string());
        Position { role: Role::Patient, counsellor, subject, session, turn, step, attempt: 0 }
    }
}
