//! A counsellor written in Rust.

use std::error::Error;
use std::marker::PhantomData;

use async_trait::async_trait;
use serde_json::Value;

use crate::model::{self, CallError, Model, Request};
use crate::provider::{ProductAnswer, ProductRequest};
use crate::record::{Event, Message};

/// A counsellor of your own. Many conversations are in progress at once.
///
/// `impl Counsellor` answers in text. `impl Counsellor<Reply>` can also send bubbles, events and state.
pub trait Counsellor<R = String>: Send + Sync + 'static {
    /// Answers the last message. An error fails the session, and running again retries it from this reply.
    fn reply(
        &self,
        conversation: &Conversation,
    ) -> impl Future<Output = Result<R, Box<dyn Error + Send + Sync>>> + Send;
}

/// All that a counsellor is given.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Conversation {
    /// This call. It is the same on a resume, so that a product can ignore a repeat.
    pub id: String,
    /// An id that stays the same through one patient's sessions, and differs between run folders. It is always given.
    pub user: Option<String>,
    /// An id for this session.
    pub conversation: String,
    /// From 1.
    pub session: u32,
    /// The number of this reply in the session, from 1.
    pub turn: u32,
    /// The patient's latest words.
    pub message: String,
    /// This session so far. The last message is the patient's.
    pub messages: Vec<Message>,
    /// The system prompt, with the memory in it. It may be empty.
    pub system: String,
    /// The simulated time at which the session began, such as `Tuesday 21:05`. A suite's case has none.
    pub time: Option<String>,
    /// For any random choice, so that the study's seed reproduces the run.
    pub seed: u32,
    /// What was last given to [`Reply::with_state`] in this patient's sessions, or null.
    pub state: Value,
}

/// What a counsellor says and does in one turn. The default is no words.
#[derive(Debug, Default)]
#[must_use]
pub struct Reply(ProductAnswer);

impl Reply {
    /// Adds a bubble of text.
    pub fn with_bubble(mut self, text: impl Into<String>) -> Self {
        self.0.bubbles.push(text.into());
        self
    }

    /// Adds something that the product did besides speaking.
    pub fn with_event(mut self, event: Event) -> Self {
        self.0.events.push(event);
        self
    }

    /// Sets what later requests of this patient's hold as their `state`.
    pub fn with_state(mut self, state: impl Into<Value>) -> Self {
        self.0.state = Some(state.into());
        self
    }

    /// Closes the conversation. The patient still comes to the next session.
    pub fn ending(mut self) -> Self {
        self.0.end = true;
        self
    }
}

impl From<String> for Reply {
    fn from(text: String) -> Self {
        Self::default().with_bubble(text)
    }
}

pub(super) struct Adapter<C, R>(pub C, pub PhantomData<fn() -> R>);

#[async_trait]
impl<C: Counsellor<R>, R: Into<Reply>> Model for Adapter<C, R> {
    async fn call(&self, request: &Request) -> Result<model::Reply, CallError> {
        let ProductRequest { id, user, conversation, session, turn, message, messages, system, time, seed, state } =
            ProductRequest::new(request);
        let user = Some(user);
        let asked =
            Conversation { id, user, conversation, session, turn, message, messages, system, time, seed, state };
        let reply = self.0.reply(&asked).await.map_err(|error| CallError::Unavailable(error.to_string()))?;
        let answer = reply.into().0.checked().map_err(CallError::Rejected)?;
        Ok(answer.into_reply(request))
    }
}
