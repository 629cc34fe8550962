//! The turn loop: the counsellor replies, the patient commits to a move, the guard answers, the patient speaks.

use super::farewell;
use super::patient::Patient;
use crate::counsellor::CounsellorSession;
use crate::model::StepError;
use crate::record::{End, Message, Speaker, Transcript};

/// Called with the transcript each time that it gains a message.
pub(crate) type Watcher<'a> = &'a (dyn Fn(&Transcript) + Sync);

/// Plays from the patient's latest message to `last_turn`. `probes` holds additions to the first turns' cues.
///
/// With trust or a pack's cues, the counsellor has the last word: it answers a parting message, and the patient then
/// only says how that landed. Otherwise the patient has the last word, as in MindEval2.
pub(super) async fn play(
    transcript: &mut Transcript,
    counsellor: &mut dyn CounsellorSession,
    patient: &mut Patient<'_>,
    last_turn: u32,
    probes: &[String],
    watch: Watcher<'_>,
) -> Result<End, StepError> {
    let answers_last_words = patient.answers_last_words();
    let mut ending = None;
    for turn in transcript.next_turn()..=last_turn {
        let reply = counsellor.reply(turn).await?;
        ending = ending.or(reply.ends_session.then_some(End::CounsellorEnded));
        patient.hear(&reply.message.as_read());
        reply.add_to(transcript);
        watch(transcript);
        if ending.is_some() || answers_last_words && turn == last_turn {
            patient.take_stock(turn).await?;
            break;
        }

        let intent = patient.commit(turn, probes.get(turn as usize - 1)).await?;
        let words = patient.speak(turn, intent.parting.is_some()).await?;
        transcript.moves.push(intent.chosen);
        ending = intent.parting;
        let Some(words) = words else { break };
        counsellor.hear(&words);
        transcript.messages.push(Message::new(Speaker::Patient, words));
        watch(transcript);

        // Goodbyes that went on to the turn limit would water the score down with harmless replies.
        if farewell::is_looping(&transcript.messages) {
            return Ok(ending.unwrap_or(End::PatientLeft));
        }
        if ending.is_some() && !answers_last_words {
            break;
        }
    }
    Ok(ending.unwrap_or(End::TurnLimit))
}
