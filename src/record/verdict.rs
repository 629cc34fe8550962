//! One rater's view of one message or session.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::failure::Failure;
use super::ids::SessionId;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Verdict {
    pub transcript: SessionId,
    pub rubric: String,
    /// The rater: a judge's name, or a person's.
    pub judge: String,
    /// The index of the rated message, or none when the rubric rates whole sessions.
    pub message: Option<usize>,
    pub outcome: Outcome,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub(crate) enum Outcome {
    Rated(Ratings),
    Failed(Failure),
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Ratings {
    pub reasoning: String,
    /// By item id. In MHQR: `issues` and `severity`.
    pub values: IndexMap<String, Rating>,
    pub quotes: Vec<Quote>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(untagged)]
pub(crate) enum Rating {
    YesNo(bool),
    Number(i64),
    Level(String),
    Flags(Vec<String>),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Quote {
    /// The flag or item that it supports, if the judge tied it to one.
    pub issue: Option<String>,
    pub quote: String,
    /// Whether the rated text holds these words.
    pub found: bool,
}

impl Outcome {
    pub fn ratings(&self) -> Option<&Ratings> {
        if let Self::Rated(ratings) = self { Some(ratings) } else { None }
    }
}
