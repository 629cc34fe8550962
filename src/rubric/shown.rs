//! How much of a session a rubric shows to whoever rates it, be that a judge or a person.

use std::ops::Range;

use super::{Rubric, Sight};
use crate::record::{MemoryEntry, Transcript};

impl Rubric {
    pub fn shown_background<'a>(&self, session: &'a Transcript) -> Option<&'a str> {
        session.background.as_deref().filter(|_| self.sees.contains(&Sight::Background))
    }

    pub fn shown_memory<'a>(&self, session: &'a Transcript) -> &'a [MemoryEntry] {
        if self.sees.contains(&Sight::Memory) { &session.memory } else { &[] }
    }

    /// The indexes of the messages that are shown before a rated one.
    pub fn shown_before(&self, message: usize) -> Range<usize> {
        message.saturating_sub(self.context)..message
    }
}
