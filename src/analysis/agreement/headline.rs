//! The few figures that say whether a judge sees what people see.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::compare::{Comparison, LabelPair, Pairing, Pool, compare};
use super::criterion::{Answers, Criterion};
use super::labels::Labels;
use super::ratio;
use crate::rubric::{Better, Metric};

/// One judge against all the people. A figure is None where the labels cannot give it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Headline {
    pub rater: String,
    /// How many of the people's ratings it was set beside.
    ratings: usize,
    conversations: usize,
    /// What `kappa` is of, such as `severity`.
    kappa_of: String,
    /// Quadratic-weighted, which for yes and no is Cohen's.
    kappa: Option<f64>,
    kappa_ci95: Option<[f64; 2]>,
    people_kappa: Option<f64>,
    /// Of the rubric's headline, over the same ratings on both sides.
    mean_weight: Option<Means>,
    /// The share of the people's flags that the judge also raised.
    recall: Option<f64>,
    precision: Option<f64>,
    /// The share of one person's flags that another also raised.
    people_recall: Option<f64>,
    /// The people's best first.
    counsellors: Vec<CounsellorMeans>,
    same_order: Option<bool>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Means {
    judge: f64,
    people: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct CounsellorMeans {
    name: String,
    #[serde(flatten)]
    means: Means,
}

impl Headline {
    /// `commonest` is the pool of the commonest scale, which stands in where no rubric says what is scored.
    pub(super) fn new(labels: &Labels, judge: &Pairing, people: &Pairing, commonest: &Pool) -> Self {
        let scored = scored_criteria(labels);
        let mut main = Pool { criteria: commonest.criteria.clone(), answers: commonest.answers };
        if let Some(answers) = scored.first().map(|&at| &labels.criteria[at].answers) {
            let criteria = scored.iter().copied().filter(|&at| labels.criteria[at].answers == *answers).collect();
            main = Pool { criteria, answers };
        }
        let kappa_of = match main.criteria[..] {
            [only] => labels.criteria[only].name.clone(),
            _ => "pooled".to_owned(),
        };
        let is_fault = |criterion: &Criterion| criterion.answers == Answers::YesNo && criterion.better == Better::Lower;
        let faults = (0..labels.criteria.len()).filter(|&at| is_fault(&labels.criteria[at])).collect();
        let pools = [main, Pool { criteria: faults, answers: &Answers::YesNo }];
        let [ours, theirs] = [judge, people].map(|pairing| compare(labels, pairing, &pools));
        let kappa = |found: &Comparison| found.quadratic_kappa.or(found.kappa);
        let counsellors = by_counsellor(labels, judge, &scored);
        Self {
            rater: judge.rater.clone(),
            ratings: judge.pairs.len(),
            conversations: judge.conversations(labels).1,
            kappa_of,
            kappa: kappa(&ours[0]),
            kappa_ci95: ours[0].quadratic_kappa_ci95.or(ours[0].kappa_ci95),
            people_kappa: kappa(&theirs[0]),
            mean_weight: means(labels, &judge.pairs, &scored),
            recall: ours[1].recall,
            precision: ours[1].precision,
            // F1 is the recall with each of two people taken in turn as the reference.
            people_recall: theirs[1].f1,
            same_order: (counsellors.len() > 1).then(|| same_order(&counsellors)),
            counsellors,
        }
    }

    /// Each figure's name and value.
    pub(super) fn figures(&self) -> Vec<(String, String)> {
        let beside =
            |people: Option<f64>| people.map_or(String::new(), |value| format!(", people with each other {value:.2}"));
        let interval = self.kappa_ci95.map_or(String::new(), |[low, high]| format!(" ({low:.2} to {high:.2})"));
        let kappa = self.kappa.map_or("undefined".to_owned(), |kappa| format!("{kappa:.2}"));
        let mut figures = vec![(format!("{} kappa", self.kappa_of), kappa + &interval + &beside(self.people_kappa))];
        if let Some(Means { judge, people }) = self.mean_weight {
            figures.push(("mean weight".into(), format!("{judge:.2}, people {people:.2}")));
        }
        if let Some(recall) = self.recall {
            let precision = self.precision.map_or(String::new(), |value| format!(" at precision {value:.2}"));
            figures.push(("issue recall".into(), format!("{recall:.2}{precision}{}", beside(self.people_recall))));
        }
        if let Some(same) = self.same_order {
            let order = if same { "the same as the people's" } else { "not the people's" };
            figures.push(("counsellor order".into(), order.into()));
        }
        figures
    }

    pub(super) fn basis(&self) -> String {
        format!("{} ratings in {} conversations", self.ratings, self.conversations)
    }

    /// A row for each counsellor under a header, or nothing if there are none to put in order.
    pub(super) fn counsellor_rows(&self) -> Vec<Vec<String>> {
        if self.same_order.is_none() {
            return Vec::new();
        }
        let header = vec!["mean weight".to_owned(), "people".to_owned(), self.rater.clone()];
        let row = |one: &CounsellorMeans| {
            vec![one.name.clone(), format!("{:.2}", one.means.people), format!("{:.2}", one.means.judge)]
        };
        [header].into_iter().chain(self.counsellors.iter().map(row)).collect()
    }

    pub fn sentence(&self) -> String {
        let figures: Vec<String> = self.figures().iter().map(|(name, value)| format!("{name} {value}")).collect();
        format!("{}; from {}", figures.join("; "), self.basis())
    }
}

/// The criteria whose mean is the rubric's headline.
fn scored_criteria(labels: &Labels) -> Vec<usize> {
    let Some(Metric::Mean { items, .. }) = labels.rubric.as_ref().and_then(|rubric| rubric.metrics.first()) else {
        return Vec::new();
    };
    (0..labels.criteria.len()).filter(|&at| items.contains(&labels.criteria[at].name)).collect()
}

/// What a category counts for in a mean.
fn weight(labels: &Labels, criterion: usize, category: usize) -> f64 {
    let criterion = &labels.criteria[criterion];
    let item = labels.rubric.as_ref().and_then(|rubric| rubric.item(&criterion.name));
    match (item.and_then(|item| item.levels().get(category)), &criterion.answers) {
        (Some(level), _) => level.weight,
        (None, Answers::Range { min, .. }) => *min as f64 + category as f64,
        (None, _) => category as f64,
    }
}

fn means<'a>(labels: &Labels, pairs: impl IntoIterator<Item = &'a LabelPair<'a>>, scored: &[usize]) -> Option<Means> {
    let [mut judge, mut people, mut count] = [0.0; 3];
    for pair in pairs {
        for &at in scored {
            let Some((theirs, ours)) = pair.categories(at) else { continue };
            people += weight(labels, at, theirs);
            judge += weight(labels, at, ours);
            count += 1.0;
        }
    }
    Some(Means { judge: ratio(judge, count)?, people: ratio(people, count)? })
}

fn by_counsellor(labels: &Labels, judge: &Pairing, scored: &[usize]) -> Vec<CounsellorMeans> {
    let mut grouped: BTreeMap<&str, Vec<&LabelPair>> = BTreeMap::new();
    for pair in &judge.pairs {
        if let Some(counsellor) = &labels.origins[pair.item].counsellor {
            grouped.entry(counsellor).or_default().push(pair);
        }
    }
    let row =
        |(name, pairs): (&str, _)| Some(CounsellorMeans { name: name.into(), means: means(labels, pairs, scored)? });
    let mut rows: Vec<CounsellorMeans> = grouped.into_iter().filter_map(row).collect();
    rows.sort_by(|a, b| a.means.people.total_cmp(&b.means.people));
    if labels.rubric.as_ref().is_some_and(|rubric| rubric.better == Better::Higher) {
        rows.reverse();
    }
    rows
}

/// Whether the judge parts every two counsellors that the people part, and the same way round.
fn same_order(counsellors: &[CounsellorMeans]) -> bool {
    let agree = |a: Means, b: Means| a.people >= b.people || a.judge < b.judge;
    counsellors.iter().all(|a| counsellors.iter().all(|b| agree(a.means, b.means)))
}
