//! The statistics of two raters, from the table of their labels. Each is None where it is undefined.

use super::{midranks, ratio};

/// Categories are positions on a scale, from 0. The first of a pair is the reference's.
pub(super) struct Confusion {
    cells: Vec<((usize, usize), f64)>,
    reference: Vec<f64>,
    rater: Vec<f64>,
    total: f64,
}

impl Confusion {
    /// Takes each pair of categories once, with its count.
    pub fn new(categories: usize, cells: Vec<((usize, usize), f64)>) -> Self {
        let mut reference = vec![0.0; categories];
        let mut rater = vec![0.0; categories];
        for &((a, b), count) in &cells {
            reference[a] += count;
            rater[b] += count;
        }
        Self { total: reference.iter().sum(), cells, reference, rater }
    }

    pub fn of(categories: usize, pairs: impl IntoIterator<Item = (usize, usize)>) -> Self {
        let mut cells = std::collections::BTreeMap::new();
        pairs.into_iter().for_each(|pair| *cells.entry(pair).or_default() += 1.0);
        Self::new(categories, cells.into_iter().collect())
    }

    pub fn total(&self) -> usize {
        self.total as usize
    }

    /// Sums a function of the reference's category and the rater's, over all the labels.
    fn sum(&self, of: impl Fn(usize, usize) -> f64) -> f64 {
        self.cells.iter().map(|&((a, b), count)| count * of(a, b)).sum()
    }

    fn margins(&self) -> impl Iterator<Item = (f64, f64)> {
        self.reference.iter().copied().zip(self.rater.iter().copied())
    }

    /// The share of labels that are the same.
    pub fn observed(&self) -> Option<f64> {
        ratio(self.sum(|a, b| f64::from(a == b)), self.total)
    }

    /// The observed agreement, on a scale where 0 is the agreement expected by `chance` and 1 is perfect.
    fn chance_corrected(&self, chance: f64) -> Option<f64> {
        ratio(self.observed()? - chance, 1.0 - chance)
    }

    /// Cohen's kappa.
    pub fn kappa(&self) -> Option<f64> {
        let chance = ratio(self.margins().map(|(a, b)| a * b).sum(), self.total.powi(2))?;
        self.chance_corrected(chance)
    }

    /// Distance is counted in steps of the whole scale, used or not.
    pub fn quadratic_kappa(&self) -> Option<f64> {
        let disagreement = self.sum(|a, b| a.abs_diff(b).pow(2) as f64);
        let squares = self.sum(|a, b| (a * a + b * b) as f64);
        let product_of_sums = self.sum(|a, _| a as f64) * self.sum(|_, b| b as f64);
        let chance_disagreement = squares - 2.0 * ratio(product_of_sums, self.total)?;
        Some(1.0 - ratio(disagreement, chance_disagreement)?)
    }

    /// Gwet's AC1.
    pub fn ac1(&self) -> Option<f64> {
        let both = 2.0 * self.total;
        let spread = ratio(self.margins().map(|(a, b)| (a + b) * (both - a - b)).sum(), both.powi(2))?;
        let chance = ratio(spread, self.reference.len() as f64 - 1.0)?;
        self.chance_corrected(chance)
    }

    /// Kendall's tau-b.
    pub fn tau_b(&self) -> Option<f64> {
        let sign = |a: usize, b: usize| f64::from(a.cmp(&b) as i8);
        let concordance = self.sum(|a, b| self.sum(|c, d| sign(a, c) * sign(b, d)));
        let untied = |counts: &[f64]| self.total.powi(2) - counts.iter().map(|count| count * count).sum::<f64>();
        ratio(concordance, (untied(&self.reference) * untied(&self.rater)).sqrt())
    }

    pub fn spearman(&self) -> Option<f64> {
        let x = midranks(&self.reference);
        let y = midranks(&self.rater);
        let xy = self.sum(|a, b| x[a] * y[b]);
        let xx = self.sum(|a, _| x[a].powi(2));
        let yy = self.sum(|_, b| y[b].powi(2));
        ratio(xy, (xx * yy).sqrt())
    }

    fn hits(&self, category: usize) -> f64 {
        self.sum(|a, b| f64::from(a == category && b == category))
    }

    /// How often the reference chose a category.
    pub fn support(&self, category: usize) -> usize {
        self.reference[category] as usize
    }

    pub fn precision(&self, category: usize) -> Option<f64> {
        ratio(self.hits(category), self.rater[category])
    }

    pub fn recall(&self, category: usize) -> Option<f64> {
        ratio(self.hits(category), self.reference[category])
    }

    pub fn f1(&self, category: usize) -> Option<f64> {
        ratio(2.0 * self.hits(category), self.reference[category] + self.rater[category])
    }

    /// The mean F1 of the categories that either rater used.
    pub fn macro_f1(&self) -> Option<f64> {
        let scores: Vec<f64> = (0..self.reference.len()).filter_map(|category| self.f1(category)).collect();
        ratio(scores.iter().sum(), scores.len() as f64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::agreement::assert_near;

    fn pairs() -> impl Iterator<Item = (usize, usize)> {
        [0, 0, 1, 3, 2, 0, 1, 1, 3, 0, 4, 4, 0, 1].into_iter().zip([0, 1, 1, 4, 1, 0, 0, 1, 3, 0, 3, 4, 2, 0])
    }

    #[test]
    fn the_kappas_and_macro_f1_match_scikit_learn() {
        let table = Confusion::of(5, pairs());
        assert_near(table.kappa(), 0.3287671232876711);
        assert_near(table.quadratic_kappa(), 0.8300970873786407);
        assert_near(table.macro_f1(), 0.42);
        let without_the_middle = Confusion::of(5, pairs().filter(|&(a, b)| a != 2 && b != 2));
        assert_near(without_the_middle.quadratic_kappa(), 0.9107142857142857);
    }

    #[test]
    fn the_rank_correlations_match_scipy() {
        assert_near(Confusion::of(5, pairs()).tau_b(), 0.6027397260273973);
        assert_near(Confusion::of(5, pairs()).spearman(), 0.7068557919621749);
    }

    fn lopsided() -> Confusion {
        Confusion::new(2, vec![((1, 1), 118.0), ((1, 0), 5.0), ((0, 1), 2.0)])
    }

    #[test]
    fn precision_recall_and_f1_match_scikit_learn() {
        assert_near(lopsided().precision(1), 0.9833333333333333);
        assert_near(lopsided().recall(1), 0.959349593495935);
        assert_near(lopsided().f1(1), 0.9711934156378601);
    }

    #[test]
    fn ac1_matches_the_irrcac_package() {
        assert_near(lopsided().ac1(), 0.940776337609);
        assert_near(Confusion::of(5, pairs()).ac1(), 0.385579937304);
    }

    #[test]
    fn one_class_leaves_kappa_undefined_and_no_labels_leave_everything_so() {
        let same = Confusion::of(4, [(3, 3); 7]);
        assert_eq!([same.kappa(), same.quadratic_kappa(), same.tau_b(), same.spearman(), same.recall(1)], [None; 5]);
        assert_near(same.ac1(), 1.0);
        let none = Confusion::of(2, []);
        assert_eq!([none.kappa(), none.quadratic_kappa(), none.ac1(), none.macro_f1()], [None; 4]);
    }
}
