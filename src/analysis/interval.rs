//! 95% intervals over patients. They allow for skew, and for what a sample of this size could well have missed.

use statrs::distribution::{ContinuousCDF, StudentsT};

use super::board::Estimate;
use super::figure::{Figure, PatientSum};
use super::session::SessionPart;

/// The chance of missing the truth on one side of a 95% interval.
pub(super) const TAIL: f64 = 0.025;
const Z: f64 = 1.959_963_984_540_054;

/// The point of Student's t that leaves `tail` above it.
pub(super) fn critical_t(freedom: f64, tail: f64) -> Option<f64> {
    StudentsT::new(0.0, 1.0, freedom).ok().map(|t| t.inverse_cdf(1.0 - tail))
}

/// The largest rate at which an event could well have been absent from so many trials: 7% for 50.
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
    let mean = total.value().filter(|_| clusters.len() > 1)?;
    let span = highest - lowest;
    if span <= 0.0 {
        return Some([mean, mean]);
    }
    // From here on, the scale runs from 0 to 1.
    let share = ((mean - lowest) / span).clamp(0.0, 1.0);
    // A few patients with most of the weight tell no more than a few patients.
    let effective = total.weight.powi(2) / clusters.iter().map(|cluster| cluster.weight.powi(2)).sum::<f64>();
    let half = critical_t((effective - 1.0).max(1.0), TAIL)? * standard_error(clusters, total) / span;
    let varies = half > 1e-9;

    // Scores bunch near one end of their scale, so the interval leans away from that end.
    let [leaning_low, leaning_high] =
        if varies { wilson(share, half * half / (share * (1.0 - share))) } else { [share; 2] };
    let unseen = unseen_rate(if is_rate || !varies { clusters.len() } else { total.n }, TAIL);
    let low = share - half.max(share - leaning_low).hypot(unseen * share);
    let high = share + half.max(leaning_high - share).hypot(unseen * (1.0 - share));

    // Patients cannot vary more than if each were a plain yes or no, so the score interval of that is the widest.
    let correction = 0.5 / effective;
    let widest_low = wilson((share - correction).max(0.0), Z * Z / effective)[0];
    let widest_high = wilson((share + correction).min(1.0), Z * Z / effective)[1];
    let ends = [low.max(widest_low).clamp(0.0, share), high.min(widest_high).clamp(share, 1.0)];
    Some(ends.map(|end| lowest + span * end))
}

/// Of a ratio of sums, from how far it moves when each patient is left out.
fn standard_error(clusters: &[PatientSum], total: PatientSum) -> f64 {
    let mean = total.sum / total.weight;
    let shift = |cluster: &PatientSum| (cluster.sum - mean * cluster.weight) / (total.weight - cluster.weight);
    let patients = clusters.len() as f64;
    (clusters.iter().map(|cluster| shift(cluster).powi(2)).sum::<f64>() * (patients - 1.0) / patients).sqrt()
}

/// The shares `p` for which `(p - share)^2 <= spread * p * (1 - p)`.
fn wilson(share: f64, spread: f64) -> [f64; 2] {
    let half = (spread * share * (1.0 - share) + spread * spread / 4.0).sqrt();
    [-half, half].map(|side| (share + spread / 2.0 + side) / (1.0 + spread))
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
