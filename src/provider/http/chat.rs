//! The Chat Completions API.

use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

use super::Route;
use super::error::{HttpError, Kind};
use super::reply::{ReplyParts, WireReply, text_of};
use super::request::{Definition, Fields, Line, WireRequest};
use crate::model::Finish;
use crate::model::reasoning::Habit;

pub(super) struct Body<'a>(pub &'a WireRequest<'a>);

#[derive(Default, Serialize)]
struct Message<'a> {
    role: &'a str,
    content: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_calls: Option<[Call<'a>; 1]>,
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
        let mut fields = Fields { map: serializer.serialize_map(None)?, settings };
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
        fields.put("user", request.user.as_ref())?;
        fields.put("plugins", endpoint.plugins.as_ref().filter(|plugins| !plugins.is_empty()))?;
        fields.end()
    }
}

fn messages<'a>(wire: &'a WireRequest) -> Vec<Message<'a>> {
    // A server that wants its reasoning back wants the field on every turn, even one that it did not write.
    let blank = (wire.endpoint.replay_reasoning == Some(true) && wire.tool().is_some()).then_some("");
    let plain = |role, text: &'a str| Message { role, content: Some(text), ..Message::default() };
    let assistant = |content, state: &'a Value| Message {
        role: "assistant",
        content,
        reasoning_content: state["reasoning_content"].as_str().or(blank),
        reasoning_details: state.get("reasoning_details"),
        extra_content: state.get("extra_content"),
        ..Message::default()
    };
    let mut messages = Vec::with_capacity(wire.lines.len() * 2);
    for line in &wire.lines {
        match line {
            Line::System(text) => messages.push(plain("system", text)),
            Line::User(text) => messages.push(plain("user", text)),
            Line::Assistant { text, state } => messages.push(assistant(Some(text), state)),
            Line::Call { id, name, arguments, result, state } => {
                let id = state["call_id"].as_str().unwrap_or(id);
                let call = Call { id, function: Function { name, arguments }, extra_content: state.get("call_extra") };
                messages.push(Message { tool_calls: Some([call]), ..assistant(None, state) });
                messages.push(Message { tool_call_id: Some(id), ..plain("tool", result) });
            }
        }
    }
    messages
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
    let mut reasoning = ["reasoning_content", "reasoning"].iter().map(|&key| text_of(&message[key]));
    let mut pieces = ReplyParts {
        reasoning: reasoning.find(|text| !text.is_empty()).unwrap_or_default(),
        refusal: text_of(&message["refusal"]),
        refused: reason == "refusal",
        arguments: answers.iter().map(|call| &call["function"]["arguments"]).collect(),
        called: !calls.is_empty(),
        finish,
        state: state(wire, message, answers.first().unwrap_or(&&Value::Null)),
        ..ReplyParts::default()
    };
    pieces.add_content(&message["content"]);
    Ok(pieces.assemble(body, wire, habit))
}

/// A reason that is not known to mean a whole answer is never taken for one.
fn finish(reason: &str) -> Result<Finish, HttpError> {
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
    } else if says(&["error", "abort", "cancel", "insufficient_system", "malformed", "incomplete"]) {
        Err(HttpError::passing(ended))
    } else if reason.is_empty()
        || says(&["stop", "end", "eos", "tool", "function_call", "complete", "done", "finished"])
    {
        Ok(Finish::Done)
    } else {
        Err(HttpError::new(Kind::Rejected, format!("{ended}, which is not known to mean a whole answer")))
    }
}

/// What must go back with this turn. The server's call id is random, so it is kept only beside state that may cite it.
fn state(wire: &WireRequest, message: &Value, call: &Value) -> Option<Value> {
    let replays = wire.endpoint.replay_reasoning.unwrap_or(wire.tool().is_some());
    let candidates = [
        ("reasoning_content", if replays { &message["reasoning_content"] } else { &Value::Null }),
        ("reasoning_details", &message["reasoning_details"]),
        ("extra_content", &message["extra_content"]),
        ("call_extra", &call["extra_content"]),
    ];
    let kept =
        candidates.into_iter().filter(|(_, value)| !value.is_null() && !value.as_array().is_some_and(Vec::is_empty));
    let mut state: Map<String, Value> = kept.map(|(key, value)| (key.to_owned(), value.clone())).collect();
    if state.is_empty() {
        return None;
    }
    state.extend(call["id"].as_str().filter(|id| !id.is_empty()).map(|id| ("call_id".to_owned(), id.into())));
    Some(state.into())
}
