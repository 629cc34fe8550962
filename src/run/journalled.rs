//! The wrapper around every model: replay what is paid for, stay in budget, and write a reply before it is used.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use async_trait::async_trait;

use super::budget::CallSize;
use super::cut_prompts::Cut;
use super::state::RunState;
use crate::base::error::{Error, Result};
use crate::base::sync::locked;
use crate::model::{CallError, Model, Reply, Request};
use crate::record::Role;
use crate::store::{Call, Prompt};

pub(super) struct JournalledModel {
    pub name: String,
    /// None when the run is offline.
    pub model: Option<Arc<dyn Model>>,
    pub max_tokens: Option<u32>,
    pub checks_context: bool,
    pub state: Arc<RunState>,
}

impl JournalledModel {
    fn look_for_a_cut(&self, request: &Request, reply: &Reply) -> Option<Cut> {
        let mut contexts = locked(&self.state.contexts);
        self.checks_context.then(|| contexts.entry(self.name.clone()).or_default().check(request, reply)).flatten()
    }

    /// An attempt that is billed and fails uses up its reservation, so the next may have to wait for another.
    async fn pay_for(&self, model: &dyn Model, request: &Request) -> Result<Reply, CallError> {
        let state = &self.state;
        loop {
            let size = || CallSize { bytes: request.bytes(), max_tokens: self.max_tokens };
            let _reservation = state.reserve(&self.name, size).await?;
            if state.stop.is_cancelled() || state.is_halted(&self.name) {
                return Err(CallError::Interrupted);
            }
            let is_overdrawn = AtomicBool::new(false);
            let meter = |reply| {
                let recorded = state.record(&Call::new(&self.name, request, reply, Prompt::Whole));
                is_overdrawn.store(!state.budget.holds(), Relaxed);
                recorded.map_err(|error| state.abort(error)).is_ok() && !is_overdrawn.load(Relaxed)
            };
            match model.call_metered(request, &meter).await {
                Err(CallError::Interrupted) if is_overdrawn.load(Relaxed) => {}
                outcome => return outcome.and_then(|reply| self.keep(request, reply)),
            }
        }
    }

    /// Journals a reply, and passes it on unless its prompt was cut.
    fn keep(&self, request: &Request, reply: Reply) -> Result<Reply, CallError> {
        let state = &self.state;
        let cut = self.look_for_a_cut(request, &reply);
        let prompt = cut.as_ref().map_or(Prompt::Whole, |cut| Prompt::Cut(cut.earlier.clone()));
        let call = Call::new(&self.name, request, reply, prompt);
        state.record(&call).map_err(|error| state.abort(error))?;
        let Some(Cut { evidence, earlier }) = cut else { return Ok(call.reply) };
        locked(&state.cut_calls).extend(earlier);
        Err(CallError::Halted(format!(
            "{} is halted, because its server cuts prompts: {evidence}. No reply to a cut prompt is scored. Raise the \
             server's context length (OLLAMA_CONTEXT_LENGTH for Ollama) and run again. If the counts are simply not \
             those of what the model reads, set `check_context = false` in its endpoint's table",
            self.name
        )))
    }
}

#[async_trait]
impl Model for JournalledModel {
    async fn call(&self, request: &Request) -> Result<Reply, CallError> {
        let state = &self.state;
        if let Some(reply) = state.journal.replay(request).map_err(|error| state.abort(error))? {
            // A replayed call has been checked already, but the next one is measured against it.
            self.look_for_a_cut(request, &reply);
            return Ok(reply);
        }
        let Some(model) = &self.model else { return Err(CallError::Interrupted) };
        if state.is_halted(&self.name) {
            return Err(CallError::Interrupted);
        }
        let halt = match self.pay_for(&**model, request).await {
            Err(CallError::Halted(why)) => Error::Stopped(why),
            Err(CallError::NotFound(why)) => Error::Invalid(why),
            outcome => return outcome,
        };
        if request.position.role != Role::Counsellor {
            return Err(state.abort(halt));
        }
        state.halt(&self.name, halt);
        Err(CallError::Interrupted)
    }
}
