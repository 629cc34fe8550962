//! Where models answer from: HTTP servers, this process, or a program of the user's.

#[cfg(feature = "embedded")]
mod embedded;
mod http;
mod product;

use std::fmt;

use serde::{Deserialize, Serialize};

#[cfg(feature = "embedded")]
pub(crate) use embedded::Embedded;
pub(crate) use http::{CacheRule, Connection, DetectionPrompts, Endpoint, is_variable_name, preset_names};
pub(crate) use product::{Launch, Product, ProductAnswer, ProductRequest, Program};

/// Chooses the cryptography for TLS. This fails only if a provider is installed already, which serves as well.
fn install_tls() {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds with only a C compiler")]
    let _ = rustls::crypto::ring::default_provider().install_default();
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
    /// In the order in which they are tried: real tool calls come first.
    pub const ALL: [Self; 5] = [Self::Named, Self::Required, Self::Auto, Self::JsonSchema, Self::JsonObject];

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
