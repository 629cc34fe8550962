//! From what a server sent to the final answer, whichever API carried it.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::error::{HttpError, Kind};
use super::request::WireRequest;
use super::usage::{pricing, usage};
use crate::model::reasoning::{self, Habit};
use crate::model::{Finish, Reply, lone_object};
use crate::record::Event;

/// A reply, and whether the server made a real tool call.
pub(super) struct WireReply {
    pub reply: Reply,
    pub called: bool,
    /// Whether the model's chat template opened its reasoning.
    pub opens_reasoning: bool,
    /// Whether the server takes a tool's name in `tool_choice` for `auto`, as llama.cpp does.
    pub ignores_named_tools: bool,
}

impl From<Reply> for WireReply {
    fn from(reply: Reply) -> Self {
        Self { reply, called: false, opens_reasoning: false, ignores_named_tools: false }
    }
}

/// The pieces of a reply, as the server sent them.
#[derive(Default)]
pub(super) struct ReplyParts<'a> {
    pub content: String,
    pub reasoning: String,
    pub refusal: String,
    /// Whether the finish reason says that the model refused.
    pub refused: bool,
    /// The arguments of each call to the tool that was asked for.
    pub arguments: Vec<&'a Value>,
    /// Whether there was a call to any tool.
    pub called: bool,
    /// A counsellor's tool calls.
    pub events: Vec<Event>,
    pub finish: Finish,
    pub state: Option<Value>,
}

impl<'a> ReplyParts<'a> {
    /// Adds a tool call, and says whether it goes back with this turn.
    pub fn add_call(&mut self, wire: &WireRequest, name: &Value, arguments: &'a Value) -> bool {
        if wire.is_under_test() {
            self.events.push(as_event(name, arguments));
            return true;
        }
        self.called = true;
        let is_answer = wire.is_answer(name);
        self.arguments.extend(is_answer.then_some(arguments));
        // Only one call will get a result, and replaying a call without one is an error.
        is_answer && self.arguments.len() == 1
    }

    /// Takes content as a string, or as an array of typed parts.
    pub fn add_content(&mut self, content: &Value) {
        match (content, content["type"].as_str()) {
            (Value::Array(parts), _) => parts.iter().for_each(|part| self.add_content(part)),
            (_, Some("refusal")) => self.refusal += &text_of(&content["refusal"]),
            (_, Some("thinking")) => self.reasoning += &text_of(&content["thinking"]),
            (_, Some("reasoning" | "reasoning_text")) => self.reasoning += &text_of(content),
            _ => self.content += &text_of(content),
        }
    }

    /// `body` is the whole reply, for its usage and model.
    pub fn assemble(self, body: &Value, wire: &WireRequest, habit: Habit) -> WireReply {
        let wants_json = wire.wants_json();
        let is_under_test = wire.is_under_test();
        // A refusal that the counsellor wrote is what its user would read.
        let written = if is_under_test { format!("{}\n{}", self.content, self.refusal) } else { self.content };
        // A server that sends the reasoning apart has already parted it from the content.
        let is_parted = !self.reasoning.trim().is_empty();
        let habit = if is_parted { Habit::Unknown } else { habit };
        let parted = reasoning::split(&written, habit, self.finish == Finish::Truncated && !is_parted);
        let thoughts = [self.reasoning.trim(), parted.reasoning.as_deref().unwrap_or_default()];
        let reasoning = Some(thoughts.join("\n").trim().to_owned()).filter(|text| !text.is_empty());
        let content = parted.answer;
        let has_own_words = is_under_test && !content.is_empty();

        let calls: Vec<String> = self.arguments.iter().map(|&arguments| as_json_text(arguments)).collect();
        let text = calls.first().unwrap_or(&content);
        let text = if wants_json { bare_object(text) } else { text };
        let (finish, text) = match self.finish {
            _ if self.refused && has_own_words => (Finish::Done, text),
            _ if self.refused && self.refusal.trim().is_empty() => (Finish::Filtered, "the model refused to answer"),
            _ if !is_under_test && !self.refusal.trim().is_empty() => (Finish::Filtered, self.refusal.trim()),
            Finish::Filtered => (Finish::Filtered, "the server's content filter stopped the answer"),
            Finish::Done if calls.iter().skip(1).any(|call| !same_json(call, text)) => (Finish::Conflicting, ""),
            finish => (finish, text),
        };
        let named = |key: &str| body[key].as_str().filter(|name| !name.is_empty()).map(str::to_owned);
        let (served_by, host) = (named("model"), named("provider"));
        let state = self.state.map(Arc::new);
        let reply = Reply {
            text: text.to_owned(),
            events: self.events,
            reasoning,
            finish,
            state,
            usage: usage(body),
            pricing: pricing(body),
            served_by,
            host,
            ..Reply::default()
        };
        WireReply {
            reply,
            called: self.called,
            opens_reasoning: parted.was_opened_for_it && !is_parted,
            ignores_named_tools: body["timings"]["predicted_ms"].is_number(),
        }
    }
}

/// A reason that is not known to mean a whole answer is never taken for one.
pub(super) fn finish(reason: &str) -> Result<Finish, HttpError> {
    let says = |words: &[&str]| words.iter().any(|word| reason.contains(word));
    let ended = format!("the reply ended with the finish reason `{reason:.60}`");
    if says(&["length", "max_tokens", "max_output", "context_window"]) {
        Ok(Finish::Truncated)
    } else if says(&[
        "filter",
        "refusal",
        "safety",
        "prohibited",
        "recitation",
        "sensitive",
        "spii",
        "block",
        "guardrail",
        "moderat",
    ]) {
        Ok(Finish::Filtered)
    } else if says(&["error", "abort", "cancel", "insufficient_system", "malformed", "incomplete", "failed"]) {
        Err(HttpError::passing(ended))
    } else if reason.is_empty()
        || says(&["stop", "end", "eos", "tool", "function_call", "complete", "done", "finished"])
    {
        Ok(Finish::Done)
    } else {
        Err(HttpError::new(Kind::Rejected, format!("{ended}, which is not known to mean a whole answer")))
    }
}

/// A counsellor's tool call.
pub(super) fn as_event(name: &Value, arguments: &Value) -> Event {
    let name = name.as_str().filter(|name| !name.trim().is_empty()).unwrap_or("tool call");
    let arguments = as_json_text(arguments);
    // Nested arguments stay as text, so that a stored line is never too deep to read.
    let detail = match serde_json::from_str::<Map<String, Value>>(&arguments) {
        Ok(fields) if fields.is_empty() => Value::Null,
        Ok(fields) if !fields.values().any(|value| value.is_object() || value.is_array()) => fields.into(),
        _ if arguments.is_empty() => Value::Null,
        _ => arguments.into(),
    };
    Event::new(name, detail)
}

/// The text of a string, of a part that has `text`, or of an array of those.
pub(super) fn text_of(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(parts) => parts.iter().map(text_of).collect(),
        _ => value["text"].as_str().unwrap_or_default().to_owned(),
    }
}

/// The object alone, if the text is one in a fence or among prose. It may be sent back later as a call's arguments.
fn bare_object(text: &str) -> &str {
    if text.starts_with('{') && text.ends_with('}') { text } else { lone_object(text).unwrap_or(text) }
}

pub(super) fn as_json_text(arguments: &Value) -> String {
    match arguments {
        Value::Null => String::new(),
        Value::String(text) => text.trim().to_owned(),
        object => object.to_string(),
    }
}

fn same_json(a: &str, b: &str) -> bool {
    let parse = |text| serde_json::from_str::<Value>(text).ok();
    a == b || parse(a).is_some_and(|a| Some(a) == parse(b))
}
