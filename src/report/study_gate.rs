//! The decision of a study's `[gate]`. It depends only on the folder's results, and not on how the run was divided.

use std::path::Path;

use super::gate::GateReport;
use crate::analysis::Look;
use crate::base::error::{Error, Result};
use crate::run::is_all_tried;
use crate::store::RunReader;
use crate::study::{GatePlan, Plan};

/// A gate, with its baseline found.
struct StudyGate<'a> {
    run: &'a RunReader,
    plan: &'a GatePlan,
    baseline: String,
    /// None if the baseline is in `run`.
    baseline_run: Option<RunReader>,
}

impl<'a> StudyGate<'a> {
    fn of(run: &'a RunReader) -> Result<Option<Self>> {
        let Some(plan) = &run.plan.gate else { return Ok(None) };
        let baseline_run = run.other_folder(plan.table.baseline_run.as_deref())?;
        let stored = baseline_run.as_ref().map_or(&[][..], |other| &other.plan.counsellors);
        let baseline = match (&plan.table.baseline, stored) {
            (Some(name), _) => name.clone(),
            (None, [only]) => only.name.clone(),
            (None, several) if several.iter().any(|one| one.name == plan.candidate) => plan.candidate.clone(),
            (None, _) => return Err(Error::invalid("name the counsellor to compare with in `baseline`")),
        };
        Ok(Some(Self { run, plan, baseline, baseline_run }))
    }

    fn seen_at(&self, look: Look) -> RunReader {
        self.run.with_plan(self.run.plan.with_first_patients(look.after.unwrap_or(usize::MAX)))
    }

    fn compare(&self, seen: &RunReader, look: Look) -> Result<GateReport> {
        let names = [self.baseline.as_str(), &self.plan.candidate];
        GateReport::new(seen, self.baseline_run.as_ref(), names, &self.plan.gate_at(look))
    }

    fn is_ready(&self, seen: &RunReader, look: Look) -> Result<bool> {
        let patients = seen.plan.simulation().map(|simulation| simulation.profiles.len());
        let both = [self.plan.candidate.as_str(), &self.baseline];
        let own = if self.baseline_run.is_some() { &both[..1] } else { &both };
        Ok(patients >= look.after.or(self.plan.patients) && is_all_tried(seen, own)?)
    }

    /// The first look that ends the study. None while one before it lacks work.
    fn first_decisive_look(&self) -> Result<Option<(Look, GateReport)>> {
        for look in self.plan.looks() {
            let seen = self.seen_at(look);
            if !self.is_ready(&seen, look)? {
                break;
            }
            let report = self.compare(&seen, look)?;
            if look.is_ended_by(report.comparison.outcome) {
                return Ok(Some((look, report)));
            }
        }
        Ok(None)
    }
}

/// None for a study without a gate.
pub(super) fn decide(run: &RunReader) -> Result<Option<GateReport>> {
    let Some(gate) = StudyGate::of(run)? else { return Ok(None) };
    let Some((look, mut report)) = gate.first_decisive_look()? else {
        let mut report = gate.compare(run, Look::default())?;
        report.comparison.mark_unfinished();
        return Ok(Some(report));
    };
    report.decided_after = look.after;
    Ok(Some(report))
}

pub(crate) fn is_decided(folder: &Path) -> Result<bool> {
    let run = RunReader::open(folder)?;
    let Some(gate) = StudyGate::of(&run)? else { return Ok(false) };
    Ok(gate.first_decisive_look()?.is_some_and(|(look, _)| look.after.is_some()))
}

/// Refuses a gate that could never be decided, before any call.
pub(crate) fn check_gate(plan: &Plan, folder: &Path) -> Result<()> {
    let try_it = || {
        let run = RunReader::under(folder, plan.clone())?;
        let Some(gate) = StudyGate::of(&run)? else { return Ok(()) };
        gate.compare(&run, Look::default())?;
        match &gate.baseline_run {
            Some(other) if !is_all_tried(&other.with_plan(other.plan.narrowed_to(plan)), &[&gate.baseline])? => {
                Err(Error::in_file(&other.folder, "is unfinished; run it to its end first"))
            }
            _ => Ok(()),
        }
    };
    plan.gate.as_ref().map_or(Ok(()), |_| try_it().map_err(|error| Error::Invalid(format!("[gate]: {error}"))))
}
