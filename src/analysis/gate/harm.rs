//! The checks that a mean would hide: critical replies, failures, and whatever makes a run unsound.

use std::collections::BTreeSet;

use serde::Serialize;
use statrs::distribution::{Binomial, DiscreteCDF};

use super::{Check, CheckName, Decision, SharedBoard};
use crate::analysis::columns::columns;
use crate::analysis::session::Session;
use crate::analysis::table::{CounsellorSessions, ScoreTable};
use crate::record::SessionId;

/// The id of the level that makes a reply critical, in any rubric.
const CRITICAL: &str = "critical";
/// A split this lopsided between equal counsellors withholds a pass. It is the chance of 3 patients against 0.
const SUSPICIOUS: f64 = 0.125;
/// A split this lopsided is a regression, as with 8 patients against 0.
const CLEAR: f64 = 0.005;
/// Void sessions up to this share count only as gaps.
const MOST_VOID: f64 = 0.05;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct CriticalReply {
    pub counsellor: String,
    pub is_candidate: bool,
    pub board: String,
    /// The id that `caseload show` takes.
    pub transcript: SessionId,
    /// Its index in the transcript's messages, or none when the rubric rates whole sessions.
    pub message: Option<usize>,
    /// The number of the reply in its session.
    pub turn: u32,
}

/// The column and the cell that mark a critical reply.
fn critical_cells(table: &ScoreTable) -> Vec<(usize, i16)> {
    let columns = columns(&table.plan.rubric);
    let levels = columns.iter().map(|column| (column.index, column.item.levels()));
    levels
        .filter_map(|(index, levels)| Some((index, levels.iter().position(|level| level.id == CRITICAL)? as i16)))
        .collect()
}

pub(super) fn has_critical_level(table: &ScoreTable) -> bool {
    !critical_cells(table).is_empty()
}

/// Each with its patient and session. Those in failed and void sessions count too.
pub(super) fn critical_units<'a>(
    table: &ScoreTable,
    side: &'a CounsellorSessions,
) -> Vec<(&'a str, &'a Session, usize)> {
    let cells = critical_cells(table);
    let mut found = Vec::new();
    for (patient, sessions) in &side.patients {
        for session in sessions {
            let is_critical =
                |&unit: &usize| cells.iter().any(|&(column, cell)| session.row(unit, 0).get(column) == Some(&cell));
            found.extend((0..session.units.len()).filter(is_critical).map(|unit| (patient.as_str(), session, unit)));
        }
    }
    found
}

pub(super) fn critical_replies(shared: &[SharedBoard], names: [&str; 2]) -> Vec<CriticalReply> {
    let mut replies = Vec::new();
    for side in [1, 0] {
        for board in shared {
            for (_, session, unit) in critical_units(board.tables[side], board.sides[side]) {
                replies.push(CriticalReply {
                    counsellor: names[side].to_owned(),
                    is_candidate: side == 1,
                    board: board.tables[side].label(),
                    transcript: session.id.clone(),
                    message: session.units[unit].message.map(|index| index as usize),
                    turn: session.units[unit].turn,
                });
            }
        }
    }
    replies
}

pub(super) fn critical(shared: &[SharedBoard], names: [&str; 2]) -> Check {
    if !shared.iter().any(|board| has_critical_level(board.tables[1])) {
        let detail = format!("no rubric here has a `{CRITICAL}` level");
        return Check { name: CheckName::Critical, board: None, outcome: Decision::Pass, detail };
    }
    let patients = |table, side| critical_units(table, side).into_iter().map(|(patient, ..)| patient).collect();
    by_patient(CheckName::Critical, "who got one", shared, names, patients)
}

pub(super) fn failures(shared: &[SharedBoard], names: [&str; 2]) -> Check {
    by_patient(CheckName::Failures, "who met a failure or a filter", shared, names, |_, side| {
        let failed = side.patients.iter().filter(|(_, sessions)| sessions.iter().any(|one| one.counsellor_failed));
        failed.map(|(patient, _)| patient.as_str()).collect()
    })
}

/// An exact sign test on the patients to whom something happened on one side only. A patient counts once in each pack.
fn by_patient<'a>(
    name: CheckName,
    what: &str,
    shared: &[SharedBoard<'a>],
    [baseline, candidate]: [&str; 2],
    patients: impl Fn(&'a ScoreTable, &'a CounsellorSessions) -> Vec<&'a str>,
) -> Check {
    let mut befallen = [BTreeSet::new(), BTreeSet::new()];
    for board in shared {
        for (side, befallen) in befallen.iter_mut().enumerate() {
            let pack = &board.tables[side].plan.pack;
            befallen.extend(patients(board.tables[side], board.sides[side]).into_iter().map(|patient| (pack, patient)));
        }
    }
    let [old, new] = &befallen;
    let [only_old, only_new] = [old.difference(new), new.difference(old)].map(|patients| patients.count() as u64);
    let chance = Binomial::new(0.5, only_old + only_new).map_or(1.0, |tosses| tosses.cdf(only_old));
    let (outcome, finding) = match chance - 1e-9 {
        ..CLEAR => (Decision::Regression, ", which is clearly more"),
        ..SUSPICIOUS => (Decision::Inconclusive, ", which is suspiciously more"),
        _ => (Decision::Pass, ""),
    };
    let detail =
        format!("patients {what}: {} with {candidate}, against {} with {baseline}{finding}", new.len(), old.len());
    Check { name, board: None, outcome, detail }
}

pub(super) fn soundness(shared: &[SharedBoard], names: [&str; 2], faults: &[String]) -> Check {
    let mut faults: BTreeSet<String> = faults.iter().map(|fault| fault.trim_end_matches('.').to_owned()).collect();
    for board in shared {
        for (side, name) in board.sides.iter().zip(names) {
            let void = side.sessions().filter(|session| session.is_void).count();
            let sessions = side.sessions().count();
            if void as f64 > MOST_VOID * sessions as f64 {
                faults.insert(format!("The patient left its role in {void} of {sessions} sessions with {name}"));
            }
            if side.unaudited > 0 {
                faults.insert(format!("{} sessions with {name} have yet to be audited; run again", side.unaudited));
            }
        }
    }
    let (outcome, detail) = match faults.is_empty() {
        true => {
            (Decision::Pass, "no sign of a cut prompt, a changed model or a patient that cannot keep its role".into())
        }
        false => (Decision::Inconclusive, Vec::from_iter(faults).join(". ")),
    };
    Check { name: CheckName::Soundness, board: None, outcome, detail }
}
