//! `caseload demo`.

use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};

use super::print;
use crate::base::error::{Error, Result};
use crate::report;
use crate::store::{MANIFEST, PAGE, RunReader};

static RECORDING: Dir = include_dir!("$CARGO_MANIFEST_DIR/examples/recording/run");

#[derive(clap::Args)]
pub(super) struct Args {
    /// Where to put the recorded run
    #[arg(long, value_name = "DIR", default_value = "runs/demo")]
    out: PathBuf,
}

pub(super) fn demo(args: Args, out: &mut impl Write) -> Result<()> {
    let folder = args.out;
    unpack(&folder)?;
    let summary = report::write_page(&RunReader::open(&folder)?)?;
    let page = folder.join(PAGE);
    let (text, shown) = (summary.text(false), folder.display());
    print(
        out,
        &format!("{text}\nReport: {}\nTo read the conversations here: caseload show {shown}\n", page.display()),
    )?;
    if std::io::stdout().is_terminal() {
        // Without a browser, the path above is all that can be given.
        let _ = open::that_detached(&page);
    }
    Ok(())
}

fn unpack(folder: &Path) -> Result<()> {
    let is_empty = std::fs::read_dir(folder).map_or(true, |mut entries| entries.next().is_none());
    if is_empty {
        let unpacked = std::fs::create_dir_all(folder).and_then(|()| RECORDING.extract(folder));
        return unpacked.map_err(|cause| Error::writing(folder, cause));
    }
    let manifest = std::fs::read(folder.join(MANIFEST)).ok();
    if manifest.as_deref() != RECORDING.get_file(MANIFEST).map(|file| file.contents()) {
        return Err(Error::in_file(folder, "holds something other than this recording; choose another with --out"));
    }
    Ok(())
}
