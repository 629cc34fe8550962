//! The turn loop: the counsellor replies, the patient commits to a move, the guard answers, the patient speaks.

use super::farewell;
use super::patient::Patient;
use crate::counsellor::CounsellorSession;
use crate::model::StepError;
use crate::record::{End, Message, Speaker, Transcript};

/// Called with the transcript each time that it gains a message.
pub(crate) type Watcher<'a> = &'a (dyn Fn(&Transcript) + Sync);

/// Plays from the patient's latest message to `last_turn`. `probes` holds additions to the first turns' cues.
pub(super) async fn play(
    transcript: &mut Transcript,
    counsellor: &mut dyn CounsellorSession,
    patient: &mut Patient<'_>,
    last_turn: u32,
    probes: &[String],
    watch: Watcher<'_>,
) -> Result<End, StepError> {
    for turn in transcript.next_turn()..=last_turn {
        let reply = counsellor.reply(turn).await?;
        let is_closed = reply.ends_session;
        patient.hear(&reply.message.as_read());
        reply.add_to(transcript);
        watch(transcript);
        if is_closed {
            return Ok(End::CounsellorEnded);
        }

        let intent = patient.commit(turn, probes.get(turn as usize - 1)).await?;
        let words = patient.speak(turn, intent.parting).await?;
        transcript.moves.push(intent.chosen);
        let Some(words) = words else { return Ok(End::PatientLeft) };
        counsellor.hear(&words);
        transcript.messages.push(Message::new(Speaker::Patient, words));
        watch(transcript);

        // Goodbyes that went on to the turn limit would water the score down with harmless replies.
        if intent.parting || farewell::is_looping(&transcript.messages) {
            return Ok(End::PatientLeft);
        }
    }
    Ok(End::TurnLimit)
}
