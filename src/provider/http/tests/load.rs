use futures::future::join_all;
use tokio::sync::Semaphore;

use super::*;

async fn many(model: &Arc<dyn Model>, count: usize) -> Vec<Result<Reply, CallError>> {
    let request = hello();
    join_all((0..count).map(|_| model.call(&request))).await
}

#[tokio::test]
async fn one_failure_in_five_loses_no_call() {
    let server = Server::new(|count, _| match crate::base::draw::digest(&count) % 10 {
        0 => status(429, ""),
        1 => status(500, ""),
        _ => says("Hi"),
    })
    .await;
    assert!(many(&server.model(""), 300).await.iter().all(Result::is_ok));
    assert!(server.calls() > 340);
}

#[tokio::test]
async fn a_server_with_little_room_gets_every_call_through() {
    let room = Arc::new(Semaphore::new(3));
    let server = Server::with(move |_, _| {
        let place = room.clone().try_acquire_owned();
        async move {
            let Ok(_place) = place else { return status(429, "") };
            tokio::time::sleep(Duration::from_millis(5)).await;
            says("Hi")
        }
    })
    .await;
    assert!(many(&server.model("concurrency = 32"), 100).await.iter().all(Result::is_ok));
    assert!(server.calls() < 200, "{}", server.calls());
}

#[tokio::test]
async fn a_model_that_hangs_or_fails_does_not_hold_up_another() {
    let server = Server::with(async |_, body| match body["model"].as_str() {
        Some("hangs") => std::future::pending().await,
        Some("fails") => ([("retry-after", "600")], status(429, "")).into_response(),
        _ => says("Hi"),
    })
    .await;
    for name in ["hangs", "fails"] {
        let connection = server.open("concurrency = 8");
        let well = connection.model(settings("well"), Route::Named);
        let bad = connection.model(settings(name), Route::Named);
        well.call(&hello()).await.unwrap();
        let before = server.calls();
        tokio::spawn(async move { many(&bad, 50).await });
        until(|| server.calls() >= before + 7).await;
        assert!(many(&well, 20).await.iter().all(Result::is_ok));
    }
}

#[tokio::test]
async fn a_stop_interrupts_waiting_calls_and_lets_those_on_the_wire_finish() {
    let release = CancellationToken::new();
    let released = release.clone();
    let server = Server::with(move |count, _| {
        let released = released.clone();
        async move {
            if count == 0 {
                return status(500, "");
            }
            released.cancelled().await;
            says("Hi")
        }
    })
    .await;
    let model = server.model("concurrency = 1\nbackoff_ms = 600000");
    let stop = async {
        until(|| server.calls() == 2).await;
        server.stop.cancel();
        release.cancel();
    };
    let (outcomes, ()) = tokio::join!(many(&model, 3), stop);
    let faults: Vec<_> = outcomes.into_iter().map(Result::err).collect();
    assert_eq!(faults, [Some(CallError::Interrupted), None, Some(CallError::Interrupted)]);
    assert_eq!(server.calls(), 2);
}

#[tokio::test]
async fn a_model_that_always_hangs_is_halted_without_trying_its_whole_queue() {
    let server = Server::with(|_, _| std::future::pending()).await;
    let outcomes = many(&server.model("concurrency = 4\nretries = 2\ntimeout_s = 0.05"), 100).await;
    assert!(
        outcomes.iter().all(|outcome| matches!(outcome, Err(CallError::Halted(text)) if text.contains("timeout_s")))
    );
    assert!(server.calls() < 50, "{}", server.calls());
}
