//! One HTTP exchange (through async-openai, for OpenAI's APIs) under a deadline and a size cap. Only this file holds secrets.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use async_openai::Client;
use async_openai::config::Config;
use async_openai::error::OpenAIError;
use async_openai::middleware::HttpRequestFactory;
use http::{HeaderMap, HeaderName, HeaderValue};
use regex::Regex;
use reqwest::Url;
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use serde_json::value::RawValue;

use super::endpoint::{Api, Endpoint};
use super::error::{HttpError, Kind};
use super::stream;
use crate::base::error::{Error, Result};
use crate::base::text::{SHORTEST_REAL_KEY, shortened, without_secrets};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const ANTHROPIC_VERSION: &str = "2023-06-01";
const LONGEST_MESSAGE: usize = 400;

/// Request ids differ between two runs that failed in the same way.
static REQUEST_ID: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new("req_[0-9A-Za-z]{8,}|[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}").ok());

pub(super) struct Transport {
    client: Client<Address>,
    wire: Arc<Wire>,
    secrets: Vec<SecretString>,
}

/// In place of async-openai's own config, which sends `OPENAI_API_KEY` to any address.
struct Address {
    base: String,
    headers: HeaderMap,
    query: Vec<(String, String)>,
    /// The trait asks for a key, but ours travels in `headers`.
    no_key: SecretString,
}

/// In place of async-openai's own executor, which retries by itself and hides statuses and headers.
struct Wire {
    http: reqwest::Client,
    max_reply_mb: usize,
    answered: AtomicBool,
}

impl Transport {
    pub fn new(name: &str, endpoint: &Endpoint, environment: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let invalid = |problem: String| Error::Invalid(format!("endpoint `{name}`: {problem}"));
        if let Some(keys) = &endpoint.withheld {
            return Err(invalid(format!(
                "the run folder does not keep its `{}`; fill that in, and remove `withheld`",
                keys.join("`, `")
            )));
        }
        let (headers, secrets) = headers(endpoint, environment).map_err(invalid)?;
        let http = http_client(endpoint.url()).map_err(invalid)?;
        let query = endpoint.query.clone().into_iter().flatten().collect();
        let address = Address { base: endpoint.url().to_owned(), headers, query, no_key: SecretString::default() };
        let max_reply_mb = endpoint.max_reply_mb.unwrap_or(8);
        let wire = Arc::new(Wire { http: http.clone(), max_reply_mb, answered: AtomicBool::new(false) });
        let shared = Arc::clone(&wire);
        let service = tower::service_fn(move |factory: HttpRequestFactory| {
            let wire = Arc::clone(&shared);
            async move { wire.send(factory.build().await?).await.map_err(|error| OpenAIError::Boxed(error.into())) }
        });
        let client = Client::build(http, address).with_http_service(service);
        Ok(Self { client, wire, secrets })
    }

    pub async fn post(&self, api: Api, body: &RawValue, timeout: Duration) -> Result<Value, HttpError> {
        let exchange = async {
            match api {
                Api::Chat => unwrapped(self.client.chat().create_byot(body).await),
                Api::Responses => unwrapped(self.client.responses().create_byot(body).await),
                Api::Messages => self.post_messages(body).await,
            }
        };
        let late = |_| HttpError::passing(format!("no whole reply within {timeout:?} (`timeout_s`)"));
        let reply = tokio::time::timeout(timeout, exchange).await.map_err(late)??;
        let reply = self.redact(reply, SHORTEST_REAL_KEY);
        serde_json::from_str(&reply).map_err(|_| HttpError::passing("the reply is not valid JSON"))
    }

    async fn post_messages(&self, body: &RawValue) -> Result<String, HttpError> {
        let address = self.client.config();
        let request = self.wire.http.post(address.url("/messages")).query(&address.query).headers(address.headers());
        let request = request.json(body).build().map_err(|_| unbuilt())?;
        self.wire.send(request).await?.text().await.map_err(|error| HttpError::from_network(&error))
    }

    /// The JSON at a path beside the server's `/v1`, if it gives any.
    pub async fn get_beside(&self, path: &str) -> Option<Value> {
        let address = self.client.config();
        let url = format!("{}/{path}", address.base.trim_end_matches("/v1"));
        let request = self.wire.http.get(url).headers(address.headers.clone()).timeout(CONNECT_TIMEOUT).build().ok()?;
        let body = self.wire.send(request).await.ok()?.bytes().await.ok()?;
        serde_json::from_slice(&body).ok()
    }

    /// Whether any HTTP response has ever come back.
    pub fn has_answered(&self) -> bool {
        self.wire.answered.load(Relaxed)
    }

    /// One short line that is safe to store and to print.
    pub fn describe(&self, error: &HttpError) -> String {
        let mut text = self.redact(error.text.clone(), 3);
        if let Some(pattern) = &*REQUEST_ID {
            text = pattern.replace_all(&text, "[id]").into_owned();
        }
        shortened(text.trim_end().trim_end_matches('.'), LONGEST_MESSAGE)
    }

    fn redact(&self, text: String, shortest: usize) -> String {
        let secrets = self.secrets.iter().map(ExposeSecret::expose_secret).filter(|secret| secret.len() >= shortest);
        without_secrets(text, secrets)
    }
}

fn unwrapped(outcome: Result<Box<RawValue>, OpenAIError>) -> Result<String, HttpError> {
    match outcome {
        Ok(reply) => Ok(Box::<str>::from(reply).into()),
        Err(OpenAIError::Boxed(error)) => Err(error.downcast().map_or_else(HttpError::passing, |error| *error)),
        Err(_) => Err(unbuilt()),
    }
}

fn unbuilt() -> HttpError {
    HttpError::new(Kind::Rejected, "the request could not be built")
}

impl Wire {
    /// Passes on only whole, successful JSON, since async-openai would log any other body, secrets and all.
    async fn send(&self, request: reqwest::Request) -> Result<reqwest::Response, HttpError> {
        let mut response = self.http.execute(request).await.map_err(|error| HttpError::from_network(&error))?;
        self.answered.store(true, Relaxed);
        let body = self.read(&mut response).await;
        if !response.status().is_success() {
            return Err(HttpError::from_status(
                response.status().as_u16(),
                response.headers(),
                &body.unwrap_or_default(),
            ));
        }
        let body = body?;
        let is_json = serde_json::from_str::<&RawValue>(&body).is_ok();
        let whole = if is_json { body } else { stream::assemble(&body).await?.to_string() };
        Ok(http::Response::new(whole).into())
    }

    async fn read(&self, response: &mut reqwest::Response) -> Result<String, HttpError> {
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| HttpError::from_network(&error))? {
            if bytes.len() + chunk.len() > self.max_reply_mb << 20 {
                return Err(HttpError::passing(format!("the reply is over {} MB (`max_reply_mb`)", self.max_reply_mb)));
            }
            bytes.extend_from_slice(&chunk);
        }
        Ok(String::from_utf8_lossy(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes)).into_owned())
    }
}

impl Config for Address {
    fn headers(&self) -> HeaderMap {
        self.headers.clone()
    }

    fn url(&self, path: &str) -> String {
        format!("{}{path}", self.base)
    }

    fn query(&self) -> Vec<(&str, &str)> {
        self.query.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect()
    }

    fn api_base(&self) -> &str {
        &self.base
    }

    fn api_key(&self) -> &SecretString {
        &self.no_key
    }
}

/// The headers of every request, and the secrets among them.
fn headers(
    endpoint: &Endpoint,
    environment: impl Fn(&str) -> Option<String>,
) -> Result<(HeaderMap, Vec<SecretString>), String> {
    let mut headers = HeaderMap::new();
    let mut add = |name: &str, value: &str, secret: bool| {
        let name = HeaderName::try_from(name).map_err(|error| error.to_string())?;
        let mut value = HeaderValue::try_from(value).map_err(|error| error.to_string())?;
        value.set_sensitive(secret);
        headers.insert(name, value);
        Ok::<_, String>(())
    };
    let is_anthropic = endpoint.api == Some(Api::Messages);
    if is_anthropic {
        add("anthropic-version", ANTHROPIC_VERSION, false)?;
    }
    for (name, value) in endpoint.headers.iter().flatten() {
        add(name, value, false)?;
    }
    let key_header =
        endpoint.api_key_header.as_deref().unwrap_or(if is_anthropic { "x-api-key" } else { "authorization" });
    let scheme = if key_header.eq_ignore_ascii_case("authorization") { "Bearer " } else { "" };
    let key = endpoint.api_key_env.iter().map(|variable| (key_header, scheme, variable));
    let others = endpoint.headers_env.iter().flatten().map(|(name, variable)| (name.as_str(), "", variable));
    let mut secrets = Vec::new();
    for (name, scheme, variable) in key.chain(others) {
        let value = environment(variable).filter(|value| !value.trim().is_empty());
        let value =
            value.ok_or(format!("the environment variable {variable} is not set; run `export {variable}=...`"))?;
        if value.contains(|c: char| c.is_control() || !c.is_ascii()) {
            return Err(format!("{variable} holds a line break or another character that no key has; set it again"));
        }
        add(name, &format!("{scheme}{}", value.trim()), true)?;
        // A server may repeat `Bearer abc` as `abc` alone.
        secrets.extend([value.trim()].into_iter().chain(value.split_whitespace().last()).map(SecretString::from));
    }
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.expose_secret().len()));
    Ok((headers, secrets))
}

fn http_client(base_url: &str) -> Result<reqwest::Client, String> {
    super::install_tls();
    let url = Url::parse(base_url).map_err(|error| format!("`base_url`: {error}"))?;
    let mut builder = reqwest::Client::builder()
        .user_agent(concat!("caseload/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT)
        .redirect(reqwest::redirect::Policy::none());
    if is_local(&url) {
        builder = builder.no_proxy();
    }
    if url.scheme() == "http" {
        // Plain HTTP must work on a machine that has no certificate store.
        builder = builder.tls_certs_only([]);
    }
    builder.build().map_err(|_| "cannot set up TLS; install the system's CA certificates, or set SSL_CERT_FILE".into())
}

fn is_local(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    match host.trim_matches(['[', ']']).parse::<std::net::IpAddr>() {
        Ok(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
        Err(_) => host == "localhost" || host.ends_with(".localhost"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_machine_bypasses_a_proxy() {
        let local = |host: &str| is_local(&Url::parse(&format!("http://{host}:1/v1")).unwrap());
        assert!(["localhost", "127.0.0.2", "[::1]", "0.0.0.0"].into_iter().all(local));
        assert!(!["localhost.example", "192.0.2.1"].into_iter().any(local));
    }

    #[test]
    fn a_missing_or_broken_key_names_its_variable_and_is_not_repeated() {
        let endpoint = toml::from_str("api_key_env = 'LAB_KEY'").unwrap();
        for value in [None, Some(" "), Some("hunter2\n"), Some("hunter2\u{200b}")] {
            let message = headers(&endpoint, |_| value.map(String::from)).unwrap_err();
            assert!(message.contains("LAB_KEY") && !message.contains("hunter2"), "{message}");
        }
    }
}
