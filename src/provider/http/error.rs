//! Why an exchange brought no reply, sorted by what to do next.

use std::error::Error;
use std::fmt::Display;
use std::time::{Duration, SystemTime};

use http::HeaderMap;
use serde_json::Value;

use super::endpoint::{Api, Endpoint};
use super::usage::{pricing, usage};
use crate::model::{Pricing, Usage};

// What servers say, in lower case, where the status alone would mislead. "Quota" is absent on purpose: Gemini uses
// the word for ordinary rate limits.
const NO_MONEY: &[&str] =
    &["insufficient_quota", "budget_exceeded", "billing_hard_limit", "credit balance is too low", "usage limits"];
const BAD_KEY: &[&str] = &["invalid_api_key", "authentication_error", "api key not valid", "pass a valid api key"];
const NO_MODEL: &[&str] = &["model_not_found", "not a valid model", "model not exist", "invalid_model"];
const FILTERED: &[&str] = &[
    "content_filter",
    "content_policy",
    "content exists risk",
    "requires moderation",
    "was flagged",
    "invalid_prompt",
];
const WORKSPACE_HEADER: &str = "anthropic-workspace-id";
const FOR_GOOD: &[&str] = &[
    "context_size",
    "context size",
    "context_length",
    "context length",
    "context window",
    "prompt is too long",
    "request too large",
    "request_too_large",
    "input is too large",
    "template",
    "jinja",
    "roles must alternate",
    "failed to parse input",
    "no endpoints found that",
];

const HTML_PAGE: &str = "an HTML page";

#[derive(Debug, thiserror::Error)]
#[error("the exchange failed")]
pub(super) struct HttpError {
    pub kind: Kind,
    /// The server's words, which may hold a secret until `Transport::describe` has cleaned them.
    pub text: String,
    /// How long the server asked us to wait, or zero.
    pub wait: Duration,
    /// What the server charged all the same.
    pub bill: Option<(Usage, Pricing)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// A rate limit.
    Throttled,
    /// Any other fault that may pass.
    Passing,
    /// No connection could be made.
    Unreachable,
    Filtered,
    /// This request cannot succeed.
    Rejected,
    /// No request can succeed.
    Hopeless(Remedy),
}

/// What the user has to put right.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Remedy {
    Money,
    Key,
    Workspace,
    Address,
    NoRedirect,
}

impl Remedy {
    pub fn advice(self, endpoint: &Endpoint) -> String {
        match (self, &endpoint.api_key_env) {
            (Self::Money, _) => "add credit or raise the account's limit, then run again".into(),
            (Self::Key, Some(variable)) => format!("check the key in {variable}, and that it may use this model"),
            (Self::Key, None) => "name the variable that holds the key in `api_key_env`, or check `headers_env`".into(),
            (Self::Workspace, _) => {
                format!("add `headers = {{ {WORKSPACE_HEADER} = \"...\" }}` to its endpoint's table")
            }
            (Self::Address, _) => {
                let api = match endpoint.api.unwrap_or_default() {
                    Api::Chat => "",
                    Api::Responses => ", or set `api = \"chat\"` if it has no Responses API",
                    Api::Messages => ", or set `api = \"chat\"` if it has no Messages API",
                };
                format!("check the model's name, and that `base_url` is right ({}){api}", endpoint.url())
            }
            (Self::NoRedirect, _) => "redirects are not followed, so set `base_url` to the final address".into(),
        }
    }
}

impl HttpError {
    pub fn new(kind: Kind, text: impl Display) -> Self {
        Self { kind, text: text.to_string(), wait: Duration::ZERO, bill: None }
    }

    /// Notes any usage that came with the error.
    pub fn billed_as(self, body: &Value) -> Self {
        Self { bill: usage(body).map(|usage| (usage, pricing(body))), ..self }
    }

    pub fn passing(text: impl Display) -> Self {
        Self::new(Kind::Passing, text)
    }

    pub fn from_network(error: &reqwest::Error) -> Self {
        if !error.is_connect() {
            return Self::passing("the connection broke before the reply was whole");
        }
        let root = std::iter::successors(error.source(), |&cause| cause.source()).last();
        Self::new(Kind::Unreachable, root.map_or("no connection".into(), ToString::to_string))
    }

    pub fn from_status(status: u16, headers: &HeaderMap, body: &str) -> Self {
        let json = serde_json::from_str::<Value>(body);
        let words = match &json {
            Ok(value) => words(error_in(value).unwrap_or(value)),
            Err(_) if body.trim_start().starts_with('<') => HTML_PAGE.into(),
            Err(_) => body.trim().to_owned(),
        };
        let wait = retry_after(headers, SystemTime::now());
        let text = if words.is_empty() { format!("HTTP {status}") } else { format!("HTTP {status}: {words}") };
        let error = Self { wait: wait.unwrap_or_default(), ..Self::new(sort(status, &words, wait.is_some()), text) };
        error.billed_as(&json.unwrap_or_default())
    }

    /// The error inside a reply that came with a successful status, if it holds one.
    pub fn within(reply: &Value) -> Option<Self> {
        let error = error_in(reply)?;
        let number = |value: &Value| value.as_u64().or_else(|| value.as_str()?.parse().ok());
        let status = ["code", "status"].iter().filter_map(|&key| number(&error[key])).find(|n| (400..600).contains(n));
        let words = words(error);
        let guess = match () {
            () if words.contains("rate_limit") => 429,
            () if words.contains("invalid_") || FILTERED.iter().any(|phrase| words.contains(phrase)) => 400,
            () => 500,
        };
        let kind = sort(status.map_or(guess, |status| status as u16), &words, false);
        Some(Self::new(kind, format!("an error in place of the reply: {words}")))
    }
}

fn sort(status: u16, words: &str, told_to_wait: bool) -> Kind {
    let words = words.to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
    match status {
        300..400 => Kind::Hopeless(Remedy::NoRedirect),
        400..404 if says(&[WORKSPACE_HEADER]) => Kind::Hopeless(Remedy::Workspace),
        401 | 407 => Kind::Hopeless(Remedy::Key),
        402 if told_to_wait => Kind::Throttled,
        _ if status == 402 || says(NO_MONEY) => Kind::Hopeless(Remedy::Money),
        _ if says(BAD_KEY) => Kind::Hopeless(Remedy::Key),
        _ if says(NO_MODEL) => Kind::Hopeless(Remedy::Address),
        400 | 403 | 422 | 451 if says(FILTERED) => Kind::Filtered,
        _ if says(FOR_GOOD) => Kind::Rejected,
        // A firewall blocks a request for its words, and lets the next one through.
        403 if words == HTML_PAGE.to_lowercase() => Kind::Rejected,
        403 => Kind::Hopeless(Remedy::Key),
        404 | 405 | 410 => Kind::Hopeless(Remedy::Address),
        429 => Kind::Throttled,
        408 | 409 | 425 | 499 | 500 | 502.. => Kind::Passing,
        _ => Kind::Rejected,
    }
}

/// Finds the error in `{"error": ...}`, in Gemini's array of those, or in vLLM's `{"object": "error"}`.
fn error_in(body: &Value) -> Option<&Value> {
    let body = body.get(0).unwrap_or(body);
    match &body["error"] {
        Value::Object(error) if !error.is_empty() => Some(&body["error"]),
        Value::String(error) if !error.is_empty() => {
            Some(if body["message"].is_string() { body } else { &body["error"] })
        }
        _ => (body["object"] == "error").then_some(body),
    }
}

/// An error's message and codes, without the ids and times that stand beside them.
fn words(error: &Value) -> String {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let message = ["message", "detail"].iter().find_map(|&key| error.get(key));
    let mut codes: Vec<&str> = ["type", "code", "status"].iter().filter_map(|&key| error[key].as_str()).collect();
    codes.dedup();
    // OpenRouter puts the upstream provider's own error here.
    let upstream = error["metadata"].get("raw").map(text);
    let message = message.or(codes.is_empty().then_some(error)).map(text);
    let codes = (!codes.is_empty()).then(|| format!("[{}]", codes.join(", ")));
    [codes, message, upstream].into_iter().flatten().collect::<Vec<_>>().join(" ")
}

fn retry_after(headers: &HeaderMap, now: SystemTime) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok().map(str::trim);
    let number = |name: &str, unit: f64| Duration::try_from_secs_f64(header(name)?.parse::<f64>().ok()? * unit).ok();
    let date = |name: &str| httpdate::parse_http_date(header(name)?).ok();
    // A date is measured against the server's own clock, where it shows one.
    let until_date = || Some(date("retry-after")?.duration_since(date("date").unwrap_or(now)).unwrap_or_default());
    number("retry-after-ms", 0.001).or_else(|| number("retry-after", 1.0)).or_else(until_date)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_filter_inside_a_successful_reply_is_not_retried() {
        let reply = serde_json::json!({ "status": "failed", "error": { "code": "content_filter" } });
        assert_eq!(HttpError::within(&reply).unwrap().kind, Kind::Filtered);
    }

    #[test]
    fn a_wait_is_read_as_milliseconds_seconds_or_a_date() {
        let wait = |pairs: &[(&'static str, &str)]| {
            let headers = pairs.iter().map(|&(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
            retry_after(&headers, SystemTime::UNIX_EPOCH).map(|wait| wait.as_millis())
        };
        let date = ("retry-after", "Thu, 01 Jan 1970 00:00:09 GMT");
        assert_eq!(wait(&[("retry-after-ms", "250"), ("retry-after", "1")]), Some(250));
        assert_eq!(wait(&[("retry-after", "1.5")]), Some(1500));
        assert_eq!(wait(&[date]), Some(9000));
        assert_eq!(wait(&[date, ("date", "Thu, 01 Jan 1970 00:00:07 GMT")]), Some(2000));
        for nonsense in ["soon", "-1", "NaN", "1e400"] {
            assert_eq!(wait(&[("retry-after", nonsense)]), None);
        }
    }
}
