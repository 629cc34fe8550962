use std::convert::Infallible;
use std::time::Instant;

use axum::body::Body;
use futures::{StreamExt, stream};

use super::*;

#[tokio::test]
async fn a_passing_fault_is_retried_with_the_same_bytes() {
    let faults = [
        (
            429,
            r#"[{"error": {"code": 429, "message": "You exceeded your current quota", "status": "RESOURCE_EXHAUSTED"}}]"#,
        ),
        (500, ""),
        (502, "<html>Bad gateway</html>"),
        (503, r#"{"error": {"code": 503, "message": "Loading model"}}"#),
        (529, r#"{"type": "error", "error": {"type": "overloaded_error"}}"#),
        (408, "null"),
        (200, r#"{"error": {"code": 502, "message": "upstream"}}"#),
        (200, r#"{"choices": [{"error": {"message": "lost"}, "message": {"content": "Hal"}}]}"#),
        (200, r#"{"choices": []}"#),
        (200, r#"{"choices": [{"message": {"content": "Hal"}, "finish_reason": "error"}]}"#),
        (200, r#"{"choices": [{"message": {"content": "Hal"}, "finish_reason": "abort"}]}"#),
        (200, r#"{"choices": [{"mess"#),
        (200, "\n\n"),
    ];
    for (code, body) in faults {
        let server = Server::new(move |count, _| if count < 2 { status(code, body) } else { says("Hi") }).await;
        assert_eq!(server.call("").await.unwrap().text, "Hi", "{body}");
        let seen = server.seen.lock().unwrap();
        assert!(seen.len() == 3 && seen.iter().all(|request| request.bytes == seen[0].bytes), "{body}");
    }
}

#[tokio::test]
async fn a_wait_is_at_least_as_long_as_told_even_for_a_402() {
    for code in [429, 402] {
        let wait = move || ([("retry-after-ms", "80")], status(code, "")).into_response();
        let server = Server::new(move |count, _| if count == 0 { wait() } else { says("Hi") }).await;
        let began = Instant::now();
        assert!(server.call("").await.is_ok() && began.elapsed() >= Duration::from_millis(80));
    }
    let server = Server::new(|_, _| ([("retry-after", "86400")], status(429, "")).into_response()).await;
    assert!(matches!(server.call("").await, Err(CallError::Halted(text)) if text.contains("86400 s")));
}

#[tokio::test]
async fn no_money_a_bad_key_or_no_such_model_halts_without_another_call() {
    for (code, body, advice) in [
        (429, r#"{"error": {"code": "insufficient_quota", "message": "No"}}"#, "add credit"),
        (402, "", "add credit"),
        (422, r#"{"error": {"type": "budget_exceeded"}}"#, "add credit"),
        (200, r#"{"error": {"code": 402, "message": "No"}}"#, "add credit"),
        (400, r#"{"error": {"message": "You have reached your specified API usage limits."}}"#, "add credit"),
        (400, r#"{"error": {"message": "anthropic-workspace-id is required"}}"#, "headers = {"),
        (401, "<html></html>", "LAB_KEY"),
        (400, r#"[{"error": {"code": 400, "message": "API key not valid"}}]"#, "LAB_KEY"),
        (404, r#"{"object": "error", "code": 404, "message": "No"}"#, "model's name"),
    ] {
        let server = Server::always(code, body).await;
        let model = server.model("api_key_env = 'LAB_KEY'");
        let first = model.call(&hello()).await;
        assert!(
            matches!(&first, Err(CallError::Halted(text) | CallError::NotFound(text)) if text.contains(advice)),
            "{first:?}"
        );
        assert_eq!(matches!(first, Err(CallError::NotFound(_))), code == 404);
        assert_eq!((model.call(&hello()).await, server.calls()), (first, 1));
    }
}

#[tokio::test]
async fn a_request_that_cannot_succeed_fails_alone_and_at_once() {
    for (code, body, cause) in [
        (403, "<html>Blocked</html>", "HTML"),
        (400, r#"{"error": {"code": 400, "type": "exceed_context_size_error"}}"#, "context_size"),
        (500, r#"{"error": {"message": "the request exceeds the available context size"}}"#, "context size"),
        (500, r#"{"error": {"message": "Jinja Exception: roles must alternate"}}"#, "alternate"),
        (429, r#"{"error": {"message": "Request too large for m"}}"#, "too large"),
        (413, "", "HTTP 413"),
        (422, r#"{"detail": [{"msg": "extra field"}]}"#, "extra field"),
    ] {
        let server = Server::new(move |count, _| if count == 0 { status(code, body) } else { says("Hi") }).await;
        let model = server.model("");
        let first = model.call(&hello()).await;
        assert!(matches!(&first, Err(CallError::Rejected(text)) if text.contains(cause)), "{first:?}");
        assert!(model.call(&hello()).await.is_ok());
    }
}

#[tokio::test]
async fn a_reply_that_hangs_drips_or_never_ends_is_cut_off() {
    let endless = |size: usize, pause: u64| {
        let chunks = stream::repeat(Bytes::from(vec![b' '; size])).then(move |chunk| async move {
            tokio::time::sleep(Duration::from_millis(pause)).await;
            Ok::<_, Infallible>(chunk)
        });
        Body::from_stream(chunks).into_response()
    };
    for (server, table, limit) in [
        (Server::with(|_, _| std::future::pending()).await, "timeout_s = 0.05", "timeout_s"),
        (Server::new(move |_, _| endless(1, 5)).await, "timeout_s = 0.05", "timeout_s"),
        (Server::new(move |_, _| endless(1 << 18, 0)).await, "max_reply_mb = 1", "max_reply_mb"),
    ] {
        let outcome = server.call(&format!("retries = 1\n{table}")).await;
        assert!(matches!(&outcome, Err(CallError::Unavailable(text)) if text.contains(limit)), "{outcome:?}");
    }
}

#[tokio::test]
async fn a_reset_connection_is_retried() {
    let (listener, server) = Server::bind().await;
    tokio::spawn(async move {
        listener.accept().await.unwrap().0.readable().await.unwrap();
        axum::serve(listener, axum::Router::new().fallback(async || says("Hi"))).await
    });
    assert_eq!(server.call("").await.unwrap().text, "Hi");
}

#[tokio::test]
async fn a_server_that_was_never_there_halts_long_before_retries_are_used_up() {
    // Bound but not listening, so the port is ours and refuses connections.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}/v1", socket.local_addr().unwrap());
    let server = Server { url, seen: Arc::default(), stop: CancellationToken::new() };
    let outcome = server.call("retries = 1000").await;
    assert!(matches!(&outcome, Err(CallError::Halted(text)) if text.contains(&server.url)), "{outcome:?}");
}

#[tokio::test]
async fn a_model_halts_when_many_calls_in_a_row_use_up_their_retries() {
    let server = Server::new(|count, _| if count == 14 { says("Hi") } else { status(500, "down") }).await;
    let model = server.model("retries = 1");
    for call in 0..15 {
        let expected = (call != 7).then(|| CallError::Unavailable("HTTP 500: down (after 1 retries)".into()));
        assert_eq!(model.call(&hello()).await.err(), expected);
    }
    assert!(matches!(model.call(&hello()).await, Err(CallError::Halted(_))));
}

#[tokio::test]
async fn error_text_is_short_and_holds_no_key_id_or_control_character() {
    let message = format!("\u{1b}[2J {KEY} req_0123456789 {}{KEY}{}", "x".repeat(365), "y".repeat(9000));
    let server = Server::always(400, json!({ "error": { "message": message } })).await;
    let Err(CallError::Rejected(text)) = server.call("api_key_env = 'K'").await else { panic!() };
    assert!(text.starts_with("HTTP 400: \u{fffd}[2J [secret] [id] x") && !text.contains("sk-") && text.len() < 420);
    let server = Server::new(|_, _| says(KEY)).await;
    assert_eq!(server.call("headers_env = { X-Auth = 'K' }").await.unwrap().text, "[secret]");
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let other = Server::new(|_, _| says("Hi")).await;
    let url = other.url.clone();
    let server = Server::new(move |_, _| ([("location", url.clone())], status(307, "")).into_response()).await;
    assert!(
        matches!(server.call("api_key_env = 'K'").await, Err(CallError::NotFound(text)) if text.contains("redirect"))
    );
    assert_eq!(other.calls(), 0);
}
