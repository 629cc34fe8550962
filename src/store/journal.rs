//! `calls/`: every reply that was paid for, keyed by its position.

use std::collections::HashMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::lines::{Appender, Lines, Spot};
use super::{Ledger, Shard};
use crate::draw::digest;
use crate::error::{Error, Result};
use crate::model::{Position, Reply, Request, Turn, Want};
use crate::record::Role;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Call {
    pub position: Position,
    /// As the study names it.
    pub model: String,
    /// Of the request. It only detects drift.
    pub digest: String,
    /// Bytes of text in the request.
    pub sent: usize,
    pub reply: Reply,
}

impl Call {
    /// The step of calls that find a model's route. They are kept for their cost, and never replayed.
    pub const PROBE: &str = "probe";

    pub fn new(model: &str, request: &Request, reply: Reply) -> Self {
        let sent = request.turns.iter().map(Turn::bytes).sum();
        Self { position: request.position.clone(), model: model.into(), digest: fingerprint(request), sent, reply }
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

pub(crate) struct Journal {
    lines: Lines,
    index: HashMap<u128, Spot>,
    appender: Appender,
}

impl Journal {
    /// Also gives what has been spent so far.
    pub fn open(folder: &Path, shard: Shard) -> Result<(Self, Ledger)> {
        let (mut index, mut ledger) = (HashMap::new(), Ledger::default());
        let lines = Lines::scan(&folder.join("calls"), |call: Call, spot, file| {
            ledger.add(&call, shard.share_of(file));
            index.entry(digest(&call.position)).or_insert(spot);
        })?;
        Ok((Self { lines, index, appender: Appender::new(&folder.join("calls"), &shard.name()) }, ledger))
    }

    pub fn ledger(folder: &Path) -> Result<Ledger> {
        Self::ledger_of(folder, |_| true)
    }

    /// The ledger of some roles' calls.
    pub fn ledger_of(folder: &Path, counts: impl Fn(Role) -> bool) -> Result<Ledger> {
        let mut ledger = Ledger::default();
        Lines::scan(&folder.join("calls"), |call: Call, _, _| {
            if counts(call.position.role) {
                ledger.add(&call, 1.0);
            }
        })?;
        Ok(ledger)
    }

    /// The reply that an earlier invocation was given at this position.
    pub fn replay(&self, request: &Request) -> Result<Option<Reply>> {
        let Some(&spot) = self.index.get(&digest(&request.position)) else { return Ok(None) };
        let call: Call = self.lines.read(spot)?;
        if call.digest != fingerprint(request) {
            let Position { subject, session, turn, step, .. } = &call.position;
            return Err(Error::Invalid(format!(
                "the journal's reply for {subject}, session {session}, turn {turn} ({step}) answered another request \
                 than the one now made. Use the inputs and the release that began the run, or choose a new --out \
                 folder. If you deleted a line of {subject} from calls/, delete its later lines too"
            )));
        }
        Ok(Some(Reply { replayed: true, ..call.reply }))
    }

    pub fn record(&self, call: &Call) -> Result<()> {
        self.appender.append(call)
    }

    pub fn sync(&self) -> Result<()> {
        self.appender.sync()
    }
}
