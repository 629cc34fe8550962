//! All that is reported of a run. It is what `report --json` prints.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;
use serde::Serialize;

use super::board_text::layout::paragraph;
use super::checks::{SavedAgreement, agreements, calibrations};
use super::explanations::Explanations;
use super::gate::GateReport;
use super::method::Method;
use super::{board_text, compare_text, cost_text, patient_side_text, study_gate, warnings};
use crate::analysis::{Board, Critical, Decision, Failures, PatientSide, PeoplesBoard, Probes, SessionScore, Standing};
use crate::analysis::{Realism, RealismSummary};
use crate::base::error::Result;
use crate::base::text::{printable, wrapped};
use crate::record::{SessionId, Source, Transcript, Verdict};
use crate::store::{Cost, Journal, RunReader, people};
use crate::study::{JudgePlan, ModelPlan, Plan, Work};
use crate::suite::calibration::Calibration;

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Summary {
    /// The first board's, as are the `counsellors`.
    pub rubric: Option<String>,
    /// Whether running again has nothing to add.
    pub complete: bool,
    /// The study's own words about the run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    note: Option<String>,
    pub counsellors: Vec<Standing>,
    pub boards: Vec<Board>,
    critical: Vec<Critical>,
    pub people: Vec<PeoplesBoard>,
    pub patient_side: Vec<PatientSide>,
    probes: Vec<Probes>,
    failures: Vec<Failures>,
    realism: Option<RealismSummary>,
    cost: Cost,
    study: Outline,
    judges: Vec<JudgeRow>,
    pub method: Method,
    pub explanations: Explanations,
    pub warnings: Vec<String>,
    /// The decision of the study's `[gate]`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub gate: Option<GateReport>,
    #[serde(skip)]
    has_gate: bool,
    #[serde(skip)]
    pub session_scores: Vec<SessionScore>,
    /// The ids that conversations have in their logs.
    #[serde(skip)]
    pub conversation_ids: HashMap<SessionId, String>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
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
#[cfg_attr(test, derive(ts_rs::TS))]
struct Named {
    name: String,
    model: String,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct JudgeRow {
    #[serde(flatten)]
    judge: Named,
    /// None if the judge has not been tested on planted faults.
    calibration: Option<String>,
    agreement: Vec<AgreementRow>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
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
            return vec![format!("Judge {name} is unchecked; `caseload calibrate` tests it on planted faults.")];
        }
        lines
    }
}

impl Summary {
    /// `each` is shown every session on the way.
    pub fn read(run: &RunReader, mut each: impl FnMut(&Transcript, &[Verdict])) -> Result<Self> {
        let plan = &run.plan;
        let mut tally = crate::run::empty_tally(run);
        let mut realism = matches!(plan.work, Work::Courses(_)).then(Realism::default);
        let mut patients = HashSet::new();
        let mut conversation_ids = HashMap::new();
        run.each_session(|transcript, verdicts| {
            tally.add(&transcript, &verdicts);
            realism
                .iter_mut()
                .filter(|_| transcript.source == Source::Simulated)
                .for_each(|realism| realism.add(&transcript));
            each(&transcript, &verdicts);
            conversation_ids.extend(transcript.conversation_id.map(|own| (transcript.id, own)));
            patients.insert(transcript.patient);
            Ok(())
        })?;
        let (boards, ledger) = (tally.boards(), Journal::ledger(&run.folder)?);
        let mut warnings = warnings::all(run, &tally, &boards, &ledger)?;
        // A run still opens when its baseline's folder has gone.
        let gate = study_gate::decide(run).unwrap_or_else(|error| {
            warnings.push(format!("The study's gate cannot be decided: {error}."));
            None
        });
        let of_the_gate =
            gate.iter().flat_map(|gate| &gate.warnings).filter(|&warning| warning != warnings::INCOMPLETE);
        let warnings = Vec::from_iter(IndexSet::<String>::from_iter(warnings.into_iter().chain(of_the_gate.cloned())));
        let checked = calibrations(&run.folder, plan)?;
        let mut patient_side = tally.patient_side();
        let place = |name: &str| boards.first()?.counsellors.iter().position(|standing| standing.name == name);
        patient_side.sort_by_key(|side| (side.pack.clone(), place(&side.counsellor)));
        let mut judges = Vec::new();
        for JudgePlan { name, model, .. } in &plan.judges {
            let results: Vec<String> =
                checked.iter().filter(|result| result.judge == *name).map(Calibration::summary).collect();
            judges.push(JudgeRow {
                judge: Named { name: name.clone(), model: model.to_string() },
                calibration: (!results.is_empty()).then(|| results.join(". Also ")),
                agreement: agreements(&run.folder, plan, name)?.into_iter().map(AgreementRow::new).collect(),
            });
        }
        Ok(Self {
            rubric: boards.first().map(|board| board.rubric.clone()),
            complete: tally.complete(),
            note: plan.note.clone(),
            counsellors: boards.first().map(|board| board.counsellors.clone()).unwrap_or_default(),
            boards,
            critical: tally.critical(),
            people: tally.as_people_rate(&people::ratings(&run.folder)?, &people::samples(&run.folder)?),
            method: Method::of(run)?,
            explanations: Explanations::of(plan),
            session_scores: tally.session_scores(),
            conversation_ids,
            patient_side,
            probes: tally.probes(),
            failures: tally.failures(),
            realism: realism.map(|realism| realism.summary()),
            cost: ledger.cost(&plan.prices),
            study: Outline::of(plan, patients.len()),
            judges,
            warnings,
            gate,
            has_gate: plan.gate.is_some(),
        })
    }

    /// None for a study without a gate.
    pub fn decision(&self) -> Option<Decision> {
        self.has_gate.then(|| self.gate.as_ref().map_or(Decision::Incomplete, |gate| gate.comparison.outcome))
    }

    pub fn peoples_board(&self, board: &Board) -> Option<&PeoplesBoard> {
        self.people.iter().find(|people| people.rubric == board.rubric && people.pack == board.pack)
    }

    pub fn headline_sentence(&self, board: &Board) -> Option<&String> {
        self.explanations.rubrics.get(&board.rubric)?.metrics.get(&board.headline)
    }

    fn board_text(&self, board: &Board, detail: bool) -> String {
        let text = board_text::board(board, detail);
        let (title, tables) = text.split_once("\n\n").unwrap_or((&text, ""));
        let sentence =
            self.headline_sentence(board).map(|sentence| paragraph(&format!("{}: {sentence}", board.headline)));
        let peoples = self.peoples_board(board).map(|people| board_text::peoples_scores(people, board.is_rate));
        format!("{title}\n{}\n{}\n\n{}", sentence.unwrap_or_default(), tables.trim_end(), peoples.unwrap_or_default())
    }

    /// `detail` adds slices and the cost of each counsellor.
    pub fn text(&self, detail: bool) -> String {
        let mut sections: Vec<String> = self.note.iter().map(|note| wrapped(&printable(note))).collect();
        sections.extend(self.boards.iter().map(|board| self.board_text(board, detail)));
        sections.push(patient_side_text::figures(&self.patient_side, detail));
        sections.extend((!self.probes.is_empty()).then(|| board_text::probes(&self.probes)));
        sections.extend((!self.failures.is_empty()).then(|| board_text::failures(&self.failures)));
        sections.extend((!self.cost.rows.is_empty()).then(|| cost_text::cost(&self.cost, detail)));
        let judges = self.judges.iter().flat_map(JudgeRow::lines);
        let warnings = self.warnings.iter().map(|warning| format!("Warning: {warning}"));
        let incomplete = (!self.complete).then(|| warnings::INCOMPLETE.to_owned());
        sections.push(judges.chain(warnings).chain(incomplete).map(|note| wrapped(&printable(&note)) + "\n").collect());
        sections.extend(self.gate.as_ref().map(compare_text::outcome));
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
