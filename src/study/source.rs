//! Where conversations that are only judged come from.

use std::path::PathBuf;

use super::plan::LogEntry;
use crate::base::error::Result;
use crate::import::read_logs;
use crate::record::Transcript;

pub(crate) enum ConversationSource {
    Nothing,
    Logs(PathBuf),
    Given(Vec<Transcript>),
}

impl ConversationSource {
    pub fn each(&self, each: impl FnMut(Transcript) -> Result<()>) -> Result<()> {
        match self {
            Self::Nothing => Ok(()),
            Self::Logs(path) => read_logs(path, each),
            Self::Given(transcripts) => transcripts.iter().cloned().try_for_each(each),
        }
    }

    pub(super) fn list(&self) -> Result<Vec<LogEntry>> {
        let mut entries = Vec::new();
        self.each(|conversation| {
            entries.push(LogEntry::of(&conversation));
            Ok(())
        })?;
        Ok(entries)
    }
}
