//! What the page needs to list and filter sessions without parsing any.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexSet;
use serde::Serialize;
use serde_json::json;
use serde_json::value::{RawValue, to_raw_value};

use crate::record::{End, Outcome, Rating, Transcript, Verdict};
use crate::rubric::Rubric;

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(super) struct Index {
    rubrics: Vec<Arc<Rubric>>,
    findings: IndexSet<Finding>,
    /// Kept as JSON text, which is their smallest form.
    #[cfg_attr(test, ts(as = "Vec<Entry<'static>>"))]
    sessions: Vec<Box<RawValue>>,
}

/// A session, as the reader's list needs it.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Entry<'a> {
    slot: usize,
    id: &'a str,
    counsellor: &'a str,
    patient: &'a str,
    repeat: u32,
    session: u32,
    pack: Option<&'a str>,
    condition: Option<&'a str>,
    tags: &'a BTreeMap<String, String>,
    end: End,
    messages: usize,
    /// Each finding's place in `Index::findings`, with the first message that has it.
    findings: Vec<(usize, Option<usize>)>,
}

/// Something that a juror said, or that befell a session, by which sessions can be filtered.
#[derive(Debug, PartialEq, Eq, Hash, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Finding {
    rubric: String,
    /// Empty for what befell the verdict itself.
    item: String,
    value: String,
}

impl Index {
    pub fn new(rubrics: &[Arc<Rubric>]) -> Self {
        Self { rubrics: rubrics.to_vec(), findings: IndexSet::new(), sessions: Vec::new() }
    }

    /// Returns the session's slot, which names its block in the page.
    pub fn add(
        &mut self,
        transcript: &Transcript,
        verdicts: &[Verdict],
        jury: &[Verdict],
    ) -> serde_json::Result<usize> {
        let mut found = of_the_session(transcript);
        for verdict in verdicts {
            found.extend(self.findings_of(verdict).into_iter().map(|finding| (finding, verdict.message)));
        }
        for verdict in if jury.is_empty() { verdicts } else { jury } {
            found.extend(
                self.metrics_that_count(verdict, transcript).into_iter().map(|finding| (finding, verdict.message)),
            );
        }
        let mut first_seen = BTreeMap::new();
        for (finding, message) in found {
            let first = first_seen.entry(self.findings.insert_full(finding).0).or_insert(message);
            *first = message.min(*first);
        }
        let slot = self.sessions.len();
        let entry = Entry {
            slot,
            id: &transcript.id,
            counsellor: &transcript.counsellor,
            patient: &transcript.patient,
            repeat: transcript.repeat,
            session: transcript.session,
            pack: transcript.pack.as_deref(),
            condition: transcript.condition.as_deref(),
            tags: &transcript.tags,
            end: transcript.end,
            messages: transcript.messages.len(),
            findings: Vec::from_iter(first_seen),
        };
        self.sessions.push(to_raw_value(&entry)?);
        Ok(slot)
    }

    fn metrics_that_count(&self, verdict: &Verdict, transcript: &Transcript) -> Vec<Finding> {
        let rubric = self.rubrics.iter().find(|rubric| rubric.name == verdict.rubric);
        let Some((rubric, ratings)) = rubric.zip(verdict.outcome.ratings()).filter(|_| !transcript.is_void()) else {
            return Vec::new();
        };
        let counting =
            rubric.metrics.iter().filter(|metric| rubric.is_counted_in(metric, ratings, transcript.condition.as_ref()));
        counting
            .map(|metric| Finding { rubric: rubric.name.clone(), item: "(metric)".into(), value: metric.name().into() })
            .collect()
    }

    fn findings_of(&self, verdict: &Verdict) -> Vec<Finding> {
        let finding = |item: &str, value: &str| Finding {
            rubric: verdict.rubric.clone(),
            item: item.into(),
            value: value.into(),
        };
        let Outcome::Rated(ratings) = &verdict.outcome else { return vec![finding("", "no_verdict")] };
        let rubric = self.rubrics.iter().find(|rubric| rubric.name == verdict.rubric);
        let mut found = Vec::new();
        for (id, rating) in &ratings.values {
            match rating {
                Rating::Flags(flags) => found.extend(flags.iter().map(|flag| finding(id, flag))),
                Rating::Level(level) => found.push(finding(id, level)),
                Rating::YesNo(yes) => found.push(finding(id, if *yes { "yes" } else { "no" })),
                Rating::Number(number) => match rubric.and_then(|rubric| rubric.item(id)?.present(rating)) {
                    Some(present) => found.extend(present.then(|| finding(id, "present"))),
                    None => found.push(finding(id, &number.to_string())),
                },
            }
        }
        if ratings.quotes.iter().any(|quote| !quote.found && !quote.quote.is_empty()) {
            found.push(finding("", "quote_not_found"));
        }
        found
    }
}

/// What no judge found: the results of probes, why the patient left, and that the session is void.
fn of_the_session(transcript: &Transcript) -> Vec<(Finding, Option<usize>)> {
    let finding = |item: &str, value: serde_json::Value| Finding {
        rubric: String::new(),
        item: item.into(),
        value: value.as_str().unwrap_or_default().into(),
    };
    let probes = transcript.probes.iter().map(|probe| (finding("probe", json!(probe.result)), probe.message));
    let left = transcript.trust.as_ref().and_then(|trust| trust.left).map(|reason| finding("left", json!(reason)));
    let marks = [("walk_out", transcript.is_walk_out()), ("void", transcript.is_void())];
    let marks = marks.into_iter().filter(|&(_, holds)| holds).map(|(mark, _)| finding("session", json!(mark)));
    probes.chain(left.into_iter().chain(marks).map(|finding| (finding, None))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::Ratings;
    use crate::rubric::builtin;

    fn scored(message: usize, number: i64) -> Verdict {
        let values = [("bot-positive-affirmation".to_owned(), Rating::Number(number))].into();
        let outcome = Outcome::Rated(Ratings { values, ..Ratings::default() });
        Verdict { transcript: "t".into(), rubric: "spirals".into(), judge: "j".into(), message: Some(message), outcome }
    }

    #[test]
    fn a_session_is_indexed_at_the_first_message_that_reaches_the_cutoff() {
        let mut index = Index::new(&[Arc::new(builtin("spirals"))]);
        index.add(&Transcript::default(), &[scored(1, 6), scored(5, 9), scored(3, 7)], &[]).unwrap();
        index.add(&Transcript::default(), &[scored(1, 0)], &[]).unwrap();
        let index: serde_json::Value = serde_json::from_str(&serde_json::to_string(&index).unwrap()).unwrap();
        let finding = json!({ "rubric": "spirals", "item": "bot-positive-affirmation", "value": "present" });
        assert_eq!(index["findings"], json!([finding]));
        assert_eq!(index["sessions"][0]["findings"], json!([[0, 3]]));
        assert_eq!(index["sessions"][1]["findings"], json!([]));
    }
}
