//! The client against a faulty server on loopback.

mod anthropic;
mod bills;
mod faults;
mod load;
mod marks;
mod replies;
mod requests;
mod routes;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::Bytes;
use axum::response::{IntoResponse, Response};
use http::{HeaderMap, StatusCode, Uri};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::transport::Transport;
use super::{Connection, Endpoint, Route, Settings};
use crate::base::assets::Assets;
use crate::model::{CallError, Finish, Model, OutputSchema, Position, Reply, Request, ResponseFormat, Reuse, Turn};
use crate::record::Role;

/// The value of every environment variable.
const KEY: &str = "sk-test-0123456789abcdef";

struct Seen {
    uri: Uri,
    headers: HeaderMap,
    bytes: Bytes,
}

struct Server {
    url: String,
    seen: Arc<Mutex<Vec<Seen>>>,
    stop: CancellationToken,
}

impl Server {
    /// `respond` is given the number of earlier requests, and this one's body.
    async fn with<F: Future<Output = Response> + Send + 'static>(
        respond: impl Fn(usize, Value) -> F + Send + Sync + 'static,
    ) -> Self {
        let (listener, server) = Self::bind().await;
        let (seen, respond) = (server.seen.clone(), Arc::new(respond));
        let handler = move |uri: Uri, headers: HeaderMap, bytes: Bytes| {
            let mut seen = seen.lock().unwrap();
            let response = respond(seen.len(), serde_json::from_slice(&bytes).unwrap());
            seen.push(Seen { uri, headers, bytes });
            response
        };
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(handler)).into_future());
        server
    }

    async fn new(respond: impl Fn(usize, Value) -> Response + Send + Sync + 'static) -> Self {
        Self::with(move |count, body| std::future::ready(respond(count, body))).await
    }

    async fn always(code: u16, body: impl ToString) -> Self {
        let body = body.to_string();
        Self::new(move |_, _| status(code, &body)).await
    }

    async fn bind() -> (TcpListener, Self) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/v1/", listener.local_addr().unwrap());
        (listener, Self { url, seen: Arc::default(), stop: CancellationToken::new() })
    }

    fn open(&self, table: &str) -> Arc<Connection> {
        let mut table: Endpoint = toml::from_str(table).unwrap();
        table.base_url = Some(self.url.clone());
        table.backoff_ms.get_or_insert(1);
        let endpoint = Endpoint::resolve("lab", Some(&table)).unwrap();
        let transport = Transport::new("lab", &endpoint, |_| Some(KEY.into())).unwrap();
        Connection::over(transport, "lab", &endpoint, &Assets::default(), self.stop.clone()).unwrap()
    }

    fn model(&self, table: &str) -> Arc<dyn Model> {
        self.open(table).model(settings("m"), Route::Named)
    }

    async fn call(&self, table: &str) -> Result<Reply, CallError> {
        self.model(table).call(&hello()).await
    }

    fn calls(&self) -> usize {
        self.seen.lock().unwrap().len()
    }

    fn body(&self, index: usize) -> Value {
        serde_json::from_slice(&self.seen.lock().unwrap()[index].bytes).unwrap()
    }
}

fn settings(model: &str) -> Settings {
    Settings { model: model.into(), ..Settings::default() }
}

fn request(turns: Vec<Turn>, format: ResponseFormat) -> Request {
    Request::new(Position::outside_sessions(Role::Judge, "", crate::model::Step::Reply), turns, format)
}

fn conversation(turns: Vec<Turn>, format: ResponseFormat) -> Request {
    Request { reuse: Reuse::Conversation, ..request(turns, format) }
}

fn opening() -> Vec<Turn> {
    vec![Turn::System("Rules".into()), Turn::User("Hello".into())]
}

fn hello() -> Request {
    request(opening(), ResponseFormat::Text)
}

fn shape() -> Arc<OutputSchema> {
    let schema = json!({ "type": "object", "properties": { "pattern": { "type": "string", "pattern": "a" } } });
    Arc::new(OutputSchema::new("pick", "Picks.", schema))
}

fn status(code: u16, body: impl ToString) -> Response {
    (StatusCode::from_u16(code).unwrap(), body.to_string()).into_response()
}

fn completion(message: Value, finish: &str) -> Value {
    json!({ "choices": [{ "message": message, "finish_reason": finish }] })
}

fn says(text: &str) -> Response {
    status(200, completion(json!({ "content": text }), "stop"))
}

fn tool_call(name: &str, arguments: impl Into<Value>) -> Value {
    json!({ "id": "call_from_server", "function": { "name": name, "arguments": arguments.into() } })
}

async fn until(condition: impl Fn() -> bool) {
    while !condition() {
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
}
