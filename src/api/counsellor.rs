//! A counsellor written in Rust.

use std::error::Error;

use async_trait::async_trait;

use crate::model::{CallError, Model, Reply, Request, Turn};
use crate::record::{Message, Speaker};

/// A counsellor of your own. Many conversations are in progress at once.
pub trait Counsellor: Send + Sync + 'static {
    /// Answers the last message. An error fails the session, and running again retries it from this reply.
    fn reply(
        &self,
        conversation: &Conversation,
    ) -> impl Future<Output = Result<String, Box<dyn Error + Send + Sync>>> + Send;
}

/// All that a counsellor is given.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Conversation {
    /// The system prompt, with the memory in it. It may be empty.
    pub system: String,
    /// This session so far. The last message is the patient's.
    pub messages: Vec<Message>,
    /// With `memory = "own"`, an id that stays the same through one patient's sessions.
    pub user: Option<String>,
    /// For any random choice, so that the study's seed reproduces the run.
    pub seed: u32,
}

pub(super) struct Adapter<C>(pub C);

#[async_trait]
impl<C: Counsellor> Model for Adapter<C> {
    async fn call(&self, request: &Request) -> Result<Reply, CallError> {
        let (user, seed) = (request.user.clone(), request.seed);
        let mut conversation = Conversation { system: String::new(), messages: Vec::new(), user, seed };
        for turn in &request.turns {
            match turn {
                Turn::System(text) => conversation.system = text.to_string(),
                Turn::User(text) => conversation.messages.push(Message::new(Speaker::Patient, &**text)),
                Turn::Assistant { text, .. } => conversation.messages.push(Message::new(Speaker::Counsellor, &**text)),
                Turn::Call { .. } => {}
            }
        }
        let text = self.0.reply(&conversation).await.map_err(|error| CallError::Unavailable(error.to_string()))?;
        Ok(Reply { text, ..Reply::default() })
    }
}
