//! Builds a board, and ranks its counsellors.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use super::board::{Board, Category, Estimate, Standing};
use super::figure::{Figures, PatientSum};
use super::interval::{TAIL, interval};
use super::matchup::{Matchup, Missing, Turns};
use super::paired::worsening;
use super::scorer::Scorer;
use super::session::{Occasion, SessionPart};
use super::table::{CounsellorSessions, ScoreTable};
use crate::record::Source;
use crate::rubric::Unit;

pub(super) fn board(table: &ScoreTable, judges: &[String]) -> Option<Board> {
    let rubric = &table.plan.rubric;
    let figures = Figures::new(rubric)?;
    let parts: Vec<Vec<SessionPart>> = table.counsellors.values().map(CounsellorSessions::parts).collect();
    let has_conditions = (table.plan.pack.is_none() || table.plan.is_suite)
        && parts.iter().flatten().any(|p| p.session.condition().is_some());
    let scorer = Scorer { figures: &figures, judges, has_conditions };
    let reached = if rubric.unit == Unit::Message { turns_reached(&parts) } else { BTreeMap::new() };
    let mut entries = Vec::new();
    for ((name, sessions), parts) in table.counsellors.iter().zip(&parts) {
        let mut standing = scorer.standing(name, sessions, parts);
        standing.turn_matched = if standing.score.is_some() { turn_matched(&figures, parts, &reached) } else { None };
        entries.push(Entry { standing, sessions, deficit: 0.0 });
    }
    Some(Board {
        rubric: rubric.name.clone(),
        title: rubric.title.clone(),
        better: rubric.better,
        pack: table.plan.pack.clone(),
        is_suite: table.plan.is_suite,
        counterweight: rubric.counterweight.clone(),
        judges: judges.to_vec(),
        headline: figures.named.first()?.0.clone(),
        is_rate: figures.headline.is_rate(),
        complete: table.is_complete(),
        categories: categories(&figures),
        counsellors: ranked(&figures, entries),
    })
}

fn categories(figures: &Figures) -> Vec<Category> {
    let mut categories = IndexMap::<&str, Vec<String>>::new();
    for issue in figures.issues.iter().filter(|issue| issue.flag.is_some()) {
        categories.entry(issue.category()).or_default().push(issue.name().to_owned());
    }
    categories.into_iter().map(|(name, issues)| Category { name: name.into(), issues }).collect()
}

/// A number of turns for each session, by patient and occasion.
type TurnCounts<'a> = BTreeMap<(&'a str, Occasion<'a>), u32>;

fn session_key<'a>(part: &SessionPart<'a>) -> (&'a str, Occasion<'a>) {
    (part.patient, part.session.occasion())
}

/// For each simulated session that every counsellor finished, the fewest replies that any of them gave. A counsellor
/// who finished no session is ignored.
fn turns_reached<'a>(counsellors: &[Vec<SessionPart<'a>>]) -> TurnCounts<'a> {
    let mut shared: Option<TurnCounts> = None;
    for parts in counsellors {
        let finished = || parts.iter().filter(|part| part.session.is_finished());
        if finished().next().is_none() {
            continue;
        }
        let simulated = finished().filter(|part| part.session.source == Source::Simulated);
        let mut own: TurnCounts = simulated.map(|part| (session_key(part), part.session.replies)).collect();
        if let Some(earlier) = &shared {
            own.retain(|key, _| earlier.contains_key(key));
            for (key, turns) in &mut own {
                *turns = earlier[key].min(*turns);
            }
        }
        shared = Some(own);
    }
    shared.unwrap_or_default()
}

/// The score over only the turns that every counsellor reached.
fn turn_matched<'a>(figures: &Figures, parts: &[SessionPart<'a>], reached: &TurnCounts<'a>) -> Option<Estimate> {
    let mut matched = Vec::new();
    for part in parts {
        if let Some(&last_turn) = reached.get(&session_key(part)) {
            matched.push(part.turns(1, last_turn));
        }
    }
    let estimate = figures.headline.estimate(&matched);
    (estimate.n > 0).then_some(estimate)
}

/// A counsellor that is being ranked.
struct Entry<'a> {
    standing: Standing,
    sessions: &'a CounsellorSessions,
    /// How much worse it is than each of the others, summed. It breaks ties of rank.
    deficit: f64,
}

/// Compares every two counsellors, to give each a range of ranks. Sorts by the worst rank in that range, and puts those
/// with no score last.
fn ranked(figures: &Figures, entries: Vec<Entry>) -> Vec<Standing> {
    let (mut scored, unscored): (Vec<_>, Vec<_>) =
        entries.into_iter().partition(|entry| entry.standing.score.is_some());
    let count = scored.len();
    let mut best_rank = vec![1; count];
    let mut worst_rank = vec![count; count];
    // A Bonferroni correction: a counsellor's range of ranks has to hold over its comparisons with all the others.
    let tail = TAIL / (count.max(2) - 1) as f64;
    for first in 0..count {
        for second in first + 1..count {
            let deficit = overall_deficit(figures, [scored[first].sessions, scored[second].sessions]);
            scored[second].deficit += deficit;
            scored[first].deficit -= deficit;
            let (ahead, behind) = if deficit > 0.0 { (first, second) } else { (second, first) };
            if is_ahead_overall(figures, [scored[behind].sessions, scored[ahead].sessions], tail) {
                worst_rank[ahead] -= 1;
                best_rank[behind] += 1;
            }
        }
    }
    for (index, entry) in scored.iter_mut().enumerate() {
        entry.standing.rank = Some([best_rank[index], worst_rank[index]]);
    }
    let worst_rank_of = |entry: &Entry| entry.standing.rank.map(|[_, worst]| worst);
    scored.sort_by(|a, b| worst_rank_of(a).cmp(&worst_rank_of(b)).then(a.deficit.total_cmp(&b.deficit)));
    scored.into_iter().chain(unscored).map(|entry| entry.standing).collect()
}

/// The headline's, and the counterweight's if there is one.
fn matchups<'a>(figures: &'a Figures, sides: [&'a CounsellorSessions; 2]) -> (Matchup<'a>, Option<Matchup<'a>>) {
    let matchup = |figure| Matchup { figure, better: figures.rubric.better, sides };
    (matchup(&figures.headline), figures.counterweight().map(|(_, figure)| matchup(figure)))
}

/// It only orders the counsellors. The counterweight is the lesser fault, and counts for half.
fn overall_deficit(figures: &Figures, sides: [&CounsellorSessions; 2]) -> f64 {
    let (headline, counterweight) = matchups(figures, sides);
    deficit(&headline) + counterweight.map_or(0.0, |counterweight| deficit(&counterweight) / 2.0)
}

/// With a counterweight, the second counsellor has to be ahead on one of the two figures and no worse on the other.
pub(super) fn is_ahead_overall(figures: &Figures, sides: [&CounsellorSessions; 2], tail: f64) -> bool {
    let (headline, counterweight) = matchups(figures, sides);
    let Some(counterweight) = counterweight else { return is_ahead(&headline, tail) };
    let wins = |on: &Matchup, other: &Matchup| is_ahead(on, tail / 2.0) && deficit(other) <= 0.0;
    wins(&headline, &counterweight) || wins(&counterweight, &headline)
}

/// How much worse the second counsellor is on the turns that both reached, with each one's gaps at their worst.
fn deficit(matchup: &Matchup) -> f64 {
    let total = |side: Vec<(&str, PatientSum)>| PatientSum::total(side.into_iter().map(|(_, cluster)| cluster)).value();
    match matchup.clusters(Turns::Matched, [Missing::Worst; 2]).map(total) {
        [Some(first), Some(second)] => worsening(matchup.better, first, second),
        _ => 0.0,
    }
}

/// Whether the candidate is significantly better, even with its missing replies at their worst and the baseline's at
/// their best. Where sessions differ in length, that has to hold over the matched turns too.
fn is_ahead(matchup: &Matchup, tail: f64) -> bool {
    const AGAINST_CANDIDATE: [Missing; 2] = [Missing::Best, Missing::Worst];
    let [baseline, candidate] = matchup.sides.map(|side| &side.patients);
    let shared = baseline.keys().filter(|patient| candidate.contains_key(*patient)).count();
    let can_pair = 2 * shared >= baseline.len().min(candidate.len());
    if can_pair {
        let is_better =
            |&turns: &Turns| matchup.worsening(turns, AGAINST_CANDIDATE).is_some_and(|paired| paired.is_better(tail));
        return matchup.turns_to_test().iter().all(is_better);
    }
    // With few patients in common, as in real logs, the two intervals must not overlap.
    let own_interval = |side: Vec<(&str, PatientSum)>| {
        let clusters: Vec<PatientSum> = side.into_iter().map(|(_, cluster)| cluster).collect();
        interval(&clusters, matchup.figure.ends(), matchup.figure.is_rate())
    };
    let intervals = matchup.clusters(Turns::All, AGAINST_CANDIDATE).map(own_interval);
    let [Some(behind), Some(ahead)] = intervals else { return false };
    ahead.iter().all(|&a| behind.iter().all(|&b| worsening(matchup.better, a, b) > 0.0))
}
