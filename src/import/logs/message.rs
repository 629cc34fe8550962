//! One message of a log, in whatever record it comes.

use serde_json::Value;

use super::fields::{Fields, field, name, scalar};
use super::layout::{Key, Role};
use super::pass::Pass;
use super::time::number;
use crate::base::input::Place;
use crate::record::{Message, Speaker};

/// A message, with what its record says of its place in the conversation.
#[derive(Debug, Clone)]
pub(super) struct Said {
    pub place: Place,
    pub message: Message,
    pub turn: Option<f64>,
    pub time: Option<String>,
}

impl Said {
    /// None if it has no words. Reasoning that opens a reply is left out. A tag further on was there for the user to see.
    pub fn new(place: &Place, role: Speaker, content: &str) -> Option<Self> {
        let words = if role == Speaker::Counsellor { crate::model::reasoning::after_opening(content) } else { content };
        (!words.is_empty()).then(|| Self {
            place: place.clone(),
            message: Message::new(role, words),
            turn: None,
            time: None,
        })
    }

    pub fn side(&self) -> Speaker {
        self.message.role
    }
}

/// What a record is, by its fields.
pub(super) fn is_message(fields: &Fields) -> bool {
    fields.has(Key::Role) && fields.has(Key::Content)
}

pub(super) fn is_exchange(fields: &Fields) -> bool {
    !is_message(fields) && fields.has(Key::Prompt) && !fields.replies().is_empty()
}

/// What one counsellor's conversation gets from a record.
pub(super) struct Spoken {
    pub said: Vec<Said>,
    /// Where the record holds the replies of several.
    pub counsellor: Option<String>,
}

impl Pass<'_> {
    /// The words of a message, or of a prompt and its replies.
    pub fn spoken(&mut self, place: &Place, fields: &mut Fields) -> Result<Vec<Spoken>, String> {
        let mut all = if is_exchange(fields) { exchange(place, fields) } else { vec![self.message(place, fields)?] };
        let (turn, time) = (fields.take_name(Key::Turn).as_deref().and_then(number), fields.take_time());
        for said in all.iter_mut().flat_map(|spoken| &mut spoken.said) {
            (said.turn, said.time) = (turn, time.clone());
        }
        Ok(all)
    }

    fn message(&mut self, place: &Place, fields: &mut Fields) -> Result<Spoken, String> {
        let is_kept_apart = fields.rest().any(|(name, _)| ["type", "tool_calls", "function_call"].contains(&name));
        let has_content = fields.has(Key::Content);
        let role = fields.take_as(Key::Role, |value| field(value, "role|type").map_or_else(|| name(value), scalar));
        let content = fields.take_as(Key::Content, |value| Some(words(value)).filter(|words| !words.is_empty()));
        let side = match role.as_deref().map(|role| self.role(place, role)) {
            Some(Some(Role::Side(side))) => Some(side),
            Some(_) => None,
            None if content.is_none() => None,
            None if self.logs.takes_lone_messages && !fields.has(Key::Role) => Some(Speaker::Patient),
            None => return Err("a message has no role; give it `user`, `assistant` or `system`".into()),
        };
        let holds_words_elsewhere = |(name, value): (&str, &Value)| {
            name == "content" && value.is_object() && field(value, "text|parts|type").is_none()
        };
        if side.is_some()
            && content.is_none()
            && (!has_content && !is_kept_apart || fields.rest().any(holds_words_elsewhere))
        {
            return Err(
                "it has no `content` that is text; name the field of its words as `content` in [log_fields]".into()
            );
        }
        let said = side.zip(content).and_then(|(side, content)| Said::new(place, side, &content));
        if said.is_none() {
            self.leave_out(if side.is_some() { "messages with no words" } else { "system and tool messages" });
        }
        Ok(Spoken { said: Vec::from_iter(said), counsellor: None })
    }
}

fn exchange(place: &Place, fields: &mut Fields) -> Vec<Spoken> {
    let replies: Vec<_> = fields
        .replies()
        .into_iter()
        .map(|(name, counsellor)| (fields.take_named(name).map(words), counsellor))
        .collect();
    let prompt = fields.take_as(Key::Prompt, |value| Said::new(place, Speaker::Patient, &words(value)));
    let with_prompt = |(reply, counsellor): (Option<String>, _)| {
        let reply = reply.and_then(|reply| Said::new(place, Speaker::Counsellor, &reply));
        Spoken { said: prompt.iter().cloned().chain(reply).collect(), counsellor }
    };
    replies.into_iter().map(with_prompt).collect()
}

/// The text of some content, without images, tool calls or reasoning.
pub(super) fn words(content: &Value) -> String {
    match content {
        Value::String(text) => text.trim().replace("\r\n", "\n"),
        Value::Array(parts) => parts.iter().map(words).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n"),
        Value::Object(part) => match part.get("type").and_then(Value::as_str) {
            Some(kind) if ["reasoning", "thinking", "tool"].iter().any(|unseen| kind.contains(unseen)) => String::new(),
            _ if part.get("thought") == Some(&Value::Bool(true)) => String::new(),
            _ => field(content, "text|parts|refusal|value").map(words).unwrap_or_default(),
        },
        Value::Null => String::new(),
        Value::Bool(_) | Value::Number(_) => content.to_string(),
    }
}
