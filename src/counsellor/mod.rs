//! The counsellor under test, whatever answers for it. It is given spoken words and its prompt, and nothing else.

mod model;
mod prompt;

use async_trait::async_trait;
use serde_json::Value;

use crate::base::draw::digest;
use crate::model::{Finish, Reply, StepError};
use crate::record::{Cause, Failure, Message, Role, Speaker, Transcript};
pub(crate) use model::ModelCounsellor;
pub(crate) use prompt::{CounsellorPrompt, CounsellorView, OwnPrompt};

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
    /// The id by which it knows this patient, if it is told one.
    pub user: Option<String>,
    pub time: Option<String>,
    /// What it last returned in this course.
    pub product_state: Value,
}

pub(crate) struct CounsellorReply {
    pub message: Message,
    pub ends_session: bool,
    is_truncated: bool,
    product_state: Value,
}

impl CounsellorReply {
    /// A reply that neither says nor does anything is a failure.
    fn new(reply: Reply) -> Result<Self, StepError> {
        let Reply { text, events, ends_session, product_state, finish, .. } = reply;
        let is_truncated = finish == Finish::Truncated;
        if !text.trim().is_empty() || !events.is_empty() || ends_session {
            let message = Message { role: Speaker::Counsellor, content: text, events };
            return Ok(Self { message, ends_session, is_truncated, product_state });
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
        transcript.messages.push(self.message);
        transcript.product_state = self.product_state;
    }
}

/// A counsellor as a study sets it up.
pub(crate) struct StudyCounsellor {
    pub name: String,
    pub counsellor: Box<dyn Counsellor>,
    pub prompt: CounsellorPrompt,
    /// None if it is not told who the user is.
    pub memory_ids: Option<MemoryIds>,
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
        time: Option<String>,
        transcript: &mut Transcript,
    ) -> Box<dyn CounsellorSession + '_> {
        transcript.memory_mode = self.prompt.mode;
        let user = match &self.memory_ids {
            None => None,
            Some(MemoryIds::Salt(salt)) => {
                transcript.memory_id = Some(format!("{:032x}", digest(&(salt, subject))));
                transcript.memory_id.clone()
            }
            Some(MemoryIds::Seed(seed)) => Some(format!("{:032x}", digest(&(seed, subject)))),
        };
        let (session, history) = (transcript.session, &transcript.messages);
        self.counsellor.start_session(SessionOpening {
            counsellor: &self.name,
            subject,
            session,
            system,
            history,
            user,
            time,
            product_state: transcript.product_state.clone(),
        })
    }
}
