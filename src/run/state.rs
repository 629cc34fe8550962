//! What all the calls of one invocation share: the journal, the budget, and any reason to stop.

use std::collections::{BTreeMap, HashMap};
use std::sync::Mutex;

use tokio_util::sync::CancellationToken;

use super::budget::{Budget, CallSize, Reservation};
use super::cut_prompts::ContextWatch;
use super::options::{Event, Observer};
use crate::base::error::{Error, Result};
use crate::base::sync::locked;
use crate::model::{CallError, Position};
use crate::store::{Call, Journal};

pub(super) struct RunState {
    pub journal: Journal,
    pub budget: Budget,
    pub stop: CancellationToken,
    pub observer: Observer,
    /// The first thing that stopped the run.
    fatal: Mutex<Option<Error>>,
    /// Why each halted counsellor's model or dismissed judge is asked no more. The others go on.
    halted: Mutex<BTreeMap<String, Error>>,
    /// By model.
    pub contexts: Mutex<HashMap<String, ContextWatch>>,
    /// Calls whose replies were used before a later one showed that their prompts had been cut.
    pub cut_calls: Mutex<Vec<Position>>,
}

impl RunState {
    pub fn new(journal: Journal, budget: Budget, stop: CancellationToken, observer: Observer) -> Self {
        Self {
            journal,
            budget,
            stop,
            observer,
            fatal: Mutex::default(),
            halted: Mutex::default(),
            contexts: Mutex::default(),
            cut_calls: Mutex::default(),
        }
    }

    /// Stops the whole run.
    pub fn abort(&self, error: Error) -> CallError {
        locked(&self.fatal).get_or_insert(error);
        self.stop.cancel();
        CallError::Interrupted
    }

    /// Stops one model or judge. The first reason given stands.
    pub fn halt(&self, name: &str, why: Error) {
        locked(&self.halted).entry(name.to_owned()).or_insert(why);
    }

    pub fn is_halted(&self, name: &str) -> bool {
        locked(&self.halted).contains_key(name)
    }

    /// Sets a call's cost aside, or stops the run if the budget cannot bear it.
    pub async fn reserve<'a>(
        &'a self,
        model: &'a str,
        size: impl Fn() -> CallSize,
    ) -> Result<Option<Reservation<'a>>, CallError> {
        let reserved = self.stop.run_until_cancelled(self.budget.reserve(model, size)).await;
        reserved.ok_or(CallError::Interrupted)?.map_err(|why| self.abort(Error::Stopped(why)))
    }

    pub fn record(&self, call: &Call) -> Result<()> {
        self.journal.record(call)?;
        self.budget.charge(call);
        (self.observer)(Event::Called);
        Ok(())
    }

    /// Why work was left undone, if anything but failures is the cause.
    pub fn stop_reason(&self) -> Option<Error> {
        if let Some(error) = locked(&self.fatal).clone() {
            return Some(error);
        }
        let halts: Vec<Error> = locked(&self.halted).values().cloned().collect();
        let text = halts.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n");
        if halts.iter().any(|halt| matches!(halt, Error::Invalid(_))) {
            return Some(Error::Invalid(text));
        }
        if !halts.is_empty() {
            return Some(Error::Stopped(text));
        }
        self.stop.is_cancelled().then(|| Error::Stopped("interrupted".into()))
    }
}
