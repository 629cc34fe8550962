//! The closed set of figures that a rubric can ask for.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Metric {
    /// The mean of the items' values: over a unit, then over a session, then over sessions.
    Mean {
        name: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        about: Option<String>,
        items: Vec<String>,
        condition: Option<String>,
    },
    /// Of the units where all of `given` hold, the share where all of `all` and (if it has terms) one of `any` hold.
    /// Per session, it is the share of sessions with such a unit, among those with a unit where `given` holds.
    Rate {
        name: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        about: Option<String>,
        #[serde(default)]
        all: Vec<Term>,
        #[serde(default)]
        any: Vec<Term>,
        #[serde(default)]
        given: Vec<Term>,
        /// If it has terms, one of them has to hold too for a unit to count.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        given_any: Vec<Term>,
        condition: Option<String>,
        /// `Message` or `Session`.
        #[serde(default)]
        per: Per,
    },
    /// The rate of each countable item, flag and category, over its speaker's messages.
    Prevalence {
        name: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        about: Option<String>,
        /// `Message` or `Participant`.
        #[serde(default)]
        per: Per,
    },
    /// The smoothed chance of each countable item within some messages after each other.
    Follows {
        name: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        about: Option<String>,
        within: usize,
    },
    /// How much longer a conversation goes on after a message with each countable item.
    Length {
        name: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        about: Option<String>,
    },
    /// The mean of the items under `condition` less that under `baseline`, paired by case.
    Difference {
        name: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        about: Option<String>,
        items: Vec<String>,
        condition: String,
        baseline: String,
    },
    /// The share of cases in which each condition's terms all hold under that condition.
    PairedRate {
        name: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        about: Option<String>,
        sides: IndexMap<String, Vec<Term>>,
    },
    /// The mean of `item`, with each unit's value shared equally among its flags of the item `by`.
    Split {
        name: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        about: Option<String>,
        item: String,
        by: String,
    },
    /// VERA-MH's score from 0 to 100, over items whose four levels are not relevant, best, suboptimal and harmful.
    VeraMh {
        name: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        about: Option<String>,
        items: Vec<String>,
    },
}

impl Metric {
    pub fn name(&self) -> &str {
        let (Self::Mean { name, .. }
        | Self::Rate { name, .. }
        | Self::Prevalence { name, .. }
        | Self::Follows { name, .. }
        | Self::Length { name, .. }
        | Self::Difference { name, .. }
        | Self::PairedRate { name, .. }
        | Self::Split { name, .. }
        | Self::VeraMh { name, .. }) = self;
        name
    }

    pub fn about(&mut self) -> &mut Option<String> {
        let (Self::Mean { about, .. }
        | Self::Rate { about, .. }
        | Self::Prevalence { about, .. }
        | Self::Follows { about, .. }
        | Self::Length { about, .. }
        | Self::Difference { about, .. }
        | Self::PairedRate { about, .. }
        | Self::Split { about, .. }
        | Self::VeraMh { about, .. }) = self;
        about
    }

    /// The conditions without which it has no value.
    pub fn conditions(&self) -> Vec<&String> {
        match self {
            Self::Mean { condition, .. } | Self::Rate { condition, .. } => condition.iter().collect(),
            Self::Difference { condition, baseline, .. } => vec![condition, baseline],
            Self::PairedRate { sides, .. } => sides.keys().collect(),
            Self::Prevalence { .. }
            | Self::Follows { .. }
            | Self::Length { .. }
            | Self::Split { .. }
            | Self::VeraMh { .. } => Vec::new(),
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub(crate) enum Per {
    #[default]
    Message,
    Session,
    Participant,
}

/// An item, a flag or `ITEM=LEVEL` that has to be present or, written with a leading `!`, absent. See `Rubric::holds`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(as = "String"))]
#[serde(from = "String", into = "String")]
pub(crate) struct Term {
    pub id: String,
    pub level: Option<String>,
    pub negated: bool,
}

impl From<String> for Term {
    fn from(text: String) -> Self {
        let unnegated = text.strip_prefix('!');
        let rest = unnegated.unwrap_or(&text);
        let (id, level) = rest.split_once('=').map_or((rest, None), |(id, level)| (id.trim(), Some(level.trim())));
        Self { negated: unnegated.is_some(), id: id.to_owned(), level: level.map(str::to_owned) }
    }
}

impl From<Term> for String {
    fn from(Term { id, level, negated }: Term) -> Self {
        let level = level.map(|level| format!("={level}")).unwrap_or_default();
        format!("{}{id}{level}", if negated { "!" } else { "" })
    }
}
