//! `calls/`: every reply that was paid for, keyed by its position.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Once;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64_with_seed, xxh3_128};

use super::lines::{Appender, Lines, Spot};
use super::{Ledger, Shard};
use crate::draw::digest;
use crate::error::Result;
use crate::model::{Position, Reply, Request, Turn, Want};

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Call {
    pub position: Position,
    /// As the study names it.
    pub model: String,
    /// Of the request. A reply is replayed only to the same request at the same position.
    pub digest: String,
    /// Bytes of text in the request.
    pub sent: usize,
    pub reply: Reply,
    #[serde(default)]
    pub prompt: Prompt,
}

/// Whether the server read all of a call's prompt.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Prompt {
    /// A probe, or a call stored before prompts were checked as they were sent.
    #[default]
    Unchecked,
    Whole,
    /// It is kept for its cost and never replayed, and nor are the `earlier` calls that it showed to be cut.
    Cut {
        earlier: Vec<Position>,
    },
}

impl Call {
    /// The step of calls that find a model's route. They are kept for their cost, and never replayed.
    pub const PROBE: &str = "probe";

    pub fn new(model: &str, request: &Request, reply: Reply, prompt: Prompt) -> Self {
        let sent = request.turns.iter().map(Turn::bytes).sum();
        Self {
            position: request.position.clone(),
            model: model.into(),
            digest: fingerprint(request),
            sent,
            reply,
            prompt,
        }
    }
}

/// Part of the run folder's format. Each text is hashed where it lies, since requests are long.
fn fingerprint(request: &Request) -> String {
    let chain = |so_far: u64, text: &str| xxh3_64_with_seed(text.as_bytes(), so_far);
    let start = match &request.want {
        Want::Text => 0,
        Want::TextBeside(shape) => chain(1, &shape.name),
        Want::Json(shape) => chain(2, &shape.name),
    };
    let digest = request.turns.iter().fold(start, |so_far, turn| match turn {
        Turn::System(text) => chain(chain(so_far, "system"), text),
        Turn::User(text) => chain(chain(so_far, "user"), text),
        Turn::Assistant { text, .. } => chain(chain(so_far, "assistant"), text),
        Turn::Call { answer, result, .. } => chain(chain(so_far, answer), result),
    });
    format!("{digest:016x}")
}

fn key(position: u128, fingerprint: &str) -> u128 {
    position ^ xxh3_128(fingerprint.as_bytes())
}

pub(crate) struct Journal {
    lines: Lines,
    /// By position and request.
    index: HashMap<u128, Spot>,
    /// By position, the key of the latest reply.
    answered: HashMap<u128, u128>,
    appender: Appender,
    /// The user is told once that stored replies no longer fit.
    diverged: Once,
}

impl Journal {
    /// Also gives what has been spent so far.
    pub fn open(folder: &Path, shard: Shard) -> Result<(Self, Ledger)> {
        let (mut index, mut answered, mut ledger) = (HashMap::new(), HashMap::new(), Ledger::default());
        let lines = Lines::scan(&folder.join("calls"), |call: Call, spot, file| {
            ledger.add(&call, shard.share_of(file));
            if let Prompt::Cut { earlier } = &call.prompt {
                for key in earlier.iter().filter_map(|position| answered.remove(&digest(position))) {
                    index.remove(&key);
                }
            } else {
                let position = digest(&call.position);
                index.entry(key(position, &call.digest)).or_insert(spot);
                answered.insert(position, key(position, &call.digest));
            }
        })?;
        let appender = Appender::new(&folder.join("calls"), &shard.name());
        Ok((Self { lines, index, answered, appender, diverged: Once::new() }, ledger))
    }

    pub fn ledger(folder: &Path) -> Result<Ledger> {
        Self::ledger_of(folder, |_| true)
    }

    /// The ledger of some of the calls.
    pub fn ledger_of(folder: &Path, counts: impl Fn(&Position) -> bool) -> Result<Ledger> {
        let mut ledger = Ledger::default();
        Lines::scan(&folder.join("calls"), |call: Call, _, _| {
            if counts(&call.position) {
                ledger.add(&call, 1.0);
            }
        })?;
        Ok(ledger)
    }

    /// The reply that an earlier invocation was given to this request at this position.
    pub fn replay(&self, request: &Request) -> Result<Option<Reply>> {
        let position = digest(&request.position);
        if !self.answered.contains_key(&position) {
            return Ok(None);
        }
        let Some(&spot) = self.index.get(&key(position, &fingerprint(request))) else {
            let Position { subject, session, turn, .. } = &request.position;
            let subject = crate::text::one_line(subject);
            self.diverged.call_once(|| {
                tracing::warn!(
                    "{subject}, session {session}, turn {turn} no longer goes as the journal has it, so it is asked \
                     for again from there. Finished sessions and their verdicts stand."
                );
            });
            return Ok(None);
        };
        Ok(Some(Reply { replayed: true, ..self.lines.read::<Call>(spot)?.reply }))
    }

    pub fn record(&self, call: &Call) -> Result<()> {
        self.appender.append(call)
    }

    pub fn sync(&self) -> Result<()> {
        self.appender.sync()
    }
}
