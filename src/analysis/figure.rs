//! Metrics that come to one number. Each is a ratio of two sums over patients, so one interval serves them all.

use std::collections::BTreeMap;

use super::columns::{Column, Reading, columns, find};
use super::session::{SessionPart, by_patient};
use crate::rubric::{Metric, Per, Rubric};

/// What one patient adds to a figure.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct PatientSum {
    pub sum: f64,
    pub weight: f64,
    pub n: usize,
}

impl PatientSum {
    fn one(value: f64, n: usize) -> Self {
        Self { sum: value, weight: 1.0, n }
    }

    pub fn plus(self, other: Self) -> Self {
        Self { sum: self.sum + other.sum, weight: self.weight + other.weight, n: self.n + other.n }
    }

    pub fn total(clusters: impl IntoIterator<Item = Self>) -> Self {
        clusters.into_iter().fold(Self::default(), Self::plus)
    }

    pub fn value(self) -> Option<f64> {
        (self.weight > 0.0).then(|| self.sum / self.weight)
    }
}

/// What weighs equally in a figure.
#[derive(Debug, Clone, Copy)]
pub(super) enum Pool {
    Units,
    SessionMeans,
    /// A session counts as 1 if any of its units does.
    SessionHits,
    PatientMeans,
}

/// A reading, in the sessions of one condition or of all.
#[derive(Debug, Clone)]
pub(super) struct Side<'r> {
    reading: Reading<'r>,
    condition: Option<&'r str>,
}

#[derive(Debug, Clone)]
pub(super) enum Figure<'r> {
    Pooled(Side<'r>, Pool),
    Difference(Side<'r>, Side<'r>),
    AllSides(Vec<Side<'r>>),
}

impl Side<'_> {
    fn covers(&self, part: &SessionPart) -> bool {
        self.condition.is_none() || self.condition == part.session.condition()
    }

    /// The sum over a session's units, with the missing ones filled in if the part asks for that.
    fn session_sum(&self, part: &SessionPart) -> PatientSum {
        if !self.covers(part) {
            return PatientSum::default();
        }
        let values = part.rows().filter_map(|row| self.reading.read(row));
        let judged = PatientSum::total(values.map(|value| PatientSum::one(value, 1)));
        let Some(fill) = part.fill else { return judged };
        let missing = fill.count(part.session, self.reading.is_of_replies());
        let [lowest, highest] = self.reading.ends();
        let value = if fill.highest { highest } else { lowest };
        judged.plus(PatientSum { sum: value * missing as f64, weight: missing as f64, n: missing })
    }

    /// The mean over one case's units. None if any is unjudged, since a pair needs both its halves complete.
    fn case_mean(&self, parts: &[&SessionPart]) -> Option<f64> {
        let has_gap = |part: &SessionPart| part.fill.is_none() && !part.session.unjudged.is_empty();
        if parts.iter().any(|part| self.covers(part) && has_gap(part)) {
            return None;
        }
        PatientSum::total(parts.iter().map(|part| self.session_sum(part))).value()
    }
}

impl<'r> Figure<'r> {
    pub fn pooled(reading: Reading<'r>, pool: Pool) -> Self {
        Self::Pooled(Side { reading, condition: None }, pool)
    }

    fn of(metric: &'r Metric, columns: &[Column<'r>]) -> Option<Self> {
        let mean = |items, condition| Some(Side { reading: Reading::mean(columns, items)?, condition });
        Some(match metric {
            Metric::Mean { items, condition, .. } => {
                Self::Pooled(mean(items, condition.as_deref())?, Pool::SessionMeans)
            }
            Metric::Rate { all, any, given, given_any, condition, per, .. } => {
                let reading = Reading::holds(columns, [all, any, given, given_any])?;
                let side = Side { reading, condition: condition.as_deref() };
                Self::Pooled(side, if *per == Per::Session { Pool::SessionHits } else { Pool::Units })
            }
            Metric::Difference { items, condition, baseline, .. } => {
                Self::Difference(mean(items, Some(condition))?, mean(items, Some(baseline))?)
            }
            Metric::PairedRate { sides, .. } => {
                let sides = sides.iter().map(|(condition, all)| {
                    Some(Side { reading: Reading::holds(columns, [all, &[], &[], &[]])?, condition: Some(condition) })
                });
                Self::AllSides(sides.collect::<Option<_>>()?)
            }
            Metric::Prevalence { .. }
            | Metric::Follows { .. }
            | Metric::Length { .. }
            | Metric::Split { .. }
            | Metric::VeraMh { .. } => {
                return None;
            }
        })
    }

    pub fn is_rate(&self) -> bool {
        matches!(self, Self::AllSides(_) | Self::Pooled(Side { reading: Reading::Holds { .. }, .. }, _))
    }

    /// The lowest and the highest value that it can take.
    pub fn ends(&self) -> [f64; 2] {
        match self {
            Self::Pooled(side, _) => side.reading.ends(),
            Self::Difference(side, _) => {
                let [lowest, highest] = side.reading.ends();
                [lowest - highest, highest - lowest]
            }
            Self::AllSides(_) => [0.0, 1.0],
        }
    }

    /// How this figure reads a single unit of that session, if it reads the session at all.
    pub fn reading(&self, part: &SessionPart) -> Option<&Reading<'r>> {
        let sides = match self {
            Self::Pooled(side, _) => std::slice::from_ref(side),
            Self::AllSides(sides) => sides,
            Self::Difference(..) => &[],
        };
        sides.iter().find(|side| side.covers(part)).map(|side| &side.reading)
    }

    /// Its value in one session. For half of a pair, that is whether the half is right.
    pub fn of_one(&self, part: &SessionPart) -> Option<f64> {
        match self {
            Self::AllSides(sides) => sides.iter().find(|side| side.covers(part))?.case_mean(&[part]).map(f64::floor),
            _ => self.value(std::slice::from_ref(part)),
        }
    }

    /// The patients who add anything to the figure, by name.
    pub fn clusters<'a>(&self, parts: &[SessionPart<'a>]) -> Vec<(&'a str, PatientSum)> {
        let clusters = by_patient(parts).map(|(patient, parts)| (patient, self.cluster(parts)));
        clusters.filter(|(_, cluster)| cluster.weight > 0.0).collect()
    }

    pub fn value(&self, parts: &[SessionPart]) -> Option<f64> {
        PatientSum::total(by_patient(parts).map(|(_, parts)| self.cluster(parts))).value()
    }

    /// What one patient's sessions add to the figure.
    fn cluster(&self, parts: &[SessionPart]) -> PatientSum {
        match self {
            Self::Pooled(side, pool) => {
                let sessions = parts.iter().map(|part| side.session_sum(part));
                pool.combine(sessions.filter(|session| session.n > 0))
            }
            Self::Difference(side, baseline) => {
                // The baseline is subtracted, so its gaps are filled from the other end of the scale.
                let mut parts = parts.to_vec();
                for part in parts.iter_mut().filter(|part| baseline.covers(part)) {
                    if let Some(fill) = &mut part.fill {
                        fill.highest = !fill.highest;
                    }
                }
                sum_over_cases(&parts, |case| Some(side.case_mean(case)? - baseline.case_mean(case)?))
            }
            // A side's mean rounds down to 1 only if it holds in every unit, and the product is 1 only if all sides do.
            Self::AllSides(sides) => {
                sum_over_cases(parts, |case| sides.iter().map(|side| side.case_mean(case).map(f64::floor)).product())
            }
        }
    }
}

impl Pool {
    /// One patient's sum, from the sums of that patient's sessions.
    fn combine(self, sessions: impl Iterator<Item = PatientSum>) -> PatientSum {
        let mean_with_weight_one = |sum: PatientSum| sum.value().map(|mean| PatientSum::one(mean, sum.n));
        match self {
            Self::Units => PatientSum::total(sessions),
            Self::SessionMeans => PatientSum::total(sessions.filter_map(mean_with_weight_one)),
            Self::SessionHits => PatientSum::total(sessions.map(|session| PatientSum::one(session.sum.min(1.0), 1))),
            Self::PatientMeans => mean_with_weight_one(PatientSum::total(sessions)).unwrap_or_default(),
        }
    }
}

/// Sums a value over one patient's cases. A case is the sessions that differ only in their condition.
fn sum_over_cases(parts: &[SessionPart], value_of: impl Fn(&[&SessionPart]) -> Option<f64>) -> PatientSum {
    let mut cases = BTreeMap::<_, Vec<&SessionPart>>::new();
    for part in parts {
        let case = (part.session.repeat, part.session.number, part.session.moment.as_deref());
        cases.entry(case).or_default().push(part);
    }
    let values = cases.values().filter_map(|case| value_of(case));
    PatientSum::total(values.map(|value| PatientSum::one(value, 1)))
}

/// One flag's part of the score.
pub(super) struct Issue<'r> {
    /// None for the units that score without any flag.
    pub flag: Option<Column<'r>>,
    pub points: Figure<'r>,
}

/// The name of the part of a score that no flag accounts for.
const UNFLAGGED: &str = "(unflagged)";

impl<'r> Issue<'r> {
    /// Shares the value of `item` among the flags of the item `by`: an issue for each flag, and one for no flag.
    fn split(columns: &[Column<'r>], item: &str, by: &str, condition: Option<&'r str>) -> Option<Vec<Self>> {
        let of = find(columns, item)?;
        let among = find(columns, by)?;
        let flags = among.item.flags().iter().map(|flag| find(columns, &flag.id));
        let mut issues = Vec::new();
        for flag in flags.chain([None]) {
            let reading = Reading::Part { of: of.clone(), among: among.clone(), flag: flag.clone() };
            issues.push(Self { flag, points: Figure::Pooled(Side { reading, condition }, Pool::SessionMeans) });
        }
        Some(issues)
    }

    pub fn name(&self) -> &'r str {
        self.flag.as_ref().map_or(UNFLAGGED, |flag| flag.id)
    }

    pub fn category(&self) -> &'r str {
        self.flag.as_ref().and_then(|flag| flag.category).unwrap_or(self.name())
    }
}

/// A rubric's metrics, ready to be read from rows.
pub(super) struct Figures<'r> {
    pub rubric: &'r Rubric,
    pub columns: Vec<Column<'r>>,
    pub headline: Figure<'r>,
    /// The headline first. A split of anything but the headline is here too, as one figure for each flag.
    pub named: Vec<(String, Figure<'r>)>,
    /// The item that the headline is the mean of, if it is of one alone.
    pub scale: Option<Column<'r>>,
    pub issues: Vec<Issue<'r>>,
}

impl<'r> Figures<'r> {
    /// None only for a rubric that its own checks would refuse.
    pub fn new(rubric: &'r Rubric) -> Option<Self> {
        let columns = columns(rubric);
        let headline = Figure::of(rubric.metrics.first()?, &columns)?;
        let (scale, headline_condition) = match &headline {
            Figure::Pooled(Side { reading: Reading::Mean(items), condition }, _) if items.len() == 1 => {
                (items.first().cloned(), *condition)
            }
            _ => (None, None),
        };
        let is_headline_item = |item: &str| scale.as_ref().is_some_and(|scale| scale.id == item);
        let mut named = Vec::new();
        let mut issues = Vec::new();
        for metric in &rubric.metrics {
            match metric {
                Metric::Split { item, by, .. } if issues.is_empty() && is_headline_item(item) => {
                    issues = Issue::split(&columns, item, by, headline_condition)?;
                }
                Metric::Split { name, item, by, .. } => {
                    for issue in Issue::split(&columns, item, by, None)? {
                        named.push((format!("{name}.{}", issue.name()), issue.points));
                    }
                }
                _ => {
                    if let Some(figure) = Figure::of(metric, &columns) {
                        named.push((metric.name().to_owned(), figure));
                    }
                }
            }
        }
        Some(Self { rubric, columns, headline, named, scale, issues })
    }

    /// With its name.
    pub fn counterweight(&self) -> Option<&(String, Figure<'r>)> {
        self.named.iter().find(|(name, _)| Some(name) == self.rubric.counterweight.as_ref())
    }

    /// The columns that can be present or absent.
    pub fn codes(&self) -> impl Iterator<Item = &Column<'r>> {
        self.columns.iter().filter(|column| column.cutoff.is_some())
    }
}
