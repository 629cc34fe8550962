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
    /// Input that the provider wrote to its cache, where it says so. The default is a quarter more than `input`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_write: Option<f64>,
    pub output: f64,
}

/// By model, as the study names it.
pub(crate) type Prices = BTreeMap<String, Price>;

impl Price {
    /// The share of the list price that a call on the flex tier costs.
    pub const FLEX: f64 = 0.5;

    pub fn of(&self, usage: Usage) -> f64 {
        let read = usage.cached.min(usage.input);
        let written = usage.cache_write.min(usage.input - read);
        let parts = [
            (usage.input - read - written, self.input),
            (read, self.cached.unwrap_or(self.input)),
            (written, self.cache_write.unwrap_or(self.input * 1.25)),
            (usage.output, self.output),
        ];
        parts.into_iter().map(|(tokens, price)| tokens as f64 * price).sum::<f64>() / 1e6
    }

    pub fn is_usable(&self) -> bool {
        let amounts = [Some(self.input), self.cached, self.cache_write, Some(self.output)];
        amounts.into_iter().flatten().all(|amount| amount.is_finite() && amount >= 0.0)
    }
}
