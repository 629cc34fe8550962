//! The run folder.

mod call;
mod cost;
mod dates;
mod format;
mod journal;
mod ledger;
mod lines;
mod manifest;
mod parts;
pub(crate) mod people;
mod reader;
mod results;
mod shard;
mod soundness;

use std::fs::{self, DirBuilder};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use crate::base::error::{Error, Result};
use crate::study::{KEPT_INPUTS, KeptFiles};
pub(crate) use call::{Call, Prompt};
pub(crate) use cost::{Charges, Cost, CostRow};
pub(crate) use dates::Dates;
pub(crate) use journal::Journal;
pub(crate) use ledger::Ledger;
pub(crate) use manifest::{FILE as MANIFEST, Identity, Manifest};
pub(crate) use parts::{Part, design, difference, judging};
pub(crate) use reader::RunReader;
pub(crate) use results::{ResultWriter, Results, TextDigest};
pub(crate) use shard::{Lock, Shard};

/// The report, in a run folder.
pub(crate) const PAGE: &str = "report.html";

/// Makes the folder and its parts, for their owner alone.
pub(crate) fn create(folder: &Path) -> Result<()> {
    let has_calls = fs::read_dir(folder.join("calls")).is_ok_and(|mut files| files.next().is_some());
    let has_page = folder.join(PAGE).exists();
    if (has_calls || has_page) && !folder.join(manifest::FILE).exists() {
        let found = if has_calls { "calls" } else { PAGE };
        return Err(Error::in_file(
            folder,
            format!("has {found} but no manifest.json; restore it, or choose a new folder"),
        ));
    }
    for part in ["calls", "results", "locks"] {
        create_private(&folder.join(part)).map_err(|cause| {
            Error::in_file(folder, format!("cannot be made into a run folder ({cause}); choose another --out"))
        })?;
    }
    Ok(())
}

fn create_private(folder: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

/// As `write_whole`, in a folder that is made if need be.
pub(crate) fn write_within(path: &Path, bytes: &[u8]) -> Result<()> {
    path.parent().map_or(Ok(()), create_private).map_err(|cause| Error::writing(path, cause))?;
    write_whole(path, |out| out.write_all(bytes))
}

/// Replaces a file in one step, so that a crash or a full disk leaves the old one. It is its owner's alone.
pub(crate) fn write_whole(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let folder = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let written = tempfile::NamedTempFile::new_in(folder).and_then(|file| {
        let mut out = BufWriter::with_capacity(1 << 16, file);
        write(&mut out)?;
        let file = out.into_inner()?;
        file.as_file().sync_data()?;
        Ok(file.persist(path).map(drop)?)
    });
    written.map_err(|cause| cause.downcast::<Error>().unwrap_or_else(|cause| Error::writing(path, cause)))
}

/// Writes the study and its inputs, and removes the inputs that an earlier run kept and this one has not.
pub(crate) fn keep_files(folder: &Path, files: &KeptFiles) -> Result<()> {
    if files.is_empty() {
        return Ok(());
    }
    for (name, text) in
        files.iter().filter(|(name, text)| fs::read_to_string(folder.join(name)).ok().as_ref() != Some(text))
    {
        write_within(&folder.join(name), text.as_bytes())?;
    }
    for entry in walkdir::WalkDir::new(folder.join(KEPT_INPUTS))
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file())
    {
        if entry.path().strip_prefix(folder).is_ok_and(|name| !files.contains_key(name)) {
            fs::remove_file(entry.path()).map_err(|cause| Error::writing(entry.path(), cause))?;
        }
    }
    Ok(())
}
