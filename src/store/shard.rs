//! One process's share of a run, and the locks that keep two processes from paying for the same share.

use std::fs::{self, File, TryLockError};
use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use crate::base::error::{Error, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Shard {
    index: usize,
    count: usize,
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text.split_once('/').and_then(|(index, count)| Some((index.parse().ok()?, count.parse().ok()?)));
        match numbers {
            Some((index, count)) if index < count => Ok(Self { index, count }),
            _ => Err("write it as I/N with I from 0 to N-1, such as 0/4".into()),
        }
    }
}

impl Shard {
    pub const WHOLE: Self = Self { index: 0, count: 1 };

    /// Every Nth job.
    pub fn has_job(self, index: usize) -> bool {
        index % self.count == self.index
    }

    pub fn fraction(self) -> f64 {
        1.0 / self.count as f64
    }

    pub fn name(self) -> String {
        format!("{}-of-{}", self.index, self.count)
    }

    /// How much of the spending in a journal file is this shard's: all of its own, none of a sibling's,
    /// and an even part of what was spent under another split.
    pub(super) fn share_of(self, file: &str) -> f64 {
        let is_same_split = file.ends_with(&format!("-of-{}.jsonl", self.count));
        if !is_same_split {
            return self.fraction();
        }
        let is_own = file.ends_with(&format!(".{}.jsonl", self.name()));
        if is_own { 1.0 } else { 0.0 }
    }

    /// Waits for any other process with this share. Refuses if a process with another split is at work.
    pub async fn claim(self, folder: &Path, stop: &CancellationToken) -> Result<Lock> {
        let lock = Lock::wait(folder, &self.name(), stop).await?;
        let others = fs::read_dir(folder.join("locks")).into_iter().flatten().flatten();
        for other in others {
            let name = other.file_name().to_string_lossy().into_owned();
            let overlaps = name.contains("-of-") && !name.ends_with(&format!("-of-{}", self.count));
            if overlaps && is_locked(&other.path()) {
                let problem =
                    format!("shard {name} is running here, and its share overlaps this one; let it finish first");
                return Err(Error::Stopped(format!("{}: {problem}", folder.display())));
            }
        }
        Ok(lock)
    }
}

fn is_locked(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

/// Released when dropped, or when the process dies.
pub(crate) struct Lock {
    _file: File,
}

impl Lock {
    pub async fn wait(folder: &Path, name: &str, stop: &CancellationToken) -> Result<Self> {
        const PAUSE: Duration = Duration::from_millis(50);
        const TRIES_BEFORE_WARNING: u64 = 40;
        let path = folder.join("locks").join(name);
        let file =
            File::options().append(true).create(true).open(&path).map_err(|cause| Error::writing(&path, cause))?;
        for tries in 0u64.. {
            match file.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(cause)) => {
                    tracing::warn!("this disk has no file locks ({cause}); do not run one shard twice at once");
                    break;
                }
                Err(TryLockError::WouldBlock) if stop.is_cancelled() => return Err(Error::Stopped("stopped".into())),
                Err(TryLockError::WouldBlock) if tries == TRIES_BEFORE_WARNING => {
                    tracing::warn!("waiting for another process that holds {}", path.display());
                }
                Err(TryLockError::WouldBlock) => tokio::time::sleep(PAUSE).await,
            }
        }
        Ok(Self { _file: file })
    }
}
