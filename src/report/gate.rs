//! A comparison of two stored counsellors, with where they come from and what is wrong with their runs.

use indexmap::IndexSet;
use serde::Serialize;

use super::{patient_side_text, warnings};
use crate::analysis::{self, Comparison, Decision, Entrant, Gate, Tally};
use crate::base::error::{Error, Result};
use crate::store::{self, Dates, Journal, Ledger, Part, RunReader};
use crate::study::Plan;

const REJUDGE: &str = "bring the older one up to date with `caseload rejudge`";

/// What `compare --json` prints.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct GateReport {
    #[serde(flatten)]
    pub comparison: Comparison,
    pub baseline_run: RunNote,
    pub candidate_run: RunNote,
    /// The patients on whom a study's gate was decided, if that was before its end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decided_after: Option<usize>,
    /// Every warning of the runs' own reports.
    pub warnings: Vec<String>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct RunNote {
    pub folder: String,
    pub dates: Option<Dates>,
}

/// What is read of one run.
struct Read<'a> {
    run: &'a RunReader,
    tally: Tally,
    /// Of the calls behind the counsellors that are compared.
    ledger: Ledger,
    warnings: Vec<String>,
}

impl<'a> Read<'a> {
    fn new(run: &'a RunReader, counsellors: &[&str]) -> Result<Self> {
        let tally = crate::run::tally(run)?;
        let mut warnings = warnings::all(run, &tally, &tally.boards(), &Journal::ledger(&run.folder)?)?;
        warnings.extend((!tally.complete()).then(|| warnings::INCOMPLETE.to_owned()));
        let ledger = Journal::ledger_of(&run.folder, |call| counsellors.contains(&call.counsellor.as_str()))?;
        Ok(Self { run, tally, ledger, warnings })
    }

    fn note(&self) -> RunNote {
        RunNote { folder: self.run.folder.display().to_string(), dates: self.run.dates() }
    }
}

impl GateReport {
    /// `baseline_run` is given only if it is another folder than `run`. It may have more patients.
    pub fn new(
        run: &RunReader,
        baseline_run: Option<&RunReader>,
        [baseline, candidate]: [&str; 2],
        gate: &Gate,
    ) -> Result<Self> {
        if baseline_run.is_none() && baseline == candidate {
            let problem = "the baseline and the candidate are one counsellor; name two, or add --baseline-run";
            return Err(Error::invalid(problem));
        }
        let both = [candidate, baseline];
        let ours = Read::new(run, if baseline_run.is_some() { &both[..1] } else { &both })?;
        let mut faults = warnings::faults(run, &ours.ledger)?;
        let mut warnings: IndexSet<String> = ours.warnings.iter().cloned().collect();
        let narrowed = baseline_run.map(|other| other.with_plan(other.plan.narrowed_to(&run.plan)));
        let other = narrowed.as_ref().map(|other| Read::new(other, &[baseline])).transpose()?;
        if let Some(other) = &other {
            check_alike(run, other.run, gate)?;
            faults.extend(warnings::faults(other.run, &other.ledger)?);
            faults.extend(ours.ledger.soundness.changes_since(&other.ledger.soundness));
            warnings.extend(other.warnings.iter().map(|warning| format!("In the baseline's run: {warning}")));
            let lacking = ours.tally.labels().into_iter().filter(|board| !other.tally.labels().contains(board));
            warnings.extend(
                lacking.map(|board| format!("The baseline's run lacks {board}, so that board is not compared.")),
            );
        }
        let theirs = other.as_ref().unwrap_or(&ours);
        faults.extend(warnings::lacking_past(&theirs.run.plan, baseline));
        faults.extend(warnings::lacking_past(&run.plan, candidate));
        let old = Entrant { tally: &theirs.tally, name: baseline };
        let comparison = analysis::compare(old, Entrant { tally: &ours.tally, name: candidate }, gate, &faults)?;
        for board in comparison.boards.iter().filter(|board| board.margin_excuses_all) {
            warnings.insert(format!(
                "The margin of {} spans the whole scale of {}, so no score there can fail. It is in the score's \
                 units, and a rate runs from 0 to 1.",
                board.margin, board.board
            ));
        }
        let clearly_lower =
            comparison.patient_side.iter().filter(|change| change.ci95.is_some_and(|[low, _]| low > 0.0));
        let clearly_lower: Vec<String> = clearly_lower.map(patient_side_text::measure_name).collect();
        if comparison.outcome == Decision::Pass && !clearly_lower.is_empty() {
            warnings.insert(format!(
                "The simulated patients disagree with this pass: {candidate} is clearly lower on {}. Read some sessions.",
                clearly_lower.join("; ")
            ));
        }
        Ok(Self {
            comparison,
            baseline_run: theirs.note(),
            candidate_run: ours.note(),
            decided_after: None,
            warnings: Vec::from_iter(warnings),
        })
    }
}

fn check_alike(ours: &RunReader, theirs: &RunReader, gate: &Gate) -> Result<()> {
    let is_compared = |name: &&str| {
        gate.rubric.as_deref().is_none_or(|wanted| wanted == *name)
            && theirs.plan.rubrics.iter().any(|one| one.name == *name)
    };
    let mut rubrics = ours.plan.rubrics.iter().map(|rubric| rubric.name.as_str()).filter(is_compared);
    let Some(part) = rubrics.find_map(|rubric| store::difference(&ours.plan, &theirs.plan, rubric)) else {
        return Ok(());
    };
    let fix = match &part {
        Part::Rubric(_) | Part::Judge(_) => REJUDGE,
        Part::File(path) if Plan::is_for_judges(path) => REJUDGE,
        Part::Profile(_) | Part::Case(_) => {
            "the baseline's run must have every patient and case that the candidate's has"
        }
        _ => "run both with the same patients, schedule, rubric and judges",
    };
    let (ours, theirs) = (ours.folder.display(), theirs.folder.display());
    Err(Error::Invalid(format!("{ours} and {theirs} differ in `{part}`, so their scores cannot be paired; {fix}")))
}
