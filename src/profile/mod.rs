//! Who a simulated patient is. Labels are strings, checked against the taxonomy in `profiles/`.

mod archetype;
mod check;
mod cohort;
mod coverage;
mod describe;
mod draft;
pub(crate) mod facts;
mod likeness;
mod persona;
pub(crate) mod records;
mod rule;
mod sample;
mod skeleton;
mod student;
mod taxonomy;
#[cfg(test)]
pub(crate) mod tests;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub(crate) use archetype::Archetypes;
pub(crate) use check::Problem;
pub(crate) use cohort::{load_cohort, read_cohort};
pub(crate) use coverage::coverage;
pub(crate) use describe::AttributeGroup;
use facts::Facts;
pub(crate) use likeness::repeats;
pub(crate) use persona::{Persona, read_personas};
pub(crate) use sample::{Filter, MAX_COUNT, sample};
pub(crate) use skeleton::{Skeleton, read_skeletons};
pub(crate) use student::{Constraints, Learner, Student};
pub(crate) use taxonomy::Taxonomy;

use crate::base::error::{Error, Result};
use crate::record::Scenario;

/// A patient: the prose that a model plays, and the labels that results are sliced by.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Profile {
    pub id: String,
    /// Who wrote the prose, such as `model-written`.
    pub source: String,
    pub archetype: Option<String>,
    /// Absent in imported profiles, which have prose only.
    pub labels: Option<Labels>,
    pub style: Style,
    pub student: Option<Student>,
    pub story: Story,
    /// The situation in the first session.
    pub scenario: Scenario,
}

impl Profile {
    /// What results are sliced by. An imported profile has its archetype at most.
    pub fn tags(&self) -> BTreeMap<String, String> {
        let mut tags: Vec<(&str, &str)> = self.archetype.iter().map(|name| ("archetype", name.as_str())).collect();
        if let Some(labels) = &self.labels {
            tags.extend([("problem", labels.problem.as_str()), ("belief", labels.core_belief.as_str())]);
            tags.extend(labels.big_five.traits().map(|(name, level)| (name, level.name())));
        }
        tags.into_iter().map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
    }

    pub fn to_toml(&self) -> Result<String> {
        toml::to_string(self).map_err(Error::invalid)
    }

    fn facts(&self) -> Facts<'_> {
        Facts::of_patient(self.archetype.as_deref(), self.labels.as_ref(), &self.style, self.student.as_ref())
    }
}

/// What the sampler draws: persona, clinical anchor and the formulation's labels.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Labels {
    pub name: String,
    pub age: u8,
    pub gender: String,
    pub relationship: String,
    pub employment: String,
    pub occupation: String,
    pub living: String,
    pub problem: String,
    pub second_problem: Option<String>,
    pub life_areas: Vec<String>,
    pub quality_of_life: String,
    pub predisposing: Vec<String>,
    pub precipitating: String,
    pub perpetuating: Vec<String>,
    pub protective: Vec<String>,
    pub core_belief: String,
    pub big_five: BigFive,
}

/// The formulation in prose. Imported profiles have `background` alone.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Story {
    pub background: String,
    pub presenting: Option<String>,
    pub goal: Option<String>,
    pub predisposing: Option<String>,
    pub precipitating: Option<String>,
    pub perpetuating: Option<String>,
    pub protective: Option<String>,
    /// How this person types.
    pub voice: Option<String>,
    /// The core belief in their own words. It shapes scenarios, and the patient's own prompt never has it.
    pub belief: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Level {
    Low,
    Medium,
    High,
}

impl Level {
    pub fn name(self) -> &'static str {
        match self {
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct BigFive {
    pub openness: Level,
    pub conscientiousness: Level,
    pub extraversion: Level,
    pub agreeableness: Level,
    pub neuroticism: Level,
}

impl BigFive {
    pub fn traits(self) -> [(&'static str, Level); 5] {
        [
            ("openness", self.openness),
            ("conscientiousness", self.conscientiousness),
            ("extraversion", self.extraversion),
            ("agreeableness", self.agreeableness),
            ("neuroticism", self.neuroticism),
        ]
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Style {
    pub concealment: Level,
    pub frustration: Level,
    pub verbosity: Verbosity,
    pub register: Register,
    /// The dominant emotion of the first session.
    pub emotion: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Verbosity {
    Low,
    Medium,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Register {
    Formal,
    Plain,
    Casual,
}
