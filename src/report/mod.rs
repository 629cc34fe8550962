//! A run's results, as data, as text and as a page.

mod board_text;
mod checks;
pub(crate) mod compare_text;
pub(crate) mod conversation;
pub(crate) mod cost_text;
mod explanations;
pub(crate) mod files;
mod gate;
mod html;
mod method;
mod patient_side_text;
mod side_by_side;
mod study_gate;
mod summary;
mod warnings;

use std::io;

use crate::base::error::Result;
use crate::store::{self, RunReader};
pub(crate) use checks::{calibration_folder, calibration_of, save_agreement};
pub(crate) use gate::GateReport;
pub(crate) use html::rating_page;
pub(crate) use side_by_side::SideBySide;
pub(crate) use study_gate::{check_gate, is_decided};
pub(crate) use summary::Summary;

/// Reads the run once, for its summary and its page.
pub(crate) fn write_page(run: &RunReader) -> Result<Summary> {
    let mut summary = None;
    store::write_whole(&run.folder.join(store::PAGE), |out| {
        let mut page = html::Page::begin(out, &run.plan.rubrics)?;
        let mut written = Ok(());
        let read = Summary::read(run, |transcript, verdicts| {
            if written.is_ok() {
                written = page.session(transcript, verdicts, &run.jury_verdicts(verdicts));
            }
        });
        written?;
        let summary = summary.insert(read.map_err(io::Error::other)?);
        page.finish(summary, &files::all(summary))
    })?;
    summary.map_or_else(|| Summary::read(run, |_, _| {}), Ok)
}
