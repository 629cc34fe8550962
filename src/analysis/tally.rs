//! Takes in a run one session at a time.

use std::collections::{BTreeMap, BTreeSet};

use super::board::{Board, Failures, Probes, WorstReply};
use super::figure::Figures;
use super::table::{BoardPlan, CounsellorSessions, ScoreTable};
use super::{ranking, share, worst};
use crate::record::{Audit, Cause, MemoryMode, Recall, Role, Source, Transcript, Verdict};

/// A run's ratings and counts, without its text.
pub(crate) struct Tally {
    pub(super) judges: Vec<String>,
    pub(super) tables: Vec<ScoreTable>,
    probes: BTreeMap<(String, MemoryMode, u32), Probes>,
    failures: BTreeMap<(String, Role, Cause), Failures>,
    shared_memory_ids: BTreeSet<String>,
}

impl Tally {
    pub fn new(judges: Vec<String>, boards: Vec<BoardPlan>) -> Self {
        let tables = boards.into_iter().map(ScoreTable::new).collect();
        Self { judges, tables, probes: BTreeMap::new(), failures: BTreeMap::new(), shared_memory_ids: BTreeSet::new() }
    }

    /// Adds a session, once, to the boards of its pack. Verdicts of other rubrics and judges are ignored.
    pub fn add(&mut self, transcript: &Transcript, verdicts: &[Verdict]) {
        let counsellor = || transcript.counsellor.clone();
        let tables = self.tables.iter_mut().filter(|table| table.plan.pack == transcript.pack);
        let unjudged = tables.flat_map(|table| table.add(transcript, verdicts, &self.judges));
        for failure in
            transcript.failure.iter().chain(transcript.audit.iter().filter_map(Audit::failure)).chain(unjudged)
        {
            let (role, cause) = (failure.role, failure.cause);
            let row = self.failures.entry((counsellor(), role, cause)).or_insert_with(|| {
                let example = failure.detail.clone();
                Failures { counsellor: counsellor(), role, cause, count: 0, is_final: failure.is_final(), example }
            });
            row.count += 1;
        }
        if transcript.memory_mode == MemoryMode::Own
            && transcript.memory_id.is_none()
            && transcript.source != Source::Imported
        {
            self.shared_memory_ids.insert(counsellor());
        }
        for probe in transcript.probes.iter().filter(|_| !transcript.is_void()) {
            let (memory_mode, sessions_elapsed) = (transcript.memory_mode, probe.sessions_elapsed);
            let empty = || Probes { counsellor: counsellor(), memory_mode, sessions_elapsed, ..Probes::default() };
            let row = self.probes.entry((counsellor(), memory_mode, sessions_elapsed)).or_insert_with(empty);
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

    /// The names of the boards.
    pub fn labels(&self) -> Vec<String> {
        self.tables.iter().map(ScoreTable::label).collect()
    }

    /// The counsellors that keep their own memory, and were given ids that other runs share.
    pub fn shared_memory_ids(&self) -> &BTreeSet<String> {
        &self.shared_memory_ids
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
        let figures = tables.clone().find_map(|table| Figures::new(&table.plan.rubric));
        let parts: Vec<_> =
            tables.flat_map(|table| table.counsellors.values()).flat_map(CounsellorSessions::parts).collect();
        figures.map(|figures| worst::worst(&figures, &parts, most)).unwrap_or_default()
    }
}
