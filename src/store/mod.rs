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

/// Writes the study, and each input that is not there yet. Inputs are never replaced or removed, since a user may edit or add one.
pub(crate) fn keep_files(folder: &Path, files: &KeptFiles) -> Result<()> {
    for (name, text) in files {
        let path = folder.join(name);
        if !name.starts_with(KEPT_INPUTS) || !path.exists() {
            write_within(&path, text.as_bytes())?;
        }
    }
    Ok(())
}
