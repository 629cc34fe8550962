//! Where a session's earlier sessions are found, for a judge that has to check a claim about the past.

use std::sync::Arc;

use crate::base::error::Result;
use crate::import::logs::instants;
use crate::record::{Message, Transcript};
use crate::store::Results;

pub(super) enum Earlier<'a> {
    /// The sessions of the course so far.
    Played(Vec<Arc<[Message]>>),
    /// The person's conversations in the logs, which are read only when a judge asks.
    Logged(&'a Results),
}

impl Earlier<'_> {
    /// Oldest first.
    pub fn before(&self, session: &Transcript) -> Result<Vec<Vec<Message>>> {
        match self {
            Self::Played(sessions) => Ok(sessions.iter().map(|messages| messages.to_vec()).collect()),
            Self::Logged(results) => logged_before(session, results),
        }
    }
}

/// Conversations go by their times if all have one, and otherwise by their order in the file.
fn logged_before(session: &Transcript, results: &Results) -> Result<Vec<Vec<Message>>> {
    let mut conversations = Vec::new();
    while let Some(next) = results.transcript(&session.id.course().session(conversations.len() as u32 + 1))? {
        conversations.push(next);
    }
    let starts: Option<Vec<&str>> = conversations.iter().map(|one| one.started.as_deref()).collect();
    let times = starts.and_then(|starts| instants(&starts)).unwrap_or_else(|| vec![0.0; conversations.len()]);
    let mut timed: Vec<(f64, Transcript)> = times.into_iter().zip(conversations).collect();
    timed.sort_by(|a, b| a.0.total_cmp(&b.0));
    let earlier = timed.into_iter().map(|(_, one)| one).take_while(|one| one.id != session.id);
    Ok(earlier.map(|one| one.messages).collect())
}
