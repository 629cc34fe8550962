//! Sets a board's counsellors beside each other.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use super::board::{Board, Category, Standing};
use super::bootstrap::Bootstrap;
use super::figure::{Cluster, Figures};
use super::paired::{Paired, pairs, worsening};
use super::scorer::Scorer;
use super::sheet::{Caseload, Occasion, Part, Sheet};
use crate::record::Source;
use crate::rubric::{Better, Unit};

/// A standing, with each patient's part in its score.
type Entry<'a> = (Standing, Vec<(&'a str, Cluster)>);

pub(super) fn board(sheet: &Sheet, judges: &[String], bootstrap: &Bootstrap) -> Option<Board> {
    let rubric = &sheet.plan.rubric;
    let figures = Figures::new(rubric)?;
    let parts: Vec<Vec<Part>> = sheet.counsellors.values().map(Caseload::parts).collect();
    let has_conditions = sheet.plan.pack.is_none() && parts.iter().flatten().any(|p| p.session.condition().is_some());
    let scorer = Scorer { figures: &figures, bootstrap, judges, has_conditions };
    let reached = if rubric.unit == Unit::Message { turns_reached(&parts) } else { BTreeMap::new() };
    let entries = sheet.counsellors.iter().zip(&parts).map(|((name, caseload), parts)| {
        let matched: Vec<Part> =
            parts.iter().filter_map(|part| Some(part.turns(1, *reached.get(&occasion(part))?))).collect();
        let turn_matched = Some(bootstrap.estimate(&figures.headline, &matched)).filter(|matched| matched.n > 0);
        (Standing { turn_matched, ..scorer.standing(name, caseload, parts) }, figures.headline.clusters(parts))
    });
    let mut categories = IndexMap::<&str, Vec<String>>::new();
    for issue in figures.issues.iter().filter(|issue| issue.flag.is_some()) {
        categories.entry(issue.category()).or_default().push(issue.name().to_owned());
    }
    Some(Board {
        rubric: rubric.name.clone(),
        title: rubric.title.clone(),
        better: rubric.better,
        pack: sheet.plan.pack.clone(),
        judges: judges.to_vec(),
        headline: figures.named.first()?.0.clone(),
        is_rate: figures.headline.is_rate(),
        complete: sheet.is_complete(),
        categories: categories.into_iter().map(|(name, issues)| Category { name: name.into(), issues }).collect(),
        counsellors: ranked(rubric.better, entries.collect()),
    })
}

fn occasion<'a>(part: &Part<'a>) -> (&'a str, Occasion<'a>) {
    (part.patient, part.session.occasion())
}

/// The fewest replies in each simulated session that all finished. A counsellor who finished none is left aside.
fn turns_reached<'a>(counsellors: &[Vec<Part<'a>>]) -> BTreeMap<(&'a str, Occasion<'a>), u32> {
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

fn ranked(better: Better, mut entries: Vec<Entry>) -> Vec<Standing> {
    let sign = if better == Better::Lower { 1.0 } else { -1.0 };
    // The first replies of sessions that all failed are no ground for a rank.
    let standing = |entry: &Entry| entry.0.score.filter(|_| entry.0.failed_sessions < entry.0.sessions);
    let badness = |entry: &Entry| standing(entry).map_or(f64::INFINITY, |score| sign * score);
    entries.sort_by(|a, b| badness(a).total_cmp(&badness(b)));
    let scored = &entries[..entries.partition_point(|entry| standing(entry).is_some())];
    let mut ranks = vec![[1, scored.len()]; scored.len()];
    for (high, ahead) in scored.iter().enumerate() {
        for (low, behind) in scored.iter().enumerate().skip(high + 1) {
            if beats(better, ahead, behind) {
                ranks[high][1] -= 1;
                ranks[low][0] += 1;
            }
        }
    }
    let mut ranks = ranks.into_iter();
    entries.into_iter().map(|(standing, _)| Standing { rank: ranks.next(), ..standing }).collect()
}

/// Paired where the two share most of their patients. Otherwise, as in real logs, their intervals must not overlap.
fn beats(better: Better, ahead: &Entry, behind: &Entry) -> bool {
    let pairs = pairs(&ahead.1, &behind.1);
    if 2 * pairs.len() >= ahead.1.len().min(behind.1.len()) {
        return Paired::new(better, &pairs).and_then(|paired| paired.ci95()).is_some_and(|[low, _]| low > 0.0);
    }
    let (Some(ahead), Some(behind)) = (ahead.0.ci95, behind.0.ci95) else { return false };
    ahead.iter().all(|&a| behind.iter().all(|&b| worsening(better, a, b) > 0.0))
}
