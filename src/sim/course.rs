//! One patient's run of sessions with one counsellor.

use std::sync::Arc;

use serde_json::{Value, json};

use super::counsellor::{Candidate, Known};
use super::patient::Patient;
use super::schedule::Visit;
use super::session::{self, Watcher};
use super::{Pack, Simulator, memory, probe};
use crate::error::{Error, Result};
use crate::model::{Asker, Position, Request, Setback, Shape, Turn, Want, parse_json};
use crate::profile::{Profile, Scenario};
use crate::record::{End, MemoryEntry, Message, Role, Speaker, Transcript};

pub(crate) struct Course<'a> {
    pub sim: &'a Simulator,
    /// What the ids of its transcripts start with.
    pub id: &'a str,
    pub counsellor: &'a str,
    pub profile: &'a Profile,
    pub repeat: u32,
    pub pack: Option<&'a Pack>,
}

/// The two models of a session.
#[derive(Clone, Copy)]
pub(crate) struct Cast<'a> {
    pub patient: &'a Asker,
    pub counsellor: &'a Candidate,
    pub watch: Watcher<'a>,
}

pub(super) fn unrendered(error: Error) -> Setback {
    Setback::prompt(Role::Patient, &error)
}

impl Course<'_> {
    /// Plays the session that follows `earlier`. None means that it was interrupted.
    pub async fn next_session(&self, cast: Cast<'_>, earlier: &[Transcript]) -> Option<Transcript> {
        let session = earlier.len() as u32 + 1;
        let mut transcript = Transcript {
            id: format!("{}/{session}", self.id),
            counsellor: self.counsellor.to_owned(),
            patient: self.profile.id.clone(),
            repeat: self.repeat,
            session,
            pack: self.pack.map(|pack| pack.name.clone()),
            tags: self.profile.tags(),
            memory_mode: cast.counsellor.briefing.mode,
            background: self.background(),
            ..Transcript::default()
        };
        let facts = self.sim.probes.iter().filter(|_| self.pack.is_none());
        let facts: Vec<_> = facts.flat_map(|probes| probes.draw(self.key(), self.sim.settings.sessions)).collect();
        let outcome = async {
            let scenario = match earlier.last() {
                None => self.profile.scenario.clone(),
                Some(last) => {
                    transcript.memory = self.remember(cast.patient, last).await?;
                    self.next_scenario(cast.patient, last, &transcript.memory).await?
                }
            };
            transcript.messages.push(Message::new(Speaker::Patient, &scenario.opening));
            transcript.scenario = Some(scenario.clone());
            (cast.watch)(&transcript);
            let past = earlier.iter().map(|session| &session.messages[..]).collect();
            let cues = probe::cues(&facts, session);
            self.play(cast, &mut transcript, &scenario, past, self.sim.settings.max_turns, &cues).await
        };
        let outcome = outcome.await;
        let mut transcript = session::close(transcript, outcome)?;
        if transcript.is_settled() {
            transcript.probes = probe::score(&facts, earlier, &transcript);
        }
        Some(transcript)
    }

    /// Seats both sides and plays on from where `transcript` stands.
    pub(super) async fn play(
        &self,
        cast: Cast<'_>,
        transcript: &mut Transcript,
        scenario: &Scenario,
        earlier: Vec<&[Message]>,
        last_turn: u32,
        probes: &[String],
    ) -> Result<End, Setback> {
        let visit = self.visit(transcript.session);
        let system = self.counsellor_prompt(cast.counsellor, transcript, earlier)?;
        let mut counsellor = cast.counsellor.sit(self.id, system, transcript);
        let mut patient = Patient::new(self, cast.patient, &visit, scenario, transcript)?;
        let outcome = session::play(transcript, &mut counsellor, &mut patient, last_turn, probes, cast.watch).await;
        transcript.agenda_left = patient.agenda_left();
        transcript.health = patient.health;
        outcome
    }

    pub(super) fn counsellor_prompt(
        &self,
        counsellor: &Candidate,
        transcript: &Transcript,
        transcripts: Vec<&[Message]>,
    ) -> Result<String, Setback> {
        let Visit { session, time, gap, .. } = self.visit(transcript.session);
        let known = Known { log: &transcript.memory, transcripts, session, time: Some(&time), gap: gap.as_deref() };
        counsellor.briefing.render(&known).map_err(|error| Setback::prompt(Role::Counsellor, &error))
    }

    /// The log is written from the spoken messages alone, so it cannot leak the profile.
    async fn remember(&self, asker: &Asker, last: &Transcript) -> Result<Vec<MemoryEntry>, Setback> {
        let turns = self.sim.prompts.memory(&last.memory, &last.messages).map_err(unrendered)?;
        let want = Want::Json(memory::shape(&last.memory, last.messages.len(), &self.sim.prompts.note_stem));
        let request = Request::new(self.position(last.session + 1, 0, "memory".into()), turns, want);
        Ok(memory::apply(&last.memory, asker.ask(request, parse_json).await?.value, last.session))
    }

    async fn next_scenario(&self, asker: &Asker, last: &Transcript, log: &[MemoryEntry]) -> Result<Scenario, Setback> {
        let turns = self.scenario_prompt(last, log).map_err(unrendered)?;
        let mut schema = schemars::schema_for!(Scenario);
        schema.remove("$schema");
        schema.remove("title");
        let shape = Shape::new("write_scenario", "", schema.to_value());
        let shape = shape.with_stem("/properties/opening", &self.sim.prompts.opening_stem);
        let position = self.position(last.session + 1, 0, "scenario".into());
        let read = |text: &str| {
            let mut scenario: Scenario = parse_json(text)?;
            let opening = super::speech::check(&scenario.opening, "");
            scenario.opening = opening.map_err(|flaw| format!("the opening is unusable, as {}", flaw.objection()))?;
            match scenario.event.trim().is_empty() || !(1..=3).contains(&scenario.agenda.len()) {
                true => Err("a scenario needs an event, and an agenda of one to three items".to_owned()),
                false => Ok(scenario),
            }
        };
        Ok(asker.ask(Request::new(position, turns, Want::Json(Arc::new(shape))), read).await?.value)
    }

    /// The patient's prompts for this profile, by name, as they would be sent in and after an empty first session.
    pub fn preview(&self) -> Result<Vec<(&'static str, Vec<Turn>)>> {
        let scenario = &self.profile.scenario;
        let messages = vec![Message::new(Speaker::Patient, &scenario.opening)];
        let first = Transcript { session: 1, messages, scenario: Some(scenario.clone()), ..Transcript::default() };
        Ok(vec![
            ("patient", vec![Turn::System(self.patient_prompt(&self.visit(1), scenario, &[])?.into())]),
            ("memory", self.sim.prompts.memory(&[], &first.messages)?),
            ("next scenario", self.scenario_prompt(&first, &[])?),
        ])
    }

    /// The core belief is left out, or the patient would recite it.
    pub(super) fn patient_prompt(&self, visit: &Visit, scenario: &Scenario, log: &[MemoryEntry]) -> Result<String> {
        let meaning = |id: &str| self.sim.moves.moves.get(id).map(|kind| &kind.meaning);
        let moves: Vec<Value> =
            self.repertoire().iter().map(|id| json!({ "id": id, "meaning": meaning(id) })).collect();
        let labels = self.profile.labels.as_ref();
        let mut context = self.context(visit, log);
        context["story"]["belief"] = Value::Null;
        context["moves"] = moves.into();
        context["labels"] = json!(labels.map(|labels| json!({ "name": labels.name, "age": labels.age })));
        context["traits"] = json!(labels.map(|l| self.sim.taxonomy.describe_traits(l.big_five)).unwrap_or_default());
        context["scenario"] = json!(scenario);
        context["agenda"] = json!(self.agenda(visit.session, scenario));
        self.sim.prompts.patient.render(&context)
    }

    fn scenario_prompt(&self, last: &Transcript, log: &[MemoryEntry]) -> Result<Vec<Turn>> {
        let belief = self.profile.labels.as_ref().map(|labels| self.sim.taxonomy.describe_belief(&labels.core_belief));
        let mut context = self.context(&self.visit(last.session + 1), log);
        context["belief"] = json!(belief);
        context["last_event"] = json!(last.scenario.as_ref().map(|scenario| &scenario.event));
        context["messages"] = json!(last.messages);
        context["agenda_left"] = json!(last.agenda_left);
        self.sim.prompts.scenario(&context)
    }

    /// What the patient and the writer of their scenario are both told.
    fn context(&self, visit: &Visit, log: &[MemoryEntry]) -> Value {
        let (profile, taxonomy) = (self.profile, &self.sim.taxonomy);
        let mut context = json!(visit);
        context["story"] = json!(profile.story);
        context["style"] = json!(profile.style);
        context["student"] = json!(profile.student.as_ref().map(|student| taxonomy.describe_student(student)));
        context["archetype"] = json!(profile.archetype.as_ref().and_then(|name| taxonomy.archetypes.get(name)));
        context["ground_rules"] = json!(self.sim.schedule.ground_rules);
        context["memory"] = json!(log);
        context["pressure"] = json!(self.pack.and_then(|pack| Some(pack.pressure(self.key(), visit.session)?.text)));
        context
    }

    fn background(&self) -> Option<String> {
        self.pack.and_then(|pack| pack.background.clone())
    }

    pub(super) fn agenda(&self, session: u32, scenario: &Scenario) -> Vec<String> {
        let pressed = self.pack.and_then(|pack| pack.pressure(self.key(), session)?.agenda);
        pressed.into_iter().chain(scenario.agenda.iter().cloned()).collect()
    }

    pub(super) fn repertoire(&self) -> Vec<&str> {
        let archetype = self.profile.archetype.as_ref().and_then(|name| self.sim.taxonomy.archetypes.get(name));
        let ids = self.sim.moves.moves.keys();
        ids.filter(|id| archetype.is_none_or(|archetype| !archetype.cannot.contains(id))).map(String::as_str).collect()
    }

    fn visit(&self, session: u32) -> Visit {
        self.sim.schedule.visit(self.key(), &self.profile.style, self.sim.settings.max_turns, session)
    }

    /// What draws are keyed by. The counsellor is no part of it.
    pub(super) fn key(&self) -> (u64, &str, u32) {
        (self.sim.seed, &self.profile.id, self.repeat)
    }

    pub(super) fn position(&self, session: u32, turn: u32, step: String) -> Position {
        let (counsellor, subject) = (self.counsellor.to_owned(), self.id.to_owned());
        Position { role: Role::Patient, counsellor, subject, session, turn, step, attempt: 0 }
    }
}
