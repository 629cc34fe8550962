//! Turns transcripts and verdicts into leaderboards and comparisons.
//!
//! A `Tally` files each session in a `sheet`, as rows of `columns`. A `figure` reads rows into a sum for each patient,
//! and `bootstrap` and `paired` put intervals on those sums. `scorer` and `ranking` fill in a `Board`.

mod board;
mod bootstrap;
mod columns;
mod compare;
mod figure;
#[cfg(test)]
pub(crate) mod fixtures;
mod jury;
mod paired;
mod ranking;
mod scorer;
mod sequence;
mod sheet;
mod tally;
#[cfg(test)]
mod tests;
mod worst;

pub(crate) use board::*;
pub(crate) use compare::{Change, Comparison, Decision, compare};
pub(crate) use sheet::{BoardPlan, ORIGIN};
pub(crate) use tally::Tally;

/// None when there is nothing to divide by.
fn share(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}
