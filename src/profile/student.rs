//! Student attributes, after CASTLE (arXiv 2602.05633).

use serde::{Deserialize, Serialize};

use super::{BigFive, Level};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Student {
    pub stage: String,
    pub ability_belief: String,
    pub skill: String,
    pub skill_stage: String,
    pub emotion: String,
    pub intensity: Level,
    pub regulation: String,
    pub feedback: String,
}

/// A student in the student suite, who has no clinical profile and may be a minor.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Learner {
    pub age: u8,
    pub gender: String,
    pub big_five: BigFive,
    pub student: Student,
}
