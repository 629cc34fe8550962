//! What a server says that a call used, and how it was priced.

use serde::Serialize;

/// Token counts. `cached` and `cache_write` are separate parts of `input`, and `reasoning` is part of `output`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Usage {
    pub input: u64,
    pub cached: u64,
    pub cache_write: u64,
    pub output: u64,
    pub reasoning: u64,
}

impl Usage {
    /// Adds a part of `other`.
    pub fn add(&mut self, other: Self, part: f64) {
        let add = |sum: &mut u64, more: u64| *sum = sum.saturating_add((more as f64 * part) as u64);
        add(&mut self.input, other.input);
        add(&mut self.cached, other.cached);
        add(&mut self.cache_write, other.cache_write);
        add(&mut self.output, other.output);
        add(&mut self.reasoning, other.reasoning);
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) enum Pricing {
    /// At the study's prices.
    #[default]
    List,
    /// At half of them.
    Flex,
    /// The server gave the bill.
    Stated(f64),
}
