//! What each juror would have scored alone, and where the jurors differ.

use std::cmp::Reverse;

use super::board::{Jury, Measure, Place, Split};
use super::columns::Column;
use super::scorer::Scorer;
use super::session::{Session, SessionPart};
use super::share;
use crate::rubric::Scale;

const EXAMPLES: usize = 3;

pub(super) fn jury(scorer: &Scorer, parts: &[SessionPart]) -> Option<Jury> {
    let judges = scorer.judges.len();
    if judges < 2 {
        return None;
    }
    // A set of flags is compared flag by flag.
    let columns = scorer.figures.columns.iter().filter(|column| column.is_flag() || column.item.flags().is_empty());
    let mut splits: Vec<_> =
        columns.map(|column| (column, Split { on: column.id.into(), count: 0, examples: Vec::new() })).collect();
    let mut units = 0;
    let mut split_units = 0;
    for SessionPart { session, .. } in parts {
        for (index, unit) in session.units.iter().enumerate() {
            let mut is_split = false;
            for (column, split) in &mut splits {
                if !jurors_differ(column, session, index, judges) {
                    continue;
                }
                is_split = true;
                split.count += 1;
                if split.examples.len() < EXAMPLES {
                    let message = unit.message.map(|message| message as usize);
                    split.examples.push(Place { transcript: session.id.clone(), message });
                }
            }
            units += 1;
            split_units += usize::from(is_split);
        }
    }
    let mut splits: Vec<Split> = splits.into_iter().map(|(_, split)| split).filter(|split| split.count > 0).collect();
    splits.sort_by_key(|split| Reverse(split.count));
    Some(Jury { jurors: juror_scores(scorer, parts), split_rate: share(split_units, units), splits })
}

/// The headline metric from each juror's ratings alone. Layer 0 is the jury's, so the jurors' layers start at 1.
fn juror_scores(scorer: &Scorer, parts: &[SessionPart]) -> Vec<Measure> {
    let mut scores = Vec::new();
    for (layer, name) in (1..).zip(scorer.judges) {
        let own: Vec<SessionPart> = parts.iter().map(|part| SessionPart { layer, ..part.clone() }).collect();
        scores.push(scorer.measure(name, &scorer.figures.headline, &own));
    }
    scores
}

fn jurors_differ(column: &Column, session: &Session, unit: usize, judges: usize) -> bool {
    let mut votes = (1..=judges).filter_map(|layer| vote(column, session.row(unit, layer)));
    let Some(first) = votes.next() else { return false };
    votes.any(|vote| vote != first)
}

/// Numbers on the same side of a cutoff are the same vote.
fn vote(column: &Column, row: &[i16]) -> Option<i16> {
    match column.item.scale {
        Scale::Range { cutoff: Some(_), .. } => column.present(row).map(i16::from),
        _ => column.cell(row),
    }
}
