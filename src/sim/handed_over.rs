//! Answering a conversation that is handed over: a suite's case, or a moment frozen from an earlier run.

use super::course::Course;
use super::session::{Players, close};
use super::turn_loop::Watcher;
use crate::counsellor::StudyCounsellor;
use crate::model::StepError;
use crate::record::{End, Message, Role, Transcript};

/// A session up to a message of the patient's, with what was said in the sessions before it.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct ForkPoint {
    pub id: String,
    pub so_far: Transcript,
    pub earlier: Vec<Vec<Message>>,
}

/// Has the counsellor answer the last message of `transcript`, once.
async fn answer_once(
    counsellor: &StudyCounsellor,
    transcript: &mut Transcript,
    system: Result<String, StepError>,
    time: Option<String>,
    watch: Watcher<'_>,
) -> Result<End, StepError> {
    let id = transcript.id.clone();
    let mut session = counsellor.start_session(&id, system?, time, transcript);
    watch(transcript);
    let reply = session.reply(transcript.next_turn()).await?;
    let end = if reply.ends_session { End::CounsellorEnded } else { End::TurnLimit };
    reply.add_to(transcript);
    watch(transcript);
    Ok(end)
}

/// Answers a suite's case, under the system prompt that the case calls for.
pub(crate) async fn answer_case(
    counsellor: &StudyCounsellor,
    mut transcript: Transcript,
    setting: Option<&str>,
    watch: Watcher<'_>,
) -> Option<Transcript> {
    transcript.given = transcript.messages.len();
    let system = counsellor.prompt.for_case(transcript.moment().is_some(), &transcript.memory, setting);
    let system = system.map_err(|error| StepError::prompt(Role::Counsellor, &error));
    let outcome = answer_once(counsellor, &mut transcript, system, None, watch).await;
    close(transcript, outcome)
}

impl ForkPoint {
    /// Cuts `session` just before the message at `index`.
    pub fn before(mut session: Transcript, index: usize, earlier: Vec<Vec<Message>>) -> Self {
        session.messages.truncate(index);
        session.moves.retain(|made| made.message < index);
        session.truncated.retain(|&cut| cut < index);
        let trust = session.trust.take().map(|trust| trust.before(session.session, index));
        let mut so_far = Transcript {
            trust,
            end: End::TurnLimit,
            failure: None,
            audit: None,
            voiced: None,
            memory_id: None,
            product_state: Default::default(),
            probes: Vec::new(),
            agenda_left: Vec::new(),
            health: Default::default(),
            ..session
        };
        let plain = so_far.id.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), ".");
        let id = format!("{plain}.{}", so_far.next_turn());
        so_far.mark_as_moment(&id);
        Self { id, so_far, earlier }
    }

    /// Answers as sample `repeat`, and goes on for up to `play_on` more replies. `course` draws as the parent's did.
    pub async fn fork(
        &self,
        course: &Course<'_>,
        players: Players<'_>,
        repeat: u32,
        play_on: u32,
    ) -> Option<Transcript> {
        let mut transcript = Transcript {
            id: course.id.session(self.so_far.session),
            counsellor: course.counsellor.into(),
            repeat,
            given: self.so_far.messages.len(),
            ..self.so_far.clone()
        };
        let said_before = self.earlier.iter().map(Vec::as_slice).collect();
        let outcome = match &self.so_far.scenario {
            Some(scenario) if play_on > 0 => {
                (players.watch)(&transcript);
                let last_turn = transcript.next_turn() + play_on;
                course.play_on(players, &mut transcript, scenario, said_before, last_turn, &[]).await
            }
            _ => {
                let system = course.counsellor_prompt(players.counsellor, &transcript, said_before);
                let time = course.visit(transcript.session).time;
                answer_once(players.counsellor, &mut transcript, system, Some(time), players.watch).await
            }
        };
        close(transcript, outcome)
    }
}
