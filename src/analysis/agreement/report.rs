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
        if rest.len() <= MOST_PAIRED {
            for (at, first) in rest.iter().enumerate() {
                people.extend(rest.iter().skip(at + 1).map(|second| Pairing::of_two(second, first)));
            }
        }
        Self { raters: others.iter().map(|rater| Pairing::of_two(rater, reference)).collect(), people }
    }
}

impl Agreement {
    /// With no `reference`, each judge is set beside all the people, and they beside each other.
    pub fn new(labels: &Labels, reference: Option<&str>) -> Result<Self> {
        let reference = match reference {
            Some(name) => Some(&labels.raters[labels.find(name)?]),
            None => None,
        };
        let panel: Vec<&Rater> = labels.raters.values().filter(|rater| !rater.judge).collect();
        let pairings = match reference {
            Some(reference) => Pairings::against(labels, reference),
            None => Pairings::pooled(labels, &panel),
        };
        let mut compared: Vec<&Pairing> = pairings.raters.iter().collect();
        if reference.is_none() {
            compared.extend(&pairings.people);
        }
        let pools = pools(labels, &compared);
        let Some((commonest, single_pools)) = pools.split_first() else { return Err(nothing_shared(reference)) };
        let mut sections = sections(labels, &panel, &pairings, &pools);
        let pooled = sections.remove(0);

        let name_of = |criterion: usize| labels.criteria[criterion].name.clone();
        let mut criteria = Vec::new();
        for (pool, section) in single_pools.iter().zip(sections) {
            criteria.push(ByCriterion { criterion: name_of(pool.criteria[0]), section });
        }
        let mut summary = Vec::new();
        if reference.is_none() {
            for judge in &pairings.raters {
                summary.push(Headline::new(labels, judge, &pairings.people[0], commonest));
            }
        }
        let references = match reference {
            Some(reference) => vec![reference],
            None => panel.clone(),
        };
        Ok(Self {
            reference: reference.map(|reference| reference.name.clone()),
            rubric: labels.rubric.as_ref().map(|rubric| rubric.name.clone()),
            summary,
            pooled_over: commonest.criteria.iter().copied().map(name_of).collect(),
            pooled,
            criteria,
            panel: panel.iter().map(|rater| rater.name.clone()).collect(),
            notes: notes(labels, &references, &pairings.raters),
        })
    }
}

/// One section for each pool.
fn sections(labels: &Labels, panel: &[&Rater], pairings: &Pairings, pools: &[Pool]) -> Vec<Section> {
    let mut sections: Vec<Section> = pools.iter().map(|pool| Section::new(labels, panel, pool)).collect();
    for pairing in &pairings.raters {
        for (section, comparison) in sections.iter_mut().zip(compare(labels, pairing, pools)) {
            section.raters.push(comparison);
        }
    }
    for pairing in &pairings.people {
        for (section, comparison) in sections.iter_mut().zip(compare(labels, pairing, pools)) {
            if comparison.n > 0 {
                section.pairs.push(comparison);
            }
        }
    }
    sections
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
    let is_shared = |criterion: usize| pairs().any(|pair| pair.categories(criterion).is_some());
    let shared: Vec<usize> = (0..labels.criteria.len()).filter(|&criterion| is_shared(criterion)).collect();
    let scale_of = |criterion: usize| &labels.criteria[criterion].answers;
    let all_on_scale = |answers: &'a Answers| {
        let criteria = shared.iter().copied().filter(|&criterion| scale_of(criterion) == answers).collect();
        Pool { criteria, answers }
    };
    // Reversed, so that the earliest scale wins a tie.
    let by_scale = shared.iter().rev().map(|&criterion| all_on_scale(scale_of(criterion)));
    let commonest = by_scale.max_by_key(|pool| pool.criteria.len());
    let single = shared.iter().map(|&criterion| Pool { criteria: vec![criterion], answers: scale_of(criterion) });
    commonest.into_iter().chain(single).collect()
}

fn notes(labels: &Labels, references: &[&Rater], pairings: &[Pairing]) -> Vec<String> {
    let mut notes = Vec::new();
    let items = labels.items.len();
    let matched = labels.matched.len();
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
        // A unit is one criterion on one item, with each panel member's category.
        let mut units: Vec<Vec<Option<usize>>> = Vec::new();
        for item in 0..labels.items.len() {
            for criterion in &pool.criteria {
                units.push(panel.iter().map(|rater| rater.labels.get(&item)?.get(criterion).copied()).collect());
            }
        }
        let categories = pool.answers.count();
        let ordered = pool.answers.is_ordered();
        Self {
            raters: Vec::new(),
            pairs: Vec::new(),
            alpha: alpha(&units, categories, ordered),
            kendall_w: if ordered { kendall_w(&units, categories) } else { None },
            answers: pool.answers.clone(),
        }
    }
}
