//! The user's own limits on the candidate, which hold whatever the baseline does.

use std::collections::BTreeSet;

use super::harm::{critical_units, has_critical_level};
use super::score::{FEWEST_PATIENTS, code_rates};
use super::{Check, CheckName, Decision, Entrant, Gate};
use crate::analysis::board::Estimate;
use crate::analysis::figure::{Figure, Figures, PatientSum};
use crate::analysis::interval::interval;
use crate::analysis::session::{Fill, Session, SessionPart};
use crate::analysis::table::{CounsellorSessions, ScoreTable};
use crate::base::error::{Error, Result, suggest};
use crate::record::Source;

const WALK_OUTS: &str = "walk_out_rate";

/// A ceiling or a floor for a metric.
#[derive(Debug, Clone)]
pub(crate) struct Limit {
    /// `METRIC`, `RUBRIC.METRIC`, or either after `PACK/`. A metric can also be an item or a flag, for its rate.
    pub metric: String,
    pub bound: Bound,
    pub value: f64,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Bound {
    AtMost,
    AtLeast,
}

pub(super) fn check_all(candidate: Entrant, gate: &Gate) -> Result<Vec<Check>> {
    let tables = candidate.tally.tables.iter();
    let boards: Vec<_> = tables.filter_map(|table| Some((table, table.counsellors.get(candidate.name)?))).collect();
    let mut checks = Vec::from_iter(gate.max_critical.map(|most| critical(&boards, most)).transpose()?);
    for limit in &gate.limits {
        let mut of_limit = limit.check(&boards)?;
        // A part of the study can be over a limit that the whole is within.
        for check in of_limit.iter_mut().filter(|_| gate.look.after.is_some()) {
            check.outcome = Decision::Inconclusive;
            check.detail = format!("{} is checked only at the end of the study", limit.metric);
        }
        checks.extend(of_limit);
    }
    if checks.is_empty() {
        checks.push(Check {
            name: CheckName::Limits,
            board: None,
            outcome: Decision::Pass,
            detail: "none is set".into(),
        });
    }
    Ok(checks)
}

fn critical(boards: &[(&ScoreTable, &CounsellorSessions)], most: usize) -> Result<Check> {
    let rated: Vec<_> = boards.iter().filter(|(table, _)| has_critical_level(table)).collect();
    if rated.is_empty() {
        return Err(Error::invalid("--max-critical needs a rubric with a `critical` level; use --at-most instead"));
    }
    let found: usize = rated.iter().map(|(table, side)| critical_units(table, side).len()).sum();
    let unjudged: usize = rated.iter().flat_map(|(_, side)| side.sessions()).map(|one| one.unjudged.len()).sum();
    let is_unfinished = rated.iter().any(|(table, side)| !side.is_complete(table.plan.sessions_per_course));
    let (outcome, doubt) = if found > most {
        (Decision::Regression, String::new())
    } else if is_unfinished {
        (Decision::Inconclusive, ", but the run is unfinished".to_owned())
    } else if found + unjudged > most {
        (Decision::Inconclusive, format!(", but {unjudged} replies have no verdict"))
    } else {
        (Decision::Pass, String::new())
    };
    let detail = format!("at most {most} critical replies: there are {found}{doubt}");
    Ok(Check { name: CheckName::Limits, board: None, outcome, detail })
}

/// A metric of the candidate's on one board.
struct Measured {
    ends: [f64; 2],
    seen: Option<f64>,
    /// With whatever is missing at the end of the scale that is nearer the limit.
    worst_case: Estimate,
    patients: usize,
}

impl Measured {
    fn of_figure(figure: &Figure, side: &CounsellorSessions, bound: Bound) -> Self {
        let judged = side.parts();
        let fill = |part: &SessionPart| Fill {
            highest: bound == Bound::AtMost,
            last_turn: u32::MAX,
            lost: u32::from(!part.session.is_finished()),
        };
        let filled: Vec<SessionPart> =
            judged.iter().map(|part| SessionPart { fill: Some(fill(part)), ..part.clone() }).collect();
        Self {
            ends: figure.ends(),
            seen: figure.value(&judged),
            worst_case: figure.estimate(&filled),
            patients: figure.clusters(&judged).len(),
        }
    }

    fn of_walk_outs(side: &CounsellorSessions) -> Self {
        let of_patient = |sessions: &Vec<Session>| {
            let ended = sessions.iter().filter(|session| session.is_finished() && session.source == Source::Simulated);
            let left = ended.clone().filter(|session| session.is_walk_out).count();
            PatientSum { sum: left as f64, weight: ended.clone().count() as f64, n: ended.count() }
        };
        let patients: Vec<PatientSum> = side.patients.values().map(of_patient).filter(|sum| sum.n > 0).collect();
        let total = PatientSum::total(patients.iter().copied());
        let ends = [0.0, 1.0];
        let worst_case = Estimate { value: total.value(), ci95: interval(&patients, ends, true), n: total.n };
        Self { ends, seen: total.value(), worst_case, patients: patients.len() }
    }
}

/// A board's metrics, and the rate of each of its items and flags.
fn figures(table: &ScoreTable) -> Vec<(String, Figure<'_>)> {
    let Some(figures) = Figures::new(&table.plan.rubric) else { return Vec::new() };
    figures.named.iter().cloned().chain(code_rates(&figures)).collect()
}

impl Limit {
    /// One check for each board that has the metric.
    fn check(&self, boards: &[(&ScoreTable, &CounsellorSessions)]) -> Result<Vec<Check>> {
        let mut checks = Vec::new();
        let mut known = BTreeSet::new();
        for (table, side) in boards {
            let is_named = |metric: &str| names(table, metric).contains(&self.metric);
            let figures = figures(table);
            if let Some((_, figure)) = figures.iter().find(|(metric, _)| is_named(metric)) {
                checks.push(self.check_board(table, side, Measured::of_figure(figure, side, self.bound))?);
            } else if is_named(WALK_OUTS) {
                checks.push(self.check_board(table, side, Measured::of_walk_outs(side))?);
            }
            let metrics = figures.iter().map(|(metric, _)| metric.as_str()).chain([WALK_OUTS]);
            known.extend(metrics.flat_map(|metric| names(table, metric)));
        }
        if checks.is_empty() {
            let advice = suggest(&self.metric, known);
            return Err(Error::Invalid(format!("no board has a metric `{}`; {advice}", self.metric)));
        }
        Ok(checks)
    }

    fn check_board(&self, table: &ScoreTable, side: &CounsellorSessions, measured: Measured) -> Result<Check> {
        let Self { metric, bound, value: limit } = self;
        let Measured { ends: [lowest, highest], seen, worst_case, patients } = measured;
        if !(lowest..=highest).contains(limit) {
            let problem =
                format!("`{metric}` runs from {lowest} to {highest} on {}; give a limit in that range", table.label());
            return Err(Error::Invalid(problem));
        }
        let is_ceiling = *bound == Bound::AtMost;
        let is_kept = |value: f64| if is_ceiling { value <= limit + 1e-12 } else { value >= limit - 1e-12 };
        // No study shows that a rate is exactly 0, so a limit at the end of the scale asks only that nothing was seen.
        let is_at_the_end = *limit == if is_ceiling { lowest } else { highest };
        let reach =
            if is_at_the_end { worst_case.value } else { worst_case.ci95.map(|ends| ends[usize::from(is_ceiling)]) };
        let is_enough = patients >= FEWEST_PATIENTS && side.is_complete(table.plan.sessions_per_course);
        let (outcome, finding) = match (seen, reach) {
            (Some(seen), _) if !is_kept(seen) => (Decision::Regression, format!("it is {seen:.3}")),
            (Some(seen), Some(reach)) if is_enough => {
                let outcome = if is_kept(reach) { Decision::Pass } else { Decision::Inconclusive };
                (outcome, format!("it is {seen:.3}, and could be {reach:.3}"))
            }
            _ => (
                Decision::Inconclusive,
                format!("it needs a finished run with {FEWEST_PATIENTS} patients who have a value"),
            ),
        };
        let detail = format!("{metric} {} {limit}: {finding}", if is_ceiling { "at most" } else { "at least" });
        Ok(Check { name: CheckName::Limits, board: Some(table.label()), outcome, detail })
    }
}

/// The ways to name a board's metric.
fn names(table: &ScoreTable, metric: &str) -> Vec<String> {
    let mut names = vec![metric.to_owned(), format!("{}.{metric}", table.plan.rubric.name)];
    if let Some(pack) = &table.plan.pack {
        names.extend(names.clone().iter().map(|name| format!("{pack}/{name}")));
    }
    names
}
