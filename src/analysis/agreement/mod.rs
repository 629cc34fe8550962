//! How far raters agree, be they judges or people, and the blind sheet on which people rate.

mod cell;
mod compare;
mod confusion;
mod criterion;
mod headline;
mod labels;
mod panel;
mod rating_sheet;
mod report;
mod text;

pub(crate) use cell::{Cell, Origin, rater_key};
pub(crate) use headline::Headline;
pub(crate) use labels::{Labels, Standard};
pub(crate) use rating_sheet::{OTHER_COLUMNS, RatingSheet, item_id};
pub(crate) use report::Agreement;

/// A quotient, which is undefined where there is nothing to divide by.
fn ratio(part: f64, whole: f64) -> Option<f64> {
    (whole.abs() > 1e-12).then(|| part / whole)
}

/// The rank that each category's members share, counted from the middle of them all.
fn midranks(counts: &[f64]) -> Vec<f64> {
    let mut below = -counts.iter().sum::<f64>() / 2.0;
    let rank = |count: &f64| {
        below += count;
        below - count / 2.0
    };
    counts.iter().map(rank).collect()
}

#[cfg(test)]
#[track_caller]
fn assert_near(found: Option<f64>, expected: f64) {
    assert!(found.is_some_and(|found| (found - expected).abs() < 1e-9), "{found:?} is not {expected}");
}

#[cfg(test)]
mod tests;
