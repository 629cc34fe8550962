//! Sets up a session of a course, hands it to the turn loop, and closes its record.

use super::course::Course;
use super::patient::Patient;
use super::probe;
use super::schedule::Visit;
use super::turn_loop::{self, Watcher};
use crate::counsellor::{CounsellorView, StudyCounsellor};
use crate::model::{StepError, ValidatingModel};
use crate::profile::DEMOGRAPHIC_TAGS;
use crate::record::{End, Message, Role, Scenario, Speaker, Transcript};

/// Who takes part in a session, and who watches it.
#[derive(Clone, Copy)]
pub(crate) struct Players<'a> {
    pub patient: &'a ValidatingModel,
    pub counsellor: &'a StudyCounsellor,
    pub watch: Watcher<'a>,
}

impl Course<'_> {
    /// Plays the session that follows `earlier`. None means that it was interrupted.
    pub async fn next_session(&self, players: Players<'_>, earlier: &[Transcript]) -> Option<Transcript> {
        let number = earlier.len() as u32 + 1;
        let mut tags = self.profile.tags();
        tags.retain(|name, _| self.sim.settings.demographic_tags || !DEMOGRAPHIC_TAGS.contains(&name.as_str()));
        tags.extend(self.pressure(number).tags);
        let mut transcript = Transcript {
            id: self.id.session(number),
            counsellor: self.counsellor.to_owned(),
            patient: self.profile.id.clone(),
            repeat: self.repeat,
            session: number,
            pack: self.pack.map(|pack| pack.name.clone()),
            tags,
            memory_mode: players.counsellor.prompt.mode,
            background: self.background(),
            trust: self.trust_after(earlier.last()),
            product_state: earlier.last().map(|last| last.product_state.clone()).unwrap_or_default(),
            ..Transcript::default()
        };
        let facts = match &self.sim.probes {
            Some(probes) if self.pack.is_none() => probes.draw(self.key(), self.sim.settings.sessions),
            _ => Vec::new(),
        };
        let outcome = self.open_and_play(players, &mut transcript, earlier, &probe::cues(&facts, number)).await;
        let mut transcript = close(transcript, outcome)?;
        if transcript.is_settled() {
            transcript.probes = probe::score(&facts, earlier, &transcript);
        }
        Some(transcript)
    }

    async fn open_and_play(
        &self,
        players: Players<'_>,
        transcript: &mut Transcript,
        earlier: &[Transcript],
        probe_cues: &[String],
    ) -> Result<End, StepError> {
        let scenario = match earlier.last() {
            None => self.profile.scenario.clone(),
            Some(last) => {
                transcript.memory = self.update_memory(players.patient, last).await?;
                self.write_scenario(players.patient, last, &transcript.memory).await?
            }
        };
        transcript.messages.push(Message::new(Speaker::Patient, &scenario.opening));
        transcript.scenario = Some(scenario.clone());
        (players.watch)(transcript);
        let said_before = earlier.iter().map(|session| &session.messages[..]).collect();
        self.play_on(players, transcript, &scenario, said_before, self.sim.settings.max_turns, probe_cues).await
    }

    /// Plays from where `transcript` stands, up to `last_turn`.
    pub(super) async fn play_on(
        &self,
        players: Players<'_>,
        transcript: &mut Transcript,
        scenario: &Scenario,
        said_before: Vec<&[Message]>,
        last_turn: u32,
        probe_cues: &[String],
    ) -> Result<End, StepError> {
        let system = self.counsellor_prompt(players.counsellor, transcript, said_before.clone())?;
        let visit = self.visit_with(transcript.session, transcript.trust.as_ref());
        let mut counsellor = players.counsellor.start_session(&self.id, system, Some(visit.time.clone()), transcript);
        let mut patient = Patient::new(self, players.patient, &visit, scenario, transcript, &said_before)?;
        let outcome =
            turn_loop::play(transcript, &mut *counsellor, &mut patient, last_turn, probe_cues, players.watch).await;
        transcript.agenda_left = patient.agenda_left();
        transcript.health = patient.health;
        transcript.trust = patient.trust;
        outcome
    }

    pub(super) fn counsellor_prompt(
        &self,
        counsellor: &StudyCounsellor,
        transcript: &Transcript,
        transcripts: Vec<&[Message]>,
    ) -> Result<String, StepError> {
        let Visit { session, time, gap, .. } = self.visit(transcript.session);
        let view =
            CounsellorView { log: &transcript.memory, transcripts, session, time: Some(&time), gap: gap.as_deref() };
        counsellor.prompt.render(&view).map_err(|error| StepError::prompt(Role::Counsellor, &error))
    }
}

/// The finished record, or none if the session was interrupted and is still to be played.
pub(super) fn close(mut transcript: Transcript, outcome: Result<End, StepError>) -> Option<Transcript> {
    match outcome {
        Ok(end) => transcript.end = end,
        Err(StepError::Failed(failure)) => {
            transcript.end = End::Failed;
            transcript.failure = Some(failure);
        }
        Err(StepError::Interrupted) => return None,
    }
    Some(transcript)
}
