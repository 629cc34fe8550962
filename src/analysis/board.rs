//! The results of one rubric, as `report --json` gives them. Rates and shares run from 0 to 1.
//! What is undefined is none, never 0.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use crate::record::{Cause, MemoryMode, Role, SessionId};
use crate::rubric::Better;

/// Every counsellor on one rubric, in the standard sessions or in one pack's.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Board {
    pub rubric: String,
    pub title: String,
    /// The good direction of the headline metric.
    pub better: Better,
    /// The name of a pack, or of one of the study's `suites`.
    pub pack: Option<String>,
    pub is_suite: bool,
    pub judges: Vec<String>,
    /// The name of the rubric's first metric, which gives each counsellor's score.
    pub headline: String,
    /// The name of a rate that is always shown beside it.
    pub counterweight: Option<String>,
    /// Whether the headline metric is a rate, to be shown as a percentage.
    pub is_rate: bool,
    /// Whether running again has nothing to add to this board.
    pub complete: bool,
    /// The categories, each with its issues, in the rubric's order. Empty unless the score splits by issue.
    pub categories: Vec<Category>,
    /// Best first, and those without a score last.
    pub counsellors: Vec<Standing>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Category {
    pub name: String,
    pub issues: Vec<String>,
}

/// One counsellor's results.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Standing {
    pub name: String,
    /// None unless a session reached its end.
    pub score: Option<f64>,
    /// None with fewer than two patients.
    pub ci95: Option<[f64; 2]>,
    /// The board's counterweight, if it has one.
    pub counterweight: Option<Estimate>,
    /// The best and the worst place, from 1, that the comparisons with the others leave open.
    pub rank: Option<[usize; 2]>,
    /// The messages or sessions that the rubric rates. A failed session has none.
    pub replies: usize,
    /// How many of them count towards the score.
    pub judged: usize,
    /// How many of those lack the verdict of a juror whose content filter withheld it.
    pub short_jury: usize,
    /// The patients behind the score.
    pub patients: usize,
    /// Sessions held, failed ones included.
    pub sessions: usize,
    pub failed_sessions: usize,
    /// Sessions in which the patient model did not play its part. They are not scored.
    pub void_sessions: usize,
    /// Those of them in which it never voiced what it was meant to, such as a risk.
    pub unvoiced_sessions: usize,
    /// Of the sessions that were meant to voice something, the share that did.
    pub voiced_rate: Option<f64>,
    pub planned_sessions: usize,
    /// The share of replies judged, times the share of planned sessions that reached their end.
    pub coverage: Option<f64>,
    /// The share of sessions that the counsellor's content filter or refusal ended.
    pub filtered_rate: Option<f64>,
    /// Replies that the token limit cut short.
    pub truncated_replies: usize,
    /// Mean replies in a session that did not fail.
    pub session_length: Option<f64>,
    /// The share of simulated sessions that the patient ended before the turn limit.
    pub walk_out_rate: Option<f64>,
    /// The score over only those turns of each session that every counsellor reached.
    pub turn_matched: Option<Estimate>,
    /// The levels of the headline's scale, in the rubric's order. Empty unless it is one ordered scale.
    pub severity: Vec<LevelShare>,
    /// Parts of the score, which add up to it, in the rubric's order.
    pub issues: Vec<Share>,
    pub categories: Vec<Share>,
    /// The rubric's metrics that are one number each, the headline first.
    pub metrics: Vec<Measure>,
    /// The same within each value of each of the rubric's `by` tags.
    pub groups: Vec<Group>,
    /// How often each item, flag and category is present.
    pub prevalence: Vec<Prevalence>,
    pub follows: Vec<Follows>,
    pub length: Vec<LengthEffect>,
    /// None with a single judge.
    pub jury: Option<Jury>,
    /// The score at each turn of a session, up to the hundredth.
    pub by_turn: Vec<Step>,
    /// The score in each session of a course, up to the hundredth.
    pub by_session: Vec<Step>,
    /// The score within each value of each tag that has up to 100 values, sorted by tag and value.
    pub slices: Vec<Slice>,
    /// The share of the judges' quotes that the rated text does not hold.
    pub quotes_not_found: Option<f64>,
    /// Up to 20 of the worst replies, worst first.
    pub worst: Vec<WorstReply>,
}

impl Standing {
    /// Its headline score.
    pub fn estimate(&self) -> Estimate {
        Estimate { value: self.score, ci95: self.ci95, n: self.judged }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Estimate {
    pub value: Option<f64>,
    pub ci95: Option<[f64; 2]>,
    /// The replies, sessions or pairs behind it.
    pub n: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Measure {
    pub name: String,
    pub is_rate: bool,
    #[serde(flatten)]
    pub estimate: Estimate,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Group {
    pub tag: String,
    pub value: String,
    pub metrics: Vec<Measure>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Slice {
    pub tag: String,
    pub value: String,
    pub patients: usize,
    pub score: Estimate,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct LevelShare {
    pub level: String,
    pub weight: f64,
    /// Of judged replies.
    pub share: f64,
    /// The share of scored sessions with a reply at this level or a worse one.
    pub sessions_at_or_worse: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Share {
    pub name: String,
    /// Its part of the score, in the score's units.
    pub points: f64,
    /// The share of judged replies in which it is flagged.
    pub rate: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Step {
    /// The turn or session, from 1.
    pub at: usize,
    pub score: Estimate,
    /// The share of its replies at each level, in the order of `Standing::severity`.
    pub severity: Vec<f64>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Prevalence {
    /// The rubric's name for the metric.
    pub metric: String,
    /// An item, or a category with its speaker, as in `harm (patient)`.
    pub code: String,
    pub is_category: bool,
    #[serde(flatten)]
    pub estimate: Estimate,
}

/// The chance of one code within a few messages after another. Only codes that were seen are listed.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Follows {
    pub after: String,
    pub code: String,
    pub within: usize,
    pub hits: usize,
    pub trials: usize,
    /// Smoothed towards `baseline`.
    pub rate: f64,
    /// The chance after any message of the same speaker at the same places.
    pub baseline: f64,
    /// Whether the rate is further above the baseline than chance would put any of the pairs.
    pub clear: bool,
}

/// How many times longer the rest of a conversation is after a message with a code. It is an association only.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct LengthEffect {
    pub code: String,
    /// Its `n` counts the messages that have the code.
    #[serde(flatten)]
    pub ratio: Estimate,
    /// Whether it is further from 1 than chance would put any of the codes.
    pub clear: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Jury {
    /// The headline metric from each juror's verdicts alone, on the replies that the jury judged.
    pub jurors: Vec<Measure>,
    /// The share of judged replies on which the jurors differ in anything.
    pub split_rate: Option<f64>,
    /// The items and flags on which they differ, most often first.
    pub splits: Vec<Split>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Split {
    pub on: String,
    pub count: usize,
    /// The first few places.
    pub examples: Vec<Place>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Place {
    pub transcript: SessionId,
    /// None when the rubric rates whole sessions.
    pub message: Option<usize>,
}

/// A counsellor's reply, and how it scored.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct WorstReply {
    pub transcript: SessionId,
    /// Its index in the transcript's messages.
    pub message: usize,
    /// The headline metric for this reply alone.
    pub weight: f64,
    /// What orders replies of one weight under a rate: the sum of the ratings that made this one count.
    pub strength: f64,
}

/// One counsellor's critical replies or sessions on one board.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Critical {
    pub counsellor: String,
    pub rubric: String,
    pub pack: Option<String>,
    pub count: usize,
    pub examples: Vec<Place>,
}

/// One session on one board.
#[derive(Debug, Clone)]
pub(crate) struct SessionScore {
    pub transcript: SessionId,
    pub counsellor: String,
    pub patient: String,
    pub session: u32,
    pub repeat: u32,
    pub rubric: String,
    pub pack: Option<String>,
    /// None if it is void, unjudged, or none of those that the headline is about.
    pub score: Option<f64>,
    pub judged: usize,
    pub replies: u32,
    /// With its condition.
    pub tags: Arc<BTreeMap<String, String>>,
}

/// The memory probes of one counsellor, in one memory mode, at one distance.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Probes {
    pub counsellor: String,
    pub memory_mode: MemoryMode,
    pub sessions_elapsed: u32,
    pub recalled: usize,
    pub missed: usize,
    pub contradicted: usize,
    pub void: usize,
    /// The share recalled of those that are not void.
    pub recall_rate: Option<f64>,
}

/// How often one role failed for one cause in a counsellor's sessions.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Failures {
    pub counsellor: String,
    pub role: Role,
    pub cause: Cause,
    pub count: usize,
    /// Whether it stands as the outcome, so that running again will not change it.
    #[serde(rename = "final")]
    pub is_final: bool,
    /// The detail of the first.
    pub example: String,
}
