//! One rater beside another, with intervals that resample items.

use indexmap::IndexSet;
use rand::RngExt;
use serde::Serialize;

use super::confusion::Confusion;
use super::criterion::Answers;
use super::labels::Rater;
use crate::draw;

const DRAWS: usize = 2000;

/// Criteria on one scale, whose labels are counted together.
pub(super) struct Pool<'a> {
    pub criteria: Vec<usize>,
    pub answers: &'a Answers,
}

/// A statistic is None where it is undefined, or does not suit the scale.
#[derive(Debug, Clone, Serialize)]
pub(super) struct Comparison {
    pub rater: String,
    pub reference: String,
    pub judge: bool,
    /// The labels that both gave.
    pub n: usize,
    pub agreement: Option<f64>,
    pub kappa: Option<f64>,
    pub kappa_ci95: Option<[f64; 2]>,
    pub ac1: Option<f64>,
    pub ac1_ci95: Option<[f64; 2]>,
    pub quadratic_kappa: Option<f64>,
    pub quadratic_kappa_ci95: Option<[f64; 2]>,
    pub tau_b: Option<f64>,
    pub spearman: Option<f64>,
    pub macro_f1: Option<f64>,
    /// How often the reference said yes. Precision, recall and F1 are those of a yes.
    pub positives: Option<usize>,
    pub precision: Option<f64>,
    pub recall: Option<f64>,
    pub f1: Option<f64>,
}

/// One comparison for each pool.
pub(super) fn compare(rater: &Rater, reference: &Rater, pools: &[Pool]) -> Vec<Comparison> {
    let shared = reference.labels.iter().filter_map(|(item, theirs)| Some((theirs, rater.labels.get(item)?)));
    let shared: Vec<_> = shared.filter(|(theirs, ours)| theirs.keys().any(|at| ours.contains_key(at))).collect();
    let sample = |pool: &Pool| {
        let mut sample = Sample { categories: pool.answers.count(), ..Sample::default() };
        for (item, (theirs, ours)) in shared.iter().enumerate() {
            for pair in pool.criteria.iter().filter_map(|at| Some((*theirs.get(at)?, *ours.get(at)?))) {
                sample.labels.push((item, sample.pairs.insert_full(pair).0));
            }
        }
        sample
    };
    let mut samples: Vec<Sample> = pools.iter().map(sample).collect();
    let mut stream = draw::stream(0, "agreement");
    // One item, drawn again and again, would give an interval of no width.
    for _ in 0..if shared.len() > 1 { DRAWS } else { 0 } {
        let mut weights = vec![0.0; shared.len()];
        (0..shared.len()).for_each(|_| weights[stream.random_range(0..shared.len() as u32) as usize] += 1.0);
        samples.iter_mut().for_each(|sample| sample.draw(&weights));
    }
    let summarise = |(sample, pool): (Sample, &Pool)| {
        let table = Confusion::of(sample.categories, sample.labels.iter().map(|label| sample.pairs[label.1]));
        let (ordered, binary) = (pool.answers.is_ordered(), *pool.answers == Answers::YesNo);
        let [kappa_ci95, ac1_ci95, quadratic] = sample.drawn.map(interval);
        Comparison {
            rater: rater.name.clone(),
            reference: reference.name.clone(),
            judge: rater.judge,
            n: table.total(),
            agreement: table.observed(),
            kappa: table.kappa(),
            kappa_ci95,
            ac1: table.ac1(),
            ac1_ci95,
            quadratic_kappa: table.quadratic_kappa().filter(|_| ordered),
            quadratic_kappa_ci95: quadratic.filter(|_| ordered),
            tau_b: table.tau_b().filter(|_| ordered),
            spearman: table.spearman().filter(|_| ordered),
            macro_f1: table.macro_f1(),
            positives: binary.then(|| table.support(1)),
            precision: binary.then(|| table.precision(1)).flatten(),
            recall: binary.then(|| table.recall(1)).flatten(),
            f1: binary.then(|| table.f1(1)).flatten(),
        }
    };
    samples.into_iter().zip(pools).map(summarise).collect()
}

#[derive(Default)]
struct Sample {
    categories: usize,
    pairs: IndexSet<(usize, usize)>,
    /// The item, and the index of its pair of categories.
    labels: Vec<(usize, usize)>,
    /// Kappa, AC1 and quadratic kappa, from each draw in which they were defined.
    drawn: [Vec<f64>; 3],
}

impl Sample {
    fn draw(&mut self, weights: &[f64]) {
        let mut cells: Vec<_> = self.pairs.iter().map(|&pair| (pair, 0.0)).collect();
        for &(item, pair) in &self.labels {
            cells[pair].1 += weights[item];
        }
        let table = Confusion::new(self.categories, cells);
        for (drawn, value) in self.drawn.iter_mut().zip([table.kappa(), table.ac1(), table.quadratic_kappa()]) {
            drawn.extend(value);
        }
    }
}

/// The middle 95%. There is none if over a tenth of the draws were undefined.
fn interval(mut drawn: Vec<f64>) -> Option<[f64; 2]> {
    drawn.sort_by(f64::total_cmp);
    let tail = drawn.len() / 40;
    (10 * drawn.len() >= 9 * DRAWS).then(|| [drawn[tail], drawn[drawn.len() - 1 - tail]])
}
