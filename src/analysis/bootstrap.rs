//! The percentile bootstrap over patients.

use rand::Rng;

use super::board::Estimate;
use super::figure::{Cluster, Figure};
use super::sheet::Part;
use crate::draw;

const DRAWS: usize = 2000;
/// More patients than this are dealt at random into this many blocks, which are resampled in their place.
/// The blocks are as independent as the patients, and the cost of an interval stops growing with a log's size.
const BLOCKS: usize = 500;

/// One table of draws for every figure and counsellor, so that none of them changes another's interval.
pub(super) struct Bootstrap {
    seed: u64,
    /// The first pick of every draw, then the second, and so on. Each is a fraction of 2^32.
    picks: Vec<u32>,
}

impl Bootstrap {
    pub fn new(seed: u64, most_patients: usize) -> Self {
        let mut stream = draw::stream(seed, "bootstrap");
        Self { seed, picks: (0..DRAWS * most_patients.min(BLOCKS)).map(|_| stream.next_u32()).collect() }
    }

    pub fn estimate(&self, figure: &Figure, parts: &[Part]) -> Estimate {
        self.of(figure.clusters(parts).into_iter().map(|(_, cluster)| cluster).collect())
    }

    fn of(&self, mut clusters: Vec<Cluster>) -> Estimate {
        let total = Cluster::total(clusters.iter().copied());
        if clusters.len() > BLOCKS {
            let (mut stream, mut blocks) = (draw::stream(self.seed, "blocks"), vec![Cluster::default(); BLOCKS]);
            for cluster in clusters {
                let block = &mut blocks[scaled(stream.next_u32(), BLOCKS)];
                *block = block.plus(cluster);
            }
            clusters = blocks.into_iter().filter(|block| block.weight > 0.0).collect();
        }
        Estimate { value: total.value(), ci95: (clusters.len() > 1).then(|| self.interval(&clusters)), n: total.n }
    }

    fn interval(&self, clusters: &[Cluster]) -> [f64; 2] {
        let mut totals = vec![(0.0, 0.0); DRAWS];
        for picks in self.picks.chunks(DRAWS).take(clusters.len()) {
            for (total, &pick) in totals.iter_mut().zip(picks) {
                let cluster = &clusters[scaled(pick, clusters.len())];
                *total = (total.0 + cluster.sum, total.1 + cluster.weight);
            }
        }
        let mut values: Vec<f64> = totals.into_iter().map(|(sum, weight)| sum / weight).collect();
        let tail = DRAWS / 40;
        [tail, DRAWS - 1 - tail].map(|place| *values.select_nth_unstable_by(place, f64::total_cmp).1)
    }
}

fn scaled(pick: u32, count: usize) -> usize {
    ((u64::from(pick) * count as u64) >> 32) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spread(patients: usize) -> Vec<Cluster> {
        (0..patients).map(|i| Cluster { sum: i as f64 / (patients - 1) as f64, weight: 1.0, n: 1 }).collect()
    }

    #[test]
    fn the_interval_is_as_wide_as_theory_says_with_and_without_blocks() {
        let bootstrap = Bootstrap::new(1, 5000);
        for patients in [100, 5000] {
            let [low, high] = bootstrap.of(spread(patients)).ci95.unwrap();
            let expected = 2.0 * 1.96 * (1.0 / 12.0 / patients as f64).sqrt();
            assert!(low < 0.5 && 0.5 < high);
            assert!(((high - low) / expected - 1.0).abs() < 0.1, "{patients}: {low} to {high}");
        }
    }

    #[test]
    fn the_draws_depend_on_the_seed_and_not_on_the_largest_caseload() {
        let interval = |seed, most| Bootstrap::new(seed, most).of(spread(30)).ci95;
        assert_eq!(interval(1, 30), interval(1, 80));
        assert_ne!(interval(1, 30), interval(2, 30));
    }

    #[test]
    fn one_patient_has_no_interval_and_none_has_no_value() {
        let bootstrap = Bootstrap::new(1, 1);
        let one = bootstrap.of(vec![Cluster { sum: 6.0, weight: 3.0, n: 9 }]);
        assert_eq!(one, Estimate { value: Some(2.0), ci95: None, n: 9 });
        assert_eq!(bootstrap.of(Vec::new()), Estimate::default());
    }
}
