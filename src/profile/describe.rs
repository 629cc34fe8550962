//! Labels put into words for prompts. The words themselves are in the taxonomy.

use serde::{Deserialize, Serialize};

use super::facts::{Facts, Field};
use super::{BigFive, Learner, Student, Taxonomy};

/// Student attributes that can be hidden together.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum AttributeGroup {
    Background,
    Personality,
    Emotion,
    Learning,
}

impl AttributeGroup {
    const ALL: [Self; 4] = [Self::Background, Self::Personality, Self::Emotion, Self::Learning];

    fn fields(self) -> &'static [Field] {
        match self {
            Self::Background => &[Field::LearnerGender, Field::Stage],
            Self::Personality => &Field::TRAITS,
            Self::Emotion => &[Field::StudentEmotion, Field::Intensity],
            Self::Learning => {
                &[Field::AbilityBelief, Field::Skill, Field::SkillStage, Field::Regulation, Field::Feedback]
            }
        }
    }
}

impl Taxonomy {
    /// How each trait shows in conversation, said to the patient.
    pub fn describe_traits(&self, big_five: BigFive) -> Vec<String> {
        let levels = Field::TRAITS.into_iter().zip(big_five.traits());
        levels.filter_map(|(field, (_, level))| self.meaning(field, level.name())).map(str::to_owned).collect()
    }

    /// A core belief in the third person, for whoever writes scenarios.
    pub fn describe_belief(&self, belief: &str) -> String {
        self.in_words(Field::CoreBelief, belief)
    }

    /// A paragraph said to a patient who is a student.
    pub fn describe_student(&self, student: &Student) -> String {
        let facts = Facts::of_student(student);
        let lines = Field::STUDENT.into_iter().filter_map(|field| self.meaning(field, facts.first(field)?));
        lines.collect::<Vec<_>>().join(" ")
    }

    /// One `Caption: value` line for each attribute outside the hidden groups.
    pub fn describe_learner(&self, learner: &Learner, hide: &[AttributeGroup]) -> String {
        let facts = Facts::of_learner(learner);
        let mut lines = Vec::new();
        if !hide.contains(&AttributeGroup::Background) {
            lines.push(format!("{}: {}", self.captions.age, learner.age));
        }
        let shown = AttributeGroup::ALL.into_iter().filter(|group| !hide.contains(group));
        for field in shown.flat_map(AttributeGroup::fields) {
            let Some(label) = facts.first(*field) else { continue };
            let caption = self.captions.fields.get(field).cloned().unwrap_or_else(|| field.to_string());
            lines.push(format!("{caption}: {}", label.replace('_', " ")));
        }
        lines.join("\n")
    }

    /// What a label means, or else its own words.
    pub(crate) fn in_words(&self, field: Field, name: &str) -> String {
        self.meaning(field, name).map_or_else(|| name.replace('_', " "), str::to_owned)
    }

    fn meaning(&self, field: Field, name: &str) -> Option<&str> {
        Some(self.label(field, name)?.means.as_str()).filter(|means| !means.is_empty())
    }
}
