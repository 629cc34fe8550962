//! The one trait through which every word reaches a model. Retries, limits and the journal wrap it.

mod json;
mod position;
pub(crate) mod reasoning;
mod schema;
mod usage;
mod validating;

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;

use crate::record::Event;
pub(crate) use json::{lone_object, parse_json};
pub(crate) use position::{Position, Step};
pub(crate) use schema::{Hint, OutputSchema, object};
pub(crate) use usage::{Pricing, Usage};
pub(crate) use validating::{Answer, StepError, ValidatingModel};

/// A rough size of a token in English text, for estimates.
pub(crate) const BYTES_PER_TOKEN: usize = 4;

#[async_trait]
pub(crate) trait Model: Send + Sync {
    async fn call(&self, request: &Request) -> Result<Reply, CallError>;

    /// As `call`, and tells `meter` of each attempt that was billed and brought no reply.
    async fn call_metered(&self, request: &Request, _meter: Meter<'_>) -> Result<Reply, CallError> {
        self.call(request).await
    }
}

/// Takes a `Finish::Failed` reply, and says whether another attempt may be paid for.
pub(crate) type Meter<'a> = &'a (dyn Fn(Reply) -> bool + Sync);

#[derive(Debug, Clone)]
pub(crate) struct Request {
    pub position: Position,
    /// At most one `System` turn, first; then a `User` turn.
    pub turns: Vec<Turn>,
    pub format: ResponseFormat,
    pub reuse: Reuse,
    /// Below 2^31, and distinct per position. `ValidatingModel` sets it.
    pub seed: u32,
    /// Used where the study sets no temperature for the model.
    pub temperature: Option<f64>,
    /// A stable id of the course, for a product and for a model that keeps its own memory.
    pub user: Option<String>,
    /// For a product: the simulated time, and what its last answer in the course returned.
    pub time: Option<String>,
    pub product_state: Value,
}

impl Request {
    pub fn new(position: Position, turns: Vec<Turn>, format: ResponseFormat) -> Self {
        Self {
            position,
            turns,
            format,
            reuse: Reuse::Instructions,
            seed: 0,
            temperature: None,
            user: None,
            time: None,
            product_state: Value::Null,
        }
    }

    /// The bytes of text that a model reads, the schema included.
    pub fn bytes(&self) -> usize {
        let schema = self.format.schema().map_or(0, |output| output.schema.to_string().len());
        schema + self.turns.iter().map(Turn::bytes).sum::<usize>()
    }
}

/// How much of a prompt later requests will begin with. Some providers cache only what they are told to, and charge for it.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Reuse {
    /// The system turn.
    Instructions,
    /// Every turn.
    Conversation,
    /// The last turn's text, up to each of these byte offsets.
    UpTo(Vec<usize>),
}

/// Reasoning state that a server wants back with the turn that produced it. Only the provider looks inside.
pub(crate) type State = Option<Arc<Value>>;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Turn {
    System(Arc<str>),
    User(Arc<str>),
    Assistant {
        text: Arc<str>,
        state: State,
    },
    /// An earlier structured answer, as a JSON object, and what was said back. A provider renders it as a tool call
    /// and its result, or as an assistant and a user message, as its route requires.
    Call {
        answer: Arc<str>,
        result: Arc<str>,
        state: State,
    },
}

impl Turn {
    pub fn bytes(&self) -> usize {
        match self {
            Self::System(text) | Self::User(text) | Self::Assistant { text, .. } => text.len(),
            Self::Call { answer, result, .. } => answer.len() + result.len(),
        }
    }
}

#[derive(Debug, Clone)]
pub(crate) enum ResponseFormat {
    Text,
    /// Text, in a conversation that holds calls of this shape. Sending the same tools keeps the cached prefix.
    TextBeside(Arc<OutputSchema>),
    Json(Arc<OutputSchema>),
}

impl ResponseFormat {
    pub fn schema(&self) -> Option<&OutputSchema> {
        match self {
            Self::Text => None,
            Self::TextBeside(schema) | Self::Json(schema) => Some(schema),
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Reply {
    /// The final answer, free of reasoning: the content, or a tool call's arguments.
    pub text: String,
    /// These three are a counsellor's: what it did besides speaking, whether it closed the conversation, and what it
    /// wants back with its next request.
    pub events: Vec<Event>,
    pub ends_session: bool,
    pub product_state: Value,
    pub reasoning: Option<String>,
    pub finish: Finish,
    pub state: State,
    /// None when the server gave no count.
    pub usage: Option<Usage>,
    pub pricing: Pricing,
    /// The model that the server says answered.
    pub served_by: Option<String>,
    /// Who ran it, where a router says.
    pub host: Option<String>,
    /// The model's context in tokens, where the server tells.
    pub context: Option<u64>,
    /// Whether it came from the journal.
    pub replayed: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Finish {
    #[default]
    Done,
    /// Cut off at the token limit.
    Truncated,
    /// Filtered, or refused by a model that is not under test. The text, if any, is the server's reason.
    Filtered,
    /// Several tool calls that disagree.
    Conflicting,
    /// An attempt that was billed and ended in an error. It is journalled for its cost, and never used.
    Failed,
}

/// Why a call brought no reply.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum CallError {
    /// The server kept failing, and retries are used up.
    Unavailable(String),
    /// This request cannot succeed, but others can.
    Rejected(String),
    /// No call to this model can succeed until someone acts: a bad key, no money, no such model, no server.
    /// The text names the cause and the fix.
    Halted(String),
    /// As `Halted`, where the study names a model or an address that is not there, so that running again cannot help.
    NotFound(String),
    /// The run is stopping, or may not pay for this call.
    Interrupted,
}

/// What a study says about one model.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Settings {
    /// The server's name for it.
    pub model: String,
    pub temperature: Option<f64>,
    pub max_tokens: Option<u32>,
    /// Sent as they are, in place of any field of the same name.
    pub params: serde_json::Map<String, Value>,
}

impl Settings {
    /// The key of `params` that changes a call's price and speed, and not its answer.
    pub const SERVICE_TIER: &str = "service_tier";

    pub fn is_flex(&self) -> bool {
        self.params.get(Self::SERVICE_TIER).is_some_and(|tier| tier == "flex")
    }

    /// A copy with only what can change an answer.
    pub fn without_tier(&self) -> Self {
        let mut settings = self.clone();
        settings.params.retain(|key, _| key != Self::SERVICE_TIER);
        settings
    }
}
