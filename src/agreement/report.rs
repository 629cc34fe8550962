//! Each rater beside the reference, and people beside each other, pooled and by criterion.

use std::fmt;

use serde::Serialize;

use super::compare::{Comparison, Pool, compare};
use super::criterion::Answers;
use super::labels::{Answered, Labels, Rater};
use super::panel::{alpha, kendall_w};
use crate::error::{Error, Result};
use crate::text::{printable, table};

/// With more people than this, their pairs are too many to read, and alpha speaks for them.
const MOST_PAIRED: usize = 12;

#[derive(Debug, Serialize)]
pub(crate) struct Agreement {
    reference: String,
    rubric: Option<String>,
    /// The criteria on the commonest scale. Kappa over mixed scales would give credit for telling the scales apart.
    pooled_over: Vec<String>,
    #[serde(flatten)]
    pooled: Section,
    criteria: Vec<ByCriterion>,
    /// The raters whom alpha and W are about: all but judges and jurors.
    panel: Vec<String>,
    notes: Vec<String>,
}

#[derive(Debug, Serialize)]
struct ByCriterion {
    criterion: String,
    #[serde(flatten)]
    section: Section,
}

#[derive(Debug, Serialize)]
struct Section {
    /// Each against the reference.
    raters: Vec<Comparison>,
    /// The rest of the panel, against each other.
    pairs: Vec<Comparison>,
    alpha: Option<f64>,
    kendall_w: Option<f64>,
    #[serde(skip)]
    answers: Answers,
}

impl Agreement {
    pub fn new(labels: &Labels, reference: &str) -> Result<Self> {
        let reference = &labels.raters[labels.find(reference)?];
        let others: Vec<&Rater> = labels.raters.values().filter(|rater| rater.name != reference.name).collect();
        let pools = pools(labels, reference, &others);
        let panel: Vec<&Rater> = labels.raters.values().filter(|rater| !rater.judge).collect();
        let mut sections: Vec<Section> = pools.iter().map(|pool| Section::new(labels, &panel, pool)).collect();
        for rater in &others {
            let found = compare(rater, reference, &pools);
            sections.iter_mut().zip(found).for_each(|(section, found)| section.raters.push(found));
        }
        let people: Vec<&&Rater> = others.iter().filter(|rater| !rater.judge).collect();
        for (at, first) in people.iter().enumerate().filter(|_| people.len() <= MOST_PAIRED) {
            for second in people.iter().skip(at + 1) {
                let found = sections.iter_mut().zip(compare(second, first, &pools));
                found.filter(|(_, found)| found.n > 0).for_each(|(section, found)| section.pairs.push(found));
            }
        }
        let names = |pool: &Pool| pool.criteria.iter().map(|&at| labels.criteria[at].name.clone()).collect::<Vec<_>>();
        let mut sections = pools.iter().map(names).zip(sections);
        let (pooled_over, pooled) = sections.next().ok_or_else(|| {
            let name = printable(&reference.name);
            Error::invalid(format!("no other rater labelled what `{name}` did; add their labels, or --run DIR"))
        })?;
        Ok(Self {
            reference: reference.name.clone(),
            rubric: labels.rubric.as_ref().map(|rubric| rubric.name.clone()),
            pooled_over,
            pooled,
            criteria: sections.map(|(name, section)| ByCriterion { criterion: name.concat(), section }).collect(),
            panel: panel.iter().map(|rater| rater.name.clone()).collect(),
            notes: notes(labels, reference, &others),
        })
    }
}

/// First the pool of the commonest scale, then each criterion alone. Empty if the raters share no label.
fn pools<'a>(labels: &'a Labels, reference: &Rater, others: &[&Rater]) -> Vec<Pool<'a>> {
    let has = |rater: &Rater, item, at| rater.labels.get(item).is_some_and(|given| given.contains_key(&at));
    let shared = |&at: &usize| {
        reference.labels.keys().any(|item| has(reference, item, at) && others.iter().any(|other| has(other, item, at)))
    };
    let used: Vec<usize> = (0..labels.criteria.len()).filter(shared).collect();
    let alone = |&at: &usize| Pool { criteria: vec![at], answers: &labels.criteria[at].answers };
    let with_its_like = |pool: Pool<'a>| Pool {
        criteria: used.iter().copied().filter(|&at| labels.criteria[at].answers == *pool.answers).collect(),
        ..pool
    };
    let commonest = used.iter().rev().map(alone).map(with_its_like).max_by_key(|pool| pool.criteria.len());
    commonest.into_iter().chain(used.iter().map(alone)).collect()
}

fn notes(labels: &Labels, reference: &Rater, others: &[&Rater]) -> Vec<String> {
    let mut notes = Vec::new();
    let (items, matched) = (labels.items.len(), labels.matched.len());
    if (1..items).contains(&matched) {
        notes.push(format!("The run has verdicts on only {matched} of the {items} labelled items."));
    }
    if labels.failed_verdicts > 0 {
        notes.push(format!("Failed verdicts left out: {}.", labels.failed_verdicts));
    }
    let lacking = |rater: &Rater, other: &Rater| {
        let unshared = |(item, given): (_, &Answered)| {
            given.keys().filter(|at| other.labels.get(item).is_none_or(|theirs| !theirs.contains_key(at))).count()
        };
        rater.labels.iter().map(unshared).sum::<usize>()
    };
    for other in others {
        let missing = lacking(reference, other);
        if missing > 0 {
            notes.push(format!("{} lacks {missing} of the labels that {} gave.", other.name, reference.name));
        }
    }
    for criterion in labels.criteria.iter().filter(|criterion| criterion.item.is_none()) {
        if let Answers::Unordered(names) = &criterion.answers {
            notes.push(format!("{} was read as unordered categories: {:.200}.", criterion.name, names.join(", ")));
        }
    }
    notes
}

impl Section {
    fn new(labels: &Labels, panel: &[&Rater], pool: &Pool) -> Self {
        let unit = |item, at| panel.iter().map(|rater| rater.labels.get(&item)?.get(at).copied()).collect();
        let items = 0..labels.items.len();
        let units: Vec<Vec<_>> = items.flat_map(|item| pool.criteria.iter().map(move |at| unit(item, at))).collect();
        let (categories, ordered) = (pool.answers.count(), pool.answers.is_ordered());
        Self {
            raters: Vec::new(),
            pairs: Vec::new(),
            alpha: alpha(&units, categories, ordered),
            kendall_w: kendall_w(&units, categories).filter(|_| ordered),
            answers: pool.answers.clone(),
        }
    }

    fn header(&self) -> Vec<String> {
        let particular: &[&str] = match self.answers {
            Answers::YesNo => &["yes", "precision", "recall", "F1"],
            Answers::Levels(_) | Answers::Range { .. } => &["quadratic", "95% interval", "tau-b", "rho", "macro-F1"],
            Answers::Unordered(_) => &["macro-F1"],
        };
        let common = ["rater", "against", "n", "kappa", "95% interval", "AC1"];
        common.iter().chain(particular).map(|&name| name.to_owned()).collect()
    }

    fn row(&self, found: &Comparison) -> Vec<String> {
        let interval = |ends: Option<[f64; 2]>| ends.map_or("n/a".into(), |[a, b]| format!("{a:.2} to {b:.2}"));
        let mut row = vec![found.rater.clone(), found.reference.clone(), found.n.to_string()];
        row.extend([number(found.kappa), interval(found.kappa_ci95), number(found.ac1)]);
        match self.answers {
            Answers::YesNo => {
                row.push(found.positives.unwrap_or(0).to_string());
                row.extend([found.precision, found.recall, found.f1].map(number));
            }
            Answers::Levels(_) | Answers::Range { .. } => {
                row.extend([number(found.quadratic_kappa), interval(found.quadratic_kappa_ci95)]);
                row.extend([found.tau_b, found.spearman, found.macro_f1].map(number));
            }
            Answers::Unordered(_) => row.push(number(found.macro_f1)),
        }
        row
    }

    /// Judges come first, so that the people's rows stand together under them.
    fn show(&self, title: &str, has_panel: bool) -> String {
        let mut found: Vec<&Comparison> = self.raters.iter().chain(&self.pairs).collect();
        found.sort_by_key(|found| !found.judge);
        let rows: Vec<_> = [self.header()].into_iter().chain(found.iter().map(|found| self.row(found))).collect();
        let panel = format!("Panel: alpha {}, W {}\n", number(self.alpha), number(self.kendall_w));
        format!("{}\n{}{}\n", printable(title), table(&rows, &[1]), if has_panel { &panel } else { "" })
    }
}

fn number(value: Option<f64>) -> String {
    value.map_or("n/a".into(), |value| format!("{value:.3}"))
}

impl fmt::Display for Agreement {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let has_panel = self.panel.len() > 1;
        let mut text = String::new();
        if self.pooled_over.len() > 1 {
            text += &self.pooled.show(&format!("Pooled over {} criteria", self.pooled_over.len()), has_panel);
        }
        let (pooled, apart): (Vec<_>, Vec<_>) =
            self.criteria.iter().partition(|one| self.pooled_over.contains(&one.criterion));
        text.extend(apart.into_iter().chain(pooled).map(|one| one.section.show(&one.criterion, has_panel)));
        write!(f, "{text}")?;
        if has_panel {
            writeln!(f, "The panel is {}.", printable(&self.panel.join(", ")))?;
        }
        if text.contains("n/a") {
            writeln!(f, "n/a: undefined, because there are too few labels or they fall in one class only.")?;
        }
        self.notes.iter().try_for_each(|note| writeln!(f, "{}", printable(note)))
    }
}
