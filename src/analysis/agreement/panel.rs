//! The statistics of any number of raters. A unit holds each rater's category, if they gave one.

use super::{midranks, ratio};

/// Krippendorff's alpha, with the ordinal distance or else the nominal one.
pub(super) fn alpha(units: &[Vec<Option<usize>>], categories: usize, ordered: bool) -> Option<f64> {
    // Only units with two labels or more can show agreement.
    let values = units.iter().map(|unit| unit.iter().flatten().copied().collect::<Vec<_>>());
    let pairable: Vec<Vec<usize>> = values.filter(|values| values.len() > 1).collect();
    let counts = counts(pairable.iter().flatten().copied(), categories);
    let ranks = midranks(&counts);
    let distance = |a: usize, b: usize| if ordered { (ranks[a] - ranks[b]).powi(2) } else { f64::from(a != b) };
    let disagreement_within = |values: &Vec<usize>| {
        let sum: f64 = values.iter().flat_map(|&a| values.iter().map(move |&b| distance(a, b))).sum();
        sum / (values.len() - 1) as f64
    };
    let observed: f64 = pairable.iter().map(disagreement_within).sum();
    let all_pairs = (0..categories).flat_map(|a| (0..categories).map(move |b| (a, b)));
    let by_chance: f64 = all_pairs.map(|(a, b)| counts[a] * counts[b] * distance(a, b)).sum();
    let labels: f64 = counts.iter().sum();
    Some(1.0 - ratio(observed * (labels - 1.0), by_chance)?)
}

/// Kendall's W, corrected for ties, over the units that every rater labelled.
pub(super) fn kendall_w(units: &[Vec<Option<usize>>], categories: usize) -> Option<f64> {
    let complete: Vec<Vec<usize>> = units.iter().filter_map(|unit| unit.iter().copied().collect()).collect();
    let raters = complete.first()?.len();
    if raters < 2 {
        return None;
    }
    let ranks_of = |rater: usize| midranks(&counts(complete.iter().map(|unit| unit[rater]), categories));
    let ranks: Vec<Vec<f64>> = (0..raters).map(ranks_of).collect();
    let mut between = 0.0;
    let mut total = 0.0;
    for unit in &complete {
        let given = || unit.iter().zip(&ranks).map(|(&category, ranks)| ranks[category]);
        between += given().sum::<f64>().powi(2);
        total += given().map(|rank| rank * rank).sum::<f64>();
    }
    ratio(between, raters as f64 * total)
}

fn counts(values: impl Iterator<Item = usize>, categories: usize) -> Vec<f64> {
    let mut counts = vec![0.0; categories];
    for category in values {
        counts[category] += 1.0;
    }
    counts
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::agreement::assert_near;

    fn units() -> Vec<Vec<Option<usize>>> {
        let unit = |labels: &str| labels.chars().map(|c| c.to_digit(10).map(|digit| digit as usize - 1)).collect();
        "11.1 2232 3333 3333 2222 1234 4444 1121 2222 .555 ..11 .3..".split(' ').map(unit).collect()
    }

    #[test]
    fn alpha_matches_the_krippendorff_package() {
        assert_near(alpha(&units(), 5, false), 0.743421052631579);
        assert_near(alpha(&units(), 5, true), 0.8153875037548814);
    }

    #[test]
    fn w_matches_the_friedman_statistic_of_scipy() {
        assert_near(kendall_w(&units(), 5), 0.7943143812709027);
    }

    #[test]
    fn one_class_leaves_both_undefined() {
        let same = vec![vec![Some(1); 3]; 4];
        assert_eq!([alpha(&same, 2, true), kendall_w(&same, 2), alpha(&[], 2, false)], [None; 3]);
    }
}
