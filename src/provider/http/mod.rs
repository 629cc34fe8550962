//! Models behind HTTP servers, OpenAI-style or Anthropic's.
//!
//! A call goes `retry` -> `request` -> `chat`, `responses` or `messages` -> `limiter` -> `transport`. What comes back is read by
//! `reply`, or sorted by `error` into what to do next.

mod cache;
mod chat;
mod detect;
mod endpoint;
mod error;
mod health;
mod limiter;
mod messages;
mod reply;
mod request;
mod responses;
mod retry;
mod stream;
#[cfg(test)]
mod tests;
mod transport;
mod usage;

use super::{Route, install_tls};
use crate::model::Settings;
pub(crate) use cache::CacheRule;
pub(crate) use detect::DetectionPrompts;
pub(crate) use endpoint::{Endpoint, is_variable_name, preset_names};
pub(crate) use retry::Connection;
