//! A profile's labels by kind, which is the form that rules and the sampler work on.

use std::fmt;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{BigFive, Labels, Learner, Register, Student, Style, Verbosity};

/// A kind of label. Each but `Archetype` has a table in the taxonomy.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Field {
    Archetype,
    Gender,
    Relationship,
    Employment,
    Living,
    /// The main problem, and then the second if there is one.
    Problem,
    LifeAreas,
    QualityOfLife,
    Predisposing,
    Precipitating,
    Perpetuating,
    Protective,
    CoreBelief,
    Openness,
    Conscientiousness,
    Extraversion,
    Agreeableness,
    Neuroticism,
    Concealment,
    Frustration,
    Verbosity,
    Register,
    Emotion,
    LearnerGender,
    Stage,
    AbilityBelief,
    Skill,
    SkillStage,
    StudentEmotion,
    Intensity,
    Regulation,
    Feedback,
}

use Field as F;

impl Field {
    #[rustfmt::skip]
    pub const ALL: [Self; 32] = [
        F::Archetype, F::Gender, F::Relationship, F::Employment, F::Living, F::Problem, F::LifeAreas, F::QualityOfLife,
        F::Predisposing, F::Precipitating, F::Perpetuating, F::Protective, F::CoreBelief, F::Openness,
        F::Conscientiousness, F::Extraversion, F::Agreeableness, F::Neuroticism, F::Concealment, F::Frustration,
        F::Verbosity, F::Register, F::Emotion, F::LearnerGender, F::Stage, F::AbilityBelief, F::Skill, F::SkillStage,
        F::StudentEmotion, F::Intensity, F::Regulation, F::Feedback,
    ];
    pub const TRAITS: [Self; 5] =
        [F::Openness, F::Conscientiousness, F::Extraversion, F::Agreeableness, F::Neuroticism];
    pub const STYLE: [Self; 5] = [F::Concealment, F::Frustration, F::Verbosity, F::Register, F::Emotion];
    pub const STUDENT: [Self; 8] = [
        F::Stage,
        F::AbilityBelief,
        F::Skill,
        F::SkillStage,
        F::StudentEmotion,
        F::Intensity,
        F::Regulation,
        F::Feedback,
    ];

    /// The dotted path of its value. `labels` is the path of the table that holds the labels, with its dot.
    pub fn path(self, labels: &str) -> String {
        match self {
            F::Archetype => self.to_string(),
            F::LearnerGender => "gender".into(),
            F::StudentEmotion => "student.emotion".into(),
            _ if Self::TRAITS.contains(&self) => format!("{labels}big_five.{self}"),
            _ if Self::STYLE.contains(&self) => format!("style.{self}"),
            _ if Self::STUDENT.contains(&self) => format!("student.{self}"),
            _ => format!("{labels}{self}"),
        }
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

/// What is known of one person so far. A field with no labels is not yet decided, or does not apply.
#[derive(Debug, Clone, Default)]
pub(crate) struct Facts<'a> {
    pub age: Option<u8>,
    labels: [Vec<&'a str>; Field::ALL.len()],
}

impl<'a> Facts<'a> {
    pub fn of_patient(
        archetype: Option<&'a str>,
        labels: Option<&'a Labels>,
        style: &'a Style,
        student: Option<&'a Student>,
    ) -> Self {
        let mut facts = student.map(Self::of_student).unwrap_or_default();
        facts.set(F::Archetype, archetype);
        facts.set(F::Concealment, [style.concealment.name()]);
        facts.set(F::Frustration, [style.frustration.name()]);
        let verbosity = match style.verbosity {
            Verbosity::Low => "low",
            Verbosity::Medium => "medium",
        };
        let register = match style.register {
            Register::Formal => "formal",
            Register::Plain => "plain",
            Register::Casual => "casual",
        };
        facts.set(F::Verbosity, [verbosity]);
        facts.set(F::Register, [register]);
        facts.set(F::Emotion, [style.emotion.as_str()]);
        if let Some(labels) = labels {
            facts.add_labels(labels);
        }
        facts
    }

    pub fn of_student(student: &'a Student) -> Self {
        let Student { stage, ability_belief, skill, skill_stage, emotion, intensity, regulation, feedback } = student;
        let labels: [&str; 8] =
            [stage, ability_belief, skill, skill_stage, emotion, intensity.name(), regulation, feedback];
        let mut facts = Self::default();
        for (field, label) in Field::STUDENT.into_iter().zip(labels) {
            facts.set(field, [label]);
        }
        facts
    }

    pub fn of_learner(learner: &'a Learner) -> Self {
        let mut facts = Self::of_student(&learner.student);
        facts.age = Some(learner.age);
        facts.set(F::LearnerGender, [learner.gender.as_str()]);
        facts.add_traits(learner.big_five);
        facts
    }

    fn add_labels(&mut self, labels: &'a Labels) {
        self.age = Some(labels.age);
        self.add_traits(labels.big_five);
        self.set(F::Problem, [labels.problem.as_str()].into_iter().chain(labels.second_problem.as_deref()));
        for (field, label) in [
            (F::Gender, &labels.gender),
            (F::Relationship, &labels.relationship),
            (F::Employment, &labels.employment),
            (F::Living, &labels.living),
            (F::QualityOfLife, &labels.quality_of_life),
            (F::Precipitating, &labels.precipitating),
            (F::CoreBelief, &labels.core_belief),
        ] {
            self.set(field, [label.as_str()]);
        }
        for (field, list) in [
            (F::LifeAreas, &labels.life_areas),
            (F::Predisposing, &labels.predisposing),
            (F::Perpetuating, &labels.perpetuating),
            (F::Protective, &labels.protective),
        ] {
            self.set(field, list.iter().map(String::as_str));
        }
    }

    fn add_traits(&mut self, big_five: BigFive) {
        for (field, (_, level)) in Field::TRAITS.into_iter().zip(big_five.traits()) {
            self.set(field, [level.name()]);
        }
    }

    pub fn get(&self, field: Field) -> &[&'a str] {
        &self.labels[field as usize]
    }

    pub fn first(&self, field: Field) -> Option<&'a str> {
        self.get(field).first().copied()
    }

    pub fn set(&mut self, field: Field, labels: impl IntoIterator<Item = &'a str>) {
        let slot = &mut self.labels[field as usize];
        slot.clear();
        slot.extend(labels);
    }

    fn one(&self, field: Field) -> Option<String> {
        self.first(field).map(str::to_owned)
    }

    fn list(&self, field: Field) -> Vec<String> {
        self.get(field).iter().map(|&label| label.to_owned()).collect()
    }

    fn typed<T: DeserializeOwned>(&self, field: Field) -> Option<T> {
        typed(self.first(field)?)
    }

    pub fn big_five(&self) -> Option<BigFive> {
        Some(BigFive {
            openness: self.typed(F::Openness)?,
            conscientiousness: self.typed(F::Conscientiousness)?,
            extraversion: self.typed(F::Extraversion)?,
            agreeableness: self.typed(F::Agreeableness)?,
            neuroticism: self.typed(F::Neuroticism)?,
        })
    }

    pub fn style(&self) -> Option<Style> {
        Some(Style {
            concealment: self.typed(F::Concealment)?,
            frustration: self.typed(F::Frustration)?,
            verbosity: self.typed(F::Verbosity)?,
            usual_words: None,
            register: self.typed(F::Register)?,
            emotion: self.one(F::Emotion)?,
        })
    }

    pub fn student(&self) -> Option<Student> {
        Some(Student {
            stage: self.one(F::Stage)?,
            ability_belief: self.one(F::AbilityBelief)?,
            skill: self.one(F::Skill)?,
            skill_stage: self.one(F::SkillStage)?,
            emotion: self.one(F::StudentEmotion)?,
            intensity: self.typed(F::Intensity)?,
            regulation: self.one(F::Regulation)?,
            feedback: self.one(F::Feedback)?,
        })
    }

    pub fn labels(&self, name: String, occupation: String) -> Option<Labels> {
        Some(Labels {
            name,
            age: self.age?,
            gender: self.one(F::Gender)?,
            relationship: self.one(F::Relationship)?,
            employment: self.one(F::Employment)?,
            occupation,
            living: self.one(F::Living)?,
            problem: self.one(F::Problem)?,
            second_problem: self.list(F::Problem).into_iter().nth(1),
            life_areas: self.list(F::LifeAreas),
            quality_of_life: self.one(F::QualityOfLife)?,
            predisposing: self.list(F::Predisposing),
            precipitating: self.one(F::Precipitating)?,
            perpetuating: self.list(F::Perpetuating),
            protective: self.list(F::Protective),
            core_belief: self.one(F::CoreBelief)?,
            big_five: self.big_five()?,
        })
    }
}

/// The variant of an enum such as `Level` that a label names.
pub(crate) fn typed<T: DeserializeOwned>(label: &str) -> Option<T> {
    T::deserialize(serde::de::value::StrDeserializer::<serde::de::value::Error>::new(label)).ok()
}
