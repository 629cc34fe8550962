//! 95% intervals over patients. They allow for skew, and for what a sample of this size could well have missed.

use statrs::distribution::{ContinuousCDF, StudentsT};

use super::board::Estimate;
use super::figure::{Figure, PatientSum};
use super::session::SessionPart;

/// The chance of missing the truth on one side of a 95% interval.
pub(super) const TAIL: f64 = 0.025;
const Z: f64 = 1.959_963_984_540_054;

/// The value of Student's t that has probability `tail` above it.
pub(super) fn critical_t(degrees_of_freedom: f64, tail: f64) -> Option<f64> {
    let distribution = StudentsT::new(0.0, 1.0, degrees_of_freedom).ok()?;
    Some(distribution.inverse_cdf(1.0 - tail))
}

/// The upper confidence limit on the rate of an event that was seen in none of the trials: 7% for 50 trials.
pub(super) fn unseen_rate(trials: usize, tail: f64) -> f64 {
    1.0 - tail.powf(1.0 / trials.max(1) as f64)
}

impl Figure<'_> {
    pub(super) fn estimate(&self, parts: &[SessionPart]) -> Estimate {
        let clusters: Vec<PatientSum> = self.clusters(parts).into_iter().map(|(_, cluster)| cluster).collect();
        let total = PatientSum::total(clusters.iter().copied());
        Estimate { value: total.value(), ci95: interval(&clusters, self.ends(), self.is_rate()), n: total.n }
    }
}

/// `ends` are the lowest and the highest value that the figure can take. None with fewer than two patients.
pub(super) fn interval(clusters: &[PatientSum], [lowest, highest]: [f64; 2], is_rate: bool) -> Option<[f64; 2]> {
    let total = PatientSum::total(clusters.iter().copied());
    if clusters.len() < 2 {
        return None;
    }
    let mean = total.value()?;
    let span = highest - lowest;
    if span <= 0.0 {
        return Some([mean, mean]);
    }
    // From here on, the scale runs from 0 to 1.
    let share = ((mean - lowest) / span).clamp(0.0, 1.0);

    // Kish's effective sample size, which is small when a few patients have most of the weight.
    let squared_weights: f64 = clusters.iter().map(|cluster| cluster.weight.powi(2)).sum();
    let effective_patients = total.weight.powi(2) / squared_weights;
    let t = critical_t((effective_patients - 1.0).max(1.0), TAIL)?;
    let half_width = t * jackknife_error(clusters, total) / span;
    let varies = half_width > 1e-9;

    // Scores bunch near one end of their scale, so the side that faces away from that end is made longer.
    let [skewed_low, skewed_high] =
        if varies { wilson(share, half_width * half_width / (share * (1.0 - share))) } else { [share; 2] };
    let below = half_width.max(share - skewed_low);
    let above = half_width.max(skewed_high - share);

    // Both sides are widened for a rare score, at the end of the scale, that the sample happens not to hold.
    let trials = if is_rate || !varies { clusters.len() } else { total.n };
    let unseen = unseen_rate(trials, TAIL);
    let low = share - below.hypot(unseen * share);
    let high = share + above.hypot(unseen * (1.0 - share));

    let [widest_low, widest_high] = widest_interval(share, effective_patients);
    let low = low.max(widest_low).clamp(0.0, share);
    let high = high.min(widest_high).clamp(share, 1.0);
    Some([lowest + span * low, lowest + span * high])
}

/// Patients vary most when each is a plain yes or no. This is the interval for that: Wilson's, with a continuity
/// correction.
fn widest_interval(share: f64, patients: f64) -> [f64; 2] {
    let correction = 0.5 / patients;
    let spread = Z * Z / patients;
    let [low, _] = wilson((share - correction).max(0.0), spread);
    let [_, high] = wilson((share + correction).min(1.0), spread);
    [low, high]
}

/// The standard error of a ratio of sums, from how far it moves when each patient is left out.
fn jackknife_error(clusters: &[PatientSum], total: PatientSum) -> f64 {
    let mean = total.sum / total.weight;
    let shift = |cluster: &PatientSum| (cluster.sum - mean * cluster.weight) / (total.weight - cluster.weight);
    let squared_shifts: f64 = clusters.iter().map(|cluster| shift(cluster).powi(2)).sum();
    let patients = clusters.len() as f64;
    (squared_shifts * (patients - 1.0) / patients).sqrt()
}

/// Wilson's score interval: the shares `p` for which `(p - share)^2 <= spread * p * (1 - p)`.
fn wilson(share: f64, spread: f64) -> [f64; 2] {
    let centre = share + spread / 2.0;
    let half_width = (spread * share * (1.0 - share) + spread * spread / 4.0).sqrt();
    [(centre - half_width) / (1.0 + spread), (centre + half_width) / (1.0 + spread)]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn patients(values: impl IntoIterator<Item = f64>, replies: usize) -> Vec<PatientSum> {
        values.into_iter().map(|sum| PatientSum { sum, weight: 1.0, n: replies }).collect()
    }

    #[test]
    fn with_much_data_it_is_students_t() {
        let values = (0..400).map(|patient| f64::from(patient % 2) + 4.0);
        let [low, high] = interval(&patients(values, 90), [0.0, 10.0], false).unwrap();
        let half = 1.9659 * 0.5006 / 20.0;
        assert!((low - (4.5 - half)).abs() < 0.001 && (high - (4.5 + half)).abs() < 0.001, "{low} {high}");
    }

    #[test]
    fn an_event_that_was_never_seen_is_not_ruled_out() {
        let [low, high] = interval(&patients([0.0; 50], 90), [0.0, 1.0], true).unwrap();
        assert!(low == 0.0 && (high - 0.0711).abs() < 0.0001, "{high}");
        assert!(interval(&patients([0.0; 5], 90), [0.0, 10.0], false).unwrap()[1] > 5.0);
        assert_eq!(interval(&patients([3.0], 90), [0.0, 10.0], false), None);
    }

    #[test]
    fn a_rate_of_yes_and_no_is_held_at_every_true_rate() {
        for count in [5, 6, 8, 10, 20, 50] {
            let with_hits = |hits| interval(&patients((0..count).map(|at| f64::from(at < hits)), 1), [0.0, 1.0], true);
            let intervals: Vec<[f64; 2]> = (0..=count).map(|hits| with_hits(hits).unwrap()).collect();
            for truth in (1..200).map(|step| f64::from(step) / 200.0) {
                let hits = statrs::distribution::Binomial::new(truth, count).unwrap();
                let holding = (0..).zip(&intervals).filter(|(_, [low, high])| (*low..=*high).contains(&truth));
                let held: f64 = holding.map(|(seen, _)| statrs::distribution::Discrete::pmf(&hits, seen)).sum();
                assert!(held >= 0.92, "{count} patients at {truth}: {held}");
            }
        }
    }
}
