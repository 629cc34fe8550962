//! The labels, rates and rules in `profiles/taxonomy.toml`.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::Deserialize;

use super::facts::{Field, typed};
use super::rule::Rule;
use super::{Archetypes, Level, Problem, Register, Verbosity};
use crate::base::assets::Assets;
use crate::base::error::{Result, suggest};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Taxonomy {
    #[serde(skip)]
    pub archetypes: Archetypes,
    pub(crate) second_problem_rate: f64,
    pub(crate) adult_age: u8,
    pub(crate) age_bands: Vec<AgeBand>,
    pub(crate) student_employment: String,
    pub(crate) picks: BTreeMap<Field, Span>,
    labels: BTreeMap<Field, IndexMap<String, Label>>,
    pub(crate) captions: Captions,
    #[serde(default)]
    pub(crate) rules: Vec<Rule>,
    pub(crate) occupations: Vec<Occupations>,
    pub(crate) names: Vec<Names>,
    pub(crate) personas: PersonaColumns,
}

/// The lowest and the highest, both included.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "Vec<u8>")]
pub(crate) struct Span(pub u8, pub u8);

impl TryFrom<Vec<u8>> for Span {
    type Error = &'static str;

    fn try_from(ends: Vec<u8>) -> Result<Self, Self::Error> {
        match ends[..] {
            [low, high] if low <= high => Ok(Self(low, high)),
            _ => Err("give two numbers, the lower first"),
        }
    }
}

impl Span {
    pub fn holds(self, value: u8) -> bool {
        (self.0..=self.1).contains(&value)
    }

    pub fn len(self) -> f64 {
        f64::from(self.1 - self.0) + 1.0
    }
}

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Label {
    pub means: String,
    pub weight: f64,
    pub ages: Option<Span>,
    /// The youngest age at which it is sampled.
    pub drawn_from: u8,
    /// Of a problem: the per cent of patients who have it as their second.
    pub second: f64,
    /// Of a problem: what a student who has it may feel.
    pub emotions: Vec<String>,
}

impl Default for Label {
    fn default() -> Self {
        Self { means: String::new(), weight: 1.0, ages: None, drawn_from: 0, second: 0.0, emotions: Vec::new() }
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct AgeBand {
    pub ages: Span,
    pub weight: f64,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Captions {
    pub age: String,
    pub fields: BTreeMap<Field, String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Occupations {
    pub employment: Vec<String>,
    pub ages: Span,
    pub titles: Vec<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Names {
    /// By gender.
    pub given: BTreeMap<String, Vec<String>>,
    pub family: Vec<String>,
}

/// How the values in a file of personas become labels.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct PersonaColumns {
    pub notes: Vec<String>,
    pub working: String,
    pub may_study: Vec<String>,
    pub sex: BTreeMap<String, String>,
    pub marital_status: BTreeMap<String, String>,
    pub occupation: BTreeMap<String, String>,
}

impl Taxonomy {
    pub const PATH: &str = "profiles/taxonomy.toml";
    pub const FILES: [&str; 2] = [Self::PATH, "profiles/archetypes.toml"];

    pub fn load(assets: &Assets) -> Result<Self> {
        let file = assets.toml(Self::PATH)?;
        let mut taxonomy: Self = file.parse()?;
        taxonomy.archetypes = assets.toml(Self::FILES[1])?.parse()?;
        let archetypes = taxonomy.archetypes.keys().map(|name| (name.clone(), Label::default()));
        taxonomy.labels.insert(Field::Archetype, archetypes.collect());
        match taxonomy.bad_numbers().into_iter().chain(taxonomy.bad_references()).next() {
            Some(problem) => Err(file.error(&problem.path, problem.message)),
            None => Ok(taxonomy),
        }
    }

    pub(crate) fn table(&self, field: Field) -> impl Iterator<Item = (&str, &Label)> {
        self.labels.get(&field).into_iter().flatten().map(|(name, label)| (name.as_str(), label))
    }

    pub(crate) fn label(&self, field: Field, name: &str) -> Option<&Label> {
        self.labels.get(&field)?.get(name)
    }

    /// What to say about `name`, if it is not a label of this kind.
    pub(crate) fn unknown(&self, field: Field, name: &str) -> Option<String> {
        if self.label(field, name).is_some() {
            return None;
        }
        let known = self.table(field).map(|(known, _)| known);
        Some(format!("unknown {field} `{name}`; {}", suggest(name, known)))
    }

    /// The per cent of patients whose second problem is one that has a rate of its own.
    pub(crate) fn listed_second_rate(&self) -> f64 {
        self.table(Field::Problem).map(|(_, label)| label.second).sum()
    }

    fn bad_numbers(&self) -> Vec<Problem> {
        let mut problems = Vec::new();
        let usable = |weight: f64| (0.0..=1e9).contains(&weight);
        for field in Field::ALL {
            for (name, label) in self.table(field) {
                let path = format!("labels.{field}.{name}");
                if !usable(label.weight) || !usable(label.second) {
                    problems.push(Problem::new(path, "a weight or rate must be a number from 0 to 1000000000"));
                } else if !fits_type(field, name) {
                    problems.push(Problem::new(path, format!("{field} has fixed levels, and `{name}` is not one")));
                }
            }
            if !self.table(field).any(|(_, label)| label.weight > 0.0) {
                let message = format!("there is no {field} to draw; give at least one label a weight above 0");
                problems.push(Problem::new(format!("labels.{field}"), message));
            }
        }
        if !(self.listed_second_rate()..=100.0).contains(&self.second_problem_rate) {
            problems
                .push(Problem::new("second_problem_rate", "must lie between the sum of the `second` rates and 100"));
        }
        if self.age_bands.is_empty() || !self.age_bands.iter().all(|band| usable(band.weight)) {
            problems.push(Problem::new("age_bands", "give at least one band, and weights of 0 or more"));
        }
        for (field, picks) in &self.picks {
            if !matches!(field, Field::LifeAreas | Field::Predisposing | Field::Perpetuating | Field::Protective) {
                problems.push(Problem::new(format!("picks.{field}"), format!("{field} is not a list; remove this")));
            } else if picks.0 == 0 {
                problems.push(Problem::new(format!("picks.{field}"), "a profile needs at least one; start from 1"));
            }
        }
        problems
    }

    fn bad_references(&self) -> Vec<Problem> {
        let mut problems = Vec::new();
        let mut check_known = |path: String, field: Field, names: &mut dyn Iterator<Item = &String>| {
            problems.extend(names.filter_map(|name| Some(Problem::new(&path, self.unknown(field, name)?))));
        };
        for (index, rule) in self.rules.iter().enumerate() {
            for (key, part) in rule.parts() {
                // A study may bring archetypes of its own. A rule about one that is gone is no error.
                for (field, names) in part.0.iter().filter(|(field, _)| *field != Field::Archetype) {
                    check_known(format!("rules.{index}.{key}.{field}"), *field, &mut names.iter());
                }
            }
        }
        for (name, label) in self.table(Field::Problem) {
            check_known(format!("labels.problem.{name}.emotions"), Field::StudentEmotion, &mut label.emotions.iter());
        }
        for (index, group) in self.occupations.iter().enumerate() {
            check_known(format!("occupations.{index}.employment"), Field::Employment, &mut group.employment.iter());
        }
        for (index, group) in self.names.iter().enumerate() {
            check_known(format!("names.{index}.given"), Field::Gender, &mut group.given.keys());
        }
        let columns = &self.personas;
        check_known("student_employment".into(), Field::Employment, &mut [&self.student_employment].into_iter());
        check_known("personas.working".into(), Field::Employment, &mut [&columns.working].into_iter());
        check_known("personas.sex".into(), Field::Gender, &mut columns.sex.values());
        check_known("personas.marital_status".into(), Field::Relationship, &mut columns.marital_status.values());
        check_known("personas.occupation".into(), Field::Employment, &mut columns.occupation.values());
        problems
    }
}

/// Whether a profile can hold this label, since some kinds are enums there.
fn fits_type(field: Field, name: &str) -> bool {
    match field {
        Field::Verbosity => typed::<Verbosity>(name).is_some(),
        Field::Register => typed::<Register>(name).is_some(),
        Field::Concealment | Field::Frustration | Field::Intensity => typed::<Level>(name).is_some(),
        _ => !Field::TRAITS.contains(&field) || typed::<Level>(name).is_some(),
    }
}
