//! Which labels may go together.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::facts::{Facts, Field};

/// Labels of several kinds, any one of which is a match.
#[derive(Debug, Default, Deserialize)]
#[serde(from = "BTreeMap<Field, Vec<String>>")]
pub(crate) struct AnyOf(pub Vec<(Field, Vec<String>)>);

impl From<BTreeMap<Field, Vec<String>>> for AnyOf {
    fn from(table: BTreeMap<Field, Vec<String>>) -> Self {
        Self(table.into_iter().collect())
    }
}

impl AnyOf {
    fn find<'a>(&self, facts: &Facts<'a>) -> Option<(Field, &'a str)> {
        self.0.iter().find_map(|(field, labels)| {
            let held = facts.get(*field).iter().find(|&held| labels.iter().any(|label| label == held))?;
            Some((*field, *held))
        })
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rule {
    pub because: String,
    /// Binds the sampler, but not a profile that someone wrote.
    #[serde(default)]
    pub soft: bool,
    #[serde(default)]
    when: AnyOf,
    #[serde(default)]
    needs: AnyOf,
    #[serde(default)]
    never: AnyOf,
}

impl Rule {
    pub fn parts(&self) -> [(&'static str, &AnyOf); 3] {
        [("when", &self.when), ("needs", &self.needs), ("never", &self.never)]
    }

    pub fn mentions(&self, field: Field) -> bool {
        self.parts().iter().any(|(_, part)| part.0.iter().any(|entry| entry.0 == field))
    }

    /// The field at fault, if the rule is broken. `needs` is not checked while one of its fields is undecided.
    pub fn broken_at(&self, facts: &Facts) -> Option<Field> {
        let applies = self.when.0.is_empty() || self.when.find(facts).is_some();
        if !applies {
            return None;
        }
        if let Some((field, _)) = self.never.find(facts) {
            return Some(field);
        }
        let is_undecided = self.needs.0.iter().any(|(field, _)| facts.get(*field).is_empty());
        if is_undecided || self.needs.find(facts).is_some() {
            return None;
        }
        self.needs.0.first().map(|(field, _)| *field)
    }

    /// What to tell the author of facts that break the rule.
    pub fn advice(&self, facts: &Facts) -> String {
        let cause = self.when.find(facts).map(|(field, label)| format!(" with {field} `{label}`")).unwrap_or_default();
        if let Some((_, label)) = self.never.find(facts) {
            return format!("`{label}` does not go{cause}: {}; change one of them", self.because);
        }
        let choices = self.needs.0.iter().map(|(field, labels)| format!("{field} one of {}", labels.join(", ")));
        format!("{}; a profile{cause} needs as its {}", self.because, choices.collect::<Vec<_>>().join(", or as its "))
    }
}
