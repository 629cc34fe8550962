//! A study's `[endpoints.NAME]` table, and the presets that fill it in.

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::Duration;

use http::{HeaderName, HeaderValue};
use indexmap::IndexMap;
use reqwest::Url;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::cache::{CacheRule, CacheStyle};
use super::{Route, Settings};
use crate::base::error::suggest;

static PRESETS: LazyLock<IndexMap<String, Endpoint>> =
    LazyLock::new(|| toml::from_str(include_str!("presets.toml")).unwrap_or_default());

/// The key at fault (empty for the whole table), and what to do about it.
type Problem = (String, String);

/// Where a server is and how it differs from others. It names the variables that hold secrets, and holds none.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Endpoint {
    pub preset: Option<String>,
    pub base_url: Option<String>,
    pub api_key_env: Option<String>,
    pub api_key_header: Option<String>,
    pub headers: Option<BTreeMap<String, String>>,
    pub headers_env: Option<BTreeMap<String, String>>,
    pub query: Option<BTreeMap<String, String>>,

    pub concurrency: Option<usize>,
    pub requests_per_minute: Option<f64>,
    pub tokens_per_minute: Option<f64>,
    pub timeout_s: Option<f64>,
    pub max_reply_mb: Option<usize>,
    pub retries: Option<u32>,
    pub backoff_ms: Option<u32>,

    pub api: Option<Api>,
    pub route: Option<Route>,
    /// The routes to try, in order, where `route` is unset.
    pub routes: Option<Vec<Route>>,
    pub cache: Option<CacheStyle>,
    pub send_temperature: Option<bool>,
    pub max_tokens_field: Option<String>,
    pub seed_field: Option<String>,
    pub user_field: Option<String>,
    pub strict: Option<bool>,
    pub strip_keywords: Option<Vec<String>>,
    /// Whether `reasoning_content` is sent back. Unset, it is sent back in conversations that have tools.
    pub replay_reasoning: Option<bool>,
    /// OpenRouter's.
    pub plugins: Option<Vec<Value>>,
    /// False for a server whose token counts say nothing of what the model read.
    pub check_context: Option<bool>,
    /// True if it serves the same models wherever it is, as on a cluster.
    pub same_model: Option<bool>,
    /// The keys that a run folder's copy of the study has left out. Until they are back, it cannot be called.
    pub withheld: Option<Vec<String>>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Api {
    #[default]
    Chat,
    Responses,
    Messages,
}

pub(crate) fn preset_names() -> Vec<&'static str> {
    PRESETS.keys().map(String::as_str).collect()
}

impl Endpoint {
    /// Lays a table over its preset, and checks the result. An error is the key at fault and a message.
    pub fn resolve(name: &str, table: Option<&Self>) -> Result<Self, Problem> {
        let chosen = table.and_then(|table| table.preset.as_deref());
        let mut preset = match (PRESETS.get(chosen.unwrap_or(name)), chosen, table) {
            (Some(preset), ..) => preset.clone(),
            (None, Some(chosen), _) => {
                return problem("preset", format!("unknown preset `{chosen}`; {}", suggest(chosen, preset_names())));
            }
            (None, None, Some(_)) => Self::default(),
            (None, None, None) => {
                let advice = suggest(name, preset_names());
                return problem("", format!("unknown endpoint `{name}`; add an [endpoints.{name}] table, or {advice}"));
            }
        };
        if table.is_some_and(|table| table.base_url.is_some() && table.url() != preset.url()) {
            // The preset's key belongs to the preset's server.
            preset.api_key_env = None;
        }
        preset.preset = PRESETS.contains_key(name).then(|| name.to_owned());
        let mut endpoint = match table {
            Some(table) => table.over(&preset).map_err(|error| (String::new(), error.to_string()))?,
            None => preset,
        };
        endpoint.api_key_env.take_if(|variable| variable.is_empty());
        // JSON has no NaN or infinity, so those in a table do not survive the merge.
        table.unwrap_or(&endpoint).check_numbers()?;
        if endpoint.routes.as_ref().is_some_and(Vec::is_empty) {
            return problem("routes", "`routes` is empty; list a route, or remove the key".into());
        }
        endpoint.check_url(name)?;
        endpoint.check_credentials()?;
        Ok(endpoint)
    }

    /// Removes from an endpoint's table whatever could hold a secret under another name, and notes that it did.
    pub fn withhold_secrets(table: &mut toml::Table) {
        let is_a_version = |name: &String| name.ends_with("version");
        let may_be_secret = |key: &&str| match table.get(*key) {
            Some(toml::Value::Table(fields)) => !fields.keys().all(is_a_version),
            Some(toml::Value::String(url)) => {
                url.split('/').skip(3).any(|part| part.len() >= 16 && part.contains(|c: char| c.is_ascii_digit()))
            }
            _ => false,
        };
        let withheld: Vec<&str> = ["base_url", "headers", "query"].into_iter().filter(may_be_secret).collect();
        if !withheld.is_empty() {
            table.retain(|key, _| !withheld.contains(&key));
            table.insert("withheld".into(), withheld.into());
        }
    }

    /// The most calls in flight.
    pub fn concurrency(&self) -> usize {
        self.concurrency.unwrap_or(16)
    }

    pub fn cache_rule(&self, model: &str) -> CacheRule {
        let usual = if self.api == Some(Api::Messages) { CacheStyle::Anthropic } else { CacheStyle::Automatic };
        self.cache.unwrap_or(usual).rule_for(model)
    }

    /// The keys that `params` cannot replace without breaking the exchange.
    pub fn reserved_params(&self) -> &'static [&'static str] {
        match self.api.unwrap_or_default() {
            Api::Chat | Api::Responses => &["model", "messages", "input"],
            Api::Messages => &["model", "messages", "input", "system", "stream"],
        }
    }

    /// The environment variables that hold its secrets.
    pub fn key_variables(&self) -> impl Iterator<Item = &String> {
        self.api_key_env.iter().chain(self.headers_env.iter().flat_map(BTreeMap::values))
    }

    /// A fingerprint of all that can choose which deployment answers.
    pub fn address(&self) -> String {
        format!("{:016x}", crate::base::draw::digest(&(self.url(), &self.query, &self.headers)) as u64)
    }

    pub(super) fn url(&self) -> &str {
        self.base_url.as_deref().unwrap_or_default().trim().trim_end_matches('/')
    }

    pub(super) fn timeout(&self, settings: &Settings) -> Duration {
        let usual = if settings.is_flex() { 900.0 } else { 600.0 };
        Duration::from_secs_f64(self.timeout_s.unwrap_or(usual))
    }

    /// With one call in five failing, the default is used up once in a billion calls.
    pub(super) fn retries(&self) -> u32 {
        self.retries.unwrap_or(12)
    }

    pub(super) fn backoff(&self) -> Duration {
        Duration::from_millis(self.backoff_ms.unwrap_or(250).into())
    }

    fn over(&self, preset: &Self) -> serde_json::Result<Self> {
        let mut merged = serde_json::to_value(preset)?;
        if let (Value::Object(merged), Value::Object(own)) = (&mut merged, serde_json::to_value(self)?) {
            merged.extend(own.into_iter().filter(|(_, value)| !value.is_null()));
        }
        serde_json::from_value(merged)
    }

    fn check_numbers(&self) -> Result<(), Problem> {
        let ranges = [
            ("concurrency", self.concurrency.map(|n| n as f64), 1.0, 65_536.0),
            ("requests_per_minute", self.requests_per_minute, 0.01, 1e9),
            ("tokens_per_minute", self.tokens_per_minute, 1.0, 1e12),
            ("timeout_s", self.timeout_s, 0.001, 86_400.0),
            ("max_reply_mb", self.max_reply_mb.map(|n| n as f64), 1.0, 1024.0),
            ("retries", self.retries.map(f64::from), 0.0, 1000.0),
            ("backoff_ms", self.backoff_ms.map(f64::from), 0.0, 600_000.0),
        ];
        for (key, value, low, high) in ranges {
            if value.is_some_and(|value| !(low..=high).contains(&value)) {
                return problem(key, format!("`{key}` must be from {low} to {high}"));
            }
        }
        Ok(())
    }

    /// No message repeats the address, which may have a password in it.
    fn check_url(&self, name: &str) -> Result<(), Problem> {
        const EXAMPLE: &str = "such as \"http://127.0.0.1:8000/v1\"";
        let message = match Url::parse(self.url()).ok().filter(|url| matches!(url.scheme(), "http" | "https")) {
            None if self.withheld.is_some() => return Ok(()),
            None if self.base_url.is_none() => format!("[endpoints.{name}] needs a `base_url`, {EXAMPLE}"),
            None => format!("`base_url` must be an http:// or https:// address, {EXAMPLE}"),
            Some(url) if !url.username().is_empty() || url.password().is_some() => {
                "`base_url` must not hold a user name or password; use `api_key_env` or `headers_env`".into()
            }
            Some(url) if url.query().is_some() || url.fragment().is_some() => {
                "`base_url` must not hold `?` or `#`; put parameters in the `query` table".into()
            }
            Some(_)
                if ["/chat/completions", "/responses", "/messages"].iter().any(|path| self.url().ends_with(path)) =>
            {
                format!("`base_url` must stop before /chat/completions, /responses or /messages, {EXAMPLE}")
            }
            Some(_) => return Ok(()),
        };
        problem("base_url", message)
    }

    fn check_credentials(&self) -> Result<(), Problem> {
        let from_env = self.headers_env.iter().flatten();
        let variables = self.api_key_env.iter().map(|variable| ("api_key_env", variable));
        for (key, variable) in variables.chain(from_env.clone().map(|(_, variable)| ("headers_env", variable))) {
            if !is_variable_name(variable) {
                let advice = "takes the name of an environment variable, such as LAB_KEY, and not the secret itself";
                return problem(key, format!("`{key}` {advice}"));
            }
        }
        let names = (self.api_key_header.iter().map(|name| ("api_key_header", name)))
            .chain(from_env.map(|(name, _)| ("headers_env", name)))
            .chain(self.headers.iter().flatten().map(|(name, _)| ("headers", name)));
        for (key, name) in names {
            if HeaderName::try_from(name).is_err() {
                return problem(key, format!("a header name in `{key}` may have only letters, digits, `-` and `_`"));
            }
        }
        for (key, table) in [("headers", &self.headers), ("query", &self.query)] {
            for (name, value) in table.iter().flatten() {
                if is_credential(name) {
                    let advice = "send it from an environment variable, with `headers_env` or `api_key_env`";
                    return problem(
                        key,
                        format!("`{name}` looks like a secret, and `{key}` is saved with the run; {advice}"),
                    );
                }
                if HeaderValue::try_from(value).is_err() {
                    return problem(
                        key,
                        format!("the value of `{name}` has a line break or control character; remove it"),
                    );
                }
            }
        }
        Ok(())
    }
}

fn problem<T>(key: &str, message: String) -> Result<T, Problem> {
    Err((key.to_owned(), message))
}

/// A long run of digits and lower-case letters is far more likely to be a pasted key.
pub(crate) fn is_variable_name(name: &str) -> bool {
    let like_a_key = |part: &str| {
        part.len() >= 20
            && part.contains(|c: char| c.is_ascii_lowercase())
            && part.contains(|c: char| c.is_ascii_digit())
    };
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !name.split('_').any(like_a_key)
}

fn is_credential(name: &str) -> bool {
    let name = name.to_lowercase();
    let last_word = name.rsplit(['-', '_']).next().unwrap_or_default();
    ["authorization", "cookie", "key", "apikey", "token", "secret", "password"].contains(&last_word)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolve(name: &str, table: &str) -> Result<Endpoint, Problem> {
        Endpoint::resolve(name, Some(&toml::from_str(table).unwrap()))
    }

    #[test]
    fn every_preset_but_azure_works_without_a_table() {
        assert_eq!(preset_names().len(), 12);
        for name in preset_names() {
            assert_eq!(Endpoint::resolve(name, None).is_ok(), name != "azure", "{name}");
        }
        assert!(Endpoint::resolve("opnai", None).unwrap_err().1.contains("did you mean `openai`"));
    }

    #[test]
    fn a_table_changes_only_the_keys_that_it_sets() {
        let endpoint = resolve("fast", "preset = 'mistral'\nconcurrency = 3").unwrap();
        assert_eq!(endpoint.concurrency(), 3);
        assert_eq!(endpoint.seed_field.as_deref(), Some("random_seed"));
        assert_eq!(endpoint.api_key_env.as_deref(), Some("MISTRAL_API_KEY"));
    }

    #[test]
    fn another_address_does_not_inherit_the_presets_key() {
        assert_eq!(resolve("openai", "base_url = 'http://127.0.0.1:1/v1'").unwrap().api_key_env, None);
        assert_eq!(resolve("x", "preset = 'openai'\nbase_url = 'http://127.0.0.1:1'").unwrap().api_key_env, None);
        assert!(resolve("openai", "base_url = 'https://api.openai.com/v1/'").unwrap().api_key_env.is_some());
    }

    #[test]
    fn a_bad_value_names_its_key_and_is_not_repeated() {
        for line in [
            "concurrency = 0",
            "timeout_s = nan",
            "tokens_per_minute = -1",
            "preset = 'vlm'",
            "base_url = 'localhost:8000'",
            "base_url = 'http://me:hunter2@127.0.0.1/v1'",
            "base_url = 'http://127.0.0.1/v1?key=hunter2'",
            "base_url = 'http://127.0.0.1/v1/chat/completions'",
            "api_key_env = 'sk-hunter2'",
            "api_key_env = 'gsk_hunter2hunter2hunter2'",
            "headers = { Authorization = 'Bearer hunter2' }",
            "headers = { 'a b' = 'c' }",
            "headers_env = { X-Auth = 'Bearer hunter2' }",
            "query = { api_key = 'hunter2' }",
        ] {
            let (key, message) = resolve("vllm", line).unwrap_err();
            assert!(line.starts_with(&format!("{key} =")) && !message.contains("hunter2"), "{line}: {key}: {message}");
        }
    }
}
