//! What a study says that its models cost.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::model::Usage;

/// Money per million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Price {
    pub input: f64,
    /// Input that the provider's cache served. The default is `input`.
    pub cached: Option<f64>,
    pub output: f64,
}

/// By model, as the study names it.
pub(crate) type Prices = BTreeMap<String, Price>;

impl Price {
    pub fn of(&self, usage: Usage) -> f64 {
        let cached = usage.cached.min(usage.input);
        let input = (usage.input - cached) as f64 * self.input + cached as f64 * self.cached.unwrap_or(self.input);
        (input + usage.output as f64 * self.output) / 1e6
    }
}
