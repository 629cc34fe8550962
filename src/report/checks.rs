//! What is known of a run's judges: how they did on planted faults, and how far they agree with people.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::analysis::agreement::{Agreement, Headline};
use crate::base::error::{Error, Result};
use crate::base::input;
use crate::store::{self, Manifest, RunReader};
use crate::study::Plan;
use crate::suite::calibration::{self, Calibration};
use crate::suite::pairs::{MHQR, Pairs};

const AGREEMENT: &str = "agreement.json";

/// One judge set beside people, as `agreement.json` keeps it.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(super) struct SavedAgreement {
    pub rubric: String,
    /// The names of the files with the people's labels.
    pub labels: String,
    /// `store::judging`, so that the result is not shown for another model or wording.
    judging: String,
    #[serde(flatten)]
    pub headline: Headline,
}

/// A result takes the place of an earlier one for the same judge, wording and files.
pub(crate) fn save_agreement(agreement: &Agreement, files: &[PathBuf], plan: &Plan, folder: &Path) -> Result<()> {
    let names = files.iter().map(|path| path.file_name().unwrap_or_default().to_string_lossy());
    let labels = names.collect::<Vec<_>>().join(", ");
    let rubric = agreement.rubric.clone().unwrap_or_default();
    let mut saved = read_agreements(folder)?;
    for headline in &agreement.summary {
        let Some(judging) = store::judging(plan, &headline.rater, &rubric) else { continue };
        saved.retain(|old| old.judging != judging || old.labels != labels);
        saved.push(SavedAgreement {
            rubric: rubric.clone(),
            labels: labels.clone(),
            judging,
            headline: headline.clone(),
        });
    }
    store::write_whole(&folder.join(AGREEMENT), |out| Ok(serde_json::to_writer_pretty(out, &saved)?))
}

fn read_agreements(folder: &Path) -> Result<Vec<SavedAgreement>> {
    let path = folder.join(AGREEMENT);
    if !path.exists() {
        return Ok(Vec::new());
    }
    let damaged = |cause| Error::in_file(&path, format!("is damaged ({cause}); delete it, and run `agree` again"));
    serde_json::from_str(&input::read(&path)?).map_err(damaged)
}

/// The saved results for one of the plan's judges, as it now is.
pub(super) fn agreements(folder: &Path, plan: &Plan, judge: &str) -> Result<Vec<SavedAgreement>> {
    let mut saved = read_agreements(folder)?;
    saved.retain(|one| store::judging(plan, judge, &one.rubric).as_ref() == Some(&one.judging));
    Ok(saved)
}

/// Where, inside a run's folder, `calibrate` keeps its own run for one rubric.
pub(crate) fn calibration_folder(folder: &Path, rubric: &str) -> PathBuf {
    folder.join(if rubric == MHQR { "calibration".to_owned() } else { format!("calibration-{rubric}") })
}

/// The results of the folder's calibration runs, for those of the plan's judges that they tested as they now are.
pub(crate) fn calibrations(folder: &Path, plan: &Plan) -> Result<Vec<Calibration>> {
    let names = plan.rubrics.iter().map(|rubric| rubric.name.as_str()).filter(|&name| name != MHQR);
    let mut results = Vec::new();
    for name in [MHQR].into_iter().chain(names) {
        results.extend(calibration_of(name, folder, plan)?);
    }
    Ok(results)
}

pub(crate) fn calibration_of(rubric: &str, folder: &Path, plan: &Plan) -> Result<Vec<Calibration>> {
    let folder = calibration_folder(folder, rubric);
    if Manifest::read(&folder)?.is_none() {
        return Ok(Vec::new());
    }
    let run = RunReader::open(&folder)?;
    let rubric = run.rubric(Some(rubric))?;
    let set = Pairs::load(&run.plan.assets(), &rubric)?;
    let mut all = Vec::new();
    run.each_session(|_, verdicts| {
        all.extend(verdicts);
        Ok(())
    })?;
    let mut results = Vec::new();
    for judge in plan.judges.iter().filter(|judge| run.plan.judges.contains(judge)) {
        let [ours, tested] = [plan, &run.plan].map(|plan| store::judging(plan, &judge.name, &rubric.name));
        if ours.is_none() || ours == tested {
            results.push(calibration::score(&set, &rubric, &judge.name, &all));
        }
    }
    Ok(results)
}
