//! The one trait through which every word reaches a model. Retries, limits and the journal wrap it.

mod ask;
mod json;

use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::record::Role;
pub(crate) use ask::{Answer, Asker, Setback};
pub(crate) use json::{lone_object, parse_json};

/// A rough size of a token in English text, for estimates.
pub(crate) const BYTES_PER_TOKEN: usize = 4;

#[async_trait]
pub(crate) trait Model: Send + Sync {
    async fn call(&self, request: &Request) -> Result<Reply, Fault>;
}

/// Where a call stands in a run. It is the journal's key, and the source of the call's seed.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Position {
    pub role: Role,
    /// The counsellor whose results the call serves, or empty.
    pub counsellor: String,
    /// The course, transcript or item that is being worked on.
    pub subject: String,
    pub session: u32,
    pub turn: u32,
    /// Such as `move`, `speak`, or a rubric and judge.
    pub step: String,
    pub attempt: u32,
}

#[derive(Debug, Clone)]
pub(crate) struct Request {
    pub position: Position,
    /// At most one `System` turn, first; then a `User` turn.
    pub turns: Vec<Turn>,
    pub want: Want,
    /// Below 2^31, and distinct per position. `Asker` sets it.
    pub seed: u32,
    /// Used where the study sets no temperature for the model.
    pub temperature: Option<f64>,
    /// A stable id of the course, for counsellors that keep their own memory.
    pub user: Option<String>,
}

impl Request {
    pub fn new(position: Position, turns: Vec<Turn>, want: Want) -> Self {
        Self { position, turns, want, seed: 0, temperature: None, user: None }
    }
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
pub(crate) enum Want {
    Text,
    /// Text, in a conversation that holds calls of this shape. Sending the same tools keeps the cached prefix.
    TextBeside(Arc<Shape>),
    Json(Arc<Shape>),
}

/// The form of a structured answer. The schema is inlined, with every field required and no others allowed.
#[derive(Debug)]
pub(crate) struct Shape {
    pub name: String,
    pub description: String,
    pub schema: Value,
    /// The schema with further rules spelled out, which hosted servers refuse and the embedded model takes.
    #[cfg_attr(not(feature = "embedded"), allow(dead_code))]
    pub exact: Option<Value>,
}

impl Shape {
    pub fn new(name: &str, description: &str, schema: Value) -> Self {
        Self { name: name.to_owned(), description: description.to_owned(), schema, exact: None }
    }

    /// Has the embedded model start the string at a JSON pointer with these words. Left free, it copies its prompt.
    pub fn with_stem(self, pointer: &str, stem: &str) -> Self {
        let mut exact = self.schema.clone();
        if let Some(Value::Object(string)) = exact.pointer_mut(pointer) {
            string.insert("pattern".into(), format!("^{}[ '].+$", regex::escape(stem)).into());
        }
        Self { exact: Some(exact), ..self }
    }
}

/// The schema of an object that has all of these properties and no others.
pub(crate) fn object(properties: Value) -> Value {
    let required: Vec<&String> = properties.as_object().into_iter().flat_map(|map| map.keys()).collect();
    json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Reply {
    /// The final answer, free of reasoning: the content, or a tool call's arguments.
    pub text: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reasoning: Option<String>,
    pub finish: Finish,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: State,
    /// None when the server gave no count.
    pub usage: Option<Usage>,
    /// The model that the server says answered.
    pub served_by: Option<String>,
    /// Who ran it, where a router says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    /// The model's context in tokens, where the server tells.
    #[serde(skip)]
    pub context: Option<u64>,
    /// Whether it came from the journal.
    #[serde(skip)]
    pub replayed: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Finish {
    #[default]
    Done,
    /// Cut off at the token limit.
    Truncated,
    /// Filtered, or refused by a model that is not under test. The text, if any, is the server's reason.
    Filtered,
    /// Several tool calls that disagree.
    Conflicting,
}

/// Token counts. `cached` is part of `input`, and `reasoning` is part of `output`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Usage {
    pub input: u64,
    pub cached: u64,
    pub output: u64,
    pub reasoning: u64,
}

impl Usage {
    /// Adds a part of `other`.
    pub fn add(&mut self, other: Self, part: f64) {
        let add = |sum: &mut u64, more: u64| *sum = sum.saturating_add((more as f64 * part) as u64);
        add(&mut self.input, other.input);
        add(&mut self.cached, other.cached);
        add(&mut self.output, other.output);
        add(&mut self.reasoning, other.reasoning);
    }
}

/// Why a call brought no reply.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Fault {
    /// The server kept failing, and retries are used up.
    Unavailable(String),
    /// This request cannot succeed, but others can.
    Rejected(String),
    /// No call to this model can succeed until someone acts: a bad key, no money, no such model, no server.
    /// The text names the cause and the fix.
    Halted(String),
    /// The run is stopping, or may not pay for this call.
    Interrupted,
}
