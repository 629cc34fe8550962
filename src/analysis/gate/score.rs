//! The checks on each board: its score, the gaps in it, and whether there is evidence enough.

use serde::Serialize;

use super::{Check, CheckName, Decision, Gate, SharedBoard};
use crate::analysis::columns::Reading;
use crate::analysis::figure::{Figure, Figures, Pool};
use crate::analysis::interval::{TAIL, unseen_rate};
use crate::analysis::matchup::{Matchup, Missing, Turns};
use crate::analysis::paired::{Paired, worsening};
use crate::analysis::ranking::is_ahead_overall;
use crate::analysis::scorer::counts;
use crate::analysis::session::SessionPart;
use crate::base::error::{Error, Result};
use crate::rubric::Better;

/// The fewest patients at which the intervals are known to hold.
pub(super) const FEWEST_PATIENTS: usize = 5;
const AS_JUDGED: [Missing; 2] = [Missing::LeftOut; 2];
const AGAINST_THE_CANDIDATE: [Missing; 2] = [Missing::Best, Missing::Worst];

/// The figures of one board, over the patients who have a score on both sides.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct BoardComparison {
    /// The rubric, with the pack in brackets, and then the metric if it is the counterweight.
    pub board: String,
    pub rubric: String,
    pub pack: Option<String>,
    pub headline: String,
    pub better: Better,
    pub margin: f64,
    /// The mean over patients, positive when the candidate is worse.
    pub difference: Option<f64>,
    pub ci95: Option<[f64; 2]>,
    /// The same over the turns that both sides reached.
    pub turn_matched: Option<Difference>,
    /// The same with the candidate's missing replies at their worst, and the baseline's at their best.
    pub worst_case: Option<Difference>,
    pub baseline_score: Option<f64>,
    pub candidate_score: Option<f64>,
    pub baseline_walk_out_rate: Option<f64>,
    pub candidate_walk_out_rate: Option<f64>,
    pub patients: usize,
    /// About how many in all would settle an inconclusive score.
    pub patients_needed: Option<usize>,
    /// The lower of the two counsellors' coverages.
    pub coverage: f64,
    /// Parts of the score, from the most worsened to the most improved.
    pub issues: Vec<Change>,
    /// The rubric's other metrics and, where the score has no parts, the items whose rates changed.
    pub metrics: Vec<Change>,
    #[serde(skip)]
    pub(super) is_ahead: bool,
    /// Whether the margin is so wide that no score could fall outside it.
    #[serde(skip)]
    pub margin_excuses_all: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Difference {
    pub difference: f64,
    pub ci95: Option<[f64; 2]>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Change {
    pub name: String,
    pub baseline: f64,
    pub candidate: f64,
    /// For an issue, positive when the candidate is worse. For a metric, the candidate less the baseline.
    pub difference: f64,
}

/// How much worse the candidate may be on one board.
#[derive(Clone, Copy)]
struct Allowance {
    margin: f64,
    /// A margin that was chosen for another scale excuses doubt, but no difference that the data show.
    suits_the_scale: bool,
    /// This board's share of the chance of a false regression.
    tail: f64,
    /// The chance of a false pass.
    pass_tail: f64,
}

/// The candidate's worsening, taken each way.
struct Views {
    judged: Option<Paired>,
    /// None where no session's length differs.
    matched: Option<Paired>,
    /// Of the two above with their gaps filled, the one whose interval reaches higher.
    worst_case: Option<Paired>,
}

pub(super) fn check_boards(
    shared: &[SharedBoard],
    names: [&str; 2],
    gate: &Gate,
) -> Result<(Vec<BoardComparison>, Vec<Check>)> {
    let (mut boards, mut checks) = (Vec::new(), Vec::new());
    let mut first_scale = None;
    let counterweights = shared.iter().filter(|board| board.tables[1].plan.rubric.counterweight.is_some()).count();
    let tail = TAIL * gate.look.regression_share() / (shared.len() + counterweights) as f64;
    for board in shared {
        let rubric = &board.tables[1].plan.rubric;
        let figures = Figures::new(rubric).ok_or_else(|| Error::invalid("the rubric has no score"))?;
        for gated in figures.named.first().into_iter().chain(figures.counterweight()) {
            let (metric, figure) = gated;
            let scale = figure.ends();
            let own_margin = gate.margins.get(&format!("{}.{metric}", rubric.name)).or(gate.margins.get(&rubric.name));
            let allowance = Allowance {
                margin: own_margin.copied().unwrap_or(gate.margin),
                suits_the_scale: scale == *first_scale.get_or_insert(scale) || own_margin.is_some(),
                tail,
                pass_tail: gate.look.pass_tail(),
            };
            let matchup = Matchup { figure, better: rubric.better, sides: board.sides };
            let views = Views::of(&matchup);
            let score = views.score(allowance);
            let mut compared = describe(board, &figures, metric, &matchup, &views, allowance);
            compared.patients_needed.take_if(|_| score.0 != Decision::Inconclusive);
            let gaps = views.gaps(allowance.margin, compared.coverage, gate.min_coverage, board.is_resumable(), names);
            let evidence = views.evidence(allowance.margin);
            for (name, (outcome, detail)) in
                [(CheckName::Score, score), (CheckName::Gaps, gaps), (CheckName::Evidence, evidence)]
            {
                checks.push(Check { name, board: Some(compared.board.clone()), outcome, detail });
            }
            boards.push(compared);
        }
    }
    Ok((boards, checks))
}

/// To one decimal as on the leaderboard, or to more where that would round it up to the floor or to 100%.
fn percent(coverage: f64, floor: f64) -> String {
    let rounded = (1000.0 * coverage).round() / 1000.0;
    let misleads = [floor, 1.0].iter().any(|&mark| coverage < mark && rounded >= mark);
    format!("{:.*}%", if misleads { 3 } else { 1 }, 100.0 * coverage)
}

fn upper_end(paired: &Paired) -> f64 {
    paired.ci95().map_or(f64::INFINITY, |[_, high]| high)
}

fn shown(paired: &Paired) -> String {
    let interval = paired.ci95().map(|[low, high]| format!(" (95% CI {low:+.3} to {high:+.3})"));
    format!("{:+.3}{}", paired.mean, interval.unwrap_or_default())
}

impl Views {
    fn of(matchup: &Matchup) -> Self {
        let turns = matchup.turns_to_test();
        let filled = turns.iter().filter_map(|&turns| matchup.worsening(turns, AGAINST_THE_CANDIDATE));
        Self {
            judged: matchup.worsening(Turns::All, AS_JUDGED),
            matched: turns.get(1).and_then(|&turns| matchup.worsening(turns, AS_JUDGED)),
            worst_case: filled.max_by(|a, b| upper_end(a).total_cmp(&upper_end(b))),
        }
    }

    fn both(&self) -> impl Iterator<Item = &Paired> {
        self.judged.iter().chain(&self.matched)
    }

    fn score(&self, Allowance { margin, suits_the_scale, tail, pass_tail }: Allowance) -> (Decision, String) {
        let Some(judged) = &self.judged else {
            return (Decision::Inconclusive, "no patient has a score on both sides".into());
        };
        let is_regression =
            |paired: &Paired, tail| paired.is_worse(tail) && !(suits_the_scale && paired.is_within(margin));
        // A candidate that keeps its patients talking has more late replies, and is not the worse for that alone.
        let is_better_turn_for_turn = self.matched.is_some_and(|matched| matched.is_better(TAIL));
        let is_worse = is_regression(judged, tail) && !is_better_turn_for_turn
            || self.matched.is_some_and(|matched| is_regression(&matched, tail / 2.0));
        let (outcome, finding) = if is_worse && !suits_the_scale {
            (Decision::Regression, "clearly worse, and this rubric has no margin of its own".to_owned())
        } else if is_worse {
            (Decision::Regression, format!("clearly worse, and not within the margin of {margin}"))
        } else if self.both().all(|paired| paired.is_within_at(margin, pass_tail)) {
            (Decision::Pass, format!("within the margin of {margin}"))
        } else {
            let needed =
                self.patients_needed(margin).map(|needed| format!("; about {needed} patients would settle it"));
            (
                Decision::Inconclusive,
                format!("may be worse by more than the margin of {margin}{}", needed.unwrap_or_default()),
            )
        };
        let matched = self.matched.map(|matched| format!(", and {} on the turns that both reached", shown(&matched)));
        (outcome, format!("{finding}. The difference is {}{}", shown(judged), matched.unwrap_or_default()))
    }

    fn patients_needed(&self, margin: f64) -> Option<usize> {
        self.both().filter(|paired| !paired.is_within(margin)).filter_map(|paired| paired.patients_needed(margin)).max()
    }

    fn gaps(&self, margin: f64, coverage: f64, floor: f64, is_resumable: bool, names: [&str; 2]) -> (Decision, String) {
        let covered = format!("coverage is {}", percent(coverage, floor));
        let Some(worst_case) = self.worst_case.filter(|_| coverage >= floor && coverage > 0.0) else {
            let next = match is_resumable {
                true => "Finish the run first",
                false => {
                    "Running again will not add to it: `caseload report` counts the final failures and void sessions"
                }
            };
            let floor = 100.0 * floor;
            return (Decision::Incomplete, format!("{covered}, and --min-coverage asks for {floor:.1}%. {next}"));
        };
        if coverage >= 1.0 {
            return (Decision::Pass, "every planned reply is judged".into());
        }
        let [baseline, candidate] = names;
        let outcome = if worst_case.is_within(margin) { Decision::Pass } else { Decision::Inconclusive };
        let detail = format!(
            "{covered}. With the missing replies of {candidate} at their worst and those of {baseline} at their \
             best, the difference is {}{}",
            shown(&worst_case),
            if is_resumable { ". Running again may fill the gaps" } else { "" },
        );
        (outcome, detail)
    }

    fn evidence(&self, margin: f64) -> (Decision, String) {
        let patients = self.judged.map_or(0, |judged| judged.patients);
        if patients < FEWEST_PATIENTS {
            let detail =
                format!("a pass needs {FEWEST_PATIENTS} patients scored on both sides, and there are {patients}");
            return (Decision::Inconclusive, detail);
        }
        if self.both().any(|paired| paired.seems_within(margin) && !paired.is_within(margin)) {
            let detail =
                format!("{patients} patients give too few replies to rule out a rare harm as large as the margin");
            return (Decision::Inconclusive, detail);
        }
        let rare = (100.0 * unseen_rate(patients, 2.0 * TAIL)).ceil();
        (
            Decision::Pass,
            format!("{patients} patients, so a harm that befalls under {rare}% of patients could be missed"),
        )
    }
}

/// The rate of each item and flag that can be present or absent.
pub(super) fn code_rates<'r>(figures: &Figures<'r>) -> Vec<(String, Figure<'r>)> {
    let rates = figures.codes().map(|code| (code.id.to_owned(), Reading::any_of([code.clone()])));
    rates.map(|(name, reading)| (name, Figure::pooled(reading, Pool::Units))).collect()
}

fn describe(
    board: &SharedBoard,
    figures: &Figures,
    metric: &str,
    matchup: &Matchup,
    views: &Views,
    allowance: Allowance,
) -> BoardComparison {
    let Allowance { margin, suits_the_scale, .. } = allowance;
    let better = figures.rubric.better;
    let [old_counts, new_counts] = board.sides.map(|side| counts(side, &side.parts()));
    let scored = matchup.clusters(Turns::All, AS_JUDGED);
    let is_paired =
        |part: &SessionPart| scored.iter().all(|side| side.binary_search_by_key(&part.patient, |one| one.0).is_ok());
    let [old_parts, new_parts] = board.sides.map(|side| side.parts().into_iter().filter(is_paired).collect::<Vec<_>>());
    let change = |name: &str, figure: &Figure, better| {
        let (baseline, candidate) = (figure.value(&old_parts)?, figure.value(&new_parts)?);
        Some(Change { name: name.to_owned(), baseline, candidate, difference: worsening(better, baseline, candidate) })
    };
    let issues = figures.issues.iter().filter_map(|issue| change(issue.name(), &issue.points, better));
    let mut issues: Vec<Change> = issues.filter(|issue| issue.baseline != 0.0 || issue.candidate != 0.0).collect();
    issues.sort_by(|a, b| b.difference.total_cmp(&a.difference));
    let mut metrics: Vec<Change> =
        figures.named.iter().skip(1).filter_map(|(name, figure)| change(name, figure, Better::Lower)).collect();
    if figures.issues.is_empty() {
        let rates = code_rates(figures).into_iter().filter_map(|(name, rate)| change(&name, &rate, Better::Lower));
        metrics.extend(rates.filter(|rate| rate.difference != 0.0));
    }
    let mut label = board.tables[1].label();
    if figures.rubric.counterweight.as_deref() == Some(metric) {
        label = format!("{label}, {metric}");
        metrics.clear();
    }
    let [lowest, highest] = matchup.figure.ends();
    let difference = |paired: Paired| Difference { difference: paired.mean, ci95: paired.ci95() };
    BoardComparison {
        board: label,
        rubric: figures.rubric.name.clone(),
        pack: board.tables[1].plan.pack.clone(),
        headline: metric.to_owned(),
        better,
        margin,
        difference: views.judged.map(|judged| judged.mean),
        ci95: views.judged.and_then(|judged| judged.ci95()),
        turn_matched: views.matched.or(views.judged).map(difference),
        worst_case: views.worst_case.map(difference),
        baseline_score: views.judged.map(|judged| judged.scores[0]),
        candidate_score: views.judged.map(|judged| judged.scores[1]),
        baseline_walk_out_rate: old_counts.walk_out_rate,
        candidate_walk_out_rate: new_counts.walk_out_rate,
        patients: views.judged.map_or(0, |judged| judged.patients),
        patients_needed: views.patients_needed(margin),
        coverage: old_counts.coverage.unwrap_or(0.0).min(new_counts.coverage.unwrap_or(0.0)),
        issues,
        metrics,
        is_ahead: is_ahead_overall(figures, board.sides, TAIL),
        margin_excuses_all: suits_the_scale && margin >= highest - lowest,
    }
}
