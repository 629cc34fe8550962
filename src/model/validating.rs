//! Asking until the answer has the right form, a bounded number of times.

use std::sync::Arc;

use serde_json::json;

use super::{CallError, Finish, Model, Reply, Request, ResponseFormat, State, Turn};
use crate::base::draw::digest;
use crate::base::error::Error;
use crate::base::template::Template;
use crate::record::{Cause, Failure, Role};

/// Attempts at one answer, each time that a run is started.
const ATTEMPTS: u32 = 3;

/// Why a piece of work did not finish.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum StepError {
    /// It is recorded as failed.
    Failed(Failure),
    /// Nothing is recorded, and a later invocation takes it up.
    Interrupted,
}

impl StepError {
    /// A prompt that could not be rendered.
    pub fn prompt(role: Role, error: &Error) -> Self {
        Self::Failed(Failure { role, cause: Cause::Rejected, detail: error.to_string() })
    }
}

pub(crate) struct Answer<T> {
    pub value: T,
    pub state: State,
    /// How many answers were turned down first.
    pub reasks: u32,
}

/// A model that is asked again when its answer cannot be used.
#[derive(Clone)]
pub(crate) struct ValidatingModel {
    pub inner: Arc<dyn Model>,
    /// The run's.
    pub seed: u64,
    /// `prompts/again.j2`.
    pub again: Arc<Template>,
}

impl ValidatingModel {
    /// One call, whose reply stands whatever it says.
    pub async fn once(&self, request: &mut Request) -> Result<Reply, StepError> {
        request.seed = (digest(&(self.seed, &request.position)) % (1 << 31)) as u32;
        let role = request.position.role;
        let fail = |cause, detail| Err(StepError::Failed(Failure { role, cause, detail }));
        match self.inner.call(request).await {
            Ok(reply) if reply.finish == Finish::Filtered => fail(Cause::Filtered, reply.text),
            Ok(reply) => Ok(reply),
            Err(CallError::Unavailable(detail)) => fail(Cause::Unavailable, detail),
            Err(CallError::Rejected(detail)) => fail(Cause::Rejected, detail),
            Err(CallError::Halted(_) | CallError::NotFound(_) | CallError::Interrupted) => Err(StepError::Interrupted),
        }
    }

    /// Asks until `read` accepts the text. Its objection goes back to the model; the broken answer does not.
    ///
    /// It gives up after three attempts. When a run is started again, those three replay from the journal, and it
    /// then makes three new ones.
    pub async fn ask<T>(
        &self,
        mut request: Request,
        mut read: impl FnMut(&str) -> Result<T, String> + Send,
    ) -> Result<Answer<T>, StepError> {
        let role = request.position.role;
        let first_turns = request.turns.clone();
        let mut replayed_failure = None;
        loop {
            let reply = match (self.once(&mut request).await, replayed_failure.take()) {
                // No new attempt can be made, as in an offline run, so the stored failure stands.
                (Err(StepError::Interrupted), Some(failure)) => return Err(StepError::Failed(failure)),
                (reply, _) => reply?,
            };
            let (cause, detail) = match reply.finish {
                Finish::Truncated => (Cause::Truncated, "the answer was cut off at the token limit".to_owned()),
                Finish::Conflicting => (Cause::Malformed, "there were several tool calls that disagree".to_owned()),
                Finish::Done | Finish::Filtered | Finish::Failed => match read(&reply.text) {
                    Ok(value) => return Ok(Answer { value, state: reply.state, reasks: request.position.attempt }),
                    Err(objection) => (Cause::Malformed, objection),
                },
            };
            request.position.attempt += 1;
            if request.position.attempt.is_multiple_of(ATTEMPTS) {
                let failure = Failure { role, cause, detail: detail.clone() };
                if !reply.replayed {
                    return Err(StepError::Failed(failure));
                }
                replayed_failure = Some(failure);
            }
            request.turns = self
                .with_objection(&first_turns, &request.format, &detail)
                .map_err(|error| StepError::prompt(role, &error))?;
        }
    }

    fn with_objection(&self, turns: &[Turn], format: &ResponseFormat, objection: &str) -> Result<Vec<Turn>, Error> {
        let is_structured = matches!(format, ResponseFormat::Json(_));
        let note = self.again.render(&json!({ "problem": objection, "structured": is_structured }))?;
        let mut turns = match format {
            ResponseFormat::TextBeside(_) => without_calls(turns),
            _ => turns.to_vec(),
        };
        if let Some(last) = turns.last_mut() {
            append(last, &note);
        }
        Ok(turns)
    }
}

/// Leaves out structured answers, and keeps what was said back. A weak model that has just written JSON writes more.
fn without_calls(turns: &[Turn]) -> Vec<Turn> {
    let mut plain: Vec<Turn> = Vec::new();
    for turn in turns {
        match (turn, plain.last_mut()) {
            (Turn::Call { result, .. }, Some(last)) => append(last, result),
            _ => plain.push(turn.clone()),
        }
    }
    plain
}

/// A note goes at the end of a turn, not in a turn of its own, which keeps strict alternation.
fn append(turn: &mut Turn, note: &str) {
    let (Turn::System(text) | Turn::User(text) | Turn::Assistant { text, .. } | Turn::Call { result: text, .. }) = turn;
    *text = format!("{text}\n\n{note}").into();
}
