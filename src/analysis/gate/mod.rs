//! Whether a candidate may take a baseline's place. A pass means that every check passed.

mod harm;
mod limits;
mod look;
mod score;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::Serialize;

use super::table::{CounsellorSessions, ScoreTable};
use super::{PatientSideChange, Tally};
use crate::base::error::{Error, Result, suggest};
pub(crate) use harm::CriticalReply;
pub(super) use harm::{critical_on, has_critical_level};
pub(crate) use limits::{Bound, Limit};
pub(crate) use look::Look;
pub(crate) use score::{BoardComparison, Change};

/// From the best outcome to the one that takes precedence.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) enum Decision {
    Pass,
    Inconclusive,
    Incomplete,
    Regression,
}

impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Pass => "pass",
            Self::Regression => "regression",
            Self::Inconclusive => "inconclusive",
            Self::Incomplete => "incomplete",
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) enum CheckName {
    Score,
    Gaps,
    Critical,
    Failures,
    Evidence,
    Soundness,
    Limits,
}

impl fmt::Display for CheckName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Score => "Score",
            Self::Gaps => "Gaps",
            Self::Critical => "Critical replies",
            Self::Failures => "Failures",
            Self::Evidence => "Evidence",
            Self::Soundness => "Soundness",
            Self::Limits => "Limits",
        })
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Check {
    pub name: CheckName,
    /// None for a check on all the boards together.
    pub board: Option<String>,
    pub outcome: Decision,
    pub detail: String,
}

/// What the user asks of the candidate.
#[derive(Debug, Clone, Default)]
pub(crate) struct Gate {
    /// Only the boards of this rubric.
    pub rubric: Option<String>,
    /// Only the boards of this pack.
    pub pack: Option<String>,
    pub margin: f64,
    /// By rubric, or by `RUBRIC.METRIC` for a counterweight, in place of `margin`.
    pub margins: BTreeMap<String, f64>,
    pub min_coverage: f64,
    pub max_critical: Option<usize>,
    pub limits: Vec<Limit>,
    pub look: Look,
}

/// A counsellor, and the run that holds it.
#[derive(Clone, Copy)]
pub(crate) struct Entrant<'a> {
    pub tally: &'a Tally,
    pub name: &'a str,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Comparison {
    pub outcome: Decision,
    pub baseline: String,
    /// What sentences call the baseline, which in another run may have the candidate's name.
    pub baseline_label: String,
    pub candidate: String,
    /// Whether it passes, and is ahead on the first board as a rank would require.
    pub clearly_better: bool,
    pub min_coverage: f64,
    /// The first of `boards`.
    #[serde(flatten)]
    pub first: BoardComparison,
    pub checks: Vec<Check>,
    pub boards: Vec<BoardComparison>,
    /// Both sides', the candidate's first.
    pub critical_replies: Vec<CriticalReply>,
    /// A second opinion, which decides nothing. Empty if the runs keep no trust.
    pub patient_side: Vec<PatientSideChange>,
}

impl Comparison {
    /// For a gate whose run has work that was never tried, and which could still go any way.
    pub fn mark_unfinished(&mut self) {
        let detail = "the run has work left. Run it again".into();
        self.checks.insert(0, Check { name: CheckName::Gaps, board: None, outcome: Decision::Incomplete, detail });
        (self.outcome, self.clearly_better) = (Decision::Incomplete, false);
    }
}

/// One board as the baseline and the candidate have it.
struct SharedBoard<'a> {
    tables: [&'a ScoreTable; 2],
    sides: [&'a CounsellorSessions; 2],
}

impl SharedBoard<'_> {
    /// Whether running again could add to it.
    fn is_resumable(&self) -> bool {
        self.tables.iter().zip(self.sides).any(|(table, side)| !side.is_complete(table.plan.sessions_per_course))
    }
}

/// `faults` are what is wrong with the calls behind the two counsellors' results.
pub(crate) fn compare(baseline: Entrant, candidate: Entrant, gate: &Gate, faults: &[String]) -> Result<Comparison> {
    gate.check(candidate.tally)?;
    let shared = shared_boards(baseline, candidate, gate)?;
    let earlier = if baseline.name == candidate.name { "the earlier " } else { "" };
    let baseline_label = format!("{earlier}{}", baseline.name);
    let names = [&*baseline_label, candidate.name];
    let (boards, mut checks) = score::check_boards(&shared, names, gate)?;
    let lone = lone_boards(candidate, &shared, gate);
    let critical_replies = harm::critical_replies(&shared, &lone, [baseline.name, candidate.name]);
    let soundness = harm::soundness(&shared, names, faults);
    let is_sound = soundness.outcome == Decision::Pass;
    checks.extend([
        harm::critical(&shared, &lone, names, gate.look),
        harm::failures(&shared, names, gate.look),
        soundness,
    ]);
    checks.extend(limits::check_all(candidate, gate)?);
    checks.sort_by_key(|check| check.name);

    let is_incomplete = checks.iter().any(|check| check.outcome == Decision::Incomplete);
    let mut outcome = checks.iter().map(|check| check.outcome).max().unwrap_or(Decision::Inconclusive);
    if is_incomplete && shared.iter().any(SharedBoard::is_resumable) {
        outcome = Decision::Incomplete;
    } else if !is_sound {
        // An unsound run shows no more that the candidate is worse than that it is not.
        outcome = if is_incomplete { Decision::Incomplete } else { Decision::Inconclusive };
    }
    let first = boards.first().cloned().ok_or_else(|| Error::invalid("the run has no board to compare on"))?;
    let mut patient_side =
        candidate.tally.patient_sides.compare(candidate.name, &baseline.tally.patient_sides, baseline.name);
    patient_side.retain(|change| shared.iter().any(|board| board.tables[1].plan.pack == change.pack));
    Ok(Comparison {
        outcome,
        baseline: baseline.name.to_owned(),
        baseline_label,
        candidate: candidate.name.to_owned(),
        clearly_better: outcome == Decision::Pass && first.is_ahead,
        min_coverage: gate.min_coverage,
        first,
        checks,
        boards,
        critical_replies,
        patient_side,
    })
}

impl Gate {
    pub const USUAL_COVERAGE: f64 = 0.9;

    fn check(&self, tally: &Tally) -> Result<()> {
        for margin in self.margins.values().chain([&self.margin]) {
            require(
                margin.is_finite() && *margin >= 0.0,
                "the margin must be a number from 0 up, in the score's units",
            )?;
        }
        let is_share = (0.0..=1.0).contains(&self.min_coverage);
        require(is_share, "the coverage floor must be a share from 0 to 1, such as 0.9")?;
        let rubrics: BTreeSet<&String> = tally.tables.iter().map(|table| &table.plan.rubric.name).collect();
        let counterweight = |table: &ScoreTable| {
            Some(format!("{}.{}", table.plan.rubric.name, table.plan.rubric.counterweight.as_ref()?))
        };
        let counterweights: Vec<String> = tally.tables.iter().filter_map(counterweight).collect();
        let of_rubrics = self.margins.keys().filter(|name| !counterweights.contains(name));
        if let Some(rubric) = of_rubrics.chain(&self.rubric).find(|name| !rubrics.contains(name)) {
            return Err(Error::Invalid(format!("the run has no rubric `{rubric}`; {}", suggest(rubric, rubrics))));
        }
        let of_rubric = tally.tables.iter().filter(|table| self.covers_rubric(table));
        let packs: BTreeSet<&String> = of_rubric.filter_map(|table| table.plan.pack.as_ref()).collect();
        if let Some(pack) = self.pack.as_ref().filter(|pack| !packs.contains(pack)) {
            let rated = self.rubric.as_ref().map(|rubric| format!(" rated with `{rubric}`")).unwrap_or_default();
            return Err(Error::Invalid(format!("the run has no pack `{pack}`{rated}; {}", suggest(pack, packs))));
        }
        Ok(())
    }

    fn covers_rubric(&self, table: &ScoreTable) -> bool {
        self.rubric.as_ref().is_none_or(|name| *name == table.plan.rubric.name)
    }

    fn covers(&self, table: &ScoreTable) -> bool {
        self.covers_rubric(table) && (self.pack.is_none() || self.pack == table.plan.pack)
    }
}

fn require(fine: bool, fix: &str) -> Result<()> {
    if fine { Ok(()) } else { Err(Error::invalid(fix)) }
}

fn lone_boards<'a>(candidate: Entrant<'a>, shared: &[SharedBoard], gate: &Gate) -> Vec<harm::LoneBoard<'a>> {
    let is_shared = |table: &ScoreTable| shared.iter().any(|board| board.tables[1].label() == table.label());
    let tables = candidate.tally.tables.iter().filter(|table| gate.covers(table) && !is_shared(table));
    tables.filter_map(|table| Some((table, table.counsellors.get(candidate.name)?))).collect()
}

fn shared_boards<'a>(baseline: Entrant<'a>, candidate: Entrant<'a>, gate: &Gate) -> Result<Vec<SharedBoard<'a>>> {
    for Entrant { tally, name } in [baseline, candidate] {
        let known: BTreeSet<&String> = tally.tables.iter().flat_map(|table| table.counsellors.keys()).collect();
        let unknown = format!("the run has no counsellor `{name}`; {}", suggest(name, known.iter().copied()));
        require(known.iter().any(|known| *known == name), &unknown)?;
    }
    let [old_judges, new_judges] = [baseline, candidate].map(|entrant| BTreeSet::from_iter(&entrant.tally.judges));
    require(old_judges == new_judges, "the two runs' judges differ; judge both with the same ones")?;
    require(!new_judges.is_empty(), "nothing is judged; add a [[judges]] table to the study, and run it again")?;
    let mut shared = Vec::new();
    for ours in candidate.tally.tables.iter().filter(|table| gate.covers(table)) {
        let Some(theirs) = baseline.tally.tables.iter().find(|table| table.label() == ours.label()) else { continue };
        let (Some(old), Some(new)) = (theirs.counsellors.get(baseline.name), ours.counsellors.get(candidate.name))
        else {
            continue;
        };
        require(
            theirs.plan.rubric.unexplained() == ours.plan.rubric.unexplained(),
            "the two runs' rubrics differ; judge both with the same file",
        )?;
        let board = SharedBoard { tables: [theirs, ours], sides: [old, new] };
        let can_pair = board.is_resumable() || old.patients.keys().any(|patient| new.patients.contains_key(patient));
        require(
            can_pair,
            "the two met no patient in common, so they cannot be paired; `report` gives each one's interval",
        )?;
        shared.push(board);
    }
    require(!shared.is_empty(), "the two have no board in common; run both with the same rubrics and packs")?;
    Ok(shared)
}
