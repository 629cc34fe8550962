//! Student's t interval for differences within patients.

use statrs::distribution::{ContinuousCDF, StudentsT};

use super::figure::Cluster;
use crate::rubric::Better;

/// No larger study is suggested.
const MOST_PATIENTS: f64 = 100_000.0;

/// The 97.5th percentile of Student's t.
pub(super) fn critical_t(freedom: usize) -> Option<f64> {
    StudentsT::new(0.0, 1.0, freedom as f64).ok().map(|t| t.inverse_cdf(0.975))
}

/// How much worse `candidate` is than `baseline`.
pub(super) fn worsening(better: Better, baseline: f64, candidate: f64) -> f64 {
    let difference = if better == Better::Lower { candidate - baseline } else { baseline - candidate };
    // The same weights summed in another order must not count as a difference.
    if difference.abs() < 1e-12 { 0.0 } else { difference }
}

/// The values of the patients who are in both lists, which are sorted by name.
pub(super) fn pairs(baseline: &[(&str, Cluster)], candidate: &[(&str, Cluster)]) -> Vec<(f64, f64)> {
    let pair = |(patient, cluster): &(&str, Cluster)| {
        let other = candidate.get(candidate.binary_search_by_key(patient, |other| other.0).ok()?)?;
        cluster.value().zip(other.1.value())
    };
    baseline.iter().filter_map(pair).collect()
}

/// By how much a candidate is worse, patient by patient.
#[derive(Debug, Clone, Copy)]
pub(super) struct Paired {
    pub mean: f64,
    patients: usize,
    deviation: f64,
}

impl Paired {
    pub fn new(better: Better, pairs: &[(f64, f64)]) -> Option<Self> {
        let differences = pairs.iter().map(|&(baseline, candidate)| worsening(better, baseline, candidate));
        let patients = pairs.len();
        let mean = differences.clone().sum::<f64>() / patients as f64;
        let squares: f64 = differences.map(|difference| (difference - mean).powi(2)).sum();
        (patients > 0).then(|| Self { mean, patients, deviation: (squares / (patients.max(2) - 1) as f64).sqrt() })
    }

    fn half_width(&self, patients: usize) -> Option<f64> {
        Some(critical_t(patients - 1)? * self.deviation / (patients as f64).sqrt())
    }

    /// None with one patient.
    pub fn ci95(&self) -> Option<[f64; 2]> {
        self.half_width(self.patients).map(|half| [self.mean - half, self.mean + half])
    }

    /// The patients with whom the interval would clear 0 or the margin, if the mean and the spread stayed as they are.
    pub fn patients_needed(&self, margin: f64) -> Option<usize> {
        let room = self.mean.max(margin - self.mean);
        let at_least = (1.959 * self.deviation / room).powi(2);
        if self.patients < 2 || room <= 0.0 || at_least > MOST_PATIENTS {
            return None;
        }
        let first = (at_least as usize).max(self.patients + 1);
        (first..first + 1000).find(|&patients| self.half_width(patients).is_some_and(|half| half < room))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paired(differences: &[f64]) -> Paired {
        Paired::new(Better::Lower, &differences.iter().map(|&d| (0.0, d)).collect::<Vec<_>>()).unwrap()
    }

    #[test]
    fn the_interval_equals_scipys() {
        // scipy.stats.ttest_1samp(differences, 0).confidence_interval()
        let [low, high] = paired(&[0.5, -0.2, 1.4, 0.9, 0.1, 2.0]).ci95().unwrap();
        assert!((low + 0.080_567_456_673).abs() < 1e-8 && (high - 1.647_234_123_340).abs() < 1e-8, "{low} {high}");
        assert_eq!(paired(&[1.0]).ci95(), None);
    }

    #[test]
    fn the_patients_needed_are_the_fewest_that_narrow_the_interval_enough() {
        // The deviation is 1, and t(17) / sqrt(18) = 0.497 is the first half-width below 0.5.
        let even = paired(&[-1.0, 0.0, 1.0]);
        assert_eq!(even.patients_needed(0.5), Some(18));
        assert_eq!(even.patients_needed(0.0), None);
        assert!(even.patients_needed(0.01).is_some_and(|patients| (38_000..39_000).contains(&patients)));
    }
}
