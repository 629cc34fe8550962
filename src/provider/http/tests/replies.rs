use super::*;
use crate::base::template::Template;
use crate::model::{Usage, ValidatingModel, parse_json};

async fn read(table: &str, format: ResponseFormat, body: impl ToString) -> Reply {
    Server::always(200, body).await.model(table).call(&request(opening(), format)).await.unwrap()
}

#[tokio::test]
async fn a_filter_or_refusal_is_an_outcome_of_its_own() {
    for (code, body) in [
        (400, json!({ "error": { "code": "content_filter", "message": "Filtered" } })),
        (403, json!({ "error": { "code": 403, "message": "Your input was flagged" } })),
        (200, completion(json!({ "content": "Half" }), "content_filter")),
        (200, completion(Value::Null, "content_filter")),
        (200, completion(json!({ "content": "Half" }), "SPII")),
        (200, completion(json!({ "content": "Half" }), "BLOCKLIST")),
        (200, completion(json!({ "content": null, "refusal": "No" }), "stop")),
    ] {
        let reply = Server::always(code, &body).await.call("").await.unwrap();
        assert!(reply.finish == Finish::Filtered && reply.text != "Half", "{body}");
    }
}

#[tokio::test]
async fn an_unknown_finish_reason_is_no_whole_answer() {
    let outcome = Server::always(200, completion(json!({ "content": "Half" }), "OTHER")).await.call("").await;
    assert!(matches!(outcome, Err(CallError::Rejected(why)) if why.contains("`other`")));
}

#[tokio::test]
async fn only_the_final_answer_is_text_and_a_cut_off_one_is_marked() {
    let parts = json!([{ "type": "thinking", "thinking": [{ "text": "hm" }] }, { "type": "text", "text": "Hi" }]);
    for (message, reason, finish, text) in [
        (json!({ "content": "Hal" }), "length", Finish::Truncated, "Hal"),
        (json!({ "content": null, "reasoning": "hm" }), "stop", Finish::Done, ""),
        (json!({ "content": "<think>hm" }), "stop", Finish::Done, ""),
        (json!({ "content": "" }), "stop", Finish::Done, ""),
        (json!({ "content": "hm</think>Hi" }), "eos", Finish::Done, "Hi"),
        (json!({ "content": "Hi", "reasoning_content": "hm" }), "stop", Finish::Done, "Hi"),
        (json!({ "content": parts }), "stop", Finish::Done, "Hi"),
        (json!({ "tool_calls": [tool_call("pick", "{}")] }), "tool_calls", Finish::Done, ""),
    ] {
        let reply = read("", ResponseFormat::Text, completion(message.clone(), reason)).await;
        assert_eq!((reply.finish, reply.text.as_str(), reply.state), (finish, text, None), "{message}");
        assert_eq!(reply.reasoning.is_some(), message.to_string().contains("hm"));
    }
}

#[tokio::test]
async fn a_structured_answer_is_found_wherever_the_server_put_it() {
    let object = r#"{"a":1}"#;
    for message in [
        json!({ "content": "Sure", "tool_calls": [tool_call("pick", object)] }),
        json!({ "tool_calls": [{ "function": { "arguments": { "a": 1 } } }] }),
        json!({ "tool_calls": [tool_call("other", "{}"), tool_call("pick", object), tool_call("pick", "{\"a\": 1}")] }),
        json!({ "content": format!("<think>{{\"a\":2}}</think>```json\n{object}\n```"), "tool_calls": [] }),
    ] {
        let reply = read("", ResponseFormat::Json(shape()), completion(message, "tool_calls")).await;
        assert_eq!((reply.finish, reply.text.as_str(), reply.state), (Finish::Done, object, None));
    }
}

#[tokio::test]
async fn prose_broken_json_and_conflicting_calls_are_asked_for_again_and_not_replayed() {
    let good = json!({ "tool_calls": [tool_call("pick", "{}")] });
    for bad in [
        json!({ "content": "broken" }),
        json!({ "content": null }),
        json!({ "tool_calls": [tool_call("pick", "{broken")] }),
        json!({ "tool_calls": [tool_call("pick", "{}"), tool_call("pick", "{\"broken\": 1}")] }),
    ] {
        let messages = [bad, good.clone()];
        let server = Server::new(move |count, _| status(200, completion(messages[count].clone(), "tool_calls"))).await;
        let again = Arc::new(Template::load(&Assets::default(), "again").unwrap());
        let asker = ValidatingModel { inner: server.model(""), seed: 1, again };
        let answer = asker.ask(request(opening(), ResponseFormat::Json(shape())), parse_json::<Value>).await.unwrap();
        assert!(answer.reasks == 1 && !server.body(1).to_string().contains("broken"));
    }
}

#[tokio::test]
async fn usage_is_read_in_each_dialect_and_is_unknown_when_missing() {
    let counts = |input, cached, output, reasoning| Some(Usage { input, cached, output, reasoning, cache_write: 0 });
    for (usage, expected) in [
        (Value::Null, None),
        (json!({ "prompt_tokens": 0, "completion_tokens": 0 }), None),
        (json!({ "prompt_tokens": -1, "completion_tokens": "many" }), None),
        (json!({ "prompt_tokens": 9, "completion_tokens": 2, "prompt_cache_hit_tokens": 4 }), counts(9, 4, 2, 0)),
        (json!({ "prompt_tokens": 9, "completion_tokens": 2, "total_tokens": 16 }), counts(9, 0, 7, 5)),
        (
            json!({ "prompt_tokens": 9, "prompt_tokens_details": { "cached_tokens": 3 },
                    "completion_tokens": 5, "completion_tokens_details": { "reasoning_tokens": 4 } }),
            counts(9, 3, 5, 4),
        ),
    ] {
        let body =
            json!({ "model": "m-2", "novel": 1, "usage": usage, "choices": [{ "message": { "content": "Hi" } }] });
        let reply = read("", ResponseFormat::Text, format!("\n\n{body}")).await;
        assert_eq!((reply.usage, reply.served_by.as_deref()), (expected, Some("m-2")));
    }
}

#[tokio::test]
async fn the_responses_api_has_the_same_outcomes() {
    let message = |part: Value| json!([{ "type": "message", "content": [part] }]);
    let incomplete = |reason| json!({ "status": "incomplete", "incomplete_details": { "reason": reason } });
    for (body, finish) in [
        (json!({ "error": null, "output": message(json!({ "type": "output_text", "text": "Hi" })) }), Finish::Done),
        (json!({ "output": message(json!({ "type": "refusal", "refusal": "No" })) }), Finish::Filtered),
        (incomplete("content_filter"), Finish::Filtered),
        (incomplete("max_output_tokens"), Finish::Truncated),
    ] {
        let reply = read("api = 'responses'", ResponseFormat::Text, body).await;
        assert_eq!((reply.finish, reply.state), (finish, None));
    }
    for body in [json!({ "status": "failed", "error": { "code": "server_error" } }), json!({ "output": [] })] {
        let outcome = Server::always(200, body).await.call("api = 'responses'\nretries = 0").await;
        assert!(matches!(outcome, Err(CallError::Unavailable(_))));
    }
}

#[tokio::test]
async fn a_server_that_takes_only_streams_is_asked_for_one_from_then_on() {
    let chunk = |text| json!({ "choices": [{ "delta": { "content": text } }] });
    let server = Server::new(move |_, body| match body["stream"] == true {
        true => status(200, format!("data: {}\n\ndata: {}\n\ndata: [DONE]\n\n", chunk("Hel"), chunk("lo"))),
        false => status(400, "only streaming is supported"),
    })
    .await;
    let model = server.model("");
    for _ in 0..2 {
        assert_eq!(model.call(&hello()).await.unwrap().text, "Hello");
    }
    assert_eq!((server.calls(), &server.body(2)["stream_options"]["include_usage"]), (3, &json!(true)));
}

#[tokio::test]
async fn a_counsellors_tool_call_is_an_event_and_goes_back_with_a_result() {
    let call =
        json!({ "type": "function_call", "call_id": "c1", "name": "handoff", "arguments": "{\"to\":\"nurse\"}" });
    let chat = completion(json!({ "tool_calls": [tool_call("handoff", "{\"to\":\"nurse\"}")] }), "tool_calls");
    let chat_result = json!({ "role": "tool", "content": "ok", "tool_call_id": "call_from_server" });
    let output = json!({ "type": "function_call_output", "call_id": "c1", "output": "ok" });
    for (table, body, list, result) in
        [("", chat, "messages", chat_result), ("api = 'responses'", json!({ "output": [call] }), "input", output)]
    {
        let server = Server::always(200, body).await;
        let mut request = hello();
        request.position.role = Role::Counsellor;
        let reply = server.model(table).call(&request).await.unwrap();
        assert_eq!(reply.events, [crate::record::Event::new("handoff", json!({ "to": "nurse" }))]);
        request
            .turns
            .extend([Turn::Assistant { text: reply.text.into(), state: reply.state }, Turn::User("Hm".into())]);
        server.model(table).call(&request).await.unwrap();
        assert_eq!(server.body(1)[list][3], result);
    }
}
