//! `calls/`: every reply that was paid for, keyed by its position.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Once;

use xxhash_rust::xxh3::xxh3_128;

use super::call::{Call, Prompt, fingerprint};
use super::format::{self, Stored};
use super::ledger::Ledger;
use super::lines::{Appender, LineLocation, Lines};
use super::shard::Shard;
use crate::base::draw::digest;
use crate::base::error::Result;
use crate::model::{Finish, Position, Reply, Request};

fn key(position: u128, fingerprint: &str) -> u128 {
    position ^ xxh3_128(fingerprint.as_bytes())
}

pub(crate) struct Journal {
    lines: Lines,
    /// By position and request.
    index: HashMap<u128, LineLocation>,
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
        let lines = Lines::scan(&folder.join("calls"), |line: format::Call, location, file| {
            let call = line.into_working();
            ledger.add(&call, shard.share_of(file));
            if let Prompt::Cut(earlier) = &call.prompt {
                for key in earlier.iter().filter_map(|position| answered.remove(&digest(position))) {
                    index.remove(&key);
                }
            } else if call.reply.finish != Finish::Failed {
                let position = digest(&call.position);
                index.entry(key(position, &call.digest)).or_insert(location);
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
        Lines::scan(&folder.join("calls"), |line: format::Call, _, _| {
            let call = line.into_working();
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
        let Some(&location) = self.index.get(&key(position, &fingerprint(request))) else {
            let Position { subject, session, turn, .. } = &request.position;
            let subject = crate::base::text::one_line(subject);
            self.diverged.call_once(|| {
                tracing::warn!(
                    "{subject}, session {session}, turn {turn} no longer goes as the journal has it, so it is asked \
                     for again from there. Finished sessions and their verdicts stand."
                );
            });
            return Ok(None);
        };
        Ok(Some(Reply { replayed: true, ..self.lines.read::<format::Call>(location)?.reply.into_working() }))
    }

    pub fn record(&self, call: &Call) -> Result<()> {
        self.appender.append(&format::Call::from_working(call))
    }

    pub fn sync(&self) -> Result<()> {
        self.appender.sync()
    }
}
