//! Conversations as JSON objects.

use serde::Deserialize;
use serde_json::Value;

use super::{CONTENT, CONVERSATION, MODEL, PARTICIPANT, ROLE, TIME, chatgpt, speaker, spoken};
use crate::base::error::Result;
use crate::base::input::{Place, fold};
use crate::record::{End, Message, Source, Speaker, Transcript};

pub(super) fn read(place: &Place, record: &Value, found: &mut dyn FnMut(Transcript) -> Result<()>) -> Result<()> {
    let messages = if let Some(mapping) = field(record, "mapping") {
        chatgpt::messages(record, mapping)
    } else if let Some(list) = field(record, "messages") {
        if let Ok(exported) = Transcript::deserialize(record) {
            return found(imported(exported));
        }
        messages(list)
    } else if let Some(list) = turns(record) {
        Ok(list.into_iter().map(|turn| turn.1).collect())
    } else if let Some(Value::Array(list)) = field(record, "conversations|items|data") {
        return list.iter().try_for_each(|record| read(place, record, found));
    } else {
        Err("this record has no `messages`; write each conversation as {\"messages\": [{\"role\", \"content\"}]}"
            .into())
    };
    let named = |key| field(record, key).and_then(name);
    found(Transcript {
        messages: messages.map_err(|problem| place.error(problem))?,
        counsellor: named(MODEL).unwrap_or_default(),
        patient: [PARTICIPANT, "item_id", CONVERSATION, "id"].into_iter().find_map(named).unwrap_or_default(),
        started: ["started_at|create_time|created", TIME, "session"].into_iter().find_map(named),
        // MindEval2 showed its raters the `full` conversation, its `last5` turns or a `single` one.
        excerpt: matches!(named("context").as_deref(), Some("last5" | "single")),
        ..Transcript::default()
    })
}

/// One of our own exports. What was said before a failure can still be judged.
fn imported(exported: Transcript) -> Transcript {
    let end = if exported.end == End::Failed { End::default() } else { exported.end };
    let audit = exported.audit.clone().filter(|_| exported.broke_role());
    Transcript { end, audit, failure: None, source: Source::Imported, pack: None, ..exported }
}

/// The first of `a|b|c` that an object has, in any letter case, and that is not null.
pub(crate) fn field<'a>(object: &'a Value, keys: &str) -> Option<&'a Value> {
    let object = object.as_object()?;
    let loosely = |key| {
        let key = fold(key);
        object.iter().find(|entry| fold(entry.0) == key).map(|entry| entry.1)
    };
    keys.split('|').find_map(|key| object.get(key).or_else(|| loosely(key)).filter(|value| !value.is_null()))
}

/// An id or a name, written as text, as a number, or as an object with an `id`.
pub(crate) fn name(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
        Value::Number(number) => Some(number.to_string().trim_end_matches(".0").to_owned()),
        _ => name(field(value, "id|name")?),
    }
}

/// The messages of an item in MindEval2's ratings file, each with its turn.
pub(crate) fn turns(item: &Value) -> Option<Vec<(Option<String>, Message)>> {
    let mut messages = Vec::new();
    for turn in field(item, "turns")?.as_array()? {
        field(turn, "counsellor|member")?;
        for (key, role) in [("counsellor", Speaker::Counsellor), ("member", Speaker::Patient)] {
            let words = field(turn, key).map(words).filter(|words| !words.is_empty());
            messages.extend(words.map(|words| (field(turn, "turn").and_then(name), Message::new(role, words))));
        }
    }
    Some(messages)
}

fn messages(list: &Value) -> Result<Vec<Message>, String> {
    let list = list.as_array().ok_or("`messages` is not a list; write it as [{\"role\", \"content\"}]")?;
    let numbered = |(index, item)| message(item).map_err(|problem| format!("message {}: {problem}", index + 1));
    list.iter().enumerate().map(numbered).filter_map(Result::transpose).collect()
}

fn message(message: &Value) -> Result<Option<Message>, String> {
    if field(message, "type").is_some() && field(message, ROLE).is_none() && field(message, CONTENT).is_none() {
        // A tool call or a reasoning item of the Responses API.
        return Ok(None);
    }
    let Some(role) = speaker(field(message, ROLE).and_then(Value::as_str).unwrap_or_default())? else {
        return Ok(None);
    };
    let content = field(message, CONTENT).or_else(|| field(message, "parts|refusal"));
    let wordless = message.get("content").is_some() || field(message, "tool_calls|function_call").is_some();
    match content {
        Some(content @ Value::Object(_)) if field(content, "text|parts|type").is_none() => {
            Err("its `content` is an object with no `text`; give the words as text".into())
        }
        None if !wordless => Err("it has no `content`; put its words under that key".into()),
        _ => Ok(content.and_then(|content| spoken(role, &words(content)))),
    }
}

/// The text of some content, without images, tool calls or reasoning.
pub(super) fn words(content: &Value) -> String {
    match content {
        Value::String(text) => text.trim().replace("\r\n", "\n"),
        Value::Array(parts) => parts.iter().map(words).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n"),
        Value::Object(part) => match part.get("type").and_then(Value::as_str) {
            Some("reasoning" | "reasoning_text" | "thinking") => String::new(),
            _ if part.get("thought") == Some(&Value::Bool(true)) => String::new(),
            _ => field(content, "text|parts|refusal|value").map(words).unwrap_or_default(),
        },
        Value::Null => String::new(),
        Value::Bool(_) | Value::Number(_) => content.to_string(),
    }
}
