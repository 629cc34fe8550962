use super::*;

/// Asks for a structured answer, and then for text beside it.
pub(super) async fn two_turns(server: &Server, table: &str, route: Route) -> (Value, Value) {
    let model = server.open(table).model(settings("m"), route);
    let reply = model.call(&request(opening(), ResponseFormat::Json(shape()))).await.unwrap();
    let mut turns = opening();
    turns.push(Turn::Call { answer: reply.text.into(), result: "Go on".into(), state: reply.state });
    model.call(&conversation(turns, ResponseFormat::TextBeside(shape()))).await.unwrap();
    (server.body(server.calls() - 2), server.body(server.calls() - 1))
}

#[tokio::test]
async fn every_route_only_adds_to_the_end_of_the_prompt() {
    let server = Server::new(|_, _| says("{}")).await;
    for (route, choice, format) in [
        (Route::Named, json!({ "type": "function", "function": { "name": "pick" } }), None),
        (Route::Required, json!("required"), None),
        (Route::Auto, json!("auto"), None),
        (Route::JsonSchema, Value::Null, Some("json_schema")),
        (Route::JsonObject, Value::Null, Some("json_object")),
    ] {
        let (first, second) = two_turns(&server, "", route).await;
        assert_eq!((&first["tool_choice"], first["response_format"]["type"].as_str()), (&choice, format));
        assert_eq!(first["tools"], second["tools"]);
        assert!(second.get("response_format").is_none());
        let (before, after) = (first["messages"].as_array().unwrap(), second["messages"].as_array().unwrap());
        assert!(after.starts_with(before));
        assert_eq!(before[0]["content"].as_str().unwrap().contains("\"pattern\""), route == Route::JsonObject);
        assert_eq!(before[1]["content"] != "Hello", matches!(route, Route::Auto | Route::JsonObject));
        let expected = if route.uses_tools() {
            assert_eq!(second["tool_choice"], "none");
            let call =
                json!({ "type": "function", "id": "c00000002", "function": { "name": "pick", "arguments": "{}" } });
            [
                json!({ "role": "assistant", "content": null, "tool_calls": [call] }),
                json!({ "role": "tool", "content": "Go on", "tool_call_id": "c00000002" }),
            ]
        } else {
            [json!({ "role": "assistant", "content": "{}" }), json!({ "role": "user", "content": "Go on" })]
        };
        assert_eq!(after[2..], expected);
    }
}

#[tokio::test]
async fn opaque_state_goes_back_with_its_turn_even_from_the_journal() {
    let mut call = tool_call("pick", "{}");
    call["extra_content"] = json!({ "google": { "thought_signature": "s" } });
    let message = json!({ "reasoning_content": "hm", "reasoning_details": [{ "data": "d" }], "tool_calls": [call] });
    let server = Server::always(200, completion(message.clone(), "tool_calls")).await;
    let (_, second) = two_turns(&server, "", Route::Named).await;
    let replayed = &second["messages"][2];
    assert_eq!(replayed["reasoning_content"], "hm");
    assert_eq!(replayed["reasoning_details"], message["reasoning_details"]);
    assert_eq!(replayed["tool_calls"][0]["extra_content"], call["extra_content"]);
    assert_eq!(second["messages"][3]["tool_call_id"], "call_from_server");
    let (_, second) = two_turns(&server, "preset = 'vllm'", Route::Named).await;
    assert!(second["messages"][2].get("reasoning_content").is_none());
}

#[tokio::test]
async fn the_responses_api_replays_output_items_and_stores_nothing() {
    let reasoning = json!({ "type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "e" });
    let call = |id| json!({ "type": "function_call", "call_id": id, "name": "pick", "arguments": "{}" });
    let result = |id| json!({ "type": "function_call_output", "call_id": id, "output": [{ "type": "input_text", "text": "Go on", "prompt_cache_breakpoint": { "mode": "explicit" } }] });
    let server = Server::always(200, json!({ "output": [reasoning, call("a"), call("b")] })).await;
    let (first, second) = two_turns(&server, "preset = 'openai'", Route::Named).await;
    assert_eq!(server.seen.lock().unwrap()[0].uri, "/v1/responses");
    assert_eq!(first["tool_choice"], json!({ "type": "function", "name": "pick" }));
    assert!(first["tools"][0]["name"] == "pick" && first["tools"][0]["type"] == "function" && first["store"] == false);
    assert!(first.get("seed").is_none() && first.get("temperature").is_none());
    assert_eq!(second["input"].as_array().unwrap()[2..], [reasoning, call("a"), result("a")]);

    let server = Server::always(200, json!({ "output": [call("a")] })).await;
    let (_, second) = two_turns(&server, "preset = 'openai'", Route::Named).await;
    assert_eq!(second["input"].as_array().unwrap()[2..], [call("c00000002"), result("c00000002")]);
    let (first, _) = two_turns(&server, "preset = 'openai'", Route::JsonSchema).await;
    assert!(first["text"]["format"]["type"] == "json_schema" && first["text"]["format"]["schema"] == shape().schema);
}

#[tokio::test]
async fn fields_follow_the_endpoints_settings_and_params_win() {
    let server = Server::new(|_, _| says("{}")).await;
    let sent = async |table: &str, settings: Settings, temperature| {
        let request = Request { seed: 7, temperature, user: Some("u".into()), ..hello() };
        server.open(table).model(settings, Route::Named).call(&request).await.unwrap();
        let seen = server.seen.lock().unwrap();
        String::from_utf8_lossy(&seen.last().unwrap().bytes).split_once("}],").unwrap().1.to_owned()
    };
    let own = Settings { temperature: Some(0.5), max_tokens: Some(9), ..settings("m") };
    let params = Settings { params: json!({ "seed": 1, "top_k": 2 }).as_object().unwrap().clone(), ..settings("m") };
    assert_eq!(sent("", settings("m"), None).await, r#""temperature":1.0,"seed":7,"user":"u"}"#);
    assert_eq!(sent("", params, Some(0.0)).await, r#""temperature":0.0,"user":"u","seed":1,"top_k":2}"#);
    assert_eq!(sent("preset = 'mistral'", settings("m"), None).await, r#""temperature":1.0,"random_seed":7}"#);
    assert_eq!(
        sent("preset = 'azure'\napi = 'chat'\ncache = 'none'\nseed_field = 'random_seed'", own, Some(0.0)).await,
        r#""temperature":0.5,"max_completion_tokens":9,"random_seed":7,"user":"u"}"#
    );
}

#[tokio::test]
async fn a_stripped_keyword_leaves_a_field_of_the_same_name() {
    let server = Server::new(|_, _| says("{}")).await;
    let (first, _) = two_turns(&server, "strip_keywords = ['pattern']", Route::Named).await;
    let tool = &first["tools"][0]["function"];
    assert_eq!(tool["parameters"]["properties"], json!({ "pattern": { "type": "string" } }));
    assert_eq!(tool["strict"], true);
}

#[tokio::test]
async fn a_key_goes_only_where_the_endpoint_names_it() {
    let server = Server::new(|_, _| says("Hi")).await;
    let product = "headers = { X-Team = 'a' }\nheaders_env = { X-Auth = 'K' }\nquery = { api-version = '1' }";
    for table in
        ["preset = 'openrouter'", "api_key_env = 'K'", "preset = 'azure'\napi = 'chat'\napi_key_env = 'K'", product]
    {
        server.call(table).await.unwrap();
    }
    let seen = server.seen.lock().unwrap();
    assert!(seen[0].uri == "/v1/chat/completions" && !seen[0].headers.contains_key("authorization"));
    assert_eq!(seen[1].headers["authorization"], format!("Bearer {KEY}"));
    assert!(seen[2].headers["api-key"] == KEY && !seen[2].headers.contains_key("authorization"));
    assert!(seen[3].headers["x-team"] == "a" && seen[3].headers["x-auth"] == KEY);
    assert_eq!(seen[3].uri, "/v1/chat/completions?api-version=1");
}
