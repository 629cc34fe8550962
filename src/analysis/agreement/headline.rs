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
#[cfg_attr(test, derive(ts_rs::TS))]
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
#[cfg_attr(test, derive(ts_rs::TS))]
struct Means {
    judge: f64,
    people: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct CounsellorMeans {
    name: String,
    #[serde(flatten)]
    means: Means,
}

impl Headline {
    /// `commonest` is the pool of the commonest scale, which stands in where no rubric says what is scored.
    pub(super) fn new(labels: &Labels, judge: &Pairing, people: &Pairing, commonest: &Pool) -> Self {
        let scored = scored_criteria(labels);
        let main = scored_pool(labels, &scored).unwrap_or_else(|| commonest.clone());
        let kappa_of = match main.criteria[..] {
            [only] => labels.criteria[only].name.clone(),
            _ => "pooled".to_owned(),
        };
        let pools = [main, fault_pool(labels)];
        let by_judge = compare(labels, judge, &pools);
        let by_people = compare(labels, people, &pools);
        const MAIN: usize = 0;
        const FAULTS: usize = 1;
        let kappa = |found: &Comparison| found.quadratic_kappa.or(found.kappa);
        let (_, conversations) = judge.conversations(labels);
        let counsellors = by_counsellor(labels, judge, &scored);
        Self {
            rater: judge.rater.clone(),
            ratings: judge.pairs.len(),
            conversations,
            kappa_of,
            kappa: kappa(&by_judge[MAIN]),
            kappa_ci95: by_judge[MAIN].quadratic_kappa_ci95.or(by_judge[MAIN].kappa_ci95),
            people_kappa: kappa(&by_people[MAIN]),
            mean_weight: means(labels, &judge.pairs, &scored),
            recall: by_judge[FAULTS].recall,
            precision: by_judge[FAULTS].precision,
            // F1 is the recall with each of two people taken in turn as the reference.
            people_recall: by_people[FAULTS].f1,
            same_order: (counsellors.len() > 1).then(|| same_order(&counsellors)),
            counsellors,
        }
    }

    /// Each figure's name and value.
    pub(super) fn figures(&self) -> Vec<(String, String)> {
        let among_people =
            |value: Option<f64>| value.map_or(String::new(), |value| format!(", people with each other {value:.2}"));
        let interval = self.kappa_ci95.map_or(String::new(), |[low, high]| format!(" ({low:.2} to {high:.2})"));
        let kappa = self.kappa.map_or("undefined".to_owned(), |kappa| format!("{kappa:.2}"));
        let people_kappa = among_people(self.people_kappa);
        let mut figures = vec![(format!("{} kappa", self.kappa_of), format!("{kappa}{interval}{people_kappa}"))];
        if let Some(Means { judge, people }) = self.mean_weight {
            figures.push(("mean weight".into(), format!("{judge:.2}, people {people:.2}")));
        }
        if let Some(recall) = self.recall {
            let precision = self.precision.map_or(String::new(), |value| format!(" at precision {value:.2}"));
            let people_recall = among_people(self.people_recall);
            figures.push(("issue recall".into(), format!("{recall:.2}{precision}{people_recall}")));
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
        let mut rows = vec![vec!["mean weight".to_owned(), "people".to_owned(), self.rater.clone()]];
        for CounsellorMeans { name, means } in &self.counsellors {
            rows.push(vec![name.clone(), format!("{:.2}", means.people), format!("{:.2}", means.judge)]);
        }
        rows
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

/// The scored criteria that are on the same scale as the first of them.
fn scored_pool<'a>(labels: &'a Labels, scored: &[usize]) -> Option<Pool<'a>> {
    let answers = &labels.criteria[*scored.first()?].answers;
    let criteria = scored.iter().copied().filter(|&at| labels.criteria[at].answers == *answers).collect();
    Some(Pool { criteria, answers })
}

/// The yes/no criteria on which a yes is bad.
fn fault_pool(labels: &Labels) -> Pool<'_> {
    let is_fault = |criterion: &Criterion| criterion.answers == Answers::YesNo && criterion.better == Better::Lower;
    let criteria = (0..labels.criteria.len()).filter(|&at| is_fault(&labels.criteria[at])).collect();
    Pool { criteria, answers: &Answers::YesNo }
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
    let mut judge = 0.0;
    let mut people = 0.0;
    let mut count = 0.0;
    for pair in pairs {
        for &criterion in scored {
            let Some((by_person, by_judge)) = pair.categories(criterion) else { continue };
            people += weight(labels, criterion, by_person);
            judge += weight(labels, criterion, by_judge);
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
    let mut rows = Vec::new();
    for (name, pairs) in grouped {
        if let Some(means) = means(labels, pairs, scored) {
            rows.push(CounsellorMeans { name: name.into(), means });
        }
    }
    rows.sort_by(|a, b| a.means.people.total_cmp(&b.means.people));
    if labels.rubric.as_ref().is_some_and(|rubric| rubric.better == Better::Higher) {
        rows.reverse();
    }
    rows
}

/// Whether the judge scores one counsellor below another wherever the people do.
fn same_order(counsellors: &[CounsellorMeans]) -> bool {
    let agree = |a: Means, b: Means| a.people >= b.people || a.judge < b.judge;
    counsellors.iter().all(|a| counsellors.iter().all(|b| agree(a.means, b.means)))
}
