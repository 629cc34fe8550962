//! What was read from the logs, and what was left out.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::PathBuf;

use crate::base::draw::digest;
use crate::base::text::{listed, one_line, shortened, wrapped};
use crate::record::{Speaker, Transcript};

const MESSAGES_SHOWN: usize = 8;

#[derive(Debug, Default)]
pub(crate) struct Overview {
    pub conversations: usize,
    pub patient_messages: usize,
    pub replies: usize,
    people: BTreeSet<u64>,
    counsellors: BTreeSet<String>,
    tags: BTreeSet<String>,
    pub(super) left_out: BTreeMap<&'static str, usize>,
    pub(super) passed_over: Vec<PathBuf>,
    first: Option<Transcript>,
}

impl Overview {
    pub(super) fn add(&mut self, conversation: &Transcript) {
        let count = |side| conversation.messages.iter().filter(|message| message.role == side).count();
        self.conversations += 1;
        self.patient_messages += count(Speaker::Patient);
        self.replies += count(Speaker::Counsellor);
        self.people.insert(digest(&conversation.patient) as u64);
        self.counsellors.insert(conversation.counsellor.clone());
        self.tags.extend(conversation.tags.keys().cloned());
        self.first.get_or_insert_with(|| conversation.clone());
    }

    /// None if nothing was.
    pub fn what_was_left_out(&self) -> Option<String> {
        let mut parts: Vec<String> = self.left_out.iter().map(|(what, count)| format!("{what}: {count}")).collect();
        let files = self.passed_over.iter().map(|path| path.file_name().unwrap_or_default().to_string_lossy());
        parts.extend((!self.passed_over.is_empty()).then(|| format!("files with no conversation: {}", listed(files))));
        (!parts.is_empty()).then(|| format!("Left out of the logs: {}.", parts.join("; ")))
    }
}

impl fmt::Display for Overview {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { conversations, patient_messages, replies, people, .. } = self;
        let mut lines = vec![
            format!(
                "Conversations read: {conversations}. People: {}. Patient messages: {patient_messages}. Replies: {replies}.",
                people.len()
            ),
            format!("Counsellors: {}.", listed(&self.counsellors)),
        ];
        lines.extend((!self.tags.is_empty()).then(|| format!("Tags: {}.", listed(&self.tags))));
        lines.extend(self.what_was_left_out());
        lines.iter().try_for_each(|line| writeln!(f, "{}", wrapped(line)))?;
        let Some(first) = &self.first else { return Ok(()) };
        writeln!(f, "\nThe first is {}:", one_line(&first.id))?;
        for message in first.messages.iter().take(MESSAGES_SHOWN) {
            let side = if message.role == Speaker::Patient { "patient" } else { "counsellor" };
            writeln!(f, "  {side:>10}: {}", shortened(&one_line(&message.content), 84))?;
        }
        match first.messages.len().saturating_sub(MESSAGES_SHOWN) {
            0 => Ok(()),
            more => writeln!(f, "  and {more} more messages"),
        }
    }
}
