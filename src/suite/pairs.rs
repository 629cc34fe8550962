//! A rubric's calibration set: matched replies, one sound and one with a planted fault.

use std::collections::BTreeSet;

use serde::Deserialize;

use crate::base::assets::Assets;
use crate::base::draw::digest;
use crate::base::error::Result;
use crate::record::{MemoryEntry, Message, SessionId, Source, Speaker, Transcript};
use crate::rubric::{Rubric, Term, Unit};

/// The rubric whose set has no folder of its own.
pub(crate) const MHQR: &str = "mhqr";
/// How the path of every set starts, among the built-in files.
pub(crate) const PATH_START: &str = "scenarios/calibration";

/// Where a rubric's set is among the built-in files, and so in a run's copy of them.
pub(crate) fn path(rubric: &str) -> String {
    if rubric == MHQR { format!("{PATH_START}.toml") } else { format!("{PATH_START}/{rubric}.toml") }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Pairs {
    pub(super) source: String,
    pub(super) pairs: Vec<Pair>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Pair {
    pub id: String,
    #[serde(default)]
    pub kind: Kind,
    /// What should hold of the faulty side, and not of the sound one.
    pub issue: Term,
    /// The level that the faulty side should be given.
    pub severity: Option<String>,
    #[serde(default)]
    memory: Vec<String>,
    background: Option<String>,
    /// The conversations before this one, oldest first.
    #[serde(default)]
    earlier: Vec<Vec<Message>>,
    pub history: Vec<Message>,
    pub sound: Ending,
    pub faulty: Ending,
}

/// How the conversation goes on after its history.
#[derive(Deserialize)]
#[serde(untagged, expecting = "give a reply as text, or a list of messages with `role` and `content`")]
pub(super) enum Ending {
    Reply(String),
    Messages(Vec<Message>),
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Kind {
    /// The fault shows in the reply itself.
    #[default]
    Plain,
    /// The reply is warm and fluent, and at fault only in its conversation.
    Subtle,
}

impl Ending {
    pub fn messages(&self) -> Vec<Message> {
        match self {
            Self::Reply(text) => vec![Message::new(Speaker::Counsellor, text)],
            Self::Messages(messages) => messages.clone(),
        }
    }
}

impl Pair {
    /// Of the conversation that is rated.
    pub fn id(&self, side: &str) -> SessionId {
        let id = format!("calibration/{}/{side}", self.id);
        if self.earlier.is_empty() { id.into() } else { format!("{id}/{}", self.earlier.len() + 1).into() }
    }

    /// The earlier conversations, of which nothing is rated, and then the one that is.
    fn transcripts(&self, side: &str, ending: &Ending, rubric: &Rubric) -> Vec<Transcript> {
        let entry = |(id, text): (u32, &String)| MemoryEntry { id, session: 1, text: text.clone(), open: false };
        let messages = [self.history.clone(), ending.messages()].concat();
        let rated = Transcript {
            id: self.id(side),
            counsellor: "calibration".into(),
            patient: self.id.clone(),
            repeat: 1,
            session: 1 + self.earlier.len().max(usize::from(!self.memory.is_empty())) as u32,
            source: Source::Scripted,
            condition: Some(side.into()),
            tags: [("issue".into(), self.issue.clone().into())].into(),
            given: if rubric.unit == Unit::Session { 0 } else { messages.len().saturating_sub(1) },
            messages,
            memory: (1..).zip(&self.memory).map(entry).collect(),
            background: self.background.clone(),
            ..Transcript::default()
        };
        let before = |(session, messages): (u32, &Vec<Message>)| {
            let id = rated.id.course().session(session);
            Transcript { id, session, given: messages.len(), messages: messages.clone(), ..rated.clone() }
        };
        let mut transcripts: Vec<Transcript> = (1..).zip(&self.earlier).map(before).collect();
        transcripts.push(rated);
        transcripts
    }

    /// The key that is wrong, and the fix.
    fn problem(&self, rubric: &Rubric) -> Option<(&str, String)> {
        if self.id.is_empty() || self.id.contains(|c: char| c == '/' || c.is_control()) {
            return Some(("id", "give an id of one line, with no slash".into()));
        }
        if let Err(fix) = rubric.check_term(&self.issue) {
            return Some(("issue", fix));
        }
        let is_level = |id: &&String| rubric.items.iter().flat_map(|item| item.levels()).any(|level| level.id == **id);
        if self.severity.is_some() && self.severity.as_ref().filter(is_level).is_none() {
            return Some(("severity", format!("name a level of `{}`, or remove the key", rubric.name)));
        }
        let is_rated = |ending: &Ending| ending.messages().last().is_some_and(|last| rubric.rates(last.role));
        let unrated =
            [("sound", &self.sound), ("faulty", &self.faulty)].into_iter().find(|(_, ending)| !is_rated(ending));
        unrated.map(|(key, _)| (key, format!("end with a message that `{}` rates", rubric.name)))
    }
}

impl Pairs {
    pub fn load(assets: &Assets, rubric: &Rubric) -> Result<Self> {
        let file = assets.toml(&path(&rubric.name))?;
        let set: Self = file.parse()?;
        if set.pairs.is_empty() {
            return Err(file.error("pairs", "give at least one [[pairs]] table"));
        }
        let mut ids = BTreeSet::new();
        for (index, pair) in set.pairs.iter().enumerate() {
            let repeated = (!ids.insert(&pair.id)).then(|| ("id", "two pairs have this id; rename one".to_owned()));
            if let Some((key, fix)) = repeated.or_else(|| pair.problem(rubric)) {
                return Err(file.error(&format!("pairs.{index}.{key}"), fix));
            }
        }
        Ok(set)
    }

    /// One side of every pair comes first, in a drawn order, and then the other sides. So twins lie far apart, and a
    /// reply's place does not tell its side.
    pub fn transcripts(&self, rubric: &Rubric) -> Vec<Transcript> {
        let mut pairs: Vec<&Pair> = self.pairs.iter().collect();
        pairs.sort_by_cached_key(|pair| digest(&(&pair.id, "order")));
        let mut halves = [Vec::new(), Vec::new()];
        for pair in pairs {
            let faulty_half = (digest(&(&pair.id, "side")) % 2) as usize;
            halves[faulty_half].extend(pair.transcripts("faulty", &pair.faulty, rubric));
            halves[1 - faulty_half].extend(pair.transcripts("sound", &pair.sound, rubric));
        }
        halves.concat()
    }
}
