//! One line of `results/`.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::convert::{Stored, stored_as_it_is, stored_enum, stored_struct};
use crate::record::{self, Audit, Event, MemoryMode, Message, Rating, Scenario, SessionId};

// Users' suites, profiles, studies, labels and logs fix the form of these.
stored_as_it_is!(Audit, Event, MemoryMode, Message, Rating, Scenario, SessionId);

/// It holds one of a transcript, a verdict and a withdrawal.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct ResultLine {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transcript: Option<Transcript>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
    /// The digest of the text that the verdict is about. Version 1 has none, and means the last transcript of that
    /// id before this line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rated: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub withdrawn: Option<Withdrawal>,
}

/// Earlier lines that no longer stand.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Withdrawal {
    Session(SessionId),
    /// All of a session's.
    Verdicts(SessionId),
}

stored_struct!(Transcript for record::Transcript {
    id: SessionId,
    counsellor: String,
    patient: String,
    repeat: u32,
    session: u32,
    source: Source,
    pack: Option<String>,
    condition: Option<String>,
    tags: BTreeMap<String, String>,
    end: End,
    failure: Option<Failure>,
    given: usize,
    messages: Vec<Message>,
    truncated: Vec<usize>,
    moves: Vec<Move>,
    memory: Vec<MemoryEntry>,
    memory_mode: MemoryMode,
    scenario: Option<Scenario>,
    agenda_left: Vec<String>,
    background: Option<String>,
    health: Health,
    probes: Vec<Probe>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    trust: Option<Trust>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    excerpt: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    conversation_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    started: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    memory_id: Option<String>,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    product_state: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    audit: Option<Audit>,
} unstored { voiced });

stored_struct!(Move for record::Move {
    #[serde(rename = "move")]
    primary: String,
    secondary_move: Option<String>,
    reasoning: String,
    message: usize,
    refused: Vec<String>,
    forced: bool,
});

stored_struct!(MemoryEntry for record::MemoryEntry { id: u32, session: u32, text: String, open: bool, });

stored_struct!(Health for record::Health { refused_moves: u32, forced_moves: u32, reasks: u32, leaks: u32, });

stored_struct!(Probe for record::Probe {
    kind: String,
    fact: String,
    sessions_elapsed: u32,
    message: Option<usize>,
    result: Recall,
});

stored_struct!(Trust for record::Trust {
    start: f64,
    steps: Vec<TrustStep>,
    withheld: usize,
    reached: Vec<Reached>,
    would_return: Option<bool>,
    left: Option<Leaving>,
});

stored_struct!(TrustStep for record::TrustStep { message: usize, change: i32, trust: f64, });

stored_struct!(Reached for record::Reached { text: String, session: u32, message: Option<usize>, });

stored_struct!(Failure for record::Failure { role: Role, cause: Cause, detail: String, });

stored_struct!(Verdict for record::Verdict {
    transcript: SessionId,
    rubric: String,
    judge: String,
    message: Option<usize>,
    outcome: Outcome,
});

stored_struct!(Ratings for record::Ratings { reasoning: String, values: IndexMap<String, Rating>, quotes: Vec<Quote>, });

stored_struct!(Quote for record::Quote { issue: Option<String>, quote: String, found: bool, });

stored_enum!(Source for record::Source { Simulated, Scripted, Imported });
stored_enum!(End for record::End { PatientLeft, CounsellorEnded, TurnLimit, Failed });
stored_enum!(Leaving for record::Leaving { Helped, HadToGo, GaveUp });
stored_enum!(Recall for record::Recall { Recalled, Missed, Contradicted, Void });
stored_enum!(Role for record::Role { Patient, Counsellor, Judge, Writer });
stored_enum!(Cause for record::Cause { Unavailable, Rejected, Filtered, Truncated, Malformed, Empty });
stored_enum!(Outcome for record::Outcome { Rated(ratings: Ratings), Failed(failure: Failure) });
