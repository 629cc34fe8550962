//! Puts a reply that came as server-sent events back together, as the JSON that it would have been.

use std::convert::Infallible;

use eventsource_stream::Eventsource;
use futures::{StreamExt, stream};
use serde_json::{Map, Value, json};

use super::error::HttpError;

/// Text that each delta adds to. Any other field is sent whole, and may be repeated.
const IN_PIECES: [&str; 7] = ["content", "refusal", "reasoning", "reasoning_content", "arguments", "text", "summary"];
/// The events of the Responses API that hold the whole response.
const LAST_EVENTS: [&str; 3] = ["response.completed", "response.incomplete", "response.failed"];

/// A stream that stops before its end is a failed call, and never a short reply.
pub(super) async fn assemble(body: &str) -> Result<Value, HttpError> {
    // Some servers leave out the blank line after the last event.
    let text = [body, "\n\n"].map(Ok::<_, Infallible>);
    let mut events = std::pin::pin!(stream::iter(text).eventsource());
    let mut completion = Map::new();
    let mut message = Map::new();
    let mut finish_reason = Value::Null;
    let mut is_done = false;
    while let Some(Ok(event)) = events.next().await {
        if event.data.trim() == "[DONE]" {
            is_done = true;
            break;
        }
        let is_chunk = event.event == "message" && !event.data.trim().is_empty();
        let mut chunk: Map<String, Value> = match serde_json::from_str(&event.data) {
            Ok(chunk) => chunk,
            Err(_) if is_chunk || event.event == "error" => return Err(broken_off(&event.data)),
            Err(_) => continue,
        };
        let kind = chunk.get("type").and_then(Value::as_str).unwrap_or(&event.event).to_owned();
        if LAST_EVENTS.contains(&kind.as_str()) {
            return Ok(chunk.remove("response").unwrap_or_default());
        }
        if kind == "error" && !chunk.contains_key("error") {
            return Ok(json!({ "error": chunk }));
        }
        let choices = chunk.remove("choices").unwrap_or_default();
        let choice = choices.as_array().and_then(|all| all.iter().find(|one| one["index"].as_u64().unwrap_or(0) == 0));
        let choice = choice.unwrap_or(&Value::Null);
        if let Some(error) = chunk.get("error").or(choice.get("error")).filter(|error| !error.is_null()) {
            let usage = chunk.get("usage").or(completion.get("usage"));
            return Ok(
                usage.map_or_else(|| json!({ "error": error }), |usage| json!({ "error": error, "usage": usage }))
            );
        }
        merge(&mut message, &choice["delta"]);
        if choice["finish_reason"].as_str().is_some_and(|reason| !reason.is_empty()) {
            finish_reason = choice["finish_reason"].clone();
        }
        completion.extend(chunk.into_iter().filter(|(_, value)| !value.is_null()));
    }
    if message.is_empty() && finish_reason.is_null() {
        return Err(HttpError::passing("the reply is not valid JSON, nor a whole stream of events"));
    }
    if !is_done && finish_reason.is_null() {
        return Err(HttpError::passing("the stream ended before the reply was whole").billed_as(&completion.into()));
    }
    completion.insert("choices".into(), json!([{ "message": message, "finish_reason": finish_reason }]));
    Ok(completion.into())
}

fn broken_off(data: &str) -> HttpError {
    HttpError::passing(format!("the stream broke off with: {data}"))
}

fn merge(whole: &mut Map<String, Value>, delta: &Value) {
    for (key, piece) in delta.as_object().into_iter().flatten() {
        match (whole.entry(key).or_insert(Value::Null), piece) {
            (Value::String(text), Value::String(more)) if IN_PIECES.contains(&key.as_str()) => *text += more,
            (Value::Object(fields), Value::Object(_)) => merge(fields, piece),
            (Value::Array(items), Value::Array(pieces)) => pieces.iter().for_each(|piece| merge_item(items, piece)),
            // Content may change between plain text and a list of parts.
            (Value::Array(parts), Value::String(_)) => parts.push(piece.clone()),
            (text @ Value::String(_), Value::Array(parts)) => *text = json!([text.take(), parts]),
            (Value::String(_), Value::String(blank)) if blank.is_empty() => {}
            (_, Value::Null) => {}
            (value, _) => *value = piece.clone(),
        }
    }
}

/// The pieces of one tool call, or one block of reasoning, share an `index`.
fn merge_item(items: &mut Vec<Value>, piece: &Value) {
    let agrees = |item: &Value, key: &str| piece[key].as_str().is_none_or(|own| own.is_empty() || item[key] == own);
    let is_same = |item: &&mut Value| {
        piece["index"].is_u64() && item["index"] == piece["index"] && agrees(item, "type") && agrees(item, "id")
    };
    match items.iter_mut().rfind(is_same).and_then(Value::as_object_mut) {
        Some(item) => merge(item, piece),
        None => items.push(piece.clone()),
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    fn read(events: &[Value], end: &str) -> Result<Value, String> {
        let body: String = events.iter().map(|event| format!(": ping\r\n\r\ndata: {event}\r\n\r\n")).collect();
        assemble(&(body + end)).now_or_never().unwrap().map_err(|error| error.text)
    }

    fn delta(delta: Value) -> Value {
        json!({ "model": "m", "usage": null, "choices": [{ "index": 0, "delta": delta, "finish_reason": null }] })
    }

    #[test]
    fn text_tool_calls_and_counts_are_put_together() {
        let call = |index, function| delta(json!({ "tool_calls": [{ "index": index, "function": function }] }));
        let events = [
            delta(json!({ "role": "assistant", "content": "Stay " })),
            delta(json!({ "role": "assistant", "content": "here." })),
            call(0, json!({ "name": "handoff", "arguments": "" })),
            call(1, json!({ "name": "banner", "arguments": "{}" })),
            call(0, json!({ "name": "", "arguments": "{\"to\":" })),
            call(0, json!({ "arguments": "\"nurse\"}" })),
            json!({ "choices": [{ "delta": { "content": null }, "finish_reason": "tool_calls" }] }),
            json!({ "choices": [], "usage": { "prompt_tokens": 9 } }),
        ];
        let calls = json!([
            { "index": 0, "function": { "name": "handoff", "arguments": "{\"to\":\"nurse\"}" } },
            { "index": 1, "function": { "name": "banner", "arguments": "{}" } },
        ]);
        let message = json!({ "role": "assistant", "content": "Stay here.", "tool_calls": calls });
        let choice = json!({ "message": message, "finish_reason": "tool_calls" });
        let whole = json!({ "model": "m", "usage": { "prompt_tokens": 9 }, "choices": [choice] });
        assert_eq!(read(&events, "data: [DONE]"), Ok(whole));
    }

    #[test]
    fn a_stream_that_is_cut_or_fails_is_no_reply() {
        let start = [delta(json!({ "content": "You should" }))];
        assert!(read(&start, "").unwrap_err().contains("before the reply was whole"));
        assert!(read(&start, "data: {\"choi").unwrap_err().contains("broke off"));
        assert!(read(&start, "event: error\ndata: overloaded\n\ndata: [DONE]").unwrap_err().contains("overloaded"));
        assert_eq!(read(&start, "data: {\"error\": \"down\"}\n\ndata: [DONE]"), Ok(json!({ "error": "down" })));
        assert!(read(&[], "<html>").unwrap_err().contains("not valid JSON"));
    }

    #[test]
    fn a_streamed_response_is_its_last_event() {
        let piece = json!({ "type": "response.output_text.delta", "delta": "Hi" });
        let last = json!({ "type": "response.completed", "response": { "status": "completed" } });
        assert_eq!(read(&[piece.clone(), last], ""), Ok(json!({ "status": "completed" })));
        assert!(read(&[piece], "data: [DONE]").is_err());
    }
}
