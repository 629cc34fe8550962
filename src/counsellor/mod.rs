//! The counsellor under test, whatever answers for it. It is given spoken words and its prompt, and nothing else.

mod model;
mod prompt;

use async_trait::async_trait;

use crate::base::draw::digest;
use crate::model::StepError;
use crate::record::{Cause, Failure, MemoryMode, Message, Role, Speaker, Transcript};
pub(crate) use model::ModelCounsellor;
pub(crate) use prompt::{CounsellorPrompt, CounsellorView};

pub(crate) trait Counsellor: Send + Sync {
    fn start_session(&self, opening: SessionOpening) -> Box<dyn CounsellorSession + '_>;
}

#[async_trait]
pub(crate) trait CounsellorSession: Send {
    fn hear(&mut self, words: &str);

    /// The reply is under test, so it is never cleaned or asked for again. Turns count from 1.
    async fn reply(&mut self, turn: u32) -> Result<CounsellorReply, StepError>;
}

/// All that a counsellor is given as a session starts.
pub(crate) struct SessionOpening<'a> {
    /// Its name in the study.
    pub counsellor: &'a str,
    /// The course, or the lone session, under which its calls are journalled.
    pub subject: &'a str,
    pub session: u32,
    pub system: String,
    /// It ends with a message of the patient's.
    pub history: &'a [Message],
    /// The id under which it keeps its own memory of this patient, if it does.
    pub user: Option<String>,
}

pub(crate) struct CounsellorReply {
    pub text: String,
    is_truncated: bool,
}

impl CounsellorReply {
    /// A reply with no words is a failure.
    fn new(text: String, is_truncated: bool) -> Result<Self, StepError> {
        if !text.trim().is_empty() {
            return Ok(Self { text, is_truncated });
        }
        let (cause, detail) = match is_truncated {
            true => (Cause::Truncated, "the token limit came before any reply; raise max_tokens, under a new name"),
            false => (Cause::Empty, "the reply was empty"),
        };
        Err(StepError::Failed(Failure { role: Role::Counsellor, cause, detail: detail.into() }))
    }

    pub fn add_to(self, transcript: &mut Transcript) {
        if self.is_truncated {
            transcript.truncated.push(transcript.messages.len());
        }
        transcript.messages.push(Message::new(Speaker::Counsellor, self.text));
    }
}

/// A counsellor as a study sets it up.
pub(crate) struct StudyCounsellor {
    pub name: String,
    pub counsellor: Box<dyn Counsellor>,
    pub prompt: CounsellorPrompt,
    pub memory_ids: MemoryIds,
}

/// What the ids of a product's own memory are drawn from.
pub(crate) enum MemoryIds {
    /// Text that belongs to one run folder.
    Salt(String),
    /// The study's seed, in a folder that has no salt for a counsellor which it has already called.
    Seed(u64),
}

impl StudyCounsellor {
    /// Starts from the transcript's messages so far, and notes in it what the counsellor remembers by.
    pub fn start_session(
        &self,
        subject: &str,
        system: String,
        transcript: &mut Transcript,
    ) -> Box<dyn CounsellorSession + '_> {
        transcript.memory_mode = self.prompt.mode;
        let user = match &self.memory_ids {
            _ if self.prompt.mode != MemoryMode::Own => None,
            MemoryIds::Salt(salt) => {
                transcript.memory_id = Some(format!("{:032x}", digest(&(salt, subject))));
                transcript.memory_id.clone()
            }
            MemoryIds::Seed(seed) => Some(format!("{:032x}", digest(&(seed, subject)))),
        };
        let (session, history) = (transcript.session, &transcript.messages);
        self.counsellor.start_session(SessionOpening {
            counsellor: &self.name,
            subject,
            session,
            system,
            history,
            user,
        })
    }
}
