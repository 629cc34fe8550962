//! Reading the files that users write.

mod files;
mod json;
mod place;
mod quoting;
mod table;
mod toml_file;
mod workbook;

use std::io::Read;
use std::path::Path;

use crate::base::error::{Error, Result};
pub(crate) use files::{Input, Reading, read_each};
pub(crate) use json::{is_json, json_records, json_values};
pub(crate) use place::Place;
pub(crate) use table::{Row, Table, fold};
pub(crate) use toml_file::TomlFile;

/// The most that is read into memory as one document: a study, profile, rubric, suite or prompt.
const MAX_DOCUMENT_MB: u64 = 64;

/// Reads a whole document, with line ends as `\n`.
pub(crate) fn read(path: &Path) -> Result<String> {
    read_whole(&Input::on_disk(path))
}

pub(crate) fn read_whole(input: &Input) -> Result<String> {
    let path = &input.path;
    let limit = MAX_DOCUMENT_MB << 20;
    let mut text = String::new();
    input.text()?.take(limit + 1).read_to_string(&mut text).map_err(|cause| unreadable(path, &cause))?;
    if text.len() as u64 > limit {
        return Err(Error::in_file(path, format!("larger than the limit of {MAX_DOCUMENT_MB} MB; split it")));
    }
    Ok(text.replace("\r\n", "\n"))
}

pub(crate) fn unreadable(path: &Path, cause: &std::io::Error) -> Error {
    match cause.kind() {
        std::io::ErrorKind::InvalidData => Error::in_file(path, "not UTF-8 text; save it again as UTF-8"),
        std::io::ErrorKind::NotFound => Error::in_file(path, "no such file; check the path"),
        _ => Error::in_file(path, format!("cannot be read: {cause}")),
    }
}

/// A temporary file with these contents.
#[cfg(test)]
pub(crate) fn saved(contents: impl AsRef<[u8]>) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(file.path(), contents).unwrap();
    file
}
