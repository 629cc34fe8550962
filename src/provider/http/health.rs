//! What all calls to one model on an endpoint share: its gate, its health, and whether it is halted.

use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, Once, OnceLock};
use std::time::Duration;

use tokio::sync::OnceCell;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::limiter::Gate;
use crate::base::sync::locked;
use crate::model::CallError;

pub(super) struct ModelHealth {
    pub gate: Gate,
    /// The user is told once that the model is failing.
    pub warning: Once,
    /// Set once a reply shows that the model's chat template opens its reasoning.
    pub opens_reasoning: AtomicBool,
    /// Set once the server has refused a call that asked for no stream, and answered one that did.
    pub only_streams: AtomicBool,
    /// Set once the server has refused marks for its cache, and answered without them.
    pub refuses_marks: AtomicBool,
    /// In tokens, once the server has been asked. None if it did not say.
    pub context: OnceCell<Option<u64>>,
    health: Mutex<Streak>,
    halted: OnceLock<CallError>,
    /// Ends every wait, when the run stops or the model is halted.
    closed: CancellationToken,
}

#[derive(Default)]
struct Streak {
    replies: u64,
    /// These three start again at each reply.
    failing_since: Option<Instant>,
    failed_attempts: usize,
    failed_calls: u32,
}

impl ModelHealth {
    pub fn new(gate: Gate, stop: &CancellationToken) -> Self {
        let closed = stop.child_token();
        Self {
            gate,
            warning: Once::new(),
            opens_reasoning: AtomicBool::new(false),
            only_streams: AtomicBool::new(false),
            refuses_marks: AtomicBool::new(false),
            context: OnceCell::new(),
            health: Mutex::default(),
            halted: OnceLock::new(),
            closed,
        }
    }

    pub fn replies(&self) -> u64 {
        locked(&self.health).replies
    }

    pub fn replied(&self) {
        let mut health = locked(&self.health);
        *health = Streak { replies: health.replies + 1, ..Streak::default() };
    }

    /// Returns how many attempts in a row have now failed, and over how long.
    pub fn attempt_failed(&self) -> (usize, Duration) {
        let mut health = locked(&self.health);
        health.failed_attempts += 1;
        (health.failed_attempts, health.failing_since.get_or_insert_with(Instant::now).elapsed())
    }

    /// Returns how many calls in a row have now used up their retries.
    pub fn call_failed(&self) -> u32 {
        let mut health = locked(&self.health);
        health.failed_calls += 1;
        health.failed_calls
    }

    /// The first cause given is the one that every later call gets.
    pub fn halt(&self, cause: CallError) -> CallError {
        let cause = self.halted.get_or_init(|| cause).clone();
        self.closed.cancel();
        cause
    }

    pub async fn unless_closed<T>(&self, wait: impl Future<Output = T>) -> Result<T, CallError> {
        tokio::select! {
            biased;
            () = self.closed.cancelled() => Err(self.why_closed()),
            value = wait => Ok(value),
        }
    }

    fn why_closed(&self) -> CallError {
        self.halted.get().cloned().unwrap_or(CallError::Interrupted)
    }
}
