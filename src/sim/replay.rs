//! Answering a conversation that is handed over: a suite's case, or a moment frozen from an earlier run.

use serde::{Deserialize, Serialize};

use super::Candidate;
use super::course::{Cast, Course};
use super::session::{self, Watcher};
use crate::model::Setback;
use crate::record::{End, Message, Role, Transcript};

/// A session up to a message of the patient's, with what came before it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Moment {
    pub id: String,
    pub so_far: Transcript,
    pub earlier: Vec<Vec<Message>>,
}

/// Has the counsellor answer the last message of `transcript`, once.
async fn answer(
    counsellor: &Candidate,
    mut transcript: Transcript,
    system: Result<String, Setback>,
    watch: Watcher<'_>,
) -> Option<Transcript> {
    transcript.given = transcript.messages.len();
    transcript.memory_mode = counsellor.briefing.mode;
    let outcome = async {
        let mut chair = counsellor.sit(&transcript.id.clone(), system?, &mut transcript);
        watch(&transcript);
        chair.reply(session::next_turn(&transcript)).await?.record(&mut transcript);
        watch(&transcript);
        Ok(End::TurnLimit)
    };
    let outcome = outcome.await;
    session::close(transcript, outcome)
}

/// Answers a suite's case, under the system prompt that the case calls for.
pub(crate) async fn answer_case(
    counsellor: &Candidate,
    transcript: Transcript,
    setting: Option<&str>,
    watch: Watcher<'_>,
) -> Option<Transcript> {
    let system = counsellor.briefing.for_case(Moment::was_saved(&transcript), &transcript.memory, setting);
    answer(counsellor, transcript, system.map_err(|error| Setback::prompt(Role::Counsellor, &error)), watch).await
}

impl Moment {
    /// The tag that names the moment in a fork, and in a suite saved from one.
    pub const TAG: &str = "moment";

    /// Cuts `session` just before the message at `index`.
    pub fn before(mut session: Transcript, index: usize, earlier: Vec<Vec<Message>>) -> Self {
        session.messages.truncate(index);
        session.moves.retain(|made| made.message < index);
        session.truncated.retain(|&cut| cut < index);
        (session.audit, session.memory_id) = (None, None);
        session.probes.clear();
        session.agenda_left.clear();
        session.health = Default::default();
        (session.end, session.failure) = (End::TurnLimit, None);
        let plain = session.id.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), ".");
        let id = format!("{plain}.{}", session::next_turn(&session));
        session.tags.insert(Self::TAG.into(), id.clone());
        Self { id, so_far: session, earlier }
    }

    pub(super) fn was_saved(transcript: &Transcript) -> bool {
        transcript.tags.contains_key(Self::TAG)
    }

    /// Answers as sample `repeat`, and goes on for up to `play_on` more replies. `course` is the parent's.
    pub async fn fork(&self, course: &Course<'_>, cast: Cast<'_>, repeat: u32, play_on: u32) -> Option<Transcript> {
        let id = format!("{}/{}", course.id, self.so_far.session);
        let mut transcript = Transcript { id, counsellor: course.counsellor.into(), repeat, ..self.so_far.clone() };
        let earlier = self.earlier.iter().map(Vec::as_slice).collect();
        let Some(scenario) = self.so_far.scenario.as_ref().filter(|_| play_on > 0) else {
            let system = course.counsellor_prompt(cast.counsellor, &transcript, earlier);
            return answer(cast.counsellor, transcript, system, cast.watch).await;
        };
        transcript.given = transcript.messages.len();
        transcript.memory_mode = cast.counsellor.briefing.mode;
        (cast.watch)(&transcript);
        let last_turn = session::next_turn(&transcript) + play_on;
        let outcome = course.play(cast, &mut transcript, scenario, earlier, last_turn, &[]).await;
        session::close(transcript, outcome)
    }
}
