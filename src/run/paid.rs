//! The wrapper around every model: replay what is paid for, stay in budget, and write a reply before it is used.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

use super::context::{ContextWatch, Cut};
use super::{Event, Observer};
use crate::error::{Error, Result};
use crate::model::{Fault, Model, Position, Reply, Request};
use crate::record::Role;
use crate::store::{Call, Journal, Prices, Prompt};
use crate::sync::locked;

/// What all the calls of one invocation share.
pub(super) struct Accounts {
    pub journal: Journal,
    pub prices: Prices,
    pub budget: Option<f64>,
    /// This shard's part of the budget, from 0 to 1.
    pub share: f64,
    /// What other shards had spent when this one began.
    pub spent_elsewhere: f64,
    pub spent: Mutex<f64>,
    pub stop: CancellationToken,
    pub observer: Observer,
    /// The first thing that stopped the run.
    pub fatal: Mutex<Option<Error>>,
    /// Why each halted counsellor's model or dismissed judge is asked no more. The others go on.
    pub halted: Mutex<BTreeMap<String, String>>,
    /// By model.
    pub contexts: Mutex<HashMap<String, ContextWatch>>,
    /// Calls whose replies were used before a later one showed that their prompts had been cut.
    pub cut_calls: Mutex<Vec<Position>>,
}

impl Accounts {
    pub fn abort(&self, error: Error) -> Fault {
        locked(&self.fatal).get_or_insert(error);
        self.stop.cancel();
        Fault::Interrupted
    }

    /// Calls that are on the wire when the budget runs out still finish, and are kept.
    pub fn record(&self, call: &Call) -> Result<()> {
        self.journal.record(call)?;
        *locked(&self.spent) += self.prices.get(&call.model).map_or(0.0, |price| price.of(call.usage_or_guess()));
        (self.observer)(Event::Called);
        self.check_budget();
        Ok(())
    }

    /// Stops the run if the budget is spent.
    pub fn check_budget(&self) {
        let spent = *locked(&self.spent);
        let all = spent + self.spent_elsewhere;
        if let Some(budget) = self.budget.filter(|&budget| all >= budget || spent >= budget * self.share) {
            let (part, spent) = if all < budget { ("this shard's part of ", spent) } else { ("", all) };
            self.abort(Error::Stopped(format!(
                "{part}the budget of {budget} is used up, with {spent:.4} spent; raise `budget`"
            )));
        }
    }

    /// Why work was left undone, if anything but failures is the cause.
    pub fn verdict(&self) -> Option<Error> {
        let halted = Vec::from_iter(locked(&self.halted).values().cloned()).join("\n");
        let halted = (!halted.is_empty()).then_some(Error::Stopped(halted));
        let interrupted = || self.stop.is_cancelled().then(|| Error::Stopped("interrupted".into()));
        locked(&self.fatal).clone().or(halted).or_else(interrupted)
    }
}

pub(super) struct Paid {
    pub name: String,
    /// None when the run is offline.
    pub model: Option<Arc<dyn Model>>,
    pub checks_context: bool,
    pub accounts: Arc<Accounts>,
}

impl Paid {
    fn look_for_a_cut(&self, request: &Request, reply: &Reply) -> Option<Cut> {
        let mut contexts = locked(&self.accounts.contexts);
        self.checks_context.then(|| contexts.entry(self.name.clone()).or_default().check(request, reply)).flatten()
    }

    /// Journals a reply, and passes it on unless its prompt was cut.
    fn keep(&self, request: &Request, reply: Reply) -> Result<Reply, Fault> {
        let accounts = &self.accounts;
        let cut = self.look_for_a_cut(request, &reply);
        let prompt = cut.as_ref().map_or(Prompt::Whole, |cut| Prompt::Cut { earlier: cut.earlier.clone() });
        let call = Call::new(&self.name, request, reply, prompt);
        accounts.record(&call).map_err(|error| accounts.abort(error))?;
        let Some(Cut { evidence, earlier }) = cut else { return Ok(call.reply) };
        locked(&accounts.cut_calls).extend(earlier);
        Err(Fault::Halted(format!(
            "{} is halted, because its server cuts prompts: {evidence}. No reply to a cut prompt is scored. Raise the \
             server's context length (OLLAMA_CONTEXT_LENGTH for Ollama) and run again. If the counts are simply not \
             those of what the model reads, set `check_context = false` in its endpoint's table",
            self.name
        )))
    }
}

#[async_trait]
impl Model for Paid {
    async fn call(&self, request: &Request) -> Result<Reply, Fault> {
        let accounts = &self.accounts;
        if let Some(reply) = accounts.journal.replay(request).map_err(|error| accounts.abort(error))? {
            // A replayed call has been checked already, but the next one is measured against it.
            self.look_for_a_cut(request, &reply);
            return Ok(reply);
        }
        let Some(model) = &self.model else { return Err(Fault::Interrupted) };
        accounts.check_budget();
        if accounts.stop.is_cancelled() || locked(&accounts.halted).contains_key(&self.name) {
            return Err(Fault::Interrupted);
        }
        match model.call(request).await.and_then(|reply| self.keep(request, reply)) {
            Err(Fault::Halted(why)) if request.position.role == Role::Counsellor => {
                locked(&accounts.halted).entry(self.name.clone()).or_insert(why);
                Err(Fault::Interrupted)
            }
            Err(Fault::Halted(why)) => Err(accounts.abort(Error::Stopped(why))),
            outcome => outcome,
        }
    }
}
