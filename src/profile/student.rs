//! Student attributes, after CASTLE (arXiv 2602.05633).

use serde::{Deserialize, Serialize};

use super::draft::{Draft, TRIES};
use super::facts::{Facts, Field};
use super::{BigFive, Level, Problem, Taxonomy};
use crate::base::draw::Stream;
use crate::base::error::{Error, Result};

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

/// What a risk domain asks of its students. The default asks nothing.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Constraints {
    /// The emotions that suit the domain. None listed allows any.
    pub emotions: Vec<String>,
    pub ability_belief: Option<String>,
    pub regulation: Option<String>,
}

impl Constraints {
    /// The labels allowed for each attribute that is constrained.
    fn allowed(&self) -> impl Iterator<Item = (Field, &[String])> {
        let lists = [
            (Field::StudentEmotion, self.emotions.as_slice()),
            (Field::AbilityBelief, self.ability_belief.as_slice()),
            (Field::Regulation, self.regulation.as_slice()),
        ];
        lists.into_iter().filter(|(_, labels)| !labels.is_empty())
    }
}

impl Taxonomy {
    /// Everything wrong with a learner, at paths such as `gender` and `student.stage`.
    pub fn check_learner(&self, learner: &Learner, constraints: &Constraints) -> Vec<Problem> {
        let facts = Facts::of_learner(learner);
        let mut problems = self.check_facts(&facts, "");
        for (field, allowed) in constraints.allowed() {
            let Some(held) = facts.first(field) else { continue };
            // `check_facts` has already reported a label that is unknown.
            let is_known = self.label(field, held).is_some();
            if is_known && !allowed.iter().any(|label| label == held) {
                let message = format!("{field} `{held}` does not suit this domain; use {}", allowed.join(", "));
                problems.push(Problem::new(field.path(""), message));
            }
        }
        problems
    }

    /// Draws a learner who keeps the rules and the constraints. Stages of education are drawn by their weights.
    pub fn sample_learner(&self, stream: &mut Stream, constraints: &Constraints) -> Result<Learner> {
        for (field, labels) in constraints.allowed() {
            if let Some(message) = labels.iter().find_map(|label| self.unknown(field, label)) {
                return Err(Error::Invalid(message));
            }
        }
        let learner = (0..TRIES).find_map(|_| self.attempt_learner(stream, constraints));
        learner.ok_or_else(|| Error::invalid("no student fits both the domain and the taxonomy; loosen one of them"))
    }

    fn attempt_learner(&self, stream: &mut Stream, constraints: &Constraints) -> Option<Learner> {
        let mut draft = Draft::new(self, stream);
        draft.fix(Field::AbilityBelief, constraints.ability_belief.as_deref())?;
        draft.fix(Field::Regulation, constraints.regulation.as_deref())?;
        draft.student(&constraints.emotions)?;
        for field in Field::TRAITS {
            draft.draw(field)?;
        }
        draft.draw(Field::LearnerGender)?;
        let stage = self.label(Field::Stage, draft.facts.first(Field::Stage)?)?;
        let ages = stage.ages?;
        let age = draft.age((ages.0..=ages.1).map(|age| (age, 1.0)))?;
        let gender = draft.facts.first(Field::LearnerGender)?.to_owned();
        Some(Learner { age, gender, big_five: draft.facts.big_five()?, student: draft.facts.student()? })
    }
}
