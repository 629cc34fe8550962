//! Raters beside each other, with intervals that resample conversations.

use indexmap::{IndexMap, IndexSet};
use rand::RngExt;
use serde::Serialize;

use super::confusion::Confusion;
use super::criterion::Answers;
use super::labels::{Answered, Labels, Rater};
use crate::base::draw;

const DRAWS: usize = 2000;
/// Drawing again from fewer gives an interval that is far too narrow.
const FEWEST_CONVERSATIONS: usize = 5;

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

/// The labels of one rater or several, each set beside another's labels on the same item.
pub(super) struct Pairing<'a> {
    pub rater: String,
    pub reference: String,
    pub judge: bool,
    pub pairs: Vec<LabelPair<'a>>,
}

pub(super) struct LabelPair<'a> {
    pub item: usize,
    pub reference: &'a Answered,
    pub rater: &'a Answered,
}

impl<'a> Pairing<'a> {
    /// What stands for all the people as a reference, or as raters.
    const PEOPLE: &'static str = "people";

    pub fn of_two(rater: &'a Rater, reference: &'a Rater) -> Self {
        let pairs = label_pairs(rater, reference).collect();
        Self { rater: rater.name.clone(), reference: reference.name.clone(), judge: rater.judge, pairs }
    }

    /// A judge beside every person's labels.
    pub fn with_people(judge: &'a Rater, people: &[&'a Rater]) -> Self {
        let pairs = people.iter().flat_map(|person| label_pairs(judge, person)).collect();
        Self { rater: judge.name.clone(), reference: Self::PEOPLE.into(), judge: true, pairs }
    }

    /// Every two people once, with the earlier name as the reference.
    pub fn among(people: &[&'a Rater]) -> Self {
        let mut pairs = Vec::new();
        for (at, first) in people.iter().enumerate() {
            pairs.extend(people.iter().skip(at + 1).flat_map(|second| label_pairs(second, first)));
        }
        Self { rater: Self::PEOPLE.into(), reference: "each other".into(), judge: false, pairs }
    }

    /// Each pair's conversation as a number from 0, and how many there are. An item of unknown origin is its own.
    pub fn conversations(&self, labels: &Labels) -> (Vec<usize>, usize) {
        let mut seen = IndexSet::new();
        let number = |pair: &LabelPair| {
            let conversation = labels.origins[pair.item].conversation.as_ref().ok_or(pair.item);
            seen.insert_full(conversation).0
        };
        let numbers = self.pairs.iter().map(number).collect();
        (numbers, seen.len())
    }
}

fn label_pairs<'a>(rater: &'a Rater, reference: &'a Rater) -> impl Iterator<Item = LabelPair<'a>> {
    let pair = |(&item, reference)| Some(LabelPair { item, reference, rater: rater.labels.get(&item)? });
    reference.labels.iter().filter_map(pair).filter(|pair| pair.reference.keys().any(|at| pair.rater.contains_key(at)))
}

impl LabelPair<'_> {
    /// The reference's category and the rater's, if both gave one.
    pub fn categories(&self, criterion: usize) -> Option<(usize, usize)> {
        Some((*self.reference.get(&criterion)?, *self.rater.get(&criterion)?))
    }
}

/// One comparison for each pool.
pub(super) fn compare(labels: &Labels, pairing: &Pairing, pools: &[Pool]) -> Vec<Comparison> {
    let (conversation_of, conversations) = pairing.conversations(labels);
    let sample = |pool: &Pool| {
        let mut sample = Sample { categories: pool.answers.count(), ..Sample::default() };
        for (pair, &conversation) in pairing.pairs.iter().zip(&conversation_of) {
            for categories in pool.criteria.iter().filter_map(|&at| pair.categories(at)) {
                let index = sample.pairs.insert_full(categories).0;
                *sample.counts.entry((conversation, index)).or_default() += 1.0;
            }
        }
        sample
    };
    let mut samples: Vec<Sample> = pools.iter().map(sample).collect();
    let mut stream = draw::stream(0, "agreement");
    for _ in 0..if conversations >= FEWEST_CONVERSATIONS { DRAWS } else { 0 } {
        let mut weights = vec![0.0; conversations];
        (0..conversations).for_each(|_| weights[stream.random_range(0..conversations as u32) as usize] += 1.0);
        samples.iter_mut().for_each(|sample| sample.draw(&weights));
    }
    let summarise = |(sample, pool): (Sample, &Pool)| {
        let table = sample.table(&vec![1.0; conversations]);
        let (ordered, binary) = (pool.answers.is_ordered(), *pool.answers == Answers::YesNo);
        let [kappa_ci95, ac1_ci95, quadratic] = sample.drawn.map(interval);
        Comparison {
            rater: pairing.rater.clone(),
            reference: pairing.reference.clone(),
            judge: pairing.judge,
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
    /// By conversation, and the index of a pair of categories.
    counts: IndexMap<(usize, usize), f64>,
    /// Kappa, AC1 and quadratic kappa, from each draw in which they were defined.
    drawn: [Vec<f64>; 3],
}

impl Sample {
    /// `weights` says how often each conversation counts.
    fn table(&self, weights: &[f64]) -> Confusion {
        let mut cells: Vec<_> = self.pairs.iter().map(|&pair| (pair, 0.0)).collect();
        for (&(conversation, pair), count) in &self.counts {
            cells[pair].1 += weights[conversation] * count;
        }
        Confusion::new(self.categories, cells)
    }

    fn draw(&mut self, weights: &[f64]) {
        let table = self.table(weights);
        for (drawn, value) in self.drawn.iter_mut().zip([table.kappa(), table.ac1(), table.quadratic_kappa()]) {
            drawn.extend(value);
        }
    }
}

/// The middle 95%. There is none if over a tenth of the draws were undefined, or if they are all alike.
fn interval(mut drawn: Vec<f64>) -> Option<[f64; 2]> {
    drawn.sort_by(f64::total_cmp);
    let tail = drawn.len() / 40;
    (10 * drawn.len() >= 9 * DRAWS)
        .then(|| [drawn[tail], drawn[drawn.len() - 1 - tail]])
        .filter(|[low, high]| low < high)
}
