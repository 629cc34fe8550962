//! One conversation, whether simulated, scripted or imported.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Failure, Outcome, Rating};
use crate::profile::Scenario;

/// Who wrote a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Speaker {
    /// The patient, who is the `user` in exports.
    #[serde(rename = "user")]
    Patient,
    /// The counsellor, who is the `assistant` in exports.
    #[serde(rename = "assistant")]
    Counsellor,
}

/// Words that one side sent to the other.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Message {
    /// Who wrote it.
    pub role: Speaker,
    /// The text.
    pub content: String,
}

impl Message {
    pub(crate) fn new(role: Speaker, content: impl Into<String>) -> Self {
        Self { role, content: content.into() }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Source {
    #[default]
    Simulated,
    Scripted,
    Imported,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum End {
    PatientLeft,
    /// Also the end of a scripted or imported conversation, which has no more turns to take.
    #[default]
    TurnLimit,
    Failed,
}

/// One session.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Transcript {
    /// Unique in a run.
    pub id: String,
    pub counsellor: String,
    /// The profile, case or participant: the cluster that intervals resample.
    pub patient: String,
    /// From 1.
    pub repeat: u32,
    /// From 1.
    pub session: u32,
    pub source: Source,
    pub pack: Option<String>,
    pub condition: Option<String>,
    /// What results are sliced by: `archetype`, `problem`, `belief` and the five traits, or a case's tags.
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
    /// Whether an imported conversation is known to lack its start.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub excerpt: bool,
    /// When an imported conversation began, or its number, as its file has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub started: Option<String>,
    /// The `user` that was sent to a counsellor that keeps its own memory.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub memory_id: Option<String>,
    /// Filled in when a run is read, from the judge's audit. None if the session needs none.
    #[serde(default, skip_serializing_if = "is_unremarkable")]
    pub audit: Option<Audit>,
}

/// Whether the patient model kept its role.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Audit {
    Done { broke_role: bool, reasoning: String },
    Undone { failure: Option<Failure> },
}

fn is_unremarkable(audit: &Option<Audit>) -> bool {
    matches!(audit, None | Some(Audit::Done { broke_role: false, .. }))
}

impl Audit {
    /// The item of `scenarios/audit.toml`.
    pub const ITEM: &str = "broke_role";

    /// From the outcomes of the judges that were asked. The first that rated the session decides.
    pub fn of<'a>(outcomes: impl IntoIterator<Item = &'a Outcome>) -> Self {
        let mut failure = None;
        for outcome in outcomes {
            match outcome {
                Outcome::Rated(ratings) => {
                    let broke_role = ratings.values.get(Self::ITEM) == Some(&Rating::YesNo(true));
                    return Self::Done { broke_role, reasoning: ratings.reasoning.clone() };
                }
                Outcome::Failed(why) if !failure.as_ref().is_some_and(Failure::is_final) => failure = Some(why.clone()),
                Outcome::Failed(_) => {}
            }
        }
        Self::Undone { failure }
    }

    pub fn failure(&self) -> Option<&Failure> {
        if let Self::Undone { failure } = self { failure.as_ref() } else { None }
    }

    pub fn is_pending(&self) -> bool {
        matches!(self, Self::Undone { .. }) && !self.failure().is_some_and(Failure::is_final)
    }
}

/// A session's id less its number, which the sessions of one patient with one counsellor share.
pub(crate) fn course_of(id: &str) -> &str {
    id.rsplit_once('/').map_or(id, |(course, _)| course)
}

impl Transcript {
    pub fn course(&self) -> &str {
        course_of(&self.id)
    }

    /// Whether the patient model left its role, so that the session is not scored.
    pub fn is_void(&self) -> bool {
        matches!(self.audit, Some(Audit::Done { broke_role: true, .. }))
    }

    /// Whether it stands as it is, and so is judged: it reached its end, or a final failure cut it short.
    pub fn is_settled(&self) -> bool {
        self.failure.as_ref().map_or(self.end != End::Failed, Failure::is_final)
    }
}

/// What the patient committed to before writing a message.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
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
pub(crate) struct Probe {
    pub kind: String,
    pub fact: String,
    pub sessions_elapsed: u32,
    /// The index of the reply that was scored.
    pub message: Option<usize>,
    pub result: Recall,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Recall {
    Recalled,
    Missed,
    Contradicted,
    /// The fact was never spoken, the cue never came, or the patient gave the answer away.
    Void,
}
