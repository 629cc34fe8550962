//! The Responses API, with nothing stored on the server: reasoning comes back encrypted, and is replayed.

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::Route;
use super::cache::Content;
use super::error::HttpError;
use super::reply::{ReplyParts, WireReply, text_of};
use super::request::{Definition, Fields, Line, TOOL_RESULT, WireRequest};
use crate::model::Finish;
use crate::model::reasoning::Habit;

pub(super) struct Body<'a>(pub &'a WireRequest<'a>);

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item<'a> {
    Message {
        role: &'a str,
        content: Content<'a>,
    },
    FunctionCall {
        call_id: &'a str,
        name: &'a str,
        arguments: &'a str,
    },
    FunctionCallOutput {
        call_id: &'a str,
        output: Content<'a>,
    },
    #[serde(untagged)]
    Replayed(&'a Value),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Offer<'a> {
    Function(Definition<'a>),
    JsonSchema(Definition<'a>),
    JsonObject,
}

impl Serialize for Body<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let wire @ WireRequest { settings, request, .. } = self.0;
        let mut fields = Fields::new(serializer.serialize_map(None)?, settings);
        fields.put("model", Some(&settings.model))?;
        fields.put("input", Some(items(wire)))?;
        if let Some(tool) = wire.tool() {
            let named = || json!({ "type": "function", "name": tool.name() });
            fields.put("tools", Some([Offer::Function(tool.as_tool())]))?;
            fields.put("tool_choice", Some(wire.choice().map_or_else(named, Value::from)))?;
        }
        let format = wire.format().map(|form| match wire.route {
            Route::JsonSchema => Offer::JsonSchema(form.as_format()),
            _ => Offer::JsonObject,
        });
        fields.put_within("text", "format", format)?;
        fields.put("temperature", wire.temperature())?;
        fields.put("max_output_tokens", settings.max_tokens)?;
        fields.put(wire.user_field(), request.user.as_ref())?;
        fields.put("prompt_cache_options", wire.marks.options())?;
        fields.put("prompt_cache_key", wire.marks.key(request, &wire.lines))?;
        fields.put("stream", wire.streams.then_some(true))?;
        fields.put("store", Some(false))?;
        fields.put("include", Some(["reasoning.encrypted_content"]))?;
        fields.end()
    }
}

fn items<'a>(wire: &'a WireRequest) -> Vec<Item<'a>> {
    let mut items = Vec::with_capacity(wire.lines.len() * 2);
    for (index, line) in wire.lines.iter().enumerate() {
        let marked = |text: &'a str| wire.marks.content(index, text, "input_text");
        match line {
            Line::System(text) => items.push(Item::Message { role: "system", content: marked(text) }),
            Line::User(text) => items.push(Item::Message { role: "user", content: marked(text) }),
            Line::Assistant { text, state } => match state["output"].as_array() {
                Some(output) => {
                    items.extend(output.iter().map(Item::Replayed));
                    let calls = output.iter().filter(|item| item["type"] == "function_call");
                    let ids = calls.filter_map(|call| call["call_id"].as_str());
                    items.extend(
                        ids.map(|call_id| Item::FunctionCallOutput { call_id, output: Content::Text(TOOL_RESULT) }),
                    );
                }
                None => items.push(Item::Message { role: "assistant", content: Content::Text(text) }),
            },
            Line::Call { id, name, arguments, result, state } => {
                let call_id = match state["output"].as_array() {
                    Some(output) => {
                        items.extend(output.iter().map(Item::Replayed));
                        output.iter().find_map(|item| item["call_id"].as_str())
                    }
                    None => {
                        items.push(Item::FunctionCall { call_id: id, name, arguments });
                        Some(id.as_str())
                    }
                };
                items.push(match call_id {
                    Some(call_id) => Item::FunctionCallOutput { call_id, output: marked(result) },
                    // The model gave its answer as content, so there is no call to answer.
                    None => Item::Message { role: "user", content: marked(result) },
                });
            }
        }
    }
    items
}

pub(super) fn read(wire: &WireRequest, body: &Value, habit: Habit) -> Result<WireReply, HttpError> {
    if let Some(error) = HttpError::within(body) {
        return Err(error);
    }
    let finish = match body["status"].as_str().unwrap_or("completed") {
        "completed" => Finish::Done,
        "incomplete" if body["incomplete_details"]["reason"] == "content_filter" => Finish::Filtered,
        "incomplete" => Finish::Truncated,
        status => return Err(HttpError::passing(format!("the reply has the status `{status}`"))),
    };
    let output = body["output"].as_array().map_or(&[][..], Vec::as_slice);
    if output.is_empty() && finish == Finish::Done {
        return Err(HttpError::passing("the reply has no output"));
    }
    let mut pieces = ReplyParts { finish, ..ReplyParts::default() };
    let mut kept = Vec::new();
    for item in output {
        match item["type"].as_str() {
            Some("reasoning") => pieces.reasoning += &(text_of(&item["summary"]) + &text_of(&item["content"])),
            Some("message") if item["phase"] == "commentary" => pieces.reasoning += &text_of(&item["content"]),
            Some("message") => pieces.add_content(&item["content"]),
            Some("function_call") => {
                let is_replayed = pieces.add_call(wire, &item["name"], &item["arguments"]);
                if !is_replayed {
                    continue;
                }
            }
            _ => {}
        }
        kept.push(item);
    }
    let opaque = kept.iter().any(|item| item["type"] == "reasoning" || item["phase"].is_string());
    pieces.state = (opaque || !pieces.events.is_empty()).then(|| json!({ "output": kept }));
    Ok(pieces.assemble(body, wire, habit))
}
