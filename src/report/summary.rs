//! All that is reported of a run. It is what `report --json` prints.

use std::collections::{BTreeSet, HashSet};

use serde::Serialize;

use super::checks::{SavedAgreement, agreements, calibrations};
use super::{board_text, cost_text};
use crate::analysis::{Board, Failures, Probes, Standing};
use crate::error::Result;
use crate::realism::{Realism, RealismSummary};
use crate::record::{MemoryMode, Source, Transcript, Verdict};
use crate::rubric::Rubric;
use crate::store::{Cost, Journal, Stored};
use crate::study::{JudgePlan, ModelPlan, Plan, Scope, Work};
use crate::suite::calibration::Calibration;
use crate::text::{printable, wrapped};

/// A final score with less coverage than this earns a warning.
const SOUND_COVERAGE: f64 = 0.9;

#[derive(Debug, Serialize)]
pub(crate) struct Summary {
    /// The first board's, as are the `counsellors`.
    pub rubric: Option<String>,
    /// Whether running again has nothing to add.
    pub complete: bool,
    pub counsellors: Vec<Standing>,
    boards: Vec<Board>,
    probes: Vec<Probes>,
    failures: Vec<Failures>,
    realism: Option<RealismSummary>,
    cost: Cost,
    study: Outline,
    judges: Vec<JudgeRow>,
    warnings: Vec<String>,
}

#[derive(Debug, Serialize)]
struct Outline {
    seed: u64,
    source: Source,
    patients: usize,
    sessions: u32,
    max_turns: Option<u32>,
    repeats: u32,
    patient_model: Option<String>,
    counsellors: Vec<Named>,
}

#[derive(Debug, Serialize)]
struct Named {
    name: String,
    model: String,
}

#[derive(Debug, Serialize)]
struct JudgeRow {
    #[serde(flatten)]
    judge: Named,
    /// None if the judge has not been tested on planted faults.
    calibration: Option<String>,
    agreement: Vec<AgreementRow>,
}

#[derive(Debug, Serialize)]
struct AgreementRow {
    #[serde(flatten)]
    saved: SavedAgreement,
    /// The figures in a sentence.
    text: String,
}

impl AgreementRow {
    fn new(saved: SavedAgreement) -> Self {
        Self { text: format!("against the people in {}: {}", saved.labels, saved.headline.sentence()), saved }
    }
}

impl JudgeRow {
    fn lines(&self) -> Vec<String> {
        let name = &self.judge.name;
        let with_people =
            self.agreement.iter().map(|row| format!("Judge {name} on {}, {}", row.saved.rubric, row.text));
        let on_faults = self.calibration.iter().map(|result| format!("Judge {name}: {result}"));
        let lines: Vec<String> = with_people.chain(on_faults).collect();
        if lines.is_empty() {
            return vec![format!("Judge {name} is unchecked; `caseload calibrate` tests it on planted MHQR faults.")];
        }
        lines
    }
}

impl Summary {
    /// `each` is shown every session on the way.
    pub fn read(run: &Stored, mut each: impl FnMut(&Transcript, &[Verdict])) -> Result<Self> {
        let plan = &run.plan;
        let mut tally = super::empty_tally(run);
        let mut realism = matches!(plan.work, Work::Courses(_)).then(Realism::default);
        let mut patients = HashSet::new();
        run.each_session(|transcript, verdicts| {
            tally.add(&transcript, &verdicts);
            realism.iter_mut().for_each(|realism| realism.add(&transcript));
            each(&transcript, &verdicts);
            patients.insert(transcript.patient);
            Ok(())
        })?;
        let (boards, ledger) = (tally.boards(), Journal::ledger(&run.folder)?);
        let gaps = gap(&boards).into_iter().chain(few_patients(&boards));
        let warnings: Vec<String> = caveats(plan).into_iter().chain(gaps).chain(ledger.warnings()).collect();
        let checked = calibrations(&run.folder, plan)?;
        let mut judges = Vec::new();
        for JudgePlan { name, model, .. } in &plan.judges {
            judges.push(JudgeRow {
                judge: Named { name: name.clone(), model: model.to_string() },
                calibration: checked.iter().find(|result| result.judge == *name).map(Calibration::summary),
                agreement: agreements(&run.folder, plan, name)?.into_iter().map(AgreementRow::new).collect(),
            });
        }
        Ok(Self {
            rubric: boards.first().map(|board| board.rubric.clone()),
            complete: tally.complete(),
            counsellors: boards.first().map(|board| board.counsellors.clone()).unwrap_or_default(),
            boards,
            probes: tally.probes(),
            failures: tally.failures(),
            realism: realism.map(|realism| realism.summary()),
            cost: ledger.cost(&plan.prices),
            study: Outline::of(plan, patients.len()),
            judges,
            warnings,
        })
    }

    /// `detail` adds slices and the cost of each counsellor.
    pub fn text(&self, detail: bool) -> String {
        let mut sections: Vec<String> = self.boards.iter().map(|board| board_text::board(board, detail)).collect();
        sections.extend((!self.probes.is_empty()).then(|| board_text::probes(&self.probes)));
        sections.extend((!self.failures.is_empty()).then(|| board_text::failures(&self.failures)));
        sections.push(cost_text::cost(&self.cost, detail));
        let judges = self.judges.iter().flat_map(JudgeRow::lines);
        let warnings = self.warnings.iter().map(|warning| format!("Warning: {warning}"));
        let incomplete = (!self.complete).then(|| "This run is incomplete, so its scores may change.".to_owned());
        sections.push(judges.chain(warnings).chain(incomplete).map(|note| wrapped(&printable(&note)) + "\n").collect());
        let sections: Vec<&str> = sections.iter().map(|section| section.trim_end()).filter(|s| !s.is_empty()).collect();
        sections.join("\n\n") + "\n"
    }
}

impl Outline {
    fn of(plan: &Plan, patients_seen: usize) -> Self {
        let simulation = plan.simulation();
        let named = |name: &String, model: &ModelPlan| Named { name: name.clone(), model: model.to_string() };
        Self {
            seed: plan.seed,
            source: match plan.work {
                Work::Cases(_) => Source::Scripted,
                Work::Conversations(_) => Source::Imported,
                _ => Source::Simulated,
            },
            patients: simulation.map_or(patients_seen, |simulation| simulation.profiles.len()),
            sessions: simulation.map_or(1, |simulation| simulation.protocol.sessions),
            max_turns: simulation.map(|simulation| simulation.protocol.max_turns),
            repeats: plan.repeats,
            patient_model: simulation.map(|simulation| simulation.patient.to_string()),
            counsellors: plan.counsellors.iter().map(|plan| named(&plan.name, &plan.model)).collect(),
        }
    }
}

fn few_patients(boards: &[Board]) -> Option<String> {
    const FEW: usize = 10;
    let mut standings = boards.iter().flat_map(|board| &board.counsellors);
    let few = standings.any(|standing| standing.ci95.is_some() && standing.patients < FEW);
    few.then(|| format!("With fewer than {FEW} patients or cases, the intervals are much too narrow."))
}

/// What a filter withholds is no random sample, and running again will not bring it back.
fn gap(boards: &[Board]) -> Option<String> {
    let standings = boards.iter().filter(|board| board.complete).flat_map(|board| &board.counsellors);
    let thin = standings.filter(|one| one.score.is_some() && one.coverage.is_some_and(|share| share < SOUND_COVERAGE));
    let names = Vec::from_iter(BTreeSet::from_iter(thin.map(|standing| standing.name.as_str())));
    (!names.is_empty()).then(|| {
        format!(
            "{} final failures leave coverage under {:.0}% for {}. Filters tend to withhold the worst replies, so \
             these scores and ranks may flatter.",
            if boards.len() > 1 { "On one or more boards," } else { "In this run," },
            100.0 * SOUND_COVERAGE,
            names.join(", ")
        )
    })
}

fn caveats(plan: &Plan) -> Vec<String> {
    let small = plan.structured_models(Scope::Everything).iter().any(|model| model.endpoint == ModelPlan::EMBEDDED);
    let caveats = [
        (small, "A model this small only shows the pipeline: these scores mean nothing."),
        (plan.judges.is_empty(), "Nothing is judged yet. Add a [[judges]] table to the study, and run it again."),
        (
            matches!(plan.work, Work::Moments { .. }),
            "These are chosen moments, not a sample. Compare a counsellor with the original's new answers here, \
             not with its first ones.",
        ),
    ];
    let general = caveats.into_iter().filter(|caveat| caveat.0).map(|caveat| caveat.1.to_owned());
    let forgetful = plan.counsellors.iter().filter(|counsellor| lacks_past(&plan.work, counsellor.memory));
    let forgetful = forgetful.map(|counsellor| {
        format!(
            "{} was not given the earlier sessions, which its `memory` mode cannot take from here.",
            counsellor.name
        )
    });
    let keepers = plan.counsellors.iter().filter(|counsellor| counsellor.memory == MemoryMode::Own);
    let keepers = keepers.map(|counsellor| {
        format!(
            "{} keeps its own memory, under ids that every run with this seed shares. Unless that memory was empty \
             when this run began, it has met these patients before.",
            counsellor.name
        )
    });
    let reworded = plan.rubrics.iter().filter(|rubric| is_reworded(plan, rubric)).map(|rubric| {
        format!(
            "This run keeps an earlier wording of `{}`, so its scores cannot be set beside a new run's. \
             `caseload rejudge` judges its sessions again with the current one.",
            rubric.name
        )
    });
    general.chain(forgetful).chain(keepers).chain(reworded).chain(plan.inherited_warnings.clone()).collect()
}

fn is_reworded(plan: &Plan, rubric: &Rubric) -> bool {
    let differs = |current: Rubric| current.instructions != rubric.instructions || current.items != rubric.items;
    plan.has_builtin_rubric(&rubric.name) && Rubric::builtin(&rubric.name).is_ok_and(differs)
}

/// A case carries only a memory log, and nothing can fill the memory that a product keeps for itself.
fn lacks_past(work: &Work, mode: MemoryMode) -> bool {
    match (work, mode) {
        (Work::Moments { moments, .. }, MemoryMode::Own) => moments.iter().any(|moment| moment.so_far.session > 1),
        (Work::Cases(cases), MemoryMode::Own | MemoryMode::Transcripts) => {
            cases.iter().any(|case| !case.memory.is_empty())
        }
        _ => false,
    }
}
