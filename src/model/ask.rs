//! Asking until the answer has the right form, a bounded number of times.

use std::sync::Arc;

use serde_json::json;

use super::{Fault, Finish, Model, Reply, Request, State, Turn, Want};
use crate::draw::digest;
use crate::error::Error;
use crate::record::{Cause, Failure, Role};
use crate::template::Template;

/// Attempts at one answer in one invocation.
const ROUND: u32 = 3;

/// Why a piece of work did not finish.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Setback {
    /// It is recorded as failed.
    Failed(Failure),
    /// Nothing is recorded, and a later invocation takes it up.
    Interrupted,
}

impl Setback {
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

/// A model, with the run's seed and the words for asking again.
#[derive(Clone)]
pub(crate) struct Asker {
    pub model: Arc<dyn Model>,
    pub seed: u64,
    /// `prompts/again.j2`.
    pub again: Arc<Template>,
}

impl Asker {
    /// One call, whose reply stands whatever it says.
    pub async fn once(&self, request: &mut Request) -> Result<Reply, Setback> {
        request.seed = (digest(&(self.seed, &request.position)) % (1 << 31)) as u32;
        let role = request.position.role;
        let fail = |cause, detail| Err(Setback::Failed(Failure { role, cause, detail }));
        match self.model.call(request).await {
            Ok(reply) if reply.finish == Finish::Filtered => fail(Cause::Filtered, reply.text),
            Ok(reply) => Ok(reply),
            Err(Fault::Unavailable(detail)) => fail(Cause::Unavailable, detail),
            Err(Fault::Rejected(detail)) => fail(Cause::Rejected, detail),
            Err(Fault::Halted(_) | Fault::Interrupted) => Err(Setback::Interrupted),
        }
    }

    /// Asks until `read` accepts the text. Its objection goes back to the model; the broken answer does not.
    /// A round that ends in a replayed attempt was lost by an earlier invocation, so it earns a fresh round.
    pub async fn ask<T>(
        &self,
        mut request: Request,
        mut read: impl FnMut(&str) -> Result<T, String> + Send,
    ) -> Result<Answer<T>, Setback> {
        let role = request.position.role;
        let asked = request.turns.clone();
        let mut lost_round = None;
        loop {
            let reply = match (self.once(&mut request).await, lost_round.take()) {
                (Err(Setback::Interrupted), Some(failure)) => return Err(Setback::Failed(failure)),
                (reply, _) => reply?,
            };
            let (cause, detail) = match reply.finish {
                Finish::Truncated => (Cause::Truncated, "the answer was cut off at the token limit".to_owned()),
                Finish::Conflicting => (Cause::Malformed, "there were several tool calls that disagree".to_owned()),
                Finish::Done | Finish::Filtered => match read(&reply.text) {
                    Ok(value) => return Ok(Answer { value, state: reply.state, reasks: request.position.attempt }),
                    Err(objection) => (Cause::Malformed, objection),
                },
            };
            request.position.attempt += 1;
            if request.position.attempt.is_multiple_of(ROUND) {
                let failure = Failure { role, cause, detail: detail.clone() };
                if !reply.replayed {
                    return Err(Setback::Failed(failure));
                }
                lost_round = Some(failure);
            }
            let context = json!({ "problem": detail, "structured": matches!(request.want, Want::Json(_)) });
            let note = self.again.render(&context).map_err(|error| Setback::prompt(role, &error))?;
            request.turns =
                if matches!(request.want, Want::TextBeside(_)) { without_calls(&asked) } else { asked.clone() };
            request.turns.last_mut().into_iter().for_each(|last| append(last, &note));
        }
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
