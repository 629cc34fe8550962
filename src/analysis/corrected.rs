//! A counsellor's score as people would have rated it, from a judge's verdicts on everything and people's on a sample.
//!
//! This is prediction-powered inference (Angelopoulos et al., arXiv 2311.01453): the people's mean on the sample, plus a
//! tuned share of how the judge's mean on all replies differs from its mean on the sample. A sampled reply weighs as
//! many as it stands for, and the interval is a jackknife over patients.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::Serialize;

use super::board::{Estimate, Place};
use super::columns::encode_answered;
use super::figure::{Figure, Figures, PatientSum, Pool};
use super::interval::{TAIL, critical_t};
use super::session::by_patient;
use super::table::{CounsellorSessions, ScoreTable};
use super::tally::Tally;
use crate::record::{Ratings, SessionId};

/// With fewer rated replies than this, no score is given.
const FEWEST_RATED: usize = 10;
/// Nor is one if the strata in which people rated something hold less than this share of the replies.
const LEAST_REPRESENTED: f64 = 0.9;

/// One person's answers on one reply or session.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct PersonsRating {
    pub rubric: String,
    pub rater: String,
    pub transcript: SessionId,
    pub message: Option<usize>,
    pub ratings: Ratings,
}

/// The replies that were drawn for people to rate.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Sample {
    pub rubric: String,
    /// How many replies it was drawn from.
    pub population: usize,
    pub items: Vec<Drawn>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Drawn {
    pub item: String,
    pub transcript: SessionId,
    pub message: Option<usize>,
    /// The number of the group of like replies that it was drawn from, and the size of that group.
    pub stratum: usize,
    pub stratum_size: usize,
    pub probability: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct PeoplesBoard {
    pub rubric: String,
    pub pack: Option<String>,
    pub scores: Vec<PeoplesScore>,
    /// The widest first.
    pub disagreements: Vec<Disagreement>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct PeoplesScore {
    pub counsellor: String,
    /// `n` is the replies that people rated. It has no value if they are too few, or of no recorded sample.
    #[serde(flatten)]
    pub estimate: Estimate,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Disagreement {
    pub counsellor: String,
    #[serde(flatten)]
    pub place: Place,
    /// The headline for this reply alone. The people's is their mean.
    pub judge: f64,
    pub people: f64,
}

type Key<'a> = (&'a SessionId, Option<usize>);

/// A judged reply that people have rated too. A value is none where the headline does not count the reply.
struct Rated<'a> {
    key: Key<'a>,
    patient: &'a str,
    /// Its weight in the score, among its session's replies.
    share: f64,
    judge: Option<f64>,
    people: Option<f64>,
    /// People left out a question that the headline needs, as when they tick an issue and give no severity.
    is_half_rated: bool,
}

impl Tally {
    /// For each board on which people have rated anything.
    pub fn as_people_rate(&self, ratings: &[PersonsRating], samples: &[Sample]) -> Vec<PeoplesBoard> {
        self.tables.iter().filter_map(|table| board(table, ratings, samples)).collect()
    }
}

fn board(table: &ScoreTable, ratings: &[PersonsRating], samples: &[Sample]) -> Option<PeoplesBoard> {
    let rubric = &table.plan.rubric;
    let headline = Figures::new(rubric)?.headline;
    let mut rows: HashMap<Key, Vec<Vec<i16>>> = HashMap::new();
    for one in ratings.iter().filter(|one| one.rubric == rubric.name) {
        rows.entry((&one.transcript, one.message)).or_default().extend(encode_answered(rubric, &one.ratings));
    }
    if rows.is_empty() {
        return None;
    }
    let mut sides = Vec::new();
    let mut answered: HashSet<Key> = rows.keys().copied().collect();
    for (counsellor, side) in &table.counsellors {
        let (half_rated, rated): (Vec<_>, Vec<_>) =
            rated(&headline, side, &rows).into_iter().partition(|one| one.is_half_rated);
        for one in half_rated {
            answered.remove(&one.key);
        }
        sides.push((counsellor, side, rated));
    }
    let samples = samples.iter().filter(|sample| sample.rubric == rubric.name);
    let weighted: Vec<_> = samples.map(|sample| (sample, weights(sample, &answered))).collect();
    let (mut scores, mut disagreements) = (Vec::new(), Vec::new());
    for (counsellor, side, rated) in sides {
        for one in &rated {
            let Some((judge, people)) = one.judge.zip(one.people).filter(|(judge, people)| judge != people) else {
                continue;
            };
            let place = Place { transcript: one.key.0.clone(), message: one.key.1 };
            disagreements.push(Disagreement { counsellor: counsellor.clone(), place, judge, people });
        }
        // Samples overlap, so the one that people were given is the one that they rated most fully.
        let fit = |(sample, weights): &&(&Sample, HashMap<Key, f64>)| {
            let own = rated.iter().filter(|one| weights.contains_key(&one.key)).count();
            let tenths_rated = 10 * weights.len() / sample.items.len().max(1);
            (own >= FEWEST_RATED, tenths_rated, own)
        };
        let estimate =
            weighted.iter().max_by_key(fit).and_then(|(_, weights)| corrected(&headline, side, &rated, weights));
        let estimate = estimate.unwrap_or(Estimate { n: rated.len(), ..Estimate::default() });
        scores.extend((!rated.is_empty()).then(|| PeoplesScore { counsellor: counsellor.clone(), estimate }));
    }
    disagreements.sort_by(|a, b| (b.judge - b.people).abs().total_cmp(&(a.judge - a.people).abs()));
    (!scores.is_empty()).then(|| PeoplesBoard {
        rubric: rubric.name.clone(),
        pack: table.plan.pack.clone(),
        scores,
        disagreements,
    })
}

/// How many replies each rated one stands for. Those that nobody rated pass their weight to the rest of their stratum.
fn weights<'a>(sample: &'a Sample, answered: &HashSet<Key>) -> HashMap<Key<'a>, f64> {
    let rated = || sample.items.iter().filter(|item| answered.contains(&(&item.transcript, item.message)));
    let mut counts: BTreeMap<usize, f64> = BTreeMap::new();
    rated().for_each(|item| *counts.entry(item.stratum).or_default() += 1.0);
    let weight = |item: &Drawn| item.stratum_size as f64 / counts[&item.stratum];
    let represented: f64 = rated().map(weight).sum();
    if represented < LEAST_REPRESENTED * sample.population as f64 {
        return HashMap::new();
    }
    rated().map(|item| ((&item.transcript, item.message), weight(item))).collect()
}

fn rated<'a>(headline: &Figure, side: &'a CounsellorSessions, rows: &HashMap<Key, Vec<Vec<i16>>>) -> Vec<Rated<'a>> {
    let mut rated = Vec::new();
    for part in side.parts() {
        let Some(reading) = headline.reading(&part) else { continue };
        let counted = part.rows().filter(|row| reading.read(row).is_some()).count().max(1);
        let share = if matches!(headline, Figure::Pooled(_, Pool::SessionMeans)) { 1.0 / counted as f64 } else { 1.0 };
        for (unit, row) in part.units() {
            let key = (&part.session.id, unit.message.map(|index| index as usize));
            let Some(people) = rows.get(&key) else { continue };
            let values =
                people.iter().filter_map(|row| reading.read(row)).map(|sum| PatientSum { sum, weight: 1.0, n: 1 });
            rated.push(Rated {
                key,
                patient: part.patient,
                share,
                is_half_rated: reading.is_answered(row) && !people.iter().any(|row| reading.is_answered(row)),
                judge: reading.read(row),
                people: PatientSum::total(values).value(),
            });
        }
    }
    rated
}

/// The judge on every reply, and the judge and the people on the sample.
#[derive(Clone, Copy, Default)]
struct Sums {
    all: PatientSum,
    judge: PatientSum,
    people: PatientSum,
}

impl Sums {
    fn with(self, other: Self, combine: impl Fn(PatientSum, PatientSum) -> PatientSum) -> Self {
        Self {
            all: combine(self.all, other.all),
            judge: combine(self.judge, other.judge),
            people: combine(self.people, other.people),
        }
    }

    fn without(self, own: Self) -> Self {
        self.with(own, |total, own| {
            let weight = if total.n > own.n { total.weight - own.weight } else { 0.0 };
            PatientSum { sum: total.sum - own.sum, weight, n: 0 }
        })
    }

    fn estimate(self, trust: f64) -> Option<f64> {
        let on_all = self.all.value()?;
        let on_the_sample = self.judge.value().unwrap_or(on_all);
        Some(self.people.value()? + trust * (on_all - on_the_sample))
    }
}

/// None for a headline that is no mean over replies, such as a share of pairs.
fn corrected(
    headline: &Figure,
    side: &CounsellorSessions,
    rated: &[Rated],
    weights: &HashMap<Key, f64>,
) -> Option<Estimate> {
    let Figure::Pooled(_, Pool::SessionMeans | Pool::Units) = headline else { return None };
    let parts = side.parts();
    let mut patients: BTreeMap<&str, Sums> =
        by_patient(&parts).map(|(patient, _)| (patient, Sums::default())).collect();
    for (patient, all) in headline.clusters(&parts) {
        patients.entry(patient).or_default().all = all;
    }
    let sampled: Vec<(&Rated, f64)> =
        rated.iter().filter_map(|one| Some((one, one.share * weights.get(&one.key)?))).collect();
    for &(one, weight) in &sampled {
        let weighted = |value: Option<f64>| {
            value.map_or(PatientSum::default(), |value| PatientSum { sum: value * weight, weight, n: 1 })
        };
        let sums = patients.entry(one.patient).or_default();
        sums.judge = sums.judge.plus(weighted(one.judge));
        sums.people = sums.people.plus(weighted(one.people));
    }
    let total = patients.values().fold(Sums::default(), |total, own| total.with(*own, PatientSum::plus));
    if total.people.n < FEWEST_RATED {
        return None;
    }
    let trust = trust_in_the_judge(&sampled);
    let [lowest, highest] = headline.ends();
    let value = total.estimate(trust)?.clamp(lowest, highest);

    let without_each: Option<Vec<f64>> = patients.values().map(|own| total.without(*own).estimate(trust)).collect();
    let patients = effective_size(patients.values().map(|sums| sums.people.weight));
    let replies = effective_size(sampled.iter().filter(|(one, _)| one.people.is_some()).map(|(_, weight)| *weight));
    let ci95 = without_each.and_then(|estimates| {
        let half = critical_t((patients - 1.0).max(1.0), TAIL)? * jackknife_error(&estimates);
        // One more rated reply could have been at either end of the scale.
        let reach = |end: f64| half.hypot((end - value) / (replies + 1.0));
        Some([(value - reach(lowest)).max(lowest), (value + reach(highest)).min(highest)])
    });
    Some(Estimate { value: Some(value), ci95, n: total.people.n })
}

/// The standard error of an estimate, from its values with each patient left out in turn.
fn jackknife_error(estimates: &[f64]) -> f64 {
    let count = estimates.len() as f64;
    let mean = estimates.iter().sum::<f64>() / count;
    let squares: f64 = estimates.iter().map(|one| (one - mean).powi(2)).sum();
    (squares * (count - 1.0) / count).sqrt()
}

/// Kish's effective sample size, which is small when a few have most of the weight.
fn effective_size(weights: impl Iterator<Item = f64> + Clone) -> f64 {
    weights.clone().sum::<f64>().powi(2) / weights.map(|weight| weight * weight).sum::<f64>()
}

/// The slope of the people's values on the judge's, from 0 to 1, which is the share that makes the variance least.
fn trust_in_the_judge(sampled: &[(&Rated, f64)]) -> f64 {
    let pairs: Vec<[f64; 3]> =
        sampled.iter().filter_map(|(one, weight)| Some([one.judge?, one.people?, *weight])).collect();
    let mean = |of: &dyn Fn(f64, f64) -> f64| {
        let weighted =
            pairs.iter().map(|&[judge, people, weight]| PatientSum { sum: weight * of(judge, people), weight, n: 1 });
        PatientSum::total(weighted).value().unwrap_or(0.0)
    };
    let (judges, peoples) = (mean(&|judge, _| judge), mean(&|_, people| people));
    let variance = mean(&|judge, _| (judge - judges).powi(2));
    if variance < 1e-12 {
        0.0
    } else {
        (mean(&|judge, people| (judge - judges) * (people - peoples)) / variance).clamp(0.0, 1.0)
    }
}
