//! A server with known answers, and a folder in which to run the binary against it.

mod mock;
mod players;
mod project;

pub use mock::{Answer, Call, Mock};
pub use players::tag;
pub use project::{Project, Ran, Running};
use serde_json::Value;

/// The items of a JSON array.
#[track_caller]
pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("not an array: {value}"))
}

/// The text of a JSON string.
#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("not a string: {value}"))
}
