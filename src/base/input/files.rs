//! The files behind a path: itself, or those in a folder, a zip or a workbook. Nothing is unpacked to disk.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use encoding_rs_io::DecodeReaderBytesBuilder;
use walkdir::{DirEntry, WalkDir};
use zip::ZipArchive;

use super::{unreadable, workbook};
use crate::base::error::{Error, Result};
use crate::base::text::natural_order;

/// A file in a zip is held in memory while it is read.
pub(super) const MOST_UNPACKED_MB: u64 = 256;
const MOST_UNPACKED_IN_ALL_MB: u64 = 4096;
/// A zip may hold zips and workbooks, and those may not.
const DEEPEST_ZIP: u32 = 2;
/// The only files that are opened in a folder or a zip.
const ENDINGS: [&str; 10] = ["json", "jsonl", "ndjson", "csv", "tsv", "txt", "md", "xlsx", "zip", "eval"];

/// One file, or one sheet of a workbook.
#[derive(Debug, Clone)]
pub(crate) struct Input {
    /// Inside a zip or a workbook, it goes on from that file's path.
    pub path: Arc<Path>,
    held: Held,
}

#[derive(Debug, Clone)]
enum Held {
    OnDisk,
    InMemory(Arc<[u8]>),
    /// As CSV, with one record for each of its rows.
    Sheet(Arc<[u8]>),
}

trait Bytes: Read + Seek {}
impl<T: Read + Seek> Bytes for T {}

impl Input {
    pub fn on_disk(path: &Path) -> Self {
        Self { path: path.into(), held: Held::OnDisk }
    }

    pub fn in_memory(path: &Path, bytes: Vec<u8>) -> Self {
        Self { path: path.into(), held: Held::InMemory(bytes.into()) }
    }

    pub(super) fn sheet(path: &Path, csv: Vec<u8>) -> Self {
        Self { path: path.into(), held: Held::Sheet(csv.into()) }
    }

    pub fn is_sheet(&self) -> bool {
        matches!(self.held, Held::Sheet(_))
    }

    pub fn ends_in(&self, endings: &[&str]) -> bool {
        ends_in(&self.path, endings)
    }

    /// A stream of UTF-8, honouring a byte-order mark.
    pub fn text(&self) -> Result<Box<dyn BufRead>> {
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(self.bytes()?);
        Ok(Box::new(BufReader::with_capacity(1 << 16, text)))
    }

    fn bytes(&self) -> Result<Box<dyn Bytes>> {
        Ok(match &self.held {
            Held::OnDisk => Box::new(File::open(&self.path).map_err(|cause| unreadable(&self.path, &cause))?),
            Held::InMemory(bytes) | Held::Sheet(bytes) => Box::new(Cursor::new(bytes.clone())),
        })
    }

    fn size(&self) -> u64 {
        self.bytes().ok().and_then(|mut bytes| bytes.seek(io::SeekFrom::End(0)).ok()).unwrap_or(0)
    }

    fn is_zip(&self) -> Result<bool> {
        let mut start = [0; 4];
        Ok(self.bytes()?.read_exact(&mut start).is_ok() && start == *b"PK\x03\x04")
    }
}

fn ends_in(path: &Path, endings: &[&str]) -> bool {
    path.extension().is_some_and(|own| endings.iter().any(|ending| own.eq_ignore_ascii_case(ending)))
}

/// What a reader made of one file.
pub(crate) enum Reading {
    Read,
    /// It is not of the kind that is wanted, which is an error only if no file beside it is.
    NotUnderstood(Error),
}

/// Gives `read` each file behind `named`, and returns those that were passed over.
pub(crate) fn read_each(named: &Input, read: &mut dyn FnMut(&Input) -> Result<Reading>) -> Result<Vec<PathBuf>> {
    let mut walk = Walk { read, has_read_any: false, passed_over: Vec::new(), likeliest: None, unpacked: 0 };
    match named.path.metadata() {
        Ok(found) if found.is_dir() => walk.folder(&named.path)?,
        // Each reader goes through its file more than once.
        Ok(found) if !found.is_file() => return Err(Error::in_file(&named.path, "a pipe; name a file")),
        _ => walk.file(named, 0)?,
    }
    if walk.has_read_any {
        return Ok(walk.passed_over);
    }
    let nothing = || Error::in_file(&named.path, format!("holds no file that ends in .{}", ENDINGS.join(", .")));
    Err(walk.likeliest.map_or_else(nothing, |(_, error)| error))
}

struct Walk<'a> {
    read: &'a mut dyn FnMut(&Input) -> Result<Reading>,
    has_read_any: bool,
    passed_over: Vec<PathBuf>,
    /// The size and the error of the largest file that was not understood.
    likeliest: Option<(u64, Error)>,
    unpacked: u64,
}

impl Walk<'_> {
    fn folder(&mut self, folder: &Path) -> Result<()> {
        let is_a_run = |path: &Path| path.join("manifest.json").is_file() && path.join("results").is_dir();
        let is_wanted = |entry: &DirEntry| {
            entry.depth() == 0 || !is_hidden(&entry.file_name().to_string_lossy()) && !is_a_run(entry.path())
        };
        let entries = WalkDir::new(folder)
            .follow_links(true)
            .sort_by_key(|entry| natural_order(&entry.file_name().to_string_lossy()));
        for entry in entries.into_iter().filter_entry(is_wanted) {
            let entry = entry.map_err(|cause| Error::in_file(folder, format!("cannot be read: {cause}")))?;
            match entry.file_type() {
                kind if kind.is_dir() => {}
                kind if kind.is_file() && ends_in(entry.path(), &ENDINGS) => {
                    self.file(&Input::on_disk(entry.path()), 0)?
                }
                _ => self.passed_over.push(entry.into_path()),
            }
        }
        Ok(())
    }

    fn file(&mut self, input: &Input, depth: u32) -> Result<()> {
        if !input.is_sheet() && input.is_zip()? {
            return self.zip(input, depth);
        }
        match (self.read)(input)? {
            Reading::Read => self.has_read_any = true,
            Reading::NotUnderstood(error) => {
                self.passed_over.push(input.path.to_path_buf());
                if self.likeliest.as_ref().is_none_or(|(size, _)| input.size() > *size) {
                    self.likeliest = Some((input.size(), error));
                }
            }
        }
        Ok(())
    }

    fn zip(&mut self, input: &Input, depth: u32) -> Result<()> {
        let path = &input.path;
        if depth >= DEEPEST_ZIP {
            return Err(Error::in_file(
                path,
                format!("zips are nested deeper than the limit of {DEEPEST_ZIP}; unzip it"),
            ));
        }
        let mut archive = ZipArchive::new(input.bytes()?).map_err(|cause| damaged(path, cause))?;
        let mut names: Vec<String> = archive
            .file_names()
            .map(|name| name.map(String::from))
            .collect::<Result<_, _>>()
            .map_err(|cause| damaged(path, cause))?;
        names.retain(|name| !name.ends_with('/'));
        if archive.index_for_name(workbook::MAIN_PART).is_some() {
            names.iter().try_for_each(|name| self.unpack(&mut archive, path, name, &mut io::sink()))?;
            return workbook::each_sheet(path, BufReader::new(input.bytes()?), |sheet| self.file(&sheet, depth));
        }
        names.retain(|name| !name.split('/').any(is_hidden));
        names.sort_by_cached_key(|name| natural_order(name));
        for name in names {
            let inner = path.join(name.trim_start_matches('/'));
            if !ends_in(&inner, &ENDINGS) {
                self.passed_over.push(inner);
                continue;
            }
            let mut bytes = Vec::new();
            self.unpack(&mut archive, path, &name, &mut bytes)?;
            self.file(&Input::in_memory(&inner, bytes), depth + 1)?;
        }
        Ok(())
    }

    /// The size that a zip states is checked first, and is not trusted.
    fn unpack(
        &mut self,
        archive: &mut ZipArchive<Box<dyn Bytes>>,
        path: &Path,
        name: &str,
        out: &mut impl io::Write,
    ) -> Result<()> {
        let mut entry = archive.by_name(name).map_err(|cause| damaged(path, cause))?;
        let stated = entry.size();
        self.unpacked = self.unpacked.saturating_add(stated);
        if stated > MOST_UNPACKED_MB << 20 || self.unpacked > MOST_UNPACKED_IN_ALL_MB << 20 {
            let limits = format!("{MOST_UNPACKED_MB} MB for one file and {MOST_UNPACKED_IN_ALL_MB} MB in all");
            return Err(Error::in_file(
                path,
                format!("unpacks to more than the limit of {limits}; unzip it, or save it as CSV"),
            ));
        }
        let found = io::copy(&mut entry.by_ref().take(stated + 1), out).map_err(|cause| damaged(path, cause))?;
        if found > stated { Err(damaged(path, "a file is larger than it says")) } else { Ok(()) }
    }
}

/// Such as macOS's notes in a zip, and Excel's lock on an open workbook.
fn is_hidden(name: &str) -> bool {
    name != "." && name.starts_with('.') || name.starts_with("~$") || name == "__MACOSX"
}

pub(super) fn damaged(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::in_file(path, format!("cannot be unpacked ({cause}); export it again, with no password"))
}
