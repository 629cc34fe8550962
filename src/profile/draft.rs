//! One person being drawn, a label at a time, within the rules.

use rand::RngExt;

use super::Taxonomy;
use super::facts::{Facts, Field};
use super::rule::Rule;
use super::taxonomy::Span;
use crate::base::draw::{Stream, weighted};

/// Fresh starts at one person, and tries at one list of labels, before the rules count as impossible.
pub(crate) const TRIES: usize = 200;

/// Every step gives `None` at a dead end, where the caller starts afresh.
pub(crate) struct Draft<'a, 's> {
    pub facts: Facts<'a>,
    pub stream: &'s mut Stream,
    taxonomy: &'a Taxonomy,
}

impl<'a, 's> Draft<'a, 's> {
    pub fn new(taxonomy: &'a Taxonomy, stream: &'s mut Stream) -> Self {
        Self { facts: Facts::default(), stream, taxonomy }
    }

    fn rules(&self, field: Field) -> Vec<&'a Rule> {
        self.taxonomy.rules.iter().filter(|rule| rule.mentions(field)).collect()
    }

    fn fits_age(&self, field: Field, age: u8) -> bool {
        let mut spans = self.facts.get(field).iter().filter_map(|name| self.taxonomy.label(field, name)?.ages);
        spans.all(|ages| ages.holds(age))
    }

    /// Sets a field, and says whether the person is still possible.
    fn set_and_check(&mut self, field: Field, labels: impl IntoIterator<Item = &'a str>, rules: &[&Rule]) -> bool {
        self.facts.set(field, labels);
        self.facts.age.is_none_or(|age| self.fits_age(field, age))
            && rules.iter().all(|rule| rule.broken_at(&self.facts).is_none())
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

    /// Draws as many labels as the field takes, by the taxonomy's weights.
    pub fn draw(&mut self, field: Field) -> Option<()> {
        let all = self.weights(field);
        let Some(&Span(fewest, most)) = self.taxonomy.picks.get(&field) else { return self.choose(field, all) };
        let rules = self.rules(field);
        for _ in 0..TRIES {
            let count = usize::from(self.stream.random_range(fewest..=most));
            let Some(picked) = draw_distinct(self.stream, &all, count) else { continue };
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
        Field::ALL.into_iter().all(|field| self.fits_age(field, age)).then_some(age)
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
fn draw_distinct<'a>(stream: &mut Stream, weights: &[(&'a str, f64)], count: usize) -> Option<Vec<&'a str>> {
    let mut picked = Vec::new();
    while picked.len() < count {
        let remaining = weights.iter().copied().filter(|(label, _)| !picked.contains(label));
        let label = weighted(stream, remaining)?;
        picked.push(label);
    }
    Some(picked)
}
