use super::*;

fn marked(blocks: &Value, field: &str) -> Vec<(String, bool)> {
    let block = |block: &Value| (block["text"].as_str().unwrap().to_owned(), block.get(field).is_some());
    blocks.as_array().unwrap().iter().map(block).collect()
}

#[tokio::test]
async fn a_growing_message_is_sent_in_pieces_with_the_latest_three_marked() {
    let server = Server::new(|_, _| says("Hi")).await;
    let turns = vec![Turn::System("Rules".into()), Turn::User("a b c d task".into())];
    let growing = Request { reuse: Reuse::UpTo(vec![2, 4, 6, 8]), ..request(turns, ResponseFormat::Text) };
    let pieces = [("a ", false), ("b ", true), ("c ", true), ("d ", true), ("task", false)];
    let pieces = pieces.map(|(text, is_marked)| (text.to_owned(), is_marked));
    for (model, field) in [("anthropic/claude", "cache_control"), ("openai/gpt-6", "prompt_cache_breakpoint")] {
        server.open("preset = 'openrouter'").model(settings(model), Route::Named).call(&growing).await.unwrap();
        let body = server.body(server.calls() - 1);
        assert_eq!(marked(&body["messages"][0]["content"], field), [("Rules".to_owned(), true)]);
        assert_eq!(marked(&body["messages"][1]["content"], field), pieces);
        assert_eq!(body["prompt_cache_options"]["mode"] == "explicit", model.starts_with("openai"));
    }
    server.model("").call(&growing).await.unwrap();
    assert_eq!(server.body(2)["messages"][1]["content"], "a b c d task");
}

#[tokio::test]
async fn a_server_that_refuses_marks_is_sent_none_from_then_on() {
    let server = Server::new(|_, body| match body.get("prompt_cache_options") {
        Some(_) => status(400, "Unknown parameter: 'prompt_cache_options'"),
        None => says("Hi"),
    })
    .await;
    let model = server.model("cache = 'openai'");
    for calls in [2, 3] {
        assert_eq!((model.call(&hello()).await.unwrap().text.as_str(), server.calls()), ("Hi", calls));
    }
}
