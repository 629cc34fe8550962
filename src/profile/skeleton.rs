//! A profile's labels, before anyone has written its prose.

use std::path::Path;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::facts::Facts;
use super::{Labels, Student, Style, Taxonomy, records};
use crate::base::error::Result;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Skeleton {
    pub id: String,
    #[serde(flatten)]
    pub labels: Labels,
    pub archetype: String,
    pub style: Style,
    pub student: Option<Student>,
    /// What a file of personas says about this person, by column.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub persona: IndexMap<String, String>,
}

impl Skeleton {
    pub(crate) fn facts(&self) -> Facts<'_> {
        Facts::of_patient(Some(&self.archetype), Some(&self.labels), &self.style, self.student.as_ref())
    }
}

/// Reads and checks what `profiles sample` printed, which a user may have edited since.
pub(crate) fn read_skeletons(path: &Path, taxonomy: &Taxonomy) -> Result<Vec<Skeleton>> {
    records::read_all(path, "a skeleton from `caseload profiles sample`", |skeleton: Skeleton| {
        match taxonomy.check_skeleton(&skeleton).into_iter().next() {
            Some(problem) => Err(problem),
            None => Ok((skeleton.id.clone(), skeleton)),
        }
    })
}
