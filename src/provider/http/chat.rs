//! The Chat Completions API.

use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

use super::Route;
use super::cache::Content;
use super::error::HttpError;
use super::reply::{ReplyParts, WireReply, as_event, as_json_text, finish, text_of};
use super::request::{Definition, Fields, Line, TOOL_RESULT, WireRequest};
use crate::model::Finish;
use crate::model::reasoning::Habit;

pub(super) struct Body<'a>(pub &'a WireRequest<'a>);

#[derive(Default, Serialize)]
struct Message<'a> {
    role: &'a str,
    content: Option<Content<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_calls: Option<Vec<Call<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_content: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_details: Option<&'a Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extra_content: Option<&'a Value>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Call<'a> {
    id: &'a str,
    function: Function<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extra_content: Option<&'a Value>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    arguments: &'a str,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Offer<'a> {
    Function { function: Definition<'a> },
    JsonSchema { json_schema: Definition<'a> },
    JsonObject,
}

impl Serialize for Body<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let wire @ WireRequest { endpoint, settings, request, .. } = self.0;
        let mut fields = Fields::new(serializer.serialize_map(None)?, settings);
        fields.put("model", Some(&settings.model))?;
        fields.put("messages", Some(messages(wire)))?;
        if let Some(tool) = wire.tool() {
            let named = || json!({ "type": "function", "function": { "name": tool.name() } });
            fields.put("tools", Some([Offer::Function { function: tool.as_tool() }]))?;
            fields.put("tool_choice", Some(wire.choice().map_or_else(named, Value::from)))?;
        }
        let format = wire.format().map(|form| match wire.route {
            Route::JsonSchema => Offer::JsonSchema { json_schema: form.as_format() },
            _ => Offer::JsonObject,
        });
        fields.put("response_format", format)?;
        fields.put("temperature", wire.temperature())?;
        fields.put(endpoint.max_tokens_field.as_deref().unwrap_or("max_tokens"), settings.max_tokens)?;
        fields.put(endpoint.seed_field.as_deref().unwrap_or("seed"), Some(request.seed))?;
        fields.put("stream", wire.streams.then_some(true))?;
        fields.put("stream_options", wire.streams.then(|| json!({ "include_usage": true })))?;
        fields.put(wire.user_field(), request.user.as_ref())?;
        fields.put("prompt_cache_options", wire.marks.options())?;
        fields.put("prompt_cache_key", wire.marks.key(request, &wire.lines))?;
        fields.put("plugins", endpoint.plugins.as_ref().filter(|plugins| !plugins.is_empty()))?;
        fields.end()
    }
}

fn messages<'a>(wire: &'a WireRequest) -> Vec<Message<'a>> {
    // A server that wants its reasoning back wants the field on every turn, even one that it did not write.
    let blank = (wire.endpoint.replay_reasoning == Some(true) && wire.tool().is_some()).then_some("");
    let message = |role, content| Message { role, content: Some(content), ..Message::default() };
    let assistant = |text: Option<&'a str>, state: &'a Value| Message {
        role: "assistant",
        content: text.map(Content::Text),
        reasoning_content: state["reasoning_content"].as_str().or(blank),
        reasoning_details: state.get("reasoning_details"),
        extra_content: state.get("extra_content"),
        ..Message::default()
    };
    let mut messages = Vec::with_capacity(wire.lines.len() * 2);
    for (index, line) in wire.lines.iter().enumerate() {
        let marked = |role, text: &'a str| message(role, wire.marks.content(index, text, "text"));
        match line {
            Line::System(text) => messages.push(marked("system", text)),
            Line::User(text) => messages.push(marked("user", text)),
            Line::Assistant { text, state } => {
                let calls = own_calls(state);
                let results: Vec<_> = calls
                    .iter()
                    .map(|call| Message { tool_call_id: Some(call.id), ..message("tool", Content::Text(TOOL_RESULT)) })
                    .collect();
                let content = (calls.is_empty() || !text.is_empty()).then_some(*text);
                let tool_calls = (!calls.is_empty()).then_some(calls);
                messages.push(Message { tool_calls, ..assistant(content, state) });
                messages.extend(results);
            }
            Line::Call { id, name, arguments, result, state } => {
                let id = state["call_id"].as_str().unwrap_or(id);
                let call = Call { id, function: Function { name, arguments }, extra_content: state.get("call_extra") };
                messages.push(Message { tool_calls: Some(vec![call]), ..assistant(None, state) });
                messages.push(Message { tool_call_id: Some(id), ..marked("tool", result) });
            }
        }
    }
    messages
}

/// The tools that a counsellor called in an earlier turn, as `state` kept them.
fn own_calls(state: &Value) -> Vec<Call<'_>> {
    let mut calls = Vec::new();
    for call in state["tool_calls"].as_array().into_iter().flatten() {
        let [id, name, arguments] = ["id", "name", "arguments"].map(|key| call[key].as_str().unwrap_or_default());
        let extra_content = call.get("extra_content").filter(|extra| !extra.is_null());
        calls.push(Call { id, function: Function { name, arguments }, extra_content });
    }
    calls
}

/// A counsellor's tool call, with all that it needs to go back to the server.
fn keepable(wire: &WireRequest, index: usize, call: &Value) -> Value {
    let stand_in = format!("e{:05}{index:03}", wire.request.position.turn);
    let id = call["id"].as_str().filter(|id| !id.is_empty()).unwrap_or(&stand_in);
    let arguments = as_json_text(&call["function"]["arguments"]);
    let arguments = if serde_json::from_str::<Value>(&arguments).is_ok() { &arguments } else { "{}" };
    json!({ "id": id, "name": call["function"]["name"], "arguments": arguments, "extra_content": call["extra_content"] })
}

pub(super) fn read(wire: &WireRequest, body: &Value, habit: Habit) -> Result<WireReply, HttpError> {
    let choice = &body["choices"][0];
    if let Some(error) = HttpError::within(body).or_else(|| HttpError::within(choice)) {
        return Err(error);
    }
    let reason = choice["finish_reason"].as_str().unwrap_or_default().to_lowercase();
    let finish = finish(&reason)?;
    let message = &choice["message"];
    if !message.is_object() && finish == Finish::Done {
        return Err(HttpError::passing("the reply has no choice with a message"));
    }
    let calls = message["tool_calls"].as_array().map_or(&[][..], Vec::as_slice);
    let answers: Vec<&Value> = calls.iter().filter(|call| wire.is_answer(&call["function"]["name"])).collect();
    let own_calls = if wire.is_under_test() { calls } else { &[] };
    let mut reasoning = ["reasoning_content", "reasoning"].iter().map(|&key| text_of(&message[key]));
    let mut pieces = ReplyParts {
        reasoning: reasoning.find(|text| !text.is_empty()).unwrap_or_default(),
        refusal: text_of(&message["refusal"]),
        refused: reason == "refusal",
        arguments: answers.iter().map(|call| &call["function"]["arguments"]).collect(),
        called: !calls.is_empty(),
        events: own_calls
            .iter()
            .map(|call| as_event(&call["function"]["name"], &call["function"]["arguments"]))
            .collect(),
        finish,
        state: state(wire, message, answers.first().unwrap_or(&&Value::Null), own_calls),
        ..ReplyParts::default()
    };
    pieces.add_content(&message["content"]);
    Ok(pieces.assemble(body, wire, habit))
}

/// What must go back with this turn. The server's call id is random, so it is kept only beside state that may cite it.
fn state(wire: &WireRequest, message: &Value, call: &Value, own_calls: &[Value]) -> Option<Value> {
    let replays = wire.endpoint.replay_reasoning.unwrap_or(wire.tool().is_some() || !own_calls.is_empty());
    let own_calls: Value = own_calls.iter().enumerate().map(|(index, call)| keepable(wire, index, call)).collect();
    let candidates = [
        ("reasoning_content", if replays { &message["reasoning_content"] } else { &Value::Null }),
        ("reasoning_details", &message["reasoning_details"]),
        ("extra_content", &message["extra_content"]),
        ("tool_calls", &own_calls),
        ("call_extra", &call["extra_content"]),
    ];
    let kept =
        candidates.into_iter().filter(|(_, value)| !value.is_null() && !value.as_array().is_some_and(Vec::is_empty));
    let mut state: Map<String, Value> = kept.map(|(key, value)| (key.to_owned(), value.clone())).collect();
    if state.is_empty() {
        return None;
    }
    state.extend(call["id"].as_str().filter(|id| !id.is_empty()).map(|id| ("call_id".to_owned(), id.into())));
    let is_signed = state.contains_key("reasoning_details");
    Some(if is_signed { wire.signed(state.into()) } else { state.into() })
}
