//! Models behind OpenAI-style HTTP servers.
//!
//! A call goes `connection` -> `plan` -> `chat` or `responses` -> `limiter` -> `transport`. What comes back is read
//! by `answer`, or sorted by `trouble` into what to do next.

mod answer;
mod chat;
mod connection;
#[cfg(feature = "embedded")]
mod embedded;
mod endpoint;
mod lane;
mod limiter;
mod plan;
mod probe;
mod responses;
#[cfg(test)]
mod tests;
mod transport;
mod trouble;

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub(crate) use connection::Connection;
#[cfg(feature = "embedded")]
pub(crate) use embedded::Embedded;
pub(crate) use endpoint::{Endpoint, preset_names};
pub(crate) use probe::ProbePrompts;

/// Chooses the cryptography for TLS. This fails only if a provider is installed already, which serves as well.
fn install_tls() {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds with only a C compiler")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

/// What a study says about one model.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Settings {
    /// The server's name for it.
    pub model: String,
    pub temperature: Option<f64>,
    pub max_tokens: Option<u32>,
    /// Sent as they are, in place of any field of the same name.
    pub params: Map<String, Value>,
}

/// How a model is made to give a structured answer.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Route {
    /// A tool call, forced by name.
    #[default]
    Named,
    /// A tool call, forced by `tool_choice: "required"`.
    Required,
    /// A tool call, asked for in words.
    Auto,
    /// Content that the server holds to the schema.
    JsonSchema,
    /// Content in JSON, with the schema given in words.
    JsonObject,
}

impl Route {
    fn uses_tools(self) -> bool {
        matches!(self, Self::Named | Self::Required | Self::Auto)
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Named => "named",
            Self::Required => "required",
            Self::Auto => "auto",
            Self::JsonSchema => "json_schema",
            Self::JsonObject => "json_object",
        })
    }
}
