use super::*;
use crate::provider::DetectionPrompts;

const ANSWER: &str = r#"{"colour": "any"}"#;

async fn probe(server: &Server, table: &str) -> Result<(Route, usize), CallError> {
    let prompts = DetectionPrompts::load(&Assets::default()).unwrap();
    let mut replies = Vec::new();
    server.open(table).detect_route(&settings("m"), &prompts, &mut replies).await.map(|route| (route, replies.len()))
}

fn calls_the_tool() -> Response {
    status(200, completion(json!({ "tool_calls": [tool_call("record_colour", ANSWER)] }), "tool_calls"))
}

/// A server that honours a schema and nothing else.
fn schema_only(body: &Value) -> Response {
    match body["response_format"]["type"].as_str() {
        Some("json_schema") => says(ANSWER),
        _ => status(200, completion(json!({ "content": "Well, there are many" }), "length")),
    }
}

#[tokio::test]
async fn a_forced_tool_call_comes_first() {
    let server = Server::new(|_, body| if body["tool_choice"] == "none" { says("") } else { calls_the_tool() }).await;
    assert_eq!(probe(&server, "").await, Ok((Route::Named, 2)));
}

#[tokio::test]
async fn a_server_that_ignores_tools_ends_on_the_schema_in_few_tokens() {
    let server = Server::new(|_, body| schema_only(&body)).await;
    assert_eq!(probe(&server, "").await, Ok((Route::JsonSchema, 5)));
    assert!((0..5).all(|index| server.body(index)["max_tokens"] == 64));
}

#[tokio::test]
async fn a_server_that_refuses_a_forced_choice_is_asked_in_words() {
    for (code, words) in [(400, "tool_choice is not supported"), (404, "No endpoints found that support this")] {
        let server = Server::new(move |_, body| match body["tool_choice"].as_str() {
            Some("auto") => calls_the_tool(),
            Some("none") => says("Red"),
            _ => status(code, words),
        })
        .await;
        assert_eq!(probe(&server, "").await, Ok((Route::Auto, 2)));
    }
}

#[tokio::test]
async fn a_route_that_fails_on_the_second_turn_is_passed_over() {
    let second_turns: [fn() -> Response; 2] = [|| status(500, "template error"), calls_the_tool];
    for second_turn in second_turns {
        let server = Server::new(move |_, body| match &body["tool_choice"] {
            Value::Null => schema_only(&body),
            choice if choice == "none" => second_turn(),
            _ => calls_the_tool(),
        })
        .await;
        assert_eq!(probe(&server, "").await.unwrap().0, Route::JsonSchema);
    }
}

#[tokio::test]
async fn a_server_that_ignores_everything_can_still_be_asked_for_json() {
    let server =
        Server::new(|_, body| says(if body["messages"].to_string().contains("JSON") { "{}" } else { "Red" })).await;
    assert_eq!(probe(&server, "").await.unwrap().0, Route::JsonObject);
}

#[tokio::test]
async fn a_model_that_reasons_is_given_room() {
    let server = Server::new(|_, body| match body.get("max_tokens") {
        Some(_) => status(200, completion(json!({ "reasoning": "hm" }), "length")),
        None if body["tool_choice"] == "none" => says("Red"),
        None => calls_the_tool(),
    })
    .await;
    assert_eq!(probe(&server, "").await, Ok((Route::Named, 3)));
}

#[tokio::test]
async fn no_route_is_guessed_when_none_works_or_the_server_is_failing() {
    let server = Server::new(|_, _| says("Red")).await;
    assert!(
        matches!(probe(&server, "").await, Err(CallError::Halted(text)) if text.contains("auto: no tool was called"))
    );
    let server = Server::always(503, "").await;
    assert!(matches!(probe(&server, "retries = 0").await, Err(CallError::Unavailable(_))));
    assert_eq!((probe(&server, "route = 'required'").await, server.calls()), (Ok((Route::Required, 0)), 1));
}

#[tokio::test]
async fn llama_cpp_is_not_trusted_with_a_named_tool_even_if_its_model_is_willing() {
    let server = Server::new(|_, body| {
        let call = json!({ "tool_calls": [tool_call("record_colour", ANSWER)] });
        let mut reply =
            completion(if body["tool_choice"] == "none" { json!({ "content": "Red" }) } else { call }, "stop");
        reply["timings"] = json!({ "predicted_ms": 3.5 });
        status(200, reply)
    })
    .await;
    assert_eq!(probe(&server, "").await, Ok((Route::Required, 3)));
    assert_eq!(probe(&server, "preset = 'llamacpp'").await, Ok((Route::Required, 2)));
}
