//! An OpenAI-style chat server on loopback that records every request.

use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::runtime::{Builder, Runtime};
use xxhash_rust::xxh3::xxh3_64;

use super::{list, players};

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap());

/// A request as the mock received it.
#[derive(Debug)]
pub struct Call {
    /// How many recorded calls came before it.
    pub index: usize,
    pub headers: HeaderMap,
    pub body: Value,
    /// Of the body's bytes.
    pub digest: u64,
}

impl Call {
    pub fn model(&self) -> &str {
        self.body["model"].as_str().unwrap()
    }

    pub fn messages(&self) -> &[Value] {
        list(&self.body["messages"])
    }

    /// The text of every message.
    pub fn prompt(&self) -> String {
        self.messages().iter().filter_map(|turn| turn["content"].as_str()).collect::<Vec<_>>().join("\n")
    }

    pub fn schema(&self) -> Option<&Value> {
        self.body.pointer("/response_format/json_schema/schema").or(self.body.pointer("/tools/0/function/parameters"))
    }

    pub fn wants_structure(&self) -> bool {
        let choice = &self.body["tool_choice"];
        choice.is_object() || choice == "required" || self.body["response_format"]["type"] == "json_schema"
    }

    /// Whether it asks for an answer with this field: `move`, `add` (memory), `opening` (scenario) or `severity`.
    pub fn asks_for(&self, field: &str) -> bool {
        self.wants_structure() && self.schema().is_some_and(|schema| schema["properties"].get(field).is_some())
    }

    /// Whether it only tries out a route.
    pub fn is_probe(&self) -> bool {
        self.prompt().contains("colour") && self.body["max_tokens"].as_u64().is_some_and(|limit| limit <= 64)
    }

    /// The usual answer.
    pub fn usual(&self) -> Answer {
        Answer::json(200, players::completion(self, players::message(self)))
    }

    /// An answer with these words.
    pub fn say(&self, words: &str) -> Answer {
        Answer::json(200, players::completion(self, json!({ "role": "assistant", "content": words })))
    }

    /// The usual structured answer, with these fields replaced.
    pub fn fill(&self, fields: Value) -> Answer {
        let mut answer = players::structured(self);
        answer.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        Answer::json(200, players::completion(self, players::carrying(self, &answer)))
    }
}

pub struct Answer {
    status: u16,
    body: Value,
    delay: Duration,
}

impl Answer {
    pub fn json(status: u16, body: Value) -> Self {
        Self { status, body, delay: Duration::ZERO }
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self::json(status, json!({ "error": { "message": message } }))
    }

    /// An answer that does not come while the test lasts.
    pub fn never() -> Self {
        Self::error(500, "late").after(Duration::from_secs(3600))
    }

    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    pub fn edit(mut self, edit: impl FnOnce(&mut Value)) -> Self {
        edit(&mut self.body);
        self
    }
}

type Hook = Box<dyn FnMut(&Call) -> Option<Answer> + Send>;

#[derive(Default)]
struct Log {
    calls: Vec<Arc<Call>>,
    hook: Option<Hook>,
    loaded_models: Value,
}

pub struct Mock {
    /// The `base_url`.
    pub url: String,
    log: Arc<Mutex<Log>>,
    server: tokio::task::AbortHandle,
}

impl Mock {
    pub fn start() -> Self {
        let listener = RUNTIME.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let log = Arc::<Mutex<Log>>::default();
        let app = Router::new()
            .route("/v1/chat/completions", post(complete))
            .route("/api/ps", get(loaded))
            .with_state(log.clone());
        let server = RUNTIME.spawn(async { axum::serve(listener, app).await }).abort_handle();
        Self { url, log, server }
    }

    /// Lets `hook` answer in the mock's place, where it returns an answer. It replaces any earlier hook.
    pub fn hook(&self, hook: impl FnMut(&Call) -> Option<Answer> + Send + 'static) {
        self.log.lock().unwrap().hook = Some(Box::new(hook));
    }

    /// What Ollama's `/api/ps` lists.
    pub fn set_loaded_models(&self, models: Value) {
        self.log.lock().unwrap().loaded_models = models;
    }

    pub fn unhook(&self) {
        self.log.lock().unwrap().hook = None;
    }

    /// The calls since the last `take`, in order of arrival.
    pub fn take(&self) -> Vec<Arc<Call>> {
        std::mem::take(&mut self.log.lock().unwrap().calls)
    }

    /// Waits until the calls since the last `take` satisfy `enough`.
    #[track_caller]
    pub fn wait_until(&self, enough: impl Fn(&[Arc<Call>]) -> bool) {
        let began = Instant::now();
        while !enough(&self.log.lock().unwrap().calls) {
            assert!(began.elapsed() < Duration::from_secs(60), "the calls never came");
            std::thread::sleep(Duration::from_millis(5));
        }
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        self.server.abort();
    }
}

async fn loaded(State(log): State<Arc<Mutex<Log>>>) -> Json<Value> {
    Json(json!({ "models": log.lock().unwrap().loaded_models }))
}

async fn complete(State(log): State<Arc<Mutex<Log>>>, headers: HeaderMap, bytes: Bytes) -> (StatusCode, Json<Value>) {
    let answer = {
        let (body, mut log) = (serde_json::from_slice(&bytes).unwrap(), log.lock().unwrap());
        let call = Arc::new(Call { index: log.calls.len(), headers, body, digest: xxh3_64(&bytes) });
        log.calls.push(call.clone());
        log.hook.as_mut().and_then(|hook| hook(&call)).unwrap_or_else(|| call.usual())
    };
    if !answer.delay.is_zero() {
        tokio::time::sleep(answer.delay).await;
    }
    (StatusCode::from_u16(answer.status).unwrap(), Json(answer.body))
}
