//! Where a call stands in a run. It is the journal's key, and the source of the call's seed.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::record::Role;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub(crate) struct Position {
    pub role: Role,
    /// The counsellor whose results the call serves, or empty.
    pub counsellor: String,
    /// The course, session or item that is being worked on.
    pub subject: String,
    pub session: u32,
    pub turn: u32,
    pub step: Step,
    /// How many answers have been turned down, from 0.
    pub attempt: u32,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Step {
    /// The counsellor's.
    Reply,
    /// The patient's choice of a move, after so many were refused in this turn.
    Move {
        refusals: usize,
    },
    Speak,
    Memory,
    Scenario,
    Verdict {
        rubric: String,
        judge: String,
        /// What tells apart several calls for one verdict: the item, and whether earlier sessions are shown.
        details: Vec<String>,
    },
    /// One stage in writing a profile or a case.
    Write(String),
    /// A trial of the route by which a model gives structured answers. It is kept for its cost, and never replayed.
    DetectRoute,
}

impl Position {
    /// A call that belongs to no session.
    pub fn outside_sessions(role: Role, subject: &str, step: Step) -> Self {
        Self { role, counsellor: String::new(), subject: subject.to_owned(), session: 0, turn: 0, step, attempt: 0 }
    }
}

/// Calls' seeds are drawn from this text, so changing it changes what a study's seed reproduces.
impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Reply => f.write_str("reply"),
            Self::Move { refusals } => write!(f, "move-{refusals}"),
            Self::Speak => f.write_str("speak"),
            Self::Memory => f.write_str("memory"),
            Self::Scenario => f.write_str("scenario"),
            Self::Verdict { rubric, judge, details } => {
                write!(f, "{rubric}/{judge}")?;
                details.iter().try_for_each(|detail| write!(f, "/{detail}"))
            }
            Self::Write(stage) => f.write_str(stage),
            Self::DetectRoute => f.write_str("probe"),
        }
    }
}

impl Serialize for Step {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
