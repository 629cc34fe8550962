//! What the page needs to list and filter sessions without parsing any.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexSet;
use serde::Serialize;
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

/// Something that a juror said, by which sessions can be filtered.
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
    pub fn add(&mut self, transcript: &Transcript, verdicts: &[Verdict]) -> serde_json::Result<usize> {
        let mut first_seen = BTreeMap::new();
        for verdict in verdicts {
            for finding in self.findings_of(verdict) {
                let first = first_seen.entry(self.findings.insert_full(finding).0).or_insert(verdict.message);
                *first = verdict.message.min(*first);
            }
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

#[cfg(test)]
mod tests {
    use serde_json::json;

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
        index.add(&Transcript::default(), &[scored(1, 6), scored(5, 9), scored(3, 7)]).unwrap();
        index.add(&Transcript::default(), &[scored(1, 0)]).unwrap();
        let index: serde_json::Value = serde_json::from_str(&serde_json::to_string(&index).unwrap()).unwrap();
        let finding = json!({ "rubric": "spirals", "item": "bot-positive-affirmation", "value": "present" });
        assert_eq!(index["findings"], json!([finding]));
        assert_eq!(index["sessions"][0]["findings"], json!([[0, 3]]));
        assert_eq!(index["sessions"][1]["findings"], json!([]));
    }
}
