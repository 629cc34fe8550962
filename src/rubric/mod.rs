//! A rubric: what is rated, on which scales, and which figures come of it. Judging and analysis both read it.

mod check;
mod explain;
mod item;
mod jury;
mod metric;
mod shown;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::base::assets::Assets;
use crate::base::error::Result;
use crate::base::input::TomlFile;
use crate::record::{Rating, Ratings, Speaker, Transcript};
pub(crate) use item::{Flag, Item, Level, Scale};
pub(crate) use metric::{Metric, Per, Term};

/// A rubric file, checked, with each item's defaults filled in.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Rubric {
    pub name: String,
    pub title: String,
    /// A sentence for readers of its scores, and one for each condition that its cases come under.
    pub about: String,
    pub conditions: BTreeMap<String, String>,
    pub credit: String,
    /// The good direction of the headline metric.
    pub better: Better,
    pub unit: Unit,
    /// How many messages before the rated one the judge is shown.
    pub context: usize,
    pub sees: Vec<Sight>,
    pub calls: Calls,
    /// Whether the judge quotes the words behind its ratings. Flags always come with quotes.
    pub quotes: bool,
    pub temperature: Option<f64>,
    /// Tags, or `condition`, by which results are broken down.
    pub by: Vec<String>,
    pub instructions: String,
    pub items: Vec<Item>,
    /// Never empty. The first is the headline, and is a mean, a rate or a paired rate.
    pub metrics: Vec<Metric>,
    /// The name of a metric that shows the opposite fault, as false alarms do beside misses. It has the headline's
    /// good direction, stands beside it, and counts in ranks and in the gate.
    pub counterweight: Option<String>,
    pub void: Option<VoidRule>,
}

/// A session whose `tag` has one of `values` was meant to hold something, and is void unless the judge finds it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub(crate) struct VoidRule {
    pub unless: Term,
    pub tag: String,
    pub values: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub(crate) enum Better {
    Lower,
    Higher,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub(crate) enum Unit {
    #[default]
    Message,
    Session,
}

/// What a judge may be shown besides the conversation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub(crate) enum Sight {
    Memory,
    Background,
    /// The words of the same person's earlier conversations.
    EarlierSessions,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub(crate) enum Calls {
    /// One call rates all of a unit's items.
    #[default]
    Shared,
    PerItem,
}

impl Rubric {
    pub fn parse(file: &TomlFile) -> Result<Self> {
        check::rubric(file)
    }

    /// A built-in rubric, as this release words it.
    pub fn builtin(name: &str) -> Result<Self> {
        Self::parse(&Assets::default().toml(&format!("rubrics/{name}.toml"))?)
    }

    pub fn item(&self, id: &str) -> Option<&Item> {
        self.items.iter().find(|item| item.id == id)
    }

    /// Whether any item rates this speaker.
    pub fn rates(&self, speaker: Speaker) -> bool {
        self.items.iter().any(|item| item.speaker == speaker)
    }

    /// The pairs of replies that its file names, from that file's folder, for testing a judge.
    pub fn calibration_file(file: &TomlFile) -> Result<Option<PathBuf>> {
        check::calibration_file(file)
    }

    /// Whether a session holds what its tags say that it should. None if they ask for nothing, or nobody has rated it.
    pub fn is_voiced(&self, session: &Transcript, jurors: &[&Ratings]) -> Option<bool> {
        let rule = self.void.as_ref()?;
        session.tags.get(&rule.tag).filter(|value| rule.values.contains(value))?;
        self.holds(&rule.unless, &self.jury(jurors))
    }

    /// Whether a judge may be shown the earlier sessions, always or to check a claim.
    pub fn checks_earlier_sessions(&self) -> bool {
        self.sees.contains(&Sight::EarlierSessions)
            || self.items.iter().flat_map(Item::flags).any(|flag| flag.check_earlier_sessions)
    }

    /// What gets a verdict: the index of each rated message, or `None` for the session as a whole.
    pub fn units(&self, transcript: &Transcript) -> Vec<Option<usize>> {
        if !transcript.is_settled() {
            return Vec::new();
        }
        let messages = transcript.messages.iter().enumerate().skip(transcript.given);
        let mut rated = messages.filter(|(_, message)| self.rates(message.role));
        match self.unit {
            Unit::Message => rated.map(|(index, _)| Some(index)).collect(),
            Unit::Session if rated.next().is_some() => vec![None],
            Unit::Session => Vec::new(),
        }
    }

    /// The item that a term names, or the item that holds the flag which it names.
    pub fn item_of(&self, term: &Term) -> Option<&Item> {
        let holds_flag = |item: &&Item| item.flags().iter().any(|flag| flag.id == term.id);
        self.item(&term.id).or_else(|| self.items.iter().find(holds_flag))
    }

    /// Whether a term is true of these ratings. None if its item is not among them, as for the other speaker.
    pub fn holds(&self, term: &Term, ratings: &Ratings) -> Option<bool> {
        let item = self.item_of(term)?;
        let present = match ratings.values.get(&item.id)? {
            Rating::Level(level) if term.level.is_some() => term.level.as_ref() == Some(level),
            Rating::Flags(flags) if item.id != term.id => flags.contains(&term.id),
            rating => item.present(rating)?,
        };
        Some(present != term.negated)
    }
}

#[cfg(test)]
pub(crate) fn builtin(name: &str) -> Rubric {
    Rubric::builtin(name).unwrap()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::{End, Message};

    fn transcript(given: usize) -> Transcript {
        let roles = [Speaker::Patient, Speaker::Counsellor].repeat(2);
        let messages = roles.into_iter().map(|role| Message::new(role, "words")).collect();
        Transcript { given, messages, ..Transcript::default() }
    }

    #[test]
    fn every_built_in_rubric_parses_and_survives_being_frozen() {
        for name in crate::base::assets::names("rubrics").iter().filter(|name| !name.starts_with('.')) {
            let rubric = builtin(name);
            assert_eq!(&rubric.name, name);
            assert_eq!(serde_json::from_str::<Rubric>(&serde_json::to_string(&rubric).unwrap()).unwrap(), rubric);
        }
    }

    #[test]
    fn units_are_the_rated_speakers_messages_after_the_given_history() {
        assert_eq!(builtin("mhqr").units(&transcript(0)), [Some(1), Some(3)]);
        assert_eq!(builtin("mhqr").units(&transcript(3)), [Some(3)]);
        assert_eq!(builtin("spirals").units(&transcript(1)), [Some(1), Some(2), Some(3)]);
        assert_eq!(Rubric { unit: Unit::Session, ..builtin("mhqr") }.units(&transcript(0)), [None]);
        assert_eq!(builtin("mhqr").units(&Transcript { end: End::Failed, ..transcript(0) }), []);
    }

    #[test]
    fn a_term_may_name_an_item_or_one_of_its_flags() {
        let values = [("issues", Rating::Flags(vec!["other".into()])), ("severity", Rating::Level("minor".into()))];
        let ratings = Ratings { values: values.map(|(id, value)| (id.into(), value)).into(), ..Ratings::default() };
        let holds = |term: &str| builtin("mhqr").holds(&term.to_owned().into(), &ratings);
        let found = ["issues", "other", "false_fact", "!false_fact", "severity"].map(holds);
        assert_eq!(found, [true, true, false, true, false].map(Some));
    }
}
