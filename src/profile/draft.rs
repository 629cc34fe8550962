//! One person being drawn, a label at a time, within the rules.

use std::fmt;

use rand::RngExt;

use super::Taxonomy;
use super::facts::{Facts, Field};
use super::rule::Rule;
use super::taxonomy::{Label, Span};
use crate::base::draw::{Stream, weighted};

/// Fresh starts at one person, and tries at one list of labels, before the rules count as impossible.
pub(crate) const TRIES: usize = 200;

/// Every step gives `None` at a dead end, where the caller starts afresh.
pub(crate) struct Draft<'a, 's> {
    pub facts: Facts<'a>,
    pub stream: &'s mut Stream,
    /// What last ruled a label out.
    pub obstacle: Option<Obstacle<'a>>,
    taxonomy: &'a Taxonomy,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Obstacle<'a> {
    /// With the rule's reason.
    Rule(&'a str),
    Age(Field, &'a str),
    /// With the employment.
    NoOccupation(&'a str),
}

impl fmt::Display for Obstacle<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Rule(because) => write!(f, "the taxonomy has the rule that {because}"),
            Self::Age(field, label) => write!(f, "the taxonomy has {field} `{label}` for other ages"),
            Self::NoOccupation(employment) => {
                write!(f, "the taxonomy has no occupation for `{employment}` at that age")
            }
        }
    }
}

impl<'a, 's> Draft<'a, 's> {
    pub fn new(taxonomy: &'a Taxonomy, stream: &'s mut Stream) -> Self {
        Self { facts: Facts::default(), stream, obstacle: None, taxonomy }
    }

    fn rules(&self, field: Field) -> Vec<&'a Rule> {
        self.taxonomy.rules.iter().filter(|rule| rule.mentions(field)).collect()
    }

    fn wrong_age(&self, field: Field) -> Option<Obstacle<'a>> {
        let age = self.facts.age?;
        let is_unfit = |label: &Label| age < label.drawn_from || label.ages.is_some_and(|ages| !ages.holds(age));
        let misfit =
            self.facts.get(field).iter().find(|name| self.taxonomy.label(field, name).is_some_and(is_unfit))?;
        Some(Obstacle::Age(field, misfit))
    }

    /// Sets a field, and says whether the person is still possible.
    fn set_and_check(&mut self, field: Field, labels: impl IntoIterator<Item = &'a str>, rules: &[&'a Rule]) -> bool {
        self.facts.set(field, labels);
        let broken_rule = || rules.iter().find(|rule| rule.broken_at(&self.facts).is_some());
        let obstacle = self.wrong_age(field).or_else(|| broken_rule().map(|rule| Obstacle::Rule(&rule.because)));
        self.obstacle = obstacle.or(self.obstacle);
        obstacle.is_none()
    }

    /// Gives a field these labels, with no draw.
    pub fn fix(&mut self, field: Field, labels: impl IntoIterator<Item = &'a str>) -> Option<()> {
        self.set_and_check(field, labels, &self.rules(field)).then_some(())
    }

    /// Draws one of `choices` that fits, unless the field is decided.
    pub fn choose(&mut self, field: Field, mut choices: Vec<(&'a str, f64)>) -> Option<()> {
        if self.facts.first(field).is_some() {
            return Some(());
        }
        let rules = self.rules(field);
        while let Some(label) = weighted(self.stream, choices.iter().copied()) {
            if self.set_and_check(field, [label], &rules) {
                return Some(());
            }
            choices.retain(|&(choice, _)| choice != label);
        }
        self.facts.set(field, []);
        None
    }

    pub fn weights(&self, field: Field) -> Vec<(&'a str, f64)> {
        self.taxonomy.table(field).map(|(name, label)| (name, label.weight)).collect()
    }

    pub fn draw(&mut self, field: Field) -> Option<()> {
        self.draw_including(field, &[])
    }

    /// Draws as many labels as the field takes, by the taxonomy's weights. A list of them starts with `included`.
    pub fn draw_including(&mut self, field: Field, included: &[&'a str]) -> Option<()> {
        let all = self.weights(field);
        let Some(&Span(fewest, most)) = self.taxonomy.picks.get(&field) else { return self.choose(field, all) };
        let rules = self.rules(field);
        for _ in 0..TRIES {
            let count = usize::from(self.stream.random_range(fewest..=most));
            let Some(picked) = draw_distinct(self.stream, &all, included, count) else { continue };
            if self.set_and_check(field, picked, &rules) {
                return Some(());
            }
        }
        None
    }

    /// Draws an age that the labels so far allow.
    pub fn age(&mut self, ages: impl Iterator<Item = (u8, f64)>) -> Option<u8> {
        let age = weighted(self.stream, ages)?;
        self.facts.age = Some(age);
        self.obstacle = Field::ALL.into_iter().find_map(|field| self.wrong_age(field));
        self.obstacle.is_none().then_some(age)
    }

    /// Draws the student attributes that are still open. An empty `emotions` allows any.
    pub fn student(&mut self, emotions: &[String]) -> Option<()> {
        let mut choices = self.weights(Field::StudentEmotion);
        if !emotions.is_empty() {
            choices.retain(|&(choice, _)| emotions.iter().any(|emotion| emotion == choice));
        }
        self.choose(Field::StudentEmotion, choices)?;
        Field::STUDENT.into_iter().try_for_each(|field| self.draw(field))
    }
}

/// Draws without replacement. None if too few labels have any weight.
fn draw_distinct<'a>(
    stream: &mut Stream,
    weights: &[(&'a str, f64)],
    included: &[&'a str],
    count: usize,
) -> Option<Vec<&'a str>> {
    let mut picked = included.to_vec();
    while picked.len() < count {
        let remaining = weights.iter().copied().filter(|(label, _)| !picked.contains(label));
        let label = weighted(stream, remaining)?;
        picked.push(label);
    }
    (picked.len() == count).then_some(picked)
}
