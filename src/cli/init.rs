//! `caseload init`.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use crate::base::error::{Error, Result};

const STUDY: &str = include_str!("../../examples/quickstart.toml");

#[derive(clap::Args)]
pub(super) struct Args {
    /// Where to write study.toml [default: the current folder]
    dir: Option<PathBuf>,
}

pub(super) fn init(args: Args, out: &mut impl Write) -> Result<()> {
    let folder = args.dir.unwrap_or_default();
    let path = folder.join("study.toml");
    let file = fs::create_dir_all(&folder).and_then(|()| fs::File::create_new(&path));
    file.and_then(|mut file| file.write_all(STUDY.as_bytes())).map_err(|cause| match cause.kind() {
        ErrorKind::AlreadyExists => Error::in_file(&path, "already exists; choose another folder"),
        _ => Error::in_file(&path, format!("cannot be written: {cause}")),
    })?;
    let study = path.display();
    super::print(out, &format!("Wrote {study}. Run it with:\n\n    caseload run {study}\n"))
}
