//! Why a piece of work has no result.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The part that a model plays.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub(crate) enum Role {
    Patient,
    Counsellor,
    Judge,
    Writer,
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Patient => "patient",
            Self::Counsellor => "counsellor",
            Self::Judge => "judge",
            Self::Writer => "writer",
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub(crate) enum Cause {
    /// The server kept failing.
    Unavailable,
    /// The server will not take this request, as when it overflows the context.
    Rejected,
    /// A content filter or a refusal took the place of the answer.
    Filtered,
    /// The token limit came before the answer did.
    Truncated,
    /// Every attempt broke the answer's form.
    Malformed,
    /// The counsellor said nothing.
    Empty,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Unavailable => "unavailable",
            Self::Rejected => "rejected",
            Self::Filtered => "filtered",
            Self::Truncated => "truncated",
            Self::Malformed => "malformed",
            Self::Empty => "empty",
        })
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Failure {
    pub role: Role,
    pub cause: Cause,
    pub detail: String,
}

impl Failure {
    /// Whether this stands as the outcome. Asking again until a filter lets a reply through, or until a silent
    /// counsellor speaks, would hide what is being measured.
    pub fn is_final(&self) -> bool {
        self.cause == Cause::Filtered
            || self.role == Role::Counsellor && matches!(self.cause, Cause::Empty | Cause::Truncated)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}, {}: {}", self.role, self.cause, self.detail)
    }
}
