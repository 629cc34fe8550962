//! Models behind OpenAI-style HTTP servers.
//!
//! A call goes `retry` -> `request` -> `chat` or `responses` -> `limiter` -> `transport`. What comes back is read by
//! `reply`, or sorted by `error` into what to do next.

mod chat;
mod detect;
mod endpoint;
mod error;
mod health;
mod limiter;
mod reply;
mod request;
mod responses;
mod retry;
mod stream;
#[cfg(test)]
mod tests;
mod transport;

use super::{Route, install_tls};
use crate::model::Settings;
pub(crate) use detect::DetectionPrompts;
pub(crate) use endpoint::{Endpoint, is_variable_name, preset_names};
pub(crate) use retry::Connection;
