//! Stops paying a judge that has only ever given broken verdicts.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use crate::record::{Cause, Failure};

#[derive(Default)]
pub(super) struct CircuitBreaker {
    has_given_a_verdict: AtomicBool,
    broken: AtomicU32,
}

impl CircuitBreaker {
    const MOST_BROKEN: u32 = 50;

    pub fn note_verdict(&self) {
        self.has_given_a_verdict.store(true, Relaxed);
    }

    pub fn note_failure(&self, failure: &Failure) {
        self.broken.fetch_add(u32::from(matches!(failure.cause, Cause::Malformed | Cause::Truncated)), Relaxed);
    }

    /// Whether the judge is to be asked no more.
    pub fn is_open(&self) -> bool {
        !self.has_given_a_verdict.load(Relaxed) && self.broken.load(Relaxed) >= Self::MOST_BROKEN
    }
}
