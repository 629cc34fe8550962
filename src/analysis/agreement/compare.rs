//! Agreement between two raters, with intervals from a bootstrap over conversations.

use indexmap::{IndexMap, IndexSet};
use rand::RngExt;
use serde::Serialize;

use super::confusion::Confusion;
use super::criterion::Answers;
use super::labels::{Answered, Labels, Rater};
use crate::base::draw;

const RESAMPLES: usize = 2000;
/// A bootstrap over fewer gives an interval that is far too narrow.
const FEWEST_CONVERSATIONS: usize = 5;

/// Criteria on one scale, whose labels are counted together.
#[derive(Clone)]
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
        let pairs = label_pairs(rater, reference);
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

    /// Each pair's conversation as a number from 0, and how many conversations there are. An item of unknown origin
    /// counts as a conversation of its own.
    pub fn conversations(&self, labels: &Labels) -> (Vec<usize>, usize) {
        let mut seen = IndexSet::new();
        let mut numbers = Vec::new();
        for pair in &self.pairs {
            let conversation_or_item = labels.origins[pair.item].conversation.as_ref().ok_or(pair.item);
            let (number, _) = seen.insert_full(conversation_or_item);
            numbers.push(number);
        }
        (numbers, seen.len())
    }
}

/// The items on which both answered at least one of the same criteria.
fn label_pairs<'a>(rater: &'a Rater, reference: &'a Rater) -> Vec<LabelPair<'a>> {
    let mut pairs = Vec::new();
    for (&item, reference_answers) in &reference.labels {
        let Some(rater_answers) = rater.labels.get(&item) else { continue };
        if reference_answers.keys().any(|criterion| rater_answers.contains_key(criterion)) {
            pairs.push(LabelPair { item, reference: reference_answers, rater: rater_answers });
        }
    }
    pairs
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
    let mut samples: Vec<Sample> = pools.iter().map(|pool| Sample::new(pairing, &conversation_of, pool)).collect();
    if conversations >= FEWEST_CONVERSATIONS {
        let mut stream = draw::stream(0, "agreement");
        for _ in 0..RESAMPLES {
            let weights = resample(&mut stream, conversations);
            for sample in &mut samples {
                sample.add_resample(&weights);
            }
        }
    }
    samples.into_iter().map(|sample| sample.into_comparison(pairing, conversations)).collect()
}

/// Draws as many conversations as there are, with replacement, and returns how often each was drawn.
fn resample(stream: &mut draw::Stream, conversations: usize) -> Vec<f64> {
    let mut weights = vec![0.0; conversations];
    for _ in 0..conversations {
        let drawn = stream.random_range(0..conversations as u32);
        weights[drawn as usize] += 1.0;
    }
    weights
}

/// One pool's labels, counted by conversation, and its statistics in the resamples so far.
struct Sample<'a> {
    answers: &'a Answers,
    /// The pairs of categories that occur: the reference's, and the rater's.
    pairs: IndexSet<(usize, usize)>,
    /// By conversation, and index in `pairs`.
    counts: IndexMap<(usize, usize), f64>,
    /// These three have a value for each resample in which the statistic was defined.
    kappas: Vec<f64>,
    ac1s: Vec<f64>,
    quadratic_kappas: Vec<f64>,
}

impl<'a> Sample<'a> {
    fn new(pairing: &Pairing, conversation_of: &[usize], pool: &Pool<'a>) -> Self {
        let mut pairs = IndexSet::new();
        let mut counts = IndexMap::new();
        for (pair, &conversation) in pairing.pairs.iter().zip(conversation_of) {
            for categories in pool.criteria.iter().filter_map(|&criterion| pair.categories(criterion)) {
                let (index, _) = pairs.insert_full(categories);
                *counts.entry((conversation, index)).or_default() += 1.0;
            }
        }
        Self {
            answers: pool.answers,
            pairs,
            counts,
            kappas: Vec::new(),
            ac1s: Vec::new(),
            quadratic_kappas: Vec::new(),
        }
    }

    /// `weights` says how often each conversation counts.
    fn table(&self, weights: &[f64]) -> Confusion {
        let mut cells: Vec<_> = self.pairs.iter().map(|&pair| (pair, 0.0)).collect();
        for (&(conversation, pair), count) in &self.counts {
            cells[pair].1 += weights[conversation] * count;
        }
        Confusion::new(self.answers.count(), cells)
    }

    fn add_resample(&mut self, weights: &[f64]) {
        let table = self.table(weights);
        self.kappas.extend(table.kappa());
        self.ac1s.extend(table.ac1());
        self.quadratic_kappas.extend(table.quadratic_kappa());
    }

    fn into_comparison(self, pairing: &Pairing, conversations: usize) -> Comparison {
        const YES: usize = 1;
        let table = self.table(&vec![1.0; conversations]);
        let if_ordered = |statistic| if self.answers.is_ordered() { statistic } else { None };
        let is_yes_no = *self.answers == Answers::YesNo;
        Comparison {
            rater: pairing.rater.clone(),
            reference: pairing.reference.clone(),
            judge: pairing.judge,
            n: table.total(),
            agreement: table.observed(),
            kappa: table.kappa(),
            kappa_ci95: percentile_interval(self.kappas),
            ac1: table.ac1(),
            ac1_ci95: percentile_interval(self.ac1s),
            quadratic_kappa: if_ordered(table.quadratic_kappa()),
            quadratic_kappa_ci95: if self.answers.is_ordered() {
                percentile_interval(self.quadratic_kappas)
            } else {
                None
            },
            tau_b: if_ordered(table.tau_b()),
            spearman: if_ordered(table.spearman()),
            macro_f1: table.macro_f1(),
            positives: is_yes_no.then(|| table.support(YES)),
            precision: if is_yes_no { table.precision(YES) } else { None },
            recall: if is_yes_no { table.recall(YES) } else { None },
            f1: if is_yes_no { table.f1(YES) } else { None },
        }
    }
}

/// The middle 95%. None if the statistic was undefined in over a tenth of the resamples, or if it does not vary.
fn percentile_interval(mut values: Vec<f64>) -> Option<[f64; 2]> {
    if 10 * values.len() < 9 * RESAMPLES {
        return None;
    }
    values.sort_by(f64::total_cmp);
    let tail = values.len() / 40;
    let low = values[tail];
    let high = values[values.len() - 1 - tail];
    (low < high).then_some([low, high])
}
