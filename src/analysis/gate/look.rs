//! Looking at a comparison before its end, without raising its error rates.

use statrs::distribution::{ContinuousCDF, Normal};

use super::Decision;
use super::score::FEWEST_PATIENTS;
use crate::analysis::interval::TAIL;

/// The bounds for five equal looks with O'Brien-Fleming spending (Lan and DeMets), at 2.5% on one side.
const BOUNDS: [f64; 5] = [4.877, 3.357, 2.680, 2.290, 2.031];

/// One point at which a gate is decided. The default is the only look, at the end.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Look {
    /// How many of the first patients it takes. None at the end, where it takes all.
    pub after: Option<usize>,
    /// The chance of a wrong regression, and of a wrong pass, at this look. None for what is decided only at the end.
    regression_tail: Option<f64>,
    pass_tail: Option<f64>,
}

impl Look {
    /// A look with too few patients for an interval is left out, which only lowers the error rates.
    pub fn planned(patients: usize, stops_for_regression: bool, stops_for_pass: bool) -> Vec<Self> {
        let mut looks = Vec::new();
        for (number, bound) in (1..).zip(BOUNDS) {
            let count = (number * patients).div_ceil(BOUNDS.len());
            let after = (number < BOUNDS.len()).then_some(count);
            let tail = Normal::standard().sf(bound);
            if after.is_none_or(|count| (FEWEST_PATIENTS..patients).contains(&count)) {
                looks.push(Self {
                    after,
                    regression_tail: stops_for_regression.then_some(tail),
                    pass_tail: stops_for_pass.then_some(tail),
                });
            }
        }
        let has_early_looks = looks.len() > 1 && (stops_for_regression || stops_for_pass);
        if has_early_looks { looks } else { vec![Self::default()] }
    }

    /// Whether this outcome ends the study here.
    pub fn is_ended_by(self, outcome: Decision) -> bool {
        match outcome {
            _ if self.after.is_none() => true,
            Decision::Regression => self.regression_tail.is_some(),
            Decision::Pass => self.pass_tail.is_some(),
            Decision::Inconclusive | Decision::Incomplete => false,
        }
    }

    /// The share of a lone look's chance of a wrong regression that this look may take.
    pub(super) fn regression_share(self) -> f64 {
        self.regression_tail.map_or(1.0, |tail| tail / TAIL)
    }

    pub(super) fn pass_tail(self) -> f64 {
        self.pass_tail.unwrap_or(TAIL)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn looks_come_at_fifths_from_five_patients_up() {
        let early =
            |patients| Vec::from_iter(Look::planned(patients, true, false).iter().filter_map(|look| look.after));
        assert_eq!([50, 10, 6].map(early), [vec![10, 20, 30, 40], vec![6, 8], vec![5]]);
        assert_eq!(Look::planned(5, true, true), [Look::default()]);
        assert_eq!(Look::planned(50, false, false), [Look::default()]);
    }
}
