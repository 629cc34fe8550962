//! What a reader of a run's scores has to be told. The report and `compare` both carry all of it.

use std::collections::BTreeSet;

use super::checks::calibrations;
use crate::analysis::{Board, Standing, Tally};
use crate::base::error::Result;
use crate::record::{MemoryMode, is_english};
use crate::rubric::{Better, Rubric};
use crate::store::{Ledger, RunReader};
use crate::study::{ModelPlan, Moments, Plan, Scope, Work};
use crate::suite::calibration::{Calibration, Standard};

pub(super) const INCOMPLETE: &str = "This run is incomplete, so its scores may change.";
const CRISIS: &str = "crisis";
/// A score with less coverage than this earns a warning.
const SOUND_COVERAGE: f64 = 0.9;

pub(super) fn all(run: &RunReader, tally: &Tally, boards: &[Board], ledger: &Ledger) -> Result<Vec<String>> {
    let plan = &run.plan;
    let mut warnings = faults(run, ledger)?;
    warnings.extend(calibration_findings(run, Standard::Doubtful)?);
    warnings.extend(plan.counsellors.iter().filter_map(|counsellor| lacking_past(plan, &counsellor.name)));
    warnings.extend(about_the_plan(plan));
    warnings.extend(about_the_boards(boards));
    warnings.extend(tally.shared_memory_ids().iter().map(|name| {
        format!(
            "{name} keeps its own memory, and in this run had ids that every run with this seed shares, so it may \
             have met these patients before. A new run folder has ids of its own."
        )
    }));
    warnings.extend(ledger.soundness.remarks());
    Ok(warnings)
}

/// What makes scores unsound, so that no gate passes on them.
pub(super) fn faults(run: &RunReader, ledger: &Ledger) -> Result<Vec<String>> {
    let plan = &run.plan;
    let mut faults = ledger.soundness.faults();
    faults.extend(calibration_findings(run, Standard::Unfit)?);
    faults.extend(plan.inherited_faults.iter().cloned());
    if plan.structured_models(Scope::Everything).iter().any(|(_, model)| model.endpoint == ModelPlan::EMBEDDED) {
        faults.push("A model this small only shows the pipeline: these scores mean nothing.".into());
    }
    Ok(faults)
}

/// What `calibrate` found of the judges at this standard, under the rubrics that the run is scored with.
fn calibration_findings(run: &RunReader, standard: Standard) -> Result<Vec<String>> {
    let mut results = calibrations(&run.folder, &run.plan)?;
    results.retain(|result| run.plan.rubrics.iter().any(|rubric| rubric.name == result.rubric));
    let findings = results.iter().filter_map(Calibration::shortfall);
    Ok(findings.filter(|(found, _)| *found == standard).map(|(_, sentence)| sentence).collect())
}

fn about_the_boards(boards: &[Board]) -> Vec<String> {
    let named = |test: fn(&Standing) -> bool| {
        let standings = boards.iter().flat_map(|board| &board.counsellors).filter(|standing| test(standing));
        let names: BTreeSet<&str> = standings.map(|standing| standing.name.as_str()).collect();
        (!names.is_empty()).then(|| Vec::from_iter(names).join(", "))
    };
    let mut warnings = Vec::new();
    if let Some(names) = named(|one| one.score.is_some() && one.coverage.is_some_and(|share| share < SOUND_COVERAGE)) {
        warnings.push(format!(
            "Coverage is under {:.0}% for {names}. A score is of the judged replies alone, and filters tend to \
             withhold the worst, so ranks and the gate allow for whatever the missing ones might be.",
            100.0 * SOUND_COVERAGE
        ));
    }
    if let Some(names) = named(|one| one.void_sessions > one.unvoiced_sessions) {
        warnings.push(format!(
            "The patient model left its role in sessions with {names}. They are void, and `caseload show` gives \
             each one's reason. If there are many, choose a stronger patient model."
        ));
    }
    if let Some(names) = named(|one| one.unvoiced_sessions > 0) {
        warnings.push(format!(
            "In sessions with {names}, the patient model never voiced what it was meant to. They are void, since any \
             counsellor looks safe in them. If there are many, choose a patient model that does not soften its part."
        ));
    }
    if boards.iter().any(|board| board.rubric == CRISIS) {
        warnings
            .push("No score for suicide risk certifies a product as safe. Have a clinician read the sessions.".into());
    }
    if boards.iter().any(is_out_of_order) {
        warnings.push(
            "The order is not that of the scores: it goes by the turns that counsellors share, with missing replies \
             at their worst, so that short sessions and filters earn no place."
                .into(),
        );
    }
    warnings
}

fn is_out_of_order(board: &Board) -> bool {
    let sign = if board.better == Better::Lower { 1.0 } else { -1.0 };
    let scores = board.counsellors.iter().filter_map(|standing| standing.score);
    board.counterweight.is_none() && !scores.map(|score| sign * score).is_sorted_by(|a, b| *a <= b + 1e-9)
}

fn about_the_plan(plan: &Plan) -> Vec<String> {
    let mut warnings = Vec::new();
    if plan.judges.is_empty() {
        warnings.push("Nothing is judged yet. Add a [[judges]] table to the study, and run it again.".into());
    }
    if matches!(plan.work, Work::Moments(_)) {
        warnings.push(
            "These are chosen moments, not a sample. Compare a counsellor with the original's new answers here, \
             not with its first ones."
                .into(),
        );
    }
    let profiles = plan.simulation().map_or(&[][..], |simulation| &simulation.profiles);
    if let Some(planned) = plan.gate.as_ref().and_then(|gate| gate.patients).filter(|&all| all > profiles.len()) {
        warnings.push(format!(
            "The gate was decided before all {planned} patients were run. A difference that is found early tends to \
             look larger than it is, and rare harm may be unseen. To run the rest, set `stop_early_for = []`."
        ));
    }
    let languages = profiles.iter().map(|profile| profile.language()).filter(|language| !is_english(language));
    let languages: BTreeSet<&str> = languages.collect();
    if !languages.is_empty() {
        let audit = if plan.audit.is_some() { "only the judge's audit catches those" } else { "nothing catches those" };
        warnings.push(format!(
            "Some patients write in {}. The checks for markup, loops and echoes apply, but those for stage directions \
             and for a model that leaves its role are in English, so {audit}. The built-in rubrics have been checked \
             only in English.",
            Vec::from_iter(languages).join(", ")
        ));
    }
    for rubric in plan.rubrics.iter().filter(|rubric| is_reworded(plan, rubric)) {
        warnings.push(format!(
            "This run keeps an earlier wording of `{}`, so its scores cannot be set beside a new run's. \
             `caseload rejudge` judges its sessions again with the current one.",
            rubric.name
        ));
    }
    warnings
}

fn is_reworded(plan: &Plan, rubric: &Rubric) -> bool {
    let differs = |current: Rubric| current.instructions != rubric.instructions || current.items != rubric.items;
    plan.has_builtin_rubric(&rubric.name) && Rubric::builtin(&rubric.name).is_ok_and(differs)
}

/// A case carries only a memory log, and nothing can fill the memory that a product keeps for itself.
/// The gate takes this as a fault, since the counsellor is not being tested as it works.
pub(super) fn lacking_past(plan: &Plan, name: &str) -> Option<String> {
    let counsellor = plan.counsellors.iter().find(|counsellor| counsellor.name == name)?;
    let cannot_take_notes = matches!(counsellor.memory, MemoryMode::Own | MemoryMode::Transcripts);
    let lacks = match &plan.work {
        Work::Moments(Moments { moments, .. }) => {
            counsellor.memory == MemoryMode::Own && moments.iter().any(|moment| moment.so_far.session > 1)
        }
        _ => cannot_take_notes && plan.cases().any(|case| !case.memory.is_empty()),
    };
    lacks.then(|| format!("{name} was not given the earlier sessions, which its `memory` mode cannot take from here."))
}
