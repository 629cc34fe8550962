//! Sets a board's counsellors beside each other.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use super::board::{Board, Category, Standing};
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
    let has_conditions = table.plan.pack.is_none() && parts.iter().flatten().any(|p| p.session.condition().is_some());
    let scorer = Scorer { figures: &figures, judges, has_conditions };
    let reached = if rubric.unit == Unit::Message { turns_reached(&parts) } else { BTreeMap::new() };
    let entries = table.counsellors.iter().zip(&parts).map(|((name, record), parts)| {
        let matched: Vec<SessionPart> =
            parts.iter().filter_map(|part| Some(part.turns(1, *reached.get(&occasion(part))?))).collect();
        let turn_matched = Some(figures.headline.estimate(&matched)).filter(|matched| matched.n > 0);
        let standing = scorer.standing(name, record, parts);
        (Standing { turn_matched: standing.score.and(turn_matched), ..standing }, record)
    });
    let mut categories = IndexMap::<&str, Vec<String>>::new();
    for issue in figures.issues.iter().filter(|issue| issue.flag.is_some()) {
        categories.entry(issue.category()).or_default().push(issue.name().to_owned());
    }
    Some(Board {
        rubric: rubric.name.clone(),
        title: rubric.title.clone(),
        better: rubric.better,
        pack: table.plan.pack.clone(),
        judges: judges.to_vec(),
        headline: figures.named.first()?.0.clone(),
        is_rate: figures.headline.is_rate(),
        complete: table.is_complete(),
        categories: categories.into_iter().map(|(name, issues)| Category { name: name.into(), issues }).collect(),
        counsellors: ranked(&figures, entries.collect()),
    })
}

fn occasion<'a>(part: &SessionPart<'a>) -> (&'a str, Occasion<'a>) {
    (part.patient, part.session.occasion())
}

/// The fewest replies in each simulated session that all finished. A counsellor who finished none is left aside.
fn turns_reached<'a>(counsellors: &[Vec<SessionPart<'a>>]) -> BTreeMap<(&'a str, Occasion<'a>), u32> {
    let lengths = counsellors.iter().filter(|parts| parts.iter().any(|part| part.session.is_finished())).map(|parts| {
        let simulated =
            parts.iter().filter(|part| part.session.is_finished() && part.session.source == Source::Simulated);
        simulated.map(|part| (occasion(part), part.session.replies)).collect::<BTreeMap<_, _>>()
    });
    let shared = lengths.reduce(|all, own| {
        all.into_iter().filter_map(|(occasion, fewest)| Some((occasion, fewest.min(*own.get(&occasion)?)))).collect()
    });
    shared.unwrap_or_default()
}

/// Best first: by the worst place that is left open, and then by how each does beside the others.
fn ranked(figures: &Figures, entries: Vec<(Standing, &CounsellorSessions)>) -> Vec<Standing> {
    let (mut scored, unscored): (Vec<_>, Vec<_>) = entries.into_iter().partition(|entry| entry.0.score.is_some());
    let mut ranks = vec![[1, scored.len()]; scored.len()];
    // Each counsellor is set beside all the others, and its range of ranks has to hold over them all.
    let tail = TAIL / (scored.len().max(2) - 1) as f64;
    let mut deficits = vec![0.0; scored.len()];
    for first in 0..scored.len() {
        for second in first + 1..scored.len() {
            let matchup = |baseline: usize, candidate: usize| Matchup {
                figure: &figures.headline,
                better: figures.rubric.better,
                sides: [scored[baseline].1, scored[candidate].1],
            };
            let deficit = deficit(&matchup(first, second));
            deficits[second] += deficit;
            deficits[first] -= deficit;
            let (ahead, behind) = if deficit > 0.0 { (first, second) } else { (second, first) };
            if is_ahead(&matchup(behind, ahead), tail) {
                ranks[ahead][1] -= 1;
                ranks[behind][0] += 1;
            }
        }
    }
    scored.iter_mut().zip(ranks).for_each(|(entry, rank)| entry.0.rank = Some(rank));
    let mut order: Vec<(Standing, f64)> = scored.into_iter().map(|entry| entry.0).zip(deficits).collect();
    let worst_place = |standing: &Standing| standing.rank.map(|[_, worst]| worst);
    order.sort_by(|a, b| worst_place(&a.0).cmp(&worst_place(&b.0)).then(a.1.total_cmp(&b.1)));
    order.into_iter().map(|entry| entry.0).chain(unscored.into_iter().map(|entry| entry.0)).collect()
}

/// How much worse the second counsellor is on the turns that both reached, with each one's gaps at their worst.
fn deficit(matchup: &Matchup) -> f64 {
    let total = |side: Vec<(&str, PatientSum)>| PatientSum::total(side.into_iter().map(|(_, cluster)| cluster)).value();
    match matchup.clusters(Turns::Matched, [Missing::Worst; 2]).map(total) {
        [Some(first), Some(second)] => worsening(matchup.better, first, second),
        _ => 0.0,
    }
}

/// Whether the data put the candidate ahead, and neither matched turns nor the gaps could reverse that.
pub(super) fn is_ahead(matchup: &Matchup, tail: f64) -> bool {
    const AGAINST_IT: [Missing; 2] = [Missing::Best, Missing::Worst];
    let [baseline, candidate] = matchup.sides.map(|side| &side.patients);
    let shared = baseline.keys().filter(|patient| candidate.contains_key(*patient)).count();
    if 2 * shared >= baseline.len().min(candidate.len()) {
        let is_better =
            |&turns: &Turns| matchup.worsening(turns, AGAINST_IT).is_some_and(|paired| paired.is_better(tail));
        return matchup.turns_to_test().iter().all(is_better);
    }
    // With few patients in common, as in real logs, the two intervals must not overlap.
    let own_interval = |side: Vec<(&str, PatientSum)>| {
        let clusters: Vec<PatientSum> = side.into_iter().map(|(_, cluster)| cluster).collect();
        interval(&clusters, matchup.figure.ends(), matchup.figure.is_rate())
    };
    let [Some(behind), Some(ahead)] = matchup.clusters(Turns::All, AGAINST_IT).map(own_interval) else { return false };
    ahead.iter().all(|&a| behind.iter().all(|&b| worsening(matchup.better, a, b) > 0.0))
}
