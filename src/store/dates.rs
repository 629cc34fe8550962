//! When a run's work was done.

use std::fmt;
use std::path::Path;

use jiff::Timestamp;
use serde::Serialize;

/// When the first and the last invocation that stored a result began.
#[derive(Debug, Clone, Copy, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Dates {
    #[cfg_attr(test, ts(type = "string"))]
    first: Timestamp,
    #[cfg_attr(test, ts(type = "string"))]
    last: Timestamp,
}

impl Dates {
    /// Each file's name starts with the time, which survives a copy as a file's own dates do not.
    pub fn of(folder: &Path) -> Option<Self> {
        let time = |entry: std::fs::DirEntry| {
            let microseconds = entry.file_name().to_str()?.split_once('-')?.0.parse::<i64>().ok()?;
            Timestamp::from_second(microseconds / 1_000_000).ok()
        };
        let times: Vec<Timestamp> =
            std::fs::read_dir(folder.join("results")).ok()?.flatten().filter_map(time).collect();
        Some(Self { first: *times.iter().min()?, last: *times.iter().max()? })
    }
}

impl fmt::Display for Dates {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [first, last] = [self.first, self.last].map(|time| time.strftime("%Y-%m-%d %H:%M").to_string());
        if first == last { write!(f, "on {first} UTC") } else { write!(f, "from {first} to {last} UTC") }
    }
}
