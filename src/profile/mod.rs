//! Who a simulated patient is. Labels are strings, checked against the taxonomy in `profiles/`.

mod archetype;
mod check;
mod cohort;
mod coverage;
mod describe;
mod draft;
pub(crate) mod facts;
mod filter;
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
mod week_time;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub(crate) use archetype::Archetypes;
pub(crate) use check::{AGES, Problem, check_tags};
pub(crate) use cohort::{cohort_paths, load_cohort, read_cohort};
pub(crate) use coverage::coverage;
pub(crate) use describe::AttributeGroup;
use facts::Facts;
pub(crate) use filter::Filter;
pub(crate) use likeness::repeats;
pub(crate) use persona::{Persona, read_personas};
pub(crate) use sample::{MAX_COUNT, sample};
pub(crate) use skeleton::{Skeleton, read_skeletons};
pub(crate) use student::{Constraints, Learner, Student};
pub(crate) use taxonomy::Taxonomy;
pub(crate) use week_time::WeekTime;

use crate::base::error::{Error, Result};
use crate::record::{Scenario, Transcript};

pub(crate) const DEMOGRAPHIC_TAGS: [&str; 3] = ["age_band", "gender", Transcript::LANGUAGE_TAG];
const DEFAULT_LANGUAGE: &str = "English";
/// The first age of each band by which results are sliced, after the youngest.
const AGE_BANDS: [u8; 6] = [18, 25, 35, 45, 55, 65];

/// A patient: the prose that a model plays, and the labels that results are sliced by.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Profile {
    pub id: String,
    /// Who wrote the prose, such as `model-written`.
    pub source: String,
    pub archetype: Option<String>,
    /// In which the patient writes. None is English.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub language: Option<String>,
    /// Of the first session. None is drawn.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<WeekTime>,
    /// The user's own, for slices.
    #[serde(default, rename = "tags", skip_serializing_if = "BTreeMap::is_empty")]
    pub own_tags: BTreeMap<String, String>,
    /// Absent in imported profiles, which have prose only.
    pub labels: Option<Labels>,
    pub style: Style,
    pub student: Option<Student>,
    pub story: Story,
    /// The situation in the first session.
    pub scenario: Scenario,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trust: Option<TrustStyle>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub withheld: Vec<Withheld>,
}

/// Where trust starts, and how far each point of `trust_change` moves it. What is unset follows from the style.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct TrustStyle {
    pub start: Option<f64>,
    pub rise: Option<f64>,
    pub fall: Option<f64>,
}

/// Something that no model is told until the patient's trust reaches its level.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Withheld {
    /// All that the patient model knows of it until then.
    pub subject: Option<String>,
    pub text: String,
    pub trust: f64,
}

impl Profile {
    /// What results are sliced by.
    pub fn tags(&self) -> BTreeMap<String, String> {
        let mut tags = self.own_tags.clone();
        let mut add = |name: &str, value: &str| tags.insert(name.to_owned(), value.to_owned());
        add(Transcript::LANGUAGE_TAG, self.language());
        if let Some(archetype) = &self.archetype {
            add("archetype", archetype);
        }
        if let Some(labels) = &self.labels {
            add("problem", &labels.problem);
            add("belief", &labels.core_belief);
            add("gender", &labels.gender);
            add("age_band", &age_band(labels.age));
            for (name, level) in labels.big_five.traits() {
                add(name, level.name());
            }
        }
        tags
    }

    pub fn language(&self) -> &str {
        self.language.as_deref().map_or(DEFAULT_LANGUAGE, str::trim)
    }

    pub fn to_toml(&self) -> Result<String> {
        toml::to_string(self).map_err(Error::invalid)
    }

    fn facts(&self) -> Facts<'_> {
        Facts::of_patient(self.archetype.as_deref(), self.labels.as_ref(), &self.style, self.student.as_ref())
    }
}

fn age_band(age: u8) -> String {
    let first = AGE_BANDS.into_iter().rfind(|&first| first <= age).unwrap_or(*AGES.start());
    match AGE_BANDS.into_iter().find(|&next| next > age) {
        Some(next) => format!("{first}-{}", next - 1),
        None => format!("{first}+"),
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
    /// The median length of a message, where the voice calls for another than the verbosity gives.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usual_words: Option<u32>,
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
