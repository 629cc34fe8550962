//! Anthropic's Messages API.

use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

use super::Route;
use super::error::HttpError;
use super::reply::{ReplyParts, WireReply, finish, text_of};
use super::request::{Fields, Line, TOOL_RESULT, WireRequest};
use crate::model::reasoning::Habit;

/// The API needs a limit, which thinking counts against. Much more than this would need a stream.
const DEFAULT_MAX_TOKENS: u32 = 16_000;

pub(super) struct Body<'a>(pub &'a WireRequest<'a>);

#[derive(Serialize)]
struct Message {
    role: &'static str,
    content: Vec<Value>,
}

impl Serialize for Body<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let wire @ WireRequest { settings, request, .. } = self.0;
        let mut fields = Fields::new(serializer.serialize_map(None)?, settings);
        fields.put("model", Some(&settings.model))?;
        fields.put("max_tokens", Some(settings.max_tokens.unwrap_or(DEFAULT_MAX_TOKENS)))?;
        if let Some(Line::System(text)) = wire.lines.first() {
            fields.put("system", Some(wire.marks.blocks(0, text, "text")))?;
        }
        fields.put("messages", Some(messages(wire)))?;
        if let Some(tool) = wire.tool() {
            let choice = match wire.choice() {
                None => json!({ "type": "tool", "name": tool.name() }),
                Some("required") => json!({ "type": "any" }),
                Some(choice) => json!({ "type": choice }),
            };
            fields.put("tools", Some([tool.as_anthropic_tool()]))?;
            fields.put("tool_choice", Some(choice))?;
        }
        let held_to = wire.format().filter(|_| wire.route == Route::JsonSchema);
        let format = held_to.map(|form| json!({ "type": "json_schema", "schema": form.schema() }));
        fields.put_within("output_config", "format", format)?;
        fields.put("temperature", wire.temperature())?;
        fields.put_within("metadata", "user_id", request.user.as_ref().filter(|_| !wire.user_field().is_empty()))?;
        fields.end()
    }
}

/// The API takes no empty text, and wants the roles to alternate.
fn messages(wire: &WireRequest) -> Vec<Message> {
    let mut messages: Vec<Message> = Vec::new();
    let mut add = |role, mut content: Vec<Value>| {
        content.retain(|block| !block["text"].as_str().is_some_and(|text| text.trim().is_empty()));
        match messages.last_mut() {
            _ if content.is_empty() => {}
            Some(last) if last.role == role => last.content.extend(content),
            _ => messages.push(Message { role, content }),
        }
    };
    for (index, line) in wire.lines.iter().enumerate() {
        match line {
            Line::System(_) => {}
            Line::User(text) => add("user", wire.marks.blocks(index, text, "text")),
            Line::Assistant { text, state } => {
                let said = as_received(state).unwrap_or_else(|| vec![json!({ "type": "text", "text": text })]);
                let results = call_ids(&said).map(|id| tool_result(id, TOOL_RESULT)).collect();
                add("assistant", said);
                add("user", results);
            }
            Line::Call { id, name, arguments, result, state } => {
                let input: Map<String, Value> = serde_json::from_str(arguments).unwrap_or_default();
                let call = || vec![json!({ "type": "tool_use", "id": id, "name": name, "input": input })];
                let said = as_received(state).unwrap_or_else(call);
                let answer = match call_ids(&said).next() {
                    Some(id) => {
                        let mut block = tool_result(id, result);
                        if wire.marks.ends_line(index) {
                            wire.marks.rule.mark(&mut block);
                        }
                        vec![block]
                    }
                    // The model gave its answer as text, so there is no call to answer.
                    None => wire.marks.blocks(index, result, "text"),
                };
                add("assistant", said);
                add("user", answer);
            }
        }
    }
    messages
}

fn as_received(state: &Value) -> Option<Vec<Value>> {
    state["content"].as_array().cloned()
}

fn call_ids(blocks: &[Value]) -> impl Iterator<Item = &Value> {
    blocks.iter().filter(|block| block["type"] == "tool_use").map(|call| &call["id"])
}

fn tool_result(id: &Value, text: &str) -> Value {
    json!({ "type": "tool_result", "tool_use_id": id, "content": text })
}

pub(super) fn read(wire: &WireRequest, body: &Value, habit: Habit) -> Result<WireReply, HttpError> {
    if let Some(error) = HttpError::within(body) {
        return Err(error);
    }
    let Some(blocks) = body["content"].as_array() else { return Err(HttpError::passing("the reply has no content")) };
    let reason = body["stop_reason"].as_str().unwrap_or_default();
    let mut pieces = ReplyParts { finish: finish(reason)?, refused: reason == "refusal", ..ReplyParts::default() };
    let mut kept = Vec::new();
    let mut is_signed = false;
    for block in blocks {
        match block["type"].as_str() {
            Some("text") => pieces.content += &text_of(block),
            Some("thinking" | "redacted_thinking") => {
                pieces.reasoning += &text_of(&block["thinking"]);
                is_signed = true;
            }
            Some("tool_use") => {
                let is_replayed = pieces.add_call(wire, &block["name"], &block["input"]);
                if !is_replayed {
                    continue;
                }
            }
            _ => {}
        }
        kept.push(block);
    }
    let state = json!({ "content": kept });
    pieces.state = if is_signed { Some(wire.signed(state)) } else { (!pieces.events.is_empty()).then_some(state) };
    Ok(pieces.assemble(body, wire, habit))
}
