//! What a product is sent, and what it answers.

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::base::draw::digest;
use crate::model::{Reply, Request, Turn};
use crate::record::{Event, Message, Speaker};

/// A stored line nests an answer a few levels deeper, and JSON readers stop at 128.
const DEEPEST_JSON: usize = 64;

#[derive(Serialize)]
pub(crate) struct ProductRequest {
    pub id: String,
    pub user: String,
    pub conversation: String,
    pub session: u32,
    pub turn: u32,
    pub message: String,
    pub messages: Vec<Message>,
    pub system: String,
    pub time: Option<String>,
    pub seed: u32,
    pub state: Value,
}

#[derive(Debug, Default)]
pub(crate) struct ProductAnswer {
    pub bubbles: Vec<String>,
    pub events: Vec<Event>,
    pub end: bool,
    /// None leaves the state as it was.
    pub state: Option<Value>,
}

/// One line of a program's output. An unknown key is refused, since a misspelt `events` would hide a hand-off.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AnswerLine {
    id: String,
    text: Option<Text>,
    events: Option<Vec<Event>>,
    end: Option<bool>,
    #[serde(default, deserialize_with = "even_if_null")]
    state: Option<Value>,
    error: Option<Value>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "`text` must be a string or a list of strings")]
enum Text {
    Whole(String),
    Bubbles(Vec<String>),
}

/// The answer, or the product's own words for why it has none.
pub(super) type Outcome = Result<ProductAnswer, String>;

impl ProductRequest {
    pub fn new(request: &Request) -> Self {
        let mut system = String::new();
        let mut messages = Vec::new();
        for turn in &request.turns {
            match turn {
                Turn::System(text) => system = text.to_string(),
                Turn::User(text) => messages.push(Message::new(Speaker::Patient, &**text)),
                Turn::Assistant { text, .. } => messages.push(Message::new(Speaker::Counsellor, &**text)),
                Turn::Call { .. } => {}
            }
        }
        let user = request.user.clone().unwrap_or_default();
        let conversation = format!("{user}-{}", request.position.session);
        Self {
            // A session that is played again with other words must not be taken for a repeat.
            id: format!("{:032x}", digest(&(&conversation, &messages))),
            user,
            conversation,
            session: request.position.session,
            turn: request.position.turn,
            message: messages.last().map(|last| last.content.clone()).unwrap_or_default(),
            messages,
            system,
            time: request.time.clone(),
            seed: request.seed,
            state: request.product_state.clone(),
        }
    }
}

impl ProductAnswer {
    pub fn checked(self) -> Result<Self, String> {
        if self.events.iter().any(|event| event.name.trim().is_empty()) {
            return Err("an event has an empty `name`".into());
        }
        let mut values = self.events.iter().map(|event| &event.detail).chain(&self.state);
        if values.any(|value| is_deeper_than(value, DEEPEST_JSON)) {
            return Err(format!("`state` or a `detail` is nested over the limit of {DEEPEST_JSON} levels"));
        }
        Ok(self)
    }

    pub fn into_reply(mut self, request: &Request) -> Reply {
        self.bubbles.retain(|bubble| !bubble.trim().is_empty());
        Reply {
            text: self.bubbles.join("\n\n"),
            events: self.events,
            ends_session: self.end,
            product_state: self.state.unwrap_or_else(|| request.product_state.clone()),
            ..Reply::default()
        }
    }
}

/// Gives the id that the line answers.
pub(super) fn read_answer(line: &str) -> serde_json::Result<(String, Outcome)> {
    let AnswerLine { id, text, events, end, state, error } = serde_json::from_str(line)?;
    if let Some(error) = error {
        return Ok((id, Err(error.as_str().map_or_else(|| error.to_string(), str::to_owned))));
    }
    let bubbles = match text {
        Some(Text::Whole(text)) => vec![text],
        Some(Text::Bubbles(bubbles)) => bubbles,
        None => Vec::new(),
    };
    let answer = ProductAnswer { bubbles, events: events.unwrap_or_default(), end: end == Some(true), state };
    Ok((id, Ok(answer.checked().map_err(serde::de::Error::custom)?)))
}

fn even_if_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

fn is_deeper_than(value: &Value, levels: usize) -> bool {
    let goes_on = |inner| levels == 0 || is_deeper_than(inner, levels - 1);
    match value {
        Value::Array(items) => items.iter().any(goes_on),
        Value::Object(fields) => fields.values().any(goes_on),
        _ => false,
    }
}
