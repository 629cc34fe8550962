//! Folders of append-only JSON Lines, one file per writing process.
//!
//! Each line ends with a `check` field, a hash of what comes before it. A last line with no line break was torn by a
//! crash and is passed over. Any other line that fails its check is passed over with a warning, and its work is done
//! again.

use std::collections::BTreeSet;
use std::fs::{self, File, OpenOptions};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_64;

use crate::base::error::{Error, Result};
use crate::base::input::unreadable;
use crate::base::sync::locked;

const CHECK_LENGTH: usize = r#","check":"0123456789abcdef"}"#.len();

/// The end of a line: the `check` field, and the closing brace.
fn check_field(body: &[u8]) -> String {
    format!(",\"check\":\"{:016x}\"}}", xxh3_64(body))
}

/// Where a line is.
#[derive(Debug, Clone, Copy)]
pub(super) struct LineLocation {
    file: u32,
    length: u32,
    offset: u64,
}

/// The lines that a folder held when it was opened.
#[derive(Debug, Default)]
pub(super) struct Lines {
    paths: Vec<PathBuf>,
    /// The file last read from. A long run has more files than may be open at once.
    open: Mutex<Option<(u32, File)>>,
}

impl Lines {
    /// Passes every record to `each`, with its file's name, oldest file first.
    pub fn scan<T: DeserializeOwned>(folder: &Path, mut each: impl FnMut(T, LineLocation, &str)) -> Result<Self> {
        let paths = list_files(folder).map_err(|cause| unreadable(folder, &cause))?;
        for (index, path) in (0..).zip(&paths) {
            scan_file(path, index, &mut each)?;
        }
        Ok(Self { paths, open: Mutex::default() })
    }

    pub fn read<T: DeserializeOwned>(&self, location: LineLocation) -> Result<T> {
        let path = &self.paths[location.file as usize];
        let line = self.read_bytes(path, location).map_err(|cause| unreadable(path, &cause))?;
        parse(&line).map_err(|_| Error::in_file(path, "changed while it was being read"))
    }

    fn read_bytes(&self, path: &Path, location: LineLocation) -> io::Result<Vec<u8>> {
        let mut open = locked(&self.open);
        let mut file = match open.take() {
            Some((index, file)) if index == location.file => file,
            _ => File::open(path)?,
        };
        let mut line = vec![0; location.length as usize];
        file.seek(SeekFrom::Start(location.offset))?;
        file.read_exact(&mut line)?;
        *open = Some((location.file, file));
        Ok(line)
    }
}

/// The `.jsonl` files that are not hidden, oldest first. A folder that does not exist has none.
fn list_files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = match fs::read_dir(folder) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let mut paths = Vec::new();
    for entry in entries {
        let path = entry?.path();
        if path.extension().is_some_and(|end| end == "jsonl") && !name(&path).starts_with('.') {
            paths.push(path);
        }
    }
    paths.sort();
    Ok(paths)
}

/// `file` is the index of `path` among the folder's files.
fn scan_file<T: DeserializeOwned>(path: &Path, file: u32, each: &mut impl FnMut(T, LineLocation, &str)) -> Result<()> {
    let read_error = |cause| unreadable(path, &cause);
    let mut reader = BufReader::with_capacity(1 << 16, File::open(path).map_err(read_error)?);
    let mut line = Vec::new();
    let mut offset = 0;
    for number in 1.. {
        line.clear();
        reader.read_until(b'\n', &mut line).map_err(read_error)?;
        if line.last() != Some(&b'\n') {
            break;
        }
        match parse(&line) {
            Ok(record) => each(record, LineLocation { file, length: line.len() as u32, offset }, name(path)),
            Err(LineError::Damaged) => warn_of_damage(path, number),
            Err(LineError::UnknownFormat(cause)) => {
                let problem = format!("this line is from a later release ({cause}); upgrade caseload");
                return Err(Error::at_line(path, number, problem));
            }
        }
        offset += line.len() as u64;
    }
    Ok(())
}

fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

enum LineError {
    Damaged,
    /// It is as it was written, but not in a form that this release knows.
    UnknownFormat(serde_json::Error),
}

/// Git and other tools may have put a carriage return before the line break.
fn parse<T: DeserializeOwned>(line: &[u8]) -> Result<T, LineError> {
    let line = line.trim_ascii_end();
    let (body, end) = line.split_at(line.len().saturating_sub(CHECK_LENGTH));
    if end != check_field(body).as_bytes() {
        return Err(LineError::Damaged);
    }
    serde_json::from_slice(line).map_err(LineError::UnknownFormat)
}

/// A folder is read several times in one command, and each line is named once.
fn warn_of_damage(path: &Path, line: usize) {
    static NAMED: Mutex<BTreeSet<(PathBuf, usize)>> = Mutex::new(BTreeSet::new());
    if locked(&NAMED).insert((path.to_owned(), line)) {
        tracing::warn!(
            "{}:{line}: this line is damaged, and is passed over; a run does that work again if it needs it",
            path.display()
        );
    }
}

/// This process's file in a folder. It is made on the first write.
pub(super) struct Appender {
    path: PathBuf,
    state: Mutex<Writing>,
}

enum Writing {
    NotYet,
    Open(File),
    /// A failed write may have left half a line, which has to stay the last.
    Broken(Error),
}

impl Appender {
    pub fn new(folder: &Path, writer: &str) -> Self {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros();
        let path = folder.join(format!("{now:017}-{}.{writer}.jsonl", std::process::id()));
        Self { path, state: Mutex::new(Writing::NotYet) }
    }

    /// `record` has to serialise as an object with at least one field.
    pub fn append(&self, record: &impl Serialize) -> Result<()> {
        let mut line = serde_json::to_vec(record).map_err(|cause| Error::writing(&self.path, cause))?;
        // The check field takes the place of the closing brace.
        line.pop();
        line.extend_from_slice(check_field(&line).as_bytes());
        line.push(b'\n');
        let mut state = locked(&self.state);
        let previous = std::mem::replace(&mut *state, Writing::NotYet);
        match self.write_line(previous, &line) {
            Ok(file) => {
                *state = Writing::Open(file);
                Ok(())
            }
            Err(error) => {
                *state = Writing::Broken(error.clone());
                Err(error)
            }
        }
    }

    /// Returns the file, which is created if this is the first line.
    fn write_line(&self, state: Writing, line: &[u8]) -> Result<File> {
        let write_error = |cause| Error::writing(&self.path, cause);
        let mut file = match state {
            Writing::NotYet => {
                OpenOptions::new().append(true).create_new(true).open(&self.path).map_err(write_error)?
            }
            Writing::Open(file) => file,
            Writing::Broken(error) => return Err(error),
        };
        file.write_all(line).map_err(write_error)?;
        Ok(file)
    }

    pub fn sync(&self) -> Result<()> {
        match &*locked(&self.state) {
            Writing::Open(file) => file.sync_data().map_err(|cause| Error::writing(&self.path, cause)),
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;

    fn written(texts: &[String]) -> (tempfile::TempDir, PathBuf, Vec<u8>) {
        let folder = tempfile::tempdir().unwrap();
        let appender = Appender::new(folder.path(), "test");
        texts.iter().for_each(|text| appender.append(&json!({ "text": text })).unwrap());
        let bytes = fs::read(&appender.path).unwrap();
        (folder, appender.path, bytes)
    }

    fn texts(folder: &Path) -> Result<Vec<String>> {
        let mut spots = Vec::new();
        let lines = Lines::scan(folder, |_: Value, location, _| spots.push(location))?;
        Ok(spots
            .into_iter()
            .map(|location| lines.read::<Value>(location).unwrap()["text"].as_str().unwrap().into())
            .collect())
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_file_cut_anywhere_keeps_every_whole_line(all in prop::collection::vec("(?s).{0,20}", 1..6), cut: prop::sample::Index) {
            let (folder, path, bytes) = written(&all);
            let kept = &bytes[..cut.index(bytes.len() + 1)];
            fs::write(path, kept).unwrap();
            let whole = kept.iter().filter(|&&byte| byte == b'\n').count();
            prop_assert_eq!(texts(folder.path()).unwrap(), &all[..whole]);
        }

        #[test]
        fn a_changed_byte_never_gives_other_text(all in prop::collection::vec(".{0,20}", 1..6), at: prop::sample::Index) {
            let (folder, path, mut bytes) = written(&all);
            let at = at.index(bytes.len() - 1);
            let line = bytes[..at].iter().filter(|&&byte| byte == b'\n').count();
            // Without its line break, a line takes the next with it.
            let lost = line..line + 1 + usize::from(bytes[at] == b'\n');
            bytes[at] ^= 1;
            fs::write(path, bytes).unwrap();
            let mut left = all.clone();
            left.drain(lost);
            prop_assert_eq!(texts(folder.path()).unwrap(), left);
        }
    }
}
