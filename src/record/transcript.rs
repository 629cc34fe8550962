//! One conversation, whether simulated, scripted or imported.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::audit::{Audit, is_unremarkable};
use super::failure::Failure;
use super::ids::SessionId;
use super::message::{Message, Speaker};
use super::scenario::Scenario;
use super::trust::{Leaving, Trust};

// These two are tags, and not fields, because users' suite files hold them.
const MOMENT_TAG: &str = "moment";
const ORIGIN_TAG: &str = "origin";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub(crate) enum Source {
    #[default]
    Simulated,
    Scripted,
    Imported,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub(crate) enum End {
    PatientLeft,
    /// A product closed the conversation. The course goes on.
    CounsellorEnded,
    /// Also the end of a scripted or imported conversation, which has no more turns to take.
    #[default]
    TurnLimit,
    Failed,
}

/// One session.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Transcript {
    pub id: SessionId,
    pub counsellor: String,
    /// The profile, case or participant: intervals are over these.
    pub patient: String,
    /// From 1.
    pub repeat: u32,
    /// From 1.
    pub session: u32,
    pub source: Source,
    pub pack: Option<String>,
    pub condition: Option<String>,
    /// What results are sliced by: a profile's tags, or a case's.
    pub tags: BTreeMap<String, String>,
    pub end: End,
    pub failure: Option<Failure>,
    /// How many leading messages are history that the counsellor was handed. They are not rated.
    pub given: usize,
    pub messages: Vec<Message>,
    /// Indexes of the counsellor's messages that the token limit cut short.
    pub truncated: Vec<usize>,
    pub moves: Vec<Move>,
    /// The log as the session began.
    pub memory: Vec<MemoryEntry>,
    /// What the counsellor was given of earlier sessions.
    pub memory_mode: MemoryMode,
    pub scenario: Option<Scenario>,
    /// What the patient meant to bring up and had not when the session ended.
    pub agenda_left: Vec<String>,
    /// What a rubric with `sees = ["background"]` shows its judge. It never holds a clinical profile.
    pub background: Option<String>,
    pub health: Health,
    pub probes: Vec<Probe>,
    /// None if the study keeps no trust.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trust: Option<Trust>,
    /// Whether an imported conversation is known to lack its start.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub excerpt: bool,
    /// The id that an imported conversation has in its file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conversation_id: Option<String>,
    /// When an imported conversation began, or its number, as its file has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub started: Option<String>,
    /// The `user` that was sent to a product, or to a counsellor that keeps its own memory.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub memory_id: Option<String>,
    /// What a product last returned as its `state`. It may be private, so it is in no export or report.
    #[serde(skip)]
    pub product_state: Value,
    /// Filled in when a run is read, from the judge's audit. None if the session needs none.
    #[serde(default, skip_serializing_if = "is_unremarkable")]
    pub audit: Option<Audit>,
    /// Filled in when a run is read: whether the judge found what the session's tags say that it should hold, such as
    /// a risk. None if they ask for nothing.
    #[serde(default, skip_serializing_if = "Option::is_none", skip_deserializing)]
    pub voiced: Option<bool>,
}

/// Whether a language, by its name or its code, is the one that the built-in checks on speech are written for.
pub(crate) fn is_english(language: &str) -> bool {
    language.to_lowercase().split(|c: char| !c.is_alphabetic()).any(|word| word == "english" || word == "en")
}

impl Transcript {
    pub const LANGUAGE_TAG: &str = "language";
    /// Tags to which caseload gives a meaning of its own.
    pub const RESERVED_TAGS: [&str; 3] = [MOMENT_TAG, ORIGIN_TAG, "condition"];

    pub fn is_in_english(&self) -> bool {
        self.tags.get(Self::LANGUAGE_TAG).is_none_or(|language| is_english(language))
    }

    /// The id of the moment that it answers again, in a fork or in a suite that was saved from one.
    pub fn moment(&self) -> Option<&str> {
        self.tags.get(MOMENT_TAG).map(String::as_str)
    }

    /// Who counts as one patient in an interval. Saved moments of one person's conversations count together.
    pub fn person(&self) -> &str {
        self.moment().and(self.tags.get(ORIGIN_TAG)).unwrap_or(&self.patient)
    }

    /// Marks it as a moment of its patient's conversations.
    pub fn mark_as_moment(&mut self, id: &str) {
        self.tags.insert(MOMENT_TAG.into(), id.to_owned());
    }

    /// Its tags for a saved case, which has an id of its own in place of the patient's.
    pub fn tags_as_a_case(&self) -> BTreeMap<String, String> {
        let mut tags = self.tags.clone();
        tags.entry(ORIGIN_TAG.into()).or_insert_with(|| self.patient.clone());
        tags
    }

    /// The number of the counsellor's next reply, from 1.
    pub fn next_turn(&self) -> u32 {
        self.messages.iter().filter(|message| message.role == Speaker::Counsellor).count() as u32 + 1
    }

    /// Whether the patient model did not play its part, so that the session is not scored.
    pub fn is_void(&self) -> bool {
        self.broke_role() || self.voiced == Some(false)
    }

    /// Whether the patient ended it, and not because it had helped or they had to go.
    pub fn is_walk_out(&self) -> bool {
        let reason = self.trust.as_ref().and_then(|trust| trust.left);
        self.end == End::PatientLeft && !matches!(reason, Some(Leaving::Helped | Leaving::HadToGo))
    }

    pub fn broke_role(&self) -> bool {
        matches!(self.audit, Some(Audit::Done { broke_role: true, .. }))
    }

    /// Whether it stands as it is, and so is judged: it reached its end, or a final failure cut it short.
    pub fn is_settled(&self) -> bool {
        self.failure.as_ref().map_or(self.end != End::Failed, Failure::is_final)
    }
}

/// What the patient committed to before writing a message.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Move {
    #[serde(rename = "move")]
    pub primary: String,
    pub secondary_move: Option<String>,
    pub reasoning: String,
    /// The index of the message that it led to, which a patient who leaves in silence never sends.
    pub message: usize,
    /// Moves that were refused first.
    pub refused: Vec<String>,
    /// Whether the guard set the move after two refusals.
    pub forced: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct MemoryEntry {
    pub id: u32,
    /// The session in which it was said.
    pub session: u32,
    pub text: String,
    /// A commitment that the patient has not reported back on.
    pub open: bool,
}

impl MemoryEntry {
    const OPEN: &str = "[open] ";

    /// An entry as a suite's case writes it.
    pub fn note(&self) -> String {
        format!("{}{}", if self.open { Self::OPEN } else { "" }, self.text)
    }

    pub fn from_note(id: u32, note: &str) -> Self {
        let open = note.strip_prefix(Self::OPEN);
        Self { id, session: 0, text: open.unwrap_or(note).to_owned(), open: open.is_some() }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub(crate) enum MemoryMode {
    #[default]
    Log,
    None,
    Transcripts,
    Own,
}

/// How often the patient model had to be corrected in a session.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Health {
    pub refused_moves: u32,
    pub forced_moves: u32,
    /// Answers asked for again, leaks included.
    pub reasks: u32,
    /// Spoken text that held a move id, markup or reasoning. None of it reached the counsellor.
    pub leaks: u32,
}

/// A test of whether the counsellor remembered a seeded fact.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Probe {
    pub kind: String,
    pub fact: String,
    pub sessions_elapsed: u32,
    /// The index of the reply that was scored.
    pub message: Option<usize>,
    pub result: Recall,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub(crate) enum Recall {
    Recalled,
    Missed,
    Contradicted,
    /// The fact was never spoken, the cue never came, or the patient gave the answer away.
    Void,
}
