//! A run's results, as data, as text and as a page.

mod board_text;
mod checks;
pub(crate) mod compare_text;
pub(crate) mod conversation;
pub(crate) mod cost_text;
mod gate;
mod html;
mod summary;
mod warnings;

use std::collections::BTreeMap;
use std::io;

use crate::analysis::{BoardPlan, Tally};
use crate::error::Result;
use crate::store::{self, Stored};
use crate::study::Work;
pub(crate) use checks::{CALIBRATION, calibrations, save_agreement};
pub(crate) use gate::GateReport;
pub(crate) use summary::Summary;

/// Reads the run once, for its summary and its page.
pub(crate) fn write_page(run: &Stored) -> Result<Summary> {
    let mut summary = None;
    store::write_whole(&run.folder.join(store::PAGE), |out| {
        let mut page = html::Page::begin(out, &run.plan.rubrics)?;
        let mut written = Ok(());
        let read = Summary::read(run, |transcript, verdicts| {
            if written.is_ok() {
                written = page.session(transcript, verdicts);
            }
        });
        written?;
        page.finish(summary.insert(read.map_err(io::Error::other)?))
    })?;
    summary.map_or_else(|| Summary::read(run, |_, _| {}), Ok)
}

pub(crate) fn tally(run: &Stored) -> Result<Tally> {
    let mut tally = empty_tally(run);
    run.each_session(|transcript, verdicts| {
        tally.add(&transcript, &verdicts);
        Ok(())
    })?;
    Ok(tally)
}

/// One board for each rubric of the standard sessions, then of each pack.
fn empty_tally(run: &Stored) -> Tally {
    let plan = &run.plan;
    let sessions_per_course = match &plan.work {
        Work::Courses(simulation) => simulation.protocol.sessions,
        _ => 1,
    };
    let jobs = plan.jobs();
    let mut boards = Vec::new();
    for pack in [None].into_iter().chain(plan.packs().iter().map(|pack| Some(pack.name.as_str()))) {
        let mut planned = BTreeMap::new();
        for job in jobs.iter().filter(|job| job.pack() == pack) {
            *planned.entry(job.counsellor.to_owned()).or_default() += sessions_per_course as usize;
        }
        for rubric in plan.rubrics_for(pack).filter(|_| !planned.is_empty()) {
            let (rubric, pack, planned) = (rubric.clone(), pack.map(str::to_owned), planned.clone());
            boards.push(BoardPlan { rubric, pack, planned, sessions_per_course });
        }
    }
    Tally::new(run.judges(), boards)
}
