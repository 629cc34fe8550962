//! Where conversations that are only judged come from.

use std::path::PathBuf;

use super::plan::LogEntry;
use crate::base::error::{Error, Result};
use crate::base::input::Input;
use crate::import::{Layout, Logs, Overview};
use crate::record::Transcript;

pub(crate) enum ConversationSource {
    Nothing,
    Logs(Box<(Logs, Overview)>),
    Given(Vec<Transcript>),
}

impl ConversationSource {
    /// With an entry for each conversation.
    pub(super) fn of_logs(paths: &[PathBuf], layout: Layout) -> Result<(Self, Vec<LogEntry>)> {
        let logs = Logs::open(paths.iter().map(|path| Input::on_disk(path)).collect(), layout)?;
        let mut entries = Vec::new();
        let overview = logs.read(|conversation| {
            entries.push(LogEntry::of(&conversation));
            Ok(())
        })?;
        if let Some(path) = paths.first().filter(|_| overview.replies == 0) {
            return Err(Error::in_file(
                path,
                "holds no reply to judge; list the counsellor's role under `counsellor` in [log_fields]",
            ));
        }
        Ok((Self::Logs(Box::new((logs, overview))), entries))
    }

    pub fn overview(&self) -> Option<&Overview> {
        if let Self::Logs(read) = self { Some(&read.1) } else { None }
    }

    pub fn each(&self, each: impl FnMut(Transcript) -> Result<()>) -> Result<()> {
        match self {
            Self::Nothing => Ok(()),
            Self::Logs(read) => read.0.read(each).map(drop),
            Self::Given(transcripts) => transcripts.iter().cloned().try_for_each(each),
        }
    }
}
