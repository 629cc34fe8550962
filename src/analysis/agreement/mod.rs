//! How far raters agree, be they judges or people, and the blind sheet on which people rate.

mod cell;
mod compare;
mod confusion;
mod criterion;
mod headline;
mod jury;
mod labels;
mod panel;
mod rating_sheet;
mod report;
mod text;

pub(crate) use cell::{Cell, Origin, spelling_key};
pub(crate) use headline::Headline;
pub(crate) use labels::{Labels, Standard};
pub(crate) use rating_sheet::{BlindItem, OTHER_COLUMNS, RatingSheet, item_id};
pub(crate) use report::Agreement;

/// Kendall's tau-b between two scorings of the same things.
pub(crate) fn rank_agreement(pairs: &[[f64; 2]]) -> Option<f64> {
    let rank = |side: usize, value: f64| pairs.iter().filter(|pair| pair[side] < value).count();
    confusion::Confusion::of(pairs.len(), pairs.iter().map(|&[a, b]| (rank(0, a), rank(1, b)))).tau_b()
}

/// A quotient, which is undefined where there is nothing to divide by.
fn ratio(part: f64, whole: f64) -> Option<f64> {
    (whole.abs() > 1e-12).then(|| part / whole)
}

/// The mean rank of each category's members, centred on 0. Counts of `[2, 1, 1]` give `[-1, 0.5, 1.5]`.
fn midranks(counts: &[f64]) -> Vec<f64> {
    let mut top = -counts.iter().sum::<f64>() / 2.0;
    let mut ranks = Vec::new();
    for count in counts {
        top += count;
        ranks.push(top - count / 2.0);
    }
    ranks
}

#[cfg(test)]
#[track_caller]
fn assert_near(found: Option<f64>, expected: f64) {
    assert!(found.is_some_and(|found| (found - expected).abs() < 1e-9), "{found:?} is not {expected}");
}

#[cfg(test)]
mod tests;
