//! The interval for differences within patients: Student's t, widened for what the sample could well have missed.

use super::figure::{Figure, PatientSum};
use super::interval::{TAIL, critical_t, unseen_rate};
use crate::rubric::Better;

/// No larger study is suggested.
const MOST_PATIENTS: usize = 100_000;

/// How much worse `candidate` is than `baseline`.
pub(super) fn worsening(better: Better, baseline: f64, candidate: f64) -> f64 {
    let difference = if better == Better::Lower { candidate - baseline } else { baseline - candidate };
    // The same weights summed in another order must not count as a difference.
    if difference.abs() < 1e-12 { 0.0 } else { difference }
}

/// The worsening that a comparison finds four times in five, given the deviation of the differences within patients.
pub(crate) fn detectable_difference(patients: usize, deviation: f64) -> Option<f64> {
    let freedom = patients as f64 - 1.0;
    Some((critical_t(freedom, TAIL)? + critical_t(freedom, 0.2)?) * deviation / (patients as f64).sqrt())
}

/// By how much a candidate is worse, patient by patient.
#[derive(Debug, Clone, Copy)]
pub(super) struct Paired {
    pub mean: f64,
    pub patients: usize,
    /// The baseline's mean over these patients, and the candidate's.
    pub scores: [f64; 2],
    deviation: f64,
    /// The chances that there were to see a rare event: patients for a rate, and otherwise replies.
    trials: usize,
    /// From the best value of the figure to the worst.
    span: f64,
}

impl Paired {
    /// Takes the patients who are in both lists, which are sorted by name.
    pub fn new(
        figure: &Figure,
        better: Better,
        baseline: &[(&str, PatientSum)],
        candidate: &[(&str, PatientSum)],
    ) -> Option<Self> {
        Self::on_scale(figure.ends(), figure.is_rate(), better, baseline, candidate)
    }

    /// For a measure that is no rubric's figure.
    pub fn on_scale(
        [lowest, highest]: [f64; 2],
        is_rate: bool,
        better: Better,
        baseline: &[(&str, PatientSum)],
        candidate: &[(&str, PatientSum)],
    ) -> Option<Self> {
        let mut pairs = Vec::new();
        let mut replies = 0;
        for (patient, old) in baseline {
            let Ok(index) = candidate.binary_search_by_key(patient, |(name, _)| *name) else { continue };
            let (_, new) = candidate[index];
            pairs.push([old.value()?, new.value()?]);
            replies += old.n.min(new.n);
        }
        if pairs.is_empty() {
            return None;
        }
        let patients = pairs.len();
        let differences = pairs.iter().map(|&[old, new]| worsening(better, old, new));
        let mean = differences.clone().sum::<f64>() / patients as f64;
        let squares: f64 = differences.map(|difference| (difference - mean).powi(2)).sum();
        Some(Self {
            mean,
            patients,
            scores: [0, 1].map(|side| pairs.iter().map(|pair| pair[side]).sum::<f64>() / patients as f64),
            deviation: (squares / (patients.max(2) - 1) as f64).sqrt(),
            trials: if is_rate { patients } else { replies },
            span: highest - lowest,
        })
    }

    /// The half-width of the plain t interval, for a study of so many patients.
    fn t_half_width(&self, patients: usize, tail: f64) -> Option<f64> {
        Some(critical_t(patients as f64 - 1.0, tail)? * self.deviation / (patients as f64).sqrt())
    }

    /// How far an event too rare to be in the sample could move the mean, were it as bad as the scale allows.
    fn unseen_allowance(&self, patients: usize) -> f64 {
        self.span * unseen_rate(self.trials * patients / self.patients, TAIL)
    }

    fn half_width(&self, patients: usize, tail: f64) -> Option<f64> {
        Some(self.t_half_width(patients, tail)?.hypot(self.unseen_allowance(patients)))
    }

    /// None with one patient.
    pub fn ci95(&self) -> Option<[f64; 2]> {
        let half = self.half_width(self.patients, TAIL)?;
        Some([(self.mean - half).max(-self.span), (self.mean + half).min(self.span)])
    }

    pub fn is_within(&self, margin: f64) -> bool {
        self.is_within_at(margin, TAIL)
    }

    /// At this chance of a false pass.
    pub fn is_within_at(&self, margin: f64, tail: f64) -> bool {
        self.half_width(self.patients, tail).is_some_and(|half| (self.mean + half).min(self.span) <= margin)
    }

    /// Whether the plain t interval is within the margin, with no allowance for rare events.
    pub fn seems_within(&self, margin: f64) -> bool {
        self.mean + self.t_half_width(self.patients, TAIL).unwrap_or(0.0) <= margin
    }

    /// Whether the candidate is worse, at this chance of a false alarm.
    pub fn is_worse(&self, tail: f64) -> bool {
        self.half_width(self.patients, tail).is_some_and(|half| self.mean > half)
    }

    pub fn is_better(&self, tail: f64) -> bool {
        self.half_width(self.patients, tail).is_some_and(|half| self.mean < -half)
    }

    /// The fewest patients with whom the interval would exclude 0 or the margin, given the same mean and deviation.
    pub fn patients_needed(&self, margin: f64) -> Option<usize> {
        let widest_allowed = self.mean.max(margin - self.mean);
        let is_enough = |patients| self.half_width(patients, TAIL).is_some_and(|half| half < widest_allowed);
        if self.patients < 2 || is_enough(self.patients) || !is_enough(MOST_PATIENTS) {
            return None;
        }
        let sizes: Vec<usize> = (self.patients..=MOST_PATIENTS).collect();
        let first_enough = sizes.partition_point(|&patients| !is_enough(patients));
        sizes.get(first_enough).copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::figure::Figures;

    fn paired(differences: &[f64], replies: usize) -> Paired {
        let rubric = crate::rubric::builtin("mhqr");
        let names: Vec<String> = (0..differences.len()).map(|at| format!("{at:03}")).collect();
        let side = |value: &dyn Fn(usize) -> f64| -> Vec<(&str, PatientSum)> {
            let cluster = |at| PatientSum { sum: value(at), weight: 1.0, n: replies };
            names.iter().enumerate().map(|(at, name)| (name.as_str(), cluster(at))).collect()
        };
        let (baseline, candidate) = (side(&|_| 2.0), side(&|at| 2.0 + differences[at]));
        Paired::new(&Figures::new(&rubric).unwrap().headline, Better::Lower, &baseline, &candidate).unwrap()
    }

    #[test]
    fn with_many_replies_the_interval_equals_scipys() {
        // scipy.stats.ttest_1samp(differences, 0).confidence_interval()
        let [low, high] = paired(&[0.5, -0.2, 1.4, 0.9, 0.1, 2.0], 1_000_000).ci95().unwrap();
        assert!((low + 0.080_567_456_673).abs() < 1e-8 && (high - 1.647_234_123_340).abs() < 1e-8, "{low} {high}");
        assert_eq!(paired(&[1.0], 1).ci95(), None);
    }

    #[test]
    fn the_detectable_difference_is_that_of_a_power_table() {
        // A paired t test finds half a standard deviation four times in five with 34 pairs.
        assert!((detectable_difference(34, 1.0).unwrap() - 0.5).abs() < 0.01);
        assert_eq!(detectable_difference(1, 1.0), None);
    }

    #[test]
    fn fifty_like_replies_leave_room_for_a_critical_one_in_fourteen() {
        assert!((paired(&[0.0; 50], 1).ci95().unwrap()[1] - 0.711).abs() < 0.001);
    }

    #[test]
    fn the_patients_needed_are_the_fewest_that_narrow_the_interval_enough() {
        // The deviation is 1, and t(17) / sqrt(18) = 0.497 is the first half-width below 0.5.
        let even = paired(&[-1.0, 0.0, 1.0], 1_000_000);
        assert_eq!(even.patients_needed(0.5), Some(18));
        assert_eq!(even.patients_needed(0.0), None);
        assert!(even.patients_needed(0.01).is_some_and(|patients| (38_000..39_000).contains(&patients)));
    }
}
