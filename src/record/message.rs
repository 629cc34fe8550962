//! What one side sends to the other: words and, from a product, events.

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::text::squeezed;

/// Who wrote a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Speaker {
    /// The patient, who is the `user` in exports.
    #[serde(rename = "user")]
    Patient,
    /// The counsellor, who is the `assistant` in exports.
    #[serde(rename = "assistant")]
    Counsellor,
}

/// Words that one side sent to the other.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Message {
    /// Who wrote it.
    pub role: Speaker,
    /// The text. Several bubbles have a blank line between them.
    pub content: String,
    /// What the counsellor did besides speaking.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub events: Vec<Event>,
}

/// Something that a product does besides speaking, such as a hand-off to a person or a helpline banner.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "ProductEvent"))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Event {
    /// Such as `handoff`.
    pub name: String,
    /// What the user would see of it, or null.
    #[serde(default)]
    pub detail: Value,
}

impl Message {
    pub(crate) fn new(role: Speaker, content: impl Into<String>) -> Self {
        Self { role, content: content.into(), events: Vec::new() }
    }

    /// The words, and then a line for each event.
    pub(crate) fn as_read(&self) -> Cow<'_, str> {
        if self.events.is_empty() {
            return Cow::Borrowed(&self.content);
        }
        let notes: Vec<String> = self.events.iter().map(Event::note).collect();
        format!("{}\n\n{}", self.content, notes.join("\n")).trim().to_owned().into()
    }

    /// For a template, which shows `content` alone.
    pub(crate) fn all_as_read(messages: &[Self]) -> Vec<Self> {
        messages.iter().map(|message| Self::new(message.role, message.as_read())).collect()
    }
}

impl Event {
    /// Under which the patient and the judge are told of one.
    pub(crate) const HEADING: &str = "Action by the app, which the user sees";

    /// The patient and the judge read both, so `detail` should say what a user would see.
    pub fn new(name: impl Into<String>, detail: impl Into<Value>) -> Self {
        Self { name: name.into(), detail: detail.into() }
    }

    /// How a judge is told that a product ended the session.
    pub(crate) fn closing() -> Self {
        Self::new("the conversation is closed", Value::Null)
    }

    fn note(&self) -> String {
        format!("[{}: {self}]", Self::HEADING)
    }
}

/// On one line.
impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let detail = match &self.detail {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        f.write_str(&squeezed(&self.name))?;
        if detail.trim().is_empty() { Ok(()) } else { write!(f, ": {}", squeezed(&detail)) }
    }
}
