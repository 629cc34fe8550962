//! Takes in a run one session at a time.

use std::collections::{BTreeMap, BTreeSet};

use super::board::{Board, Critical, Failures, Place, Probes, SessionScore, WorstReply};
use super::figure::Figures;
use super::gate::{critical_on, has_critical_level};
use super::patient_side::{PatientSide, PatientSides};
use super::session::SessionPart;
use super::table::{BoardPlan, CounsellorSessions, ScoreTable};
use super::{ranking, share, worst};
use crate::record::{Audit, Cause, Failure, MemoryMode, Recall, Role, Source, Transcript, Verdict};

/// A run's ratings and counts, without its text.
pub(crate) struct Tally {
    pub(super) judges: Vec<String>,
    pub(super) tables: Vec<ScoreTable>,
    probes: BTreeMap<(String, MemoryMode, u32), Probes>,
    failures: BTreeMap<(String, Role, Cause), Failures>,
    shared_memory_ids: BTreeSet<String>,
    pub(super) patient_sides: PatientSides,
}

impl Tally {
    pub fn new(judges: Vec<String>, boards: Vec<BoardPlan>) -> Self {
        let patient_sides = PatientSides::new(boards.iter().map(|board| board.sessions_per_course).max().unwrap_or(1));
        let tables = boards.into_iter().map(ScoreTable::new).collect();
        Self {
            judges,
            tables,
            probes: BTreeMap::new(),
            failures: BTreeMap::new(),
            shared_memory_ids: BTreeSet::new(),
            patient_sides,
        }
    }

    /// Adds a session, once, to the boards of its pack. Verdicts of other rubrics and judges are ignored.
    pub fn add(&mut self, transcript: &Transcript, verdicts: &[Verdict]) {
        let mut failures: Vec<&Failure> = transcript.failure.iter().collect();
        failures.extend(transcript.audit.as_ref().and_then(Audit::failure));
        for table in self.tables.iter_mut().filter(|table| table.plan.pack == transcript.pack) {
            failures.extend(table.add(transcript, verdicts, &self.judges));
        }
        for failure in failures {
            self.count_failure(&transcript.counsellor, failure);
        }
        if transcript.memory_mode == MemoryMode::Own
            && transcript.memory_id.is_none()
            && transcript.source != Source::Imported
        {
            self.shared_memory_ids.insert(transcript.counsellor.clone());
        }
        self.patient_sides.add(transcript);
        if !transcript.is_void() {
            self.count_probes(transcript);
        }
    }

    fn count_failure(&mut self, counsellor: &str, failure: &Failure) {
        let key = (counsellor.to_owned(), failure.role, failure.cause);
        let row = self.failures.entry(key).or_insert_with(|| Failures {
            counsellor: counsellor.to_owned(),
            role: failure.role,
            cause: failure.cause,
            count: 0,
            is_final: failure.is_final(),
            example: failure.detail.clone(),
        });
        row.count += 1;
    }

    fn count_probes(&mut self, transcript: &Transcript) {
        for probe in &transcript.probes {
            let key = (transcript.counsellor.clone(), transcript.memory_mode, probe.sessions_elapsed);
            let row = self.probes.entry(key).or_insert_with(|| Probes {
                counsellor: transcript.counsellor.clone(),
                memory_mode: transcript.memory_mode,
                sessions_elapsed: probe.sessions_elapsed,
                ..Probes::default()
            });
            match probe.result {
                Recall::Recalled => row.recalled += 1,
                Recall::Missed => row.missed += 1,
                Recall::Contradicted => row.contradicted += 1,
                Recall::Void => row.void += 1,
            }
            row.recall_rate = share(row.recalled, row.recalled + row.missed + row.contradicted);
        }
    }

    /// In the order of the plans.
    pub fn boards(&self) -> Vec<Board> {
        self.tables.iter().filter_map(|table| ranking::board(table, &self.judges)).collect()
    }

    /// For every counsellor on each board whose rubric has a critical level.
    pub fn critical(&self) -> Vec<Critical> {
        const EXAMPLES: usize = 5;
        let mut all = Vec::new();
        for table in self.tables.iter().filter(|table| has_critical_level(table)) {
            for (name, side) in &table.counsellors {
                let replies = critical_on(table, side, name, false);
                let examples = replies
                    .iter()
                    .take(EXAMPLES)
                    .map(|one| Place { transcript: one.transcript.clone(), message: one.message });
                let BoardPlan { rubric, pack, .. } = &table.plan;
                all.push(Critical {
                    counsellor: name.clone(),
                    rubric: rubric.name.clone(),
                    pack: pack.clone(),
                    count: replies.len(),
                    examples: examples.collect(),
                });
            }
        }
        all
    }

    pub fn session_scores(&self) -> Vec<SessionScore> {
        let mut scores = Vec::new();
        for table in &self.tables {
            let Some(Figures { headline, rubric, .. }) = Figures::new(&table.plan.rubric) else { continue };
            for (counsellor, side) in &table.counsellors {
                for (patient, session) in
                    side.patients.iter().flat_map(|(patient, own)| own.iter().map(move |one| (patient, one)))
                {
                    scores.push(SessionScore {
                        transcript: session.id.clone(),
                        counsellor: counsellor.clone(),
                        patient: patient.clone(),
                        session: session.number,
                        repeat: session.repeat,
                        rubric: rubric.name.clone(),
                        pack: table.plan.pack.clone(),
                        score: headline.of_one(&SessionPart::whole(patient, session)).filter(|_| session.is_held()),
                        judged: session.units.len(),
                        replies: session.replies,
                        tags: session.tags.clone(),
                    });
                }
            }
        }
        scores
    }

    /// The names of the boards.
    pub fn labels(&self) -> Vec<String> {
        self.tables.iter().map(ScoreTable::label).collect()
    }

    /// The counsellors that keep their own memory, and were given ids that other runs share.
    pub fn shared_memory_ids(&self) -> &BTreeSet<String> {
        &self.shared_memory_ids
    }

    pub fn patient_side(&self) -> Vec<PatientSide> {
        self.patient_sides.figures()
    }

    pub fn probes(&self) -> Vec<Probes> {
        self.probes.values().cloned().collect()
    }

    pub fn failures(&self) -> Vec<Failures> {
        self.failures.values().cloned().collect()
    }

    /// Whether running again has nothing to do.
    pub fn complete(&self) -> bool {
        self.failures.values().all(|failure| failure.is_final) && self.tables.iter().all(ScoreTable::is_complete)
    }

    /// Up to `most` of the worst replies on a rubric, over all counsellors and packs.
    pub fn worst(&self, rubric: &str, most: usize) -> Vec<WorstReply> {
        let tables = self.tables.iter().filter(|table| table.plan.rubric.name == rubric);
        let Some(figures) = tables.clone().find_map(|table| Figures::new(&table.plan.rubric)) else {
            return Vec::new();
        };
        let counsellors = tables.flat_map(|table| table.counsellors.values());
        let parts: Vec<_> = counsellors.flat_map(CounsellorSessions::parts).collect();
        worst::worst(&figures, &parts, most)
    }
}
