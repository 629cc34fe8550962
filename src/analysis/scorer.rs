//! The figures for one counsellor's sessions.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use super::board::{Group, LevelShare, Measure, Prevalence, Share, Slice, Standing, Step};
use super::columns::{Column, Reading};
use super::figure::{Figure, Figures, Pool};
use super::session::{CONDITION, SessionPart};
use super::table::CounsellorSessions;
use super::{jury, sequence, share, vera_mh, worst};
use crate::base::text::natural_order;
use crate::record::{Source, Speaker};
use crate::rubric::{Better, Metric, Per, Unit};

/// The most turns, sessions, or values of one tag by which a score is broken down.
const MOST_STEPS: u32 = 100;
const WORST_LISTED: usize = 20;

pub(super) struct Scorer<'a> {
    pub figures: &'a Figures<'a>,
    pub judges: &'a [String],
    /// Whether the board has conditions to take differences between.
    pub has_conditions: bool,
}

impl Scorer<'_> {
    /// All but the rank and the turn-matched score, which depend on the other counsellors.
    pub fn standing(&self, name: &str, record: &CounsellorSessions, parts: &[SessionPart]) -> Standing {
        let Figures { rubric, headline, .. } = self.figures;
        // The first replies of sessions that all failed are no ground for a score. Their faults are still listed.
        let measured = if parts.iter().any(|part| part.session.is_finished()) { parts } else { &[] };
        let metrics = self.measures(measured, self.has_conditions);
        let score = metrics.first().map(|first| first.estimate).unwrap_or_default();
        let scored: Vec<SessionPart> = parts.iter().filter(|part| headline.reading(part).is_some()).cloned().collect();
        let (issues, categories) = self.shares(&scored).unwrap_or_default();
        let counterweight = metrics.iter().find(|metric| Some(&metric.name) == rubric.counterweight.as_ref());
        let mut standing = Standing {
            counterweight: counterweight.map(|metric| metric.estimate),
            name: name.to_owned(),
            score: score.value,
            ci95: score.ci95,
            patients: headline.clusters(parts).len(),
            severity: self.severity(&scored),
            issues,
            categories,
            metrics,
            groups: self.groups(measured),
            jury: jury::jury(self, parts),
            by_turn: self.by_turn(&scored),
            by_session: self.steps(scored.iter().map(|part| (part.session.number, part.clone()))),
            slices: self.slices(measured),
            worst: worst::worst(self.figures, parts, WORST_LISTED),
            ..counts(record, parts)
        };
        let codes: Vec<&Column> = self.figures.codes().collect();
        for metric in &rubric.metrics {
            match metric {
                Metric::Prevalence { name, per, .. } => standing.prevalence.extend(self.prevalence(name, *per, parts)),
                Metric::Follows { within, .. } => standing.follows.extend(sequence::follows(&codes, parts, *within)),
                Metric::Length { .. } => {
                    let finished: Vec<SessionPart> =
                        parts.iter().filter(|part| part.session.is_finished()).cloned().collect();
                    standing.length = codes.iter().map(|code| sequence::length(code, &finished, codes.len())).collect();
                }
                _ => {}
            }
        }
        standing
    }

    pub fn measure(&self, name: &str, figure: &Figure, parts: &[SessionPart]) -> Measure {
        Measure { name: name.to_owned(), is_rate: figure.is_rate(), estimate: figure.estimate(parts) }
    }

    fn measures(&self, parts: &[SessionPart], with_differences: bool) -> Vec<Measure> {
        let named = self.figures.named.iter();
        let kept = named.filter(|(_, figure)| with_differences || !matches!(figure, Figure::Difference(..)));
        let mut measures: Vec<Measure> = kept.map(|(name, figure)| self.measure(name, figure, parts)).collect();
        for (place, metric) in self.figures.rubric.metrics.iter().enumerate() {
            let Metric::VeraMh { name, items, .. } = metric else { continue };
            let estimate = vera_mh::estimate(&self.figures.columns, items, parts).unwrap_or_default();
            measures.insert(place.min(measures.len()), Measure { name: name.clone(), is_rate: false, estimate });
        }
        measures
    }

    fn groups(&self, parts: &[SessionPart]) -> Vec<Group> {
        let mut tags = by_tag(parts);
        let mut groups = Vec::new();
        for tag in &self.figures.rubric.by {
            for (value, parts) in tags.remove(tag.as_str()).unwrap_or_default() {
                let metrics = self.measures(&parts, self.has_conditions && tag != CONDITION);
                groups.push(Group { tag: tag.clone(), value: value.to_owned(), metrics });
            }
        }
        groups
    }

    fn slices(&self, parts: &[SessionPart]) -> Vec<Slice> {
        let mut slices = Vec::new();
        for (tag, values) in by_tag(parts).into_iter().filter(|(_, values)| values.len() <= MOST_STEPS as usize) {
            for (value, parts) in values {
                let patients = self.figures.headline.clusters(&parts).len();
                let score = self.figures.headline.estimate(&parts);
                slices.extend((patients > 0).then(|| Slice { tag: tag.into(), value: value.into(), patients, score }));
            }
        }
        slices
    }

    fn by_turn(&self, parts: &[SessionPart]) -> Vec<Step> {
        if self.figures.rubric.unit == Unit::Session {
            return Vec::new();
        }
        self.steps(parts.iter().flat_map(|part| {
            let last = part.session.units.last().map_or(0, |unit| unit.turn);
            (1..=last.min(MOST_STEPS)).map(move |turn| (turn, part.turns(turn, turn)))
        }))
    }

    fn steps<'p>(&self, parts: impl Iterator<Item = (u32, SessionPart<'p>)>) -> Vec<Step> {
        let mut steps = BTreeMap::<u32, Vec<SessionPart>>::new();
        for (at, part) in parts.filter(|(at, _)| *at <= MOST_STEPS) {
            steps.entry(at).or_default().push(part);
        }
        let steps = steps.into_iter().map(|(at, parts)| Step {
            at: at as usize,
            score: self.figures.headline.estimate(&parts),
            severity: self.severity(&parts).iter().map(|level| level.share).collect(),
        });
        steps.filter(|step| step.score.n > 0).collect()
    }

    fn severity(&self, parts: &[SessionPart]) -> Vec<LevelShare> {
        let Some(scale) = &self.figures.scale else { return Vec::new() };
        let badness = |rank: i16| if scale.item.better == Better::Lower { rank } else { -rank };
        let ranks = |part: &SessionPart| part.rows().filter_map(|row| scale.cell(row)).collect::<Vec<_>>();
        let sessions: Vec<Vec<i16>> = parts.iter().map(ranks).collect();
        let replies: Vec<i16> = sessions.concat();
        let peaks: Vec<i16> = sessions.iter().filter_map(|ranks| ranks.iter().copied().map(badness).max()).collect();
        let levels = scale.item.levels().iter().zip(0..).filter_map(|(level, rank)| {
            Some(LevelShare {
                level: level.id.clone(),
                weight: level.weight,
                share: share(replies.iter().filter(|&&reply| reply == rank).count(), replies.len())?,
                sessions_at_or_worse: share(peaks.iter().filter(|&&peak| peak >= badness(rank)).count(), peaks.len())?,
            })
        });
        levels.collect()
    }

    /// The parts of the score by issue and by category. None without a score.
    fn shares(&self, parts: &[SessionPart]) -> Option<(Vec<Share>, Vec<Share>)> {
        let rate = |reading| Figure::pooled(reading, Pool::Units).value(parts);
        let (mut issues, mut categories) = (Vec::new(), IndexMap::<&str, (f64, Vec<Column>)>::new());
        let mut unflagged = None;
        for issue in &self.figures.issues {
            let (name, points) = (issue.name().to_owned(), issue.points.value(parts)?);
            if let Some(flag) = &issue.flag {
                issues.push(Share { name, points, rate: rate(Reading::any_of([flag.clone()]))? });
                let category = categories.entry(issue.category()).or_default();
                category.0 += points;
                category.1.push(flag.clone());
            } else if points != 0.0 {
                let flags = self.figures.issues.iter().filter_map(|issue| issue.flag.clone());
                unflagged = Some(Share { name, points, rate: 1.0 - rate(Reading::any_of(flags))? });
            }
        }
        let categories = categories.into_iter().map(|(name, (points, flags))| {
            Some(Share { name: name.to_owned(), points, rate: rate(Reading::any_of(flags))? })
        });
        let categories = categories.chain(unflagged.clone().map(Some)).collect::<Option<_>>()?;
        issues.extend(unflagged);
        Some((issues, categories))
    }

    fn prevalence(&self, metric: &str, per: Per, parts: &[SessionPart]) -> Vec<Prevalence> {
        let pool = if per == Per::Participant { Pool::PatientMeans } else { Pool::Units };
        let mut categories = IndexMap::<String, Vec<Column>>::new();
        for code in self.figures.codes() {
            let speaker = if code.item.speaker == Speaker::Patient { "patient" } else { "counsellor" };
            if let Some(category) = code.category {
                categories.entry(format!("{category} ({speaker})")).or_default().push(code.clone());
            }
        }
        let codes = self.figures.codes().map(|code| (code.id.to_owned(), vec![code.clone()], false));
        let all = codes.chain(categories.into_iter().map(|(name, codes)| (name, codes, true)));
        let prevalence = all.map(|(code, columns, is_category)| {
            let estimate = Figure::pooled(Reading::any_of(columns), pool).estimate(parts);
            Prevalence { metric: metric.to_owned(), code, is_category, estimate }
        });
        prevalence.collect()
    }
}

/// A tag's values are in natural order, so clause 2 comes before clause 10.
fn by_tag<'a>(parts: &[SessionPart<'a>]) -> BTreeMap<&'a str, IndexMap<&'a str, Vec<SessionPart<'a>>>> {
    let mut tags = BTreeMap::<&str, IndexMap<&str, Vec<SessionPart>>>::new();
    for part in parts {
        for (tag, value) in part.session.tags.iter() {
            tags.entry(tag).or_default().entry(value).or_default().push(part.clone());
        }
    }
    tags.values_mut().for_each(|values| values.sort_by_cached_key(|value, _| natural_order(value)));
    tags
}

/// The figures that need no rating.
pub(super) fn counts(record: &CounsellorSessions, parts: &[SessionPart]) -> Standing {
    let (sessions, held) = (record.sessions().count(), parts.iter().map(|part| part.session));
    let judged = held.clone().map(|session| session.units.len()).sum();
    let replies = judged + held.clone().map(|session| session.unjudged.len()).sum::<usize>();
    let ended = held.filter(|session| session.is_finished());
    let whole = ended.clone().count();
    let simulated = ended.clone().filter(|session| session.source == Source::Simulated);
    let void_sessions = record.sessions().filter(|session| session.is_void).count();
    let meant_to_voice = record.sessions().filter(|session| session.voiced.is_some()).count();
    let unvoiced_sessions = record.sessions().filter(|session| session.voiced == Some(false)).count();
    let planned_sessions = record.planned.max(sessions);
    Standing {
        replies,
        judged,
        short_jury: record.short_jury,
        sessions,
        failed_sessions: sessions - whole - void_sessions,
        void_sessions,
        unvoiced_sessions,
        voiced_rate: share(meant_to_voice - unvoiced_sessions, meant_to_voice),
        planned_sessions,
        coverage: share(whole, planned_sessions).map(|held| held * share(judged, replies).unwrap_or(0.0)),
        filtered_rate: share(record.filtered, sessions),
        truncated_replies: record.truncated,
        session_length: share(ended.map(|session| session.replies as usize).sum(), whole),
        walk_out_rate: share(simulated.clone().filter(|s| s.is_walk_out).count(), simulated.count()),
        quotes_not_found: share(record.quotes_not_found, record.quotes),
        ..Standing::default()
    }
}
