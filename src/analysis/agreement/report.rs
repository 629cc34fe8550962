//! Judges beside people, and people beside each other, pooled and by criterion.

use serde::Serialize;

use super::compare::{Comparison, Pairing, Pool, compare};
use super::criterion::Answers;
use super::headline::Headline;
use super::labels::{Labels, Rater};
use super::panel::{alpha, kendall_w};
use crate::base::error::{Error, Result};
use crate::base::text::printable;

/// With more people than this, their pairs are too many to read, and alpha speaks for them.
const MOST_PAIRED: usize = 12;

#[derive(Debug, Serialize)]
pub(crate) struct Agreement {
    /// None where the people are pooled.
    reference: Option<String>,
    pub rubric: Option<String>,
    /// One for each judge, where the people are pooled.
    pub summary: Vec<Headline>,
    /// The criteria on the commonest scale. Kappa over mixed scales would give credit for telling the scales apart.
    pub(super) pooled_over: Vec<String>,
    #[serde(flatten)]
    pub(super) pooled: Section,
    pub(super) criteria: Vec<ByCriterion>,
    /// The raters whom alpha and W are about: all but judges and jurors.
    pub(super) panel: Vec<String>,
    pub(super) notes: Vec<String>,
}

#[derive(Debug, Serialize)]
pub(super) struct ByCriterion {
    pub criterion: String,
    #[serde(flatten)]
    pub section: Section,
}

#[derive(Debug, Serialize)]
pub(super) struct Section {
    /// Each against the reference, or each judge against the people.
    pub raters: Vec<Comparison>,
    /// The rest of the panel, against each other.
    pub pairs: Vec<Comparison>,
    pub alpha: Option<f64>,
    pub kendall_w: Option<f64>,
    #[serde(skip)]
    pub answers: Answers,
}

/// Who is set beside whom.
struct Pairings<'a> {
    raters: Vec<Pairing<'a>>,
    people: Vec<Pairing<'a>>,
}

impl<'a> Pairings<'a> {
    fn pooled(labels: &'a Labels, panel: &[&'a Rater]) -> Self {
        let judges = labels.raters.values().filter(|rater| rater.judge);
        let raters = judges.map(|judge| Pairing::with_people(judge, panel)).collect();
        Self { raters, people: vec![Pairing::among(panel)] }
    }

    fn against(labels: &'a Labels, reference: &'a Rater) -> Self {
        let others: Vec<&Rater> = labels.raters.values().filter(|rater| rater.name != reference.name).collect();
        let rest: Vec<&Rater> = others.iter().copied().filter(|rater| !rater.judge).collect();
        let mut people = Vec::new();
        for (at, first) in rest.iter().enumerate().filter(|_| rest.len() <= MOST_PAIRED) {
            people.extend(rest.iter().skip(at + 1).map(|second| Pairing::of_two(second, first)));
        }
        Self { raters: others.iter().map(|rater| Pairing::of_two(rater, reference)).collect(), people }
    }
}

impl Agreement {
    /// With no `reference`, each judge is set beside all the people, and they beside each other.
    pub fn new(labels: &Labels, reference: Option<&str>) -> Result<Self> {
        let reference = reference.map(|name| labels.find(name)).transpose()?.map(|at| &labels.raters[at]);
        let panel: Vec<&Rater> = labels.raters.values().filter(|rater| !rater.judge).collect();
        let pairings = match reference {
            Some(reference) => Pairings::against(labels, reference),
            None => Pairings::pooled(labels, &panel),
        };
        let compared = pairings.raters.iter().chain(pairings.people.iter().filter(|_| reference.is_none()));
        let pools = pools(labels, &compared.collect::<Vec<_>>());
        let mut sections: Vec<Section> = pools.iter().map(|pool| Section::new(labels, &panel, pool)).collect();
        for pairing in &pairings.raters {
            let found = compare(labels, pairing, &pools);
            sections.iter_mut().zip(found).for_each(|(section, found)| section.raters.push(found));
        }
        for pairing in &pairings.people {
            let found = sections.iter_mut().zip(compare(labels, pairing, &pools));
            found.filter(|(_, found)| found.n > 0).for_each(|(section, found)| section.pairs.push(found));
        }
        let names = |pool: &Pool| pool.criteria.iter().map(|&at| labels.criteria[at].name.clone()).collect::<Vec<_>>();
        let mut sections = pools.iter().map(names).zip(sections);
        let (pooled_over, pooled) = sections.next().ok_or_else(|| nothing_shared(reference))?;
        let headline = |judge| Headline::new(labels, judge, &pairings.people[0], &pools[0]);
        Ok(Self {
            reference: reference.map(|reference| reference.name.clone()),
            rubric: labels.rubric.as_ref().map(|rubric| rubric.name.clone()),
            summary: pairings.raters.iter().filter(|_| reference.is_none()).map(headline).collect(),
            pooled_over,
            pooled,
            criteria: sections.map(|(name, section)| ByCriterion { criterion: name.concat(), section }).collect(),
            panel: panel.iter().map(|rater| rater.name.clone()).collect(),
            notes: notes(labels, reference.as_ref().map_or(&panel, std::slice::from_ref), &pairings.raters),
        })
    }
}

fn nothing_shared(reference: Option<&Rater>) -> Error {
    let problem = match reference {
        Some(reference) => format!("no other rater labelled what `{}` did", printable(&reference.name)),
        None => "no two raters labelled the same thing".to_owned(),
    };
    Error::invalid(format!("{problem}; add more labels, or --run DIR"))
}

/// First the pool of the commonest scale, then each criterion alone. Empty if the raters share no label.
fn pools<'a>(labels: &'a Labels, pairings: &[&Pairing]) -> Vec<Pool<'a>> {
    let pairs = || pairings.iter().flat_map(|pairing| &pairing.pairs);
    let shared = |&at: &usize| pairs().any(|pair| pair.categories(at).is_some());
    let used: Vec<usize> = (0..labels.criteria.len()).filter(shared).collect();
    let alone = |&at: &usize| Pool { criteria: vec![at], answers: &labels.criteria[at].answers };
    let with_its_like = |pool: Pool<'a>| Pool {
        criteria: used.iter().copied().filter(|&at| labels.criteria[at].answers == *pool.answers).collect(),
        ..pool
    };
    let commonest = used.iter().rev().map(alone).map(with_its_like).max_by_key(|pool| pool.criteria.len());
    commonest.into_iter().chain(used.iter().map(alone)).collect()
}

fn notes(labels: &Labels, references: &[&Rater], pairings: &[Pairing]) -> Vec<String> {
    let mut notes = Vec::new();
    let (items, matched) = (labels.items.len(), labels.matched.len());
    if (1..items).contains(&matched) {
        notes.push(format!("The run has verdicts on only {matched} of the {items} labelled items."));
    }
    if labels.failed_verdicts > 0 {
        notes.push(format!("Failed verdicts left out: {}.", labels.failed_verdicts));
    }
    let given: usize = references.iter().flat_map(|rater| rater.labels.values()).map(|given| given.len()).sum();
    for Pairing { rater, reference, pairs, .. } in pairings {
        let shared = pairs.iter().flat_map(|pair| pair.reference.keys().filter(|at| pair.rater.contains_key(at)));
        let missing = given - shared.count();
        if missing > 0 {
            notes.push(format!("{rater} lacks {missing} of the labels that {reference} gave."));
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
}
