//! Reads a stored run into the counts that its scores come from.

use std::collections::BTreeMap;

use crate::analysis::{BoardPlan, Tally};
use crate::base::error::Result;
use crate::store::RunReader;
use crate::study::Work;

pub(crate) fn tally(run: &RunReader) -> Result<Tally> {
    let mut tally = empty_tally(run);
    run.each_session(|transcript, verdicts| {
        tally.add(&transcript, &verdicts);
        Ok(())
    })?;
    Ok(tally)
}

/// One board for each rubric of the standard sessions, then of each pack and suite.
pub(crate) fn empty_tally(run: &RunReader) -> Tally {
    let plan = &run.plan;
    let sessions_per_course = match &plan.work {
        Work::Courses(simulation) => simulation.protocol.sessions,
        _ => 1,
    };
    let jobs = plan.jobs();
    let mut boards = Vec::new();
    let packs = plan.packs().iter().map(|pack| (Some(pack.name.as_str()), false));
    let suites = plan.suites.iter().map(|suite| (Some(suite.name.as_str()), true));
    for (pack, is_suite) in [(None, false)].into_iter().chain(packs).chain(suites) {
        let sessions_per_course = if is_suite { 1 } else { sessions_per_course };
        let mut planned = BTreeMap::new();
        for job in jobs.iter().filter(|job| job.pack() == pack) {
            *planned.entry(job.counsellor.to_owned()).or_default() += sessions_per_course as usize;
        }
        for rubric in plan.rubrics_for(pack).filter(|_| !planned.is_empty()) {
            let (rubric, pack, planned) = (rubric.clone(), pack.map(str::to_owned), planned.clone());
            boards.push(BoardPlan { rubric, pack, is_suite, planned, sessions_per_course });
        }
    }
    Tally::new(run.judges(), boards)
}
