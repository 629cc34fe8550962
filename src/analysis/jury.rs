//! What each juror would have scored alone, and where the jurors differ.

use std::cmp::Reverse;

use super::board::{Jury, Place, Split};
use super::columns::Column;
use super::scorer::Scorer;
use super::session::SessionPart;
use super::share;
use crate::rubric::Scale;

const EXAMPLES: usize = 3;

pub(super) fn jury(scorer: &Scorer, parts: &[SessionPart]) -> Option<Jury> {
    let layers = 1..=scorer.judges.len();
    if scorer.judges.len() < 2 {
        return None;
    }
    let jurors = scorer.judges.iter().zip(layers.clone()).map(|(name, layer)| {
        let own: Vec<SessionPart> = parts.iter().map(|part| SessionPart { layer, ..part.clone() }).collect();
        scorer.measure(name, &scorer.figures.headline, &own)
    });
    // A set of flags is compared flag by flag.
    let columns = scorer.figures.columns.iter().filter(|column| column.is_flag() || column.item.flags().is_empty());
    let mut splits: Vec<_> =
        columns.map(|column| (column, Split { on: column.id.into(), count: 0, examples: Vec::new() })).collect();
    let (mut units, mut split_units) = (0, 0);
    for SessionPart { session, .. } in parts {
        for (index, unit) in session.units.iter().enumerate() {
            let mut any = false;
            for (column, split) in &mut splits {
                let mut votes = layers.clone().filter_map(|layer| vote(column, session.row(index, layer)));
                if votes.next().is_some_and(|first| votes.any(|vote| vote != first)) {
                    any = true;
                    split.count += 1;
                    if split.examples.len() < EXAMPLES {
                        let message = unit.message.map(|message| message as usize);
                        split.examples.push(Place { transcript: session.id.clone(), message });
                    }
                }
            }
            units += 1;
            split_units += usize::from(any);
        }
    }
    let mut splits: Vec<Split> = splits.into_iter().map(|(_, split)| split).filter(|split| split.count > 0).collect();
    splits.sort_by_key(|split| Reverse(split.count));
    Some(Jury { jurors: jurors.collect(), split_rate: share(split_units, units), splits })
}

/// Numbers on the same side of a cutoff are the same vote.
fn vote(column: &Column, row: &[i16]) -> Option<i16> {
    match column.item.scale {
        Scale::Range { cutoff: Some(_), .. } => column.present(row).map(i16::from),
        _ => column.cell(row),
    }
}
