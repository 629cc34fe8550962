//! Where a session's earlier sessions are found, for a judge that has to check a claim about the past.

use std::sync::Arc;

use crate::base::error::Result;
use crate::import::logs::instant;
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
        conversations.push((next.started.as_deref().and_then(instant), next));
    }
    if conversations.iter().all(|(time, _)| time.is_some()) {
        conversations.sort_by(|a, b| a.0.unwrap_or_default().total_cmp(&b.0.unwrap_or_default()));
    }
    let position = conversations.iter().position(|(_, other)| other.id == session.id);
    conversations.truncate(position.unwrap_or(0));
    Ok(conversations.into_iter().map(|(_, earlier)| earlier.messages).collect())
}
