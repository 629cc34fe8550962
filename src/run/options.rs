//! What a caller tells a run, and what it is told back.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use crate::base::error::{Error, Result};
use crate::model::Model;
use crate::record::{Transcript, Verdict};
use crate::store::{RunReader, Shard};
use crate::study::KeptFiles;

pub(crate) enum Event<'a> {
    /// `serial` runs make one call at a time.
    Began {
        sessions: usize,
        serial: bool,
    },
    /// A session gained a message.
    Spoke(&'a Transcript),
    /// A session is over, or was found in the folder.
    Ended(&'a Transcript),
    Judged(&'a Verdict),
    Called,
}

pub(crate) type Observer = Arc<dyn Fn(Event) + Send + Sync>;

#[derive(Clone)]
pub(crate) struct Options {
    pub shard: Shard,
    /// Replay the journal, and make no call.
    pub offline: bool,
    /// The user says that a model at a new address, or a changed program, is the one that gave the folder's results.
    pub same_model: bool,
    pub stop: CancellationToken,
    pub observer: Observer,
    /// The counsellors that `custom/NAME` stands for.
    pub custom: BTreeMap<String, Arc<dyn Model>>,
    /// The run whose sessions are judged again.
    pub sessions_from: Option<Arc<RunReader>>,
    /// Texts to write into the run folder once it has accepted the study.
    pub files_to_keep: KeptFiles,
    /// Says whether the results in a run folder decide its gate before the end.
    pub is_decided: fn(&Path) -> Result<bool>,
}

impl Default for Options {
    fn default() -> Self {
        let (stop, custom) = Default::default();
        Self {
            shard: Shard::WHOLE,
            offline: false,
            same_model: false,
            stop,
            observer: Arc::new(|_| {}),
            custom,
            sessions_from: None,
            files_to_keep: BTreeMap::new(),
            is_decided: |_| Ok(false),
        }
    }
}

/// How this process's share of a run ended.
pub(crate) enum Ending {
    Finished,
    /// Some work failed, or was not in the journal of an offline run.
    Unfinished,
    Stopped(Error),
}

impl Ending {
    pub fn new(is_finished: bool, stop_reason: Option<Error>) -> Self {
        match stop_reason {
            _ if is_finished => Self::Finished,
            Some(error) => Self::Stopped(error),
            None => Self::Unfinished,
        }
    }
}
