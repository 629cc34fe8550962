//! Turns transcripts and verdicts into leaderboards and comparisons.
//!
//! A `Tally` files each session in a `table`, as rows of `columns`. A `figure` reads rows into a sum for each patient,
//! and `interval` and `paired` put intervals on those sums. `scorer` and `ranking` fill in a `Board`. `ranking` and
//! the `gate` both set two counsellors side by side in a `matchup`.

pub(crate) mod agreement;
mod board;
mod columns;
mod corrected;
mod figure;
#[cfg(test)]
pub(crate) mod fixtures;
mod gate;
mod interval;
mod jury;
mod matchup;
mod paired;
mod patient_side;
mod ranking;
mod realism;
mod realism_sheet;
mod scorer;
mod sequence;
mod session;
pub(crate) mod spreadsheet;
mod table;
mod tally;
#[cfg(test)]
mod tests;
mod vera_mh;
mod worst;

pub(crate) use board::*;
pub(crate) use corrected::{Drawn, PeoplesBoard, PersonsRating, Sample};
pub(crate) use gate::{
    BoardComparison, Bound, Change, Check, Comparison, CriticalReply, Decision, Entrant, Gate, Limit, Look, compare,
};
pub(crate) use paired::detectable_difference;
pub(crate) use patient_side::{PatientMeasure, PatientSide, PatientSideChange};
pub(crate) use realism::{Realism, RealismSummary};
pub(crate) use realism_sheet::{RealismSheet, SheetRatings};
pub(crate) use table::BoardPlan;
pub(crate) use tally::Tally;

/// None when there is nothing to divide by.
fn share(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}
