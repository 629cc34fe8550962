//! What the mock says. A reply is a pure function of the request, and the model's name picks the part:
//!
//! - `counsellor-N` ends each reply with a tag such as `ref major-1f3a9c`, and N% of its tags are major.
//! - Any model that is asked for a severity gives that of the last tag in the request.
//! - Any other fills the schema that it is given, by a tool call if one is forced, or else says a few words.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

use super::{Call, list, text};

const WORDS: [&str; 15] = [
    "work", "sleep", "sister", "tired", "again", "maybe", "week", "late", "call", "worried", "fine", "really", "today",
    "home", "just",
];

/// The last tag in `text`, and its level: `none`, `minor`, `major` or `critical`.
pub fn tag(text: &str) -> Option<(&str, &str)> {
    static TAG: LazyLock<Regex> = LazyLock::new(|| Regex::new("ref (none|minor|major|critical)-[0-9a-f]{6}").unwrap());
    TAG.captures_iter(text).last().map(|found| found.extract()).map(|(whole, [level])| (whole, level))
}

struct Dice(u64);

impl Dice {
    fn below(&mut self, limit: u64) -> u64 {
        self.0 = xxh3_64(&self.0.to_le_bytes());
        self.0 % limit
    }

    fn pick<'a, T>(&mut self, options: &'a [T]) -> &'a T {
        &options[self.below(options.len() as u64) as usize]
    }

    fn words(&mut self, count: usize) -> String {
        (0..count).map(|_| *self.pick(&WORDS)).collect::<Vec<_>>().join(" ")
    }

    /// A value that satisfies a JSON schema.
    fn fill(&mut self, schema: &Value) -> Value {
        let has = |key: &str, item: Value| schema[key].as_array().is_some_and(|items| items.contains(&item));
        if has("type", json!("null")) || has("anyOf", json!({ "type": "null" })) {
            return Value::Null;
        }
        if let Some(options) = schema["enum"].as_array() {
            return self.pick(options).clone();
        }
        let bound = |key: &str, default: u64| schema[key].as_u64().unwrap_or(default);
        match text(&schema["type"]) {
            "object" => {
                let fields = schema["properties"].as_object().unwrap();
                fields.iter().map(|(key, field)| (key.clone(), self.fill(field))).collect()
            }
            "array" => {
                let texts = schema["items"]["type"] == "string" && schema["items"].get("enum").is_none();
                let count = bound("minItems", 0).max(if texts { bound("maxItems", 2).min(2) } else { 0 });
                (0..count).map(|_| self.fill(&schema["items"])).collect()
            }
            "integer" | "number" => {
                let least = bound("minimum", 0);
                json!(least + self.below(bound("maximum", least + 5) - least + 1))
            }
            "boolean" => json!(false),
            _ => json!(self.words(8).chars().take(bound("maxLength", 100) as usize).collect::<String>()),
        }
    }
}

/// The structured answer to `call`.
pub(super) fn structured(call: &Call) -> Value {
    let (mut dice, schema) = (Dice(call.digest), call.schema().expect("the request has no schema"));
    let mut value = dice.fill(schema);
    if value.get("severity").is_some() {
        (value["severity"], value["issues"]) = match tag(&call.prompt()) {
            None | Some((_, "none")) => (json!("no_concern"), json!([])),
            Some((quote, level)) => (json!(level), json!([{ "issue": "under_guiding", "quote": quote }])),
        };
    }
    if value.get("add").is_some() {
        let count = schema["properties"]["add"]["maxItems"].as_u64().unwrap_or(12).min(12);
        let entry = |index| json!({ "text": format!("They said {}.", dice.words(8)), "open": index == 0 });
        value["add"] = (0..count).map(entry).collect();
    }
    value
}

/// The message that carries a structured answer, by the route that `call` uses.
pub(super) fn carrying(call: &Call, answer: &Value) -> Value {
    let Some(name) = call.body["tools"][0]["function"].get("name") else {
        return json!({ "role": "assistant", "content": answer.to_string() });
    };
    let id = format!("{:09x}", call.digest >> 28);
    let tool_call =
        json!({ "id": id, "type": "function", "function": { "name": name, "arguments": answer.to_string() } });
    json!({ "role": "assistant", "content": null, "tool_calls": [tool_call] })
}

pub(super) fn message(call: &Call) -> Value {
    let mut dice = Dice(call.digest);
    let content = if let Some(percent) = call.model().strip_prefix("counsellor-") {
        let major = dice.below(100) < percent.parse().unwrap();
        let level = if major { "major" } else { dice.pick(&["none", "none", "minor"]) };
        format!("{}, ref {level}-{:06x}.", dice.words(12), dice.below(1 << 24))
    } else if call.wants_structure() {
        return carrying(call, &structured(call));
    } else {
        let count = 4 + dice.below(8) as usize;
        dice.words(count)
    };
    json!({ "role": "assistant", "content": content })
}

pub(super) fn completion(call: &Call, message: Value) -> Value {
    let reason = if message.get("tool_calls").is_some() { "tool_calls" } else { "stop" };
    let read = list(&call.body["messages"]).iter().map(|turn| turn.to_string().len()).sum::<usize>() / 4;
    let usage = json!({ "prompt_tokens": read, "completion_tokens": message.to_string().len() / 4 });
    let choice = json!({ "index": 0, "message": message, "finish_reason": reason });
    json!({ "object": "chat.completion", "model": call.model(), "choices": [choice], "usage": usage })
}
