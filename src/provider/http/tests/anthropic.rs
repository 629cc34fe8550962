use super::requests::two_turns;
use super::*;
use crate::model::Usage;

const ANTHROPIC: &str = "preset = 'anthropic'\napi_key_env = 'K'";

fn message(content: Value, stop_reason: &str) -> Value {
    let usage = json!({ "input_tokens": 5, "cache_read_input_tokens": 90, "cache_creation_input_tokens": 10, "output_tokens": 7 });
    json!({ "type": "message", "model": "m", "content": content, "stop_reason": stop_reason, "usage": usage })
}

fn words(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

fn thinking() -> Value {
    json!({ "type": "thinking", "thinking": "Hm.", "signature": "s" })
}

#[tokio::test]
async fn a_request_has_the_native_form_and_its_input_includes_the_cache() {
    let server = Server::always(200, message(json!([thinking(), words("Hi")]), "end_turn")).await;
    let reply = server.call(ANTHROPIC).await.unwrap();
    assert_eq!((&*reply.text, reply.reasoning.as_deref()), ("Hi", Some("Hm.")));
    assert_eq!(reply.usage, Some(Usage { input: 105, cached: 90, cache_write: 10, output: 7, reasoning: 0 }));
    let system = json!([{ "type": "text", "text": "Rules", "cache_control": { "type": "ephemeral" } }]);
    let messages = json!([{ "role": "user", "content": [words("Hello")] }]);
    assert_eq!(server.body(0), json!({ "model": "m", "max_tokens": 16000, "system": system, "messages": messages }));
    let Seen { uri, headers, .. } = &server.seen.lock().unwrap()[0];
    assert!(uri == "/v1/messages" && headers["x-api-key"] == KEY && !headers.contains_key("authorization"));
    assert!(headers["anthropic-version"] == "2023-06-01" && headers["content-type"] == "application/json");
}

#[tokio::test]
async fn a_tool_call_goes_back_with_its_thinking_unchanged() {
    let call = json!({ "type": "tool_use", "id": "toolu_1", "name": "pick", "input": { "pattern": "a" } });
    let server = Server::always(200, message(json!([thinking(), call]), "tool_use")).await;
    let (first, second) = two_turns(&server, ANTHROPIC, Route::Named).await;
    assert_eq!(
        (&first["tool_choice"], &second["tool_choice"]),
        (&json!({ "type": "tool", "name": "pick" }), &json!({ "type": "none" }))
    );
    assert_eq!(second["messages"][1], json!({ "role": "assistant", "content": [thinking(), call] }));
    let result = &second["messages"][2]["content"][0];
    assert!(result["tool_use_id"] == "toolu_1" && result["content"] == "Go on" && result["cache_control"].is_object());
}

#[tokio::test]
async fn thinking_that_was_signed_after_other_words_is_left_out() {
    let native = Server::always(200, message(json!([thinking(), words("{}")]), "end_turn")).await;
    let details = json!({ "content": "{}", "reasoning_details": [{ "signature": "s" }] });
    let routed = Server::always(200, completion(details, "stop")).await;
    for (server, table) in [(native, ANTHROPIC), (routed, "preset = 'openrouter'")] {
        let model = server.open(table).model(settings("m"), Route::JsonSchema);
        let asked_again = vec![Turn::System("Rules".into()), Turn::User("Hello\n\nTry again.".into())];
        let reply = model.call(&request(asked_again.clone(), ResponseFormat::Json(shape()))).await.unwrap();
        for (mut turns, is_sent) in [(asked_again, true), (opening(), false)] {
            turns.push(Turn::Call { answer: "{}".into(), result: "Go on".into(), state: reply.state.clone() });
            model.call(&request(turns, ResponseFormat::Text)).await.unwrap();
            assert_eq!(server.body(server.calls() - 1).to_string().contains("signature"), is_sent, "{table}");
        }
    }
}

#[tokio::test]
async fn a_studys_effort_keeps_the_format_beside_it() {
    let server = Server::always(200, message(json!([words("{}")]), "end_turn")).await;
    let params = json!({ "output_config": { "effort": "low" } }).as_object().unwrap().clone();
    let model = server.open(ANTHROPIC).model(Settings { params, ..settings("m") }, Route::JsonSchema);
    model.call(&request(opening(), ResponseFormat::Json(shape()))).await.unwrap();
    let format = json!({ "type": "json_schema", "schema": shape().schema });
    assert_eq!(server.body(0)["output_config"], json!({ "effort": "low", "format": format }));
}

#[tokio::test]
async fn only_a_known_stop_reason_is_a_whole_answer() {
    for (reason, finish) in [
        ("stop_sequence", Some(Finish::Done)),
        ("max_tokens", Some(Finish::Truncated)),
        ("model_context_window_exceeded", Some(Finish::Truncated)),
        ("refusal", Some(Finish::Filtered)),
        ("pause_turn", None),
    ] {
        let server = Server::always(200, message(json!([words("Well")]), reason)).await;
        assert_eq!(server.call(ANTHROPIC).await.ok().map(|reply| reply.finish), finish, "{reason}");
    }
}
