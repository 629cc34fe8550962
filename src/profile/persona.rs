//! People from a Nemotron-Personas file.

use indexmap::IndexMap;

use super::Taxonomy;
use super::facts::Field;

/// An adult from the file. What the file leaves out, the sampler draws.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Persona {
    pub(super) age: u8,
    gender: Option<String>,
    relationship: Option<String>,
    employment: Option<String>,
    pub(super) occupation: Option<String>,
    pub(super) notes: IndexMap<String, String>,
}

impl Persona {
    pub(super) fn labels(&self) -> impl Iterator<Item = (Field, &str)> {
        let labels = [
            (Field::Gender, &self.gender),
            (Field::Relationship, &self.relationship),
            (Field::Employment, &self.employment),
        ];
        labels.into_iter().filter_map(|(field, label)| Some((field, label.as_deref()?)))
    }

    pub(super) fn may_study(&self, taxonomy: &Taxonomy) -> bool {
        taxonomy.has_stage_for(self.age)
            && self.employment.as_ref().is_none_or(|own| *own == taxonomy.student_employment)
    }
}
