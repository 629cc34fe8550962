//! Turns transcripts and verdicts into leaderboards and comparisons.
//!
//! A `Tally` files each session in a `sheet`, as rows of `columns`. A `figure` reads rows into a sum for each patient,
//! and `interval` and `paired` put intervals on those sums. `scorer` and `ranking` fill in a `Board`. `ranking` and
//! the `gate` both set two counsellors side by side in a `matchup`.

mod board;
mod columns;
mod figure;
#[cfg(test)]
pub(crate) mod fixtures;
mod gate;
mod interval;
mod jury;
mod matchup;
mod paired;
mod ranking;
mod scorer;
mod sequence;
mod session;
mod sheet;
mod tally;
#[cfg(test)]
mod tests;
mod worst;

pub(crate) use board::*;
pub(crate) use gate::{
    BoardComparison, Bound, Change, Check, Comparison, CriticalReply, Decision, Entrant, Gate, Limit, compare,
};
pub(crate) use sheet::{BoardPlan, ORIGIN};
pub(crate) use tally::Tally;

/// None when there is nothing to divide by.
fn share(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}
