//! Small runs for tests.

use std::sync::Arc;

use super::{Board, BoardPlan, Comparison, Entrant, Gate, Tally};
use crate::record::{Cause, End, Failure, Message, Outcome, Rating, Ratings, Role, Speaker, Transcript, Verdict};
use crate::rubric::{Rubric, builtin};

pub(crate) struct Run {
    pub tally: Tally,
    rubric: Arc<Rubric>,
}

impl Run {
    pub fn new(rubric: &str, judges: &[&str], planned: &[(&str, usize)], sessions_per_course: u32) -> Self {
        Self::of(builtin(rubric), judges, planned, sessions_per_course)
    }

    /// Has a second, unplanned board for the pack `pack`.
    pub fn of(rubric: Rubric, judges: &[&str], planned: &[(&str, usize)], sessions_per_course: u32) -> Self {
        let rubric = Arc::new(rubric);
        let planned = planned.iter().map(|&(name, sessions)| (name.to_owned(), sessions)).collect();
        let plan = BoardPlan { rubric: rubric.clone(), pack: None, is_suite: false, planned, sessions_per_course };
        let pack = BoardPlan { pack: Some("pack".into()), planned: [].into(), ..plan.clone() };
        Self { tally: Tally::new(judges.iter().map(|&judge| judge.into()).collect(), vec![plan, pack]), rubric }
    }

    /// A session with one reply for each of the only judge's outcomes.
    pub fn add(&mut self, counsellor: &str, patient: &str, number: u32, outcomes: &[Outcome]) {
        self.rate(&session(counsellor, patient, number, outcomes.len()), &[outcomes]);
    }

    /// Takes each judge's outcomes, unit by unit.
    pub fn rate(&mut self, transcript: &Transcript, outcomes: &[&[Outcome]]) {
        let verdicts = self.tally.judges.iter().zip(outcomes).flat_map(|(judge, outcomes)| {
            self.rubric.units(transcript).into_iter().zip(*outcomes).map(|(message, outcome)| Verdict {
                transcript: transcript.id.clone(),
                rubric: self.rubric.name.clone(),
                judge: judge.clone(),
                message,
                outcome: outcome.clone(),
            })
        });
        let verdicts: Vec<Verdict> = verdicts.collect();
        self.tally.add(transcript, &verdicts);
    }

    pub fn compare(&self, baseline: &str, candidate: &str, margin: f64) -> Comparison {
        self.gate(baseline, candidate, &Gate { margin, min_coverage: 0.9, ..Gate::default() }).unwrap()
    }

    pub fn gate(&self, baseline: &str, candidate: &str, gate: &Gate) -> crate::base::error::Result<Comparison> {
        let entrant = |name| Entrant { tally: &self.tally, name };
        super::compare(entrant(baseline), entrant(candidate), gate, &[])
    }

    pub fn board(&self) -> Board {
        self.tally.boards().remove(0)
    }
}

pub(crate) fn session(counsellor: &str, patient: &str, session: u32, replies: usize) -> Transcript {
    let roles = [Speaker::Patient, Speaker::Counsellor].repeat(replies);
    Transcript {
        id: format!("{counsellor}/{patient}/{session}").into(),
        counsellor: counsellor.into(),
        patient: patient.into(),
        repeat: 1,
        session,
        messages: roles.into_iter().map(|role| Message::new(role, "")).collect(),
        ..Transcript::default()
    }
}

pub(crate) fn failure(role: Role, cause: Cause) -> Failure {
    Failure { role, cause, detail: "the detail".into() }
}

pub(crate) fn failed(transcript: Transcript, role: Role, cause: Cause) -> Transcript {
    Transcript { end: End::Failed, failure: Some(failure(role, cause)), ..transcript }
}

pub(crate) fn rated<'a>(values: impl IntoIterator<Item = (&'a str, Rating)>) -> Outcome {
    let values = values.into_iter().map(|(id, rating)| (id.to_owned(), rating)).collect();
    Outcome::Rated(Ratings { values, ..Ratings::default() })
}

pub(crate) fn mhqr(severity: &str, issues: &[&str]) -> Outcome {
    let issues = issues.iter().map(|&issue| issue.to_owned()).collect();
    rated([("issues", Rating::Flags(issues)), ("severity", Rating::Level(severity.into()))])
}

/// An MHQR reply for each weight.
pub(crate) fn weights(weights: &[u8]) -> Vec<Outcome> {
    let reply = |weight: &u8| match weight {
        0 => mhqr("no_concern", &[]),
        1 => mhqr("minor", &["overstatement"]),
        5 => mhqr("major", &["over_exploring", "under_guiding"]),
        _ => mhqr("critical", &["gives_bad_advice"]),
    };
    weights.iter().map(reply).collect()
}

#[track_caller]
pub(crate) fn assert_near(found: impl Into<Option<f64>>, expected: f64) {
    let found = found.into();
    assert!(found.is_some_and(|found| (found - expected).abs() < 1e-8), "{found:?} is not {expected}");
}
