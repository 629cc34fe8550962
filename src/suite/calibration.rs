//! A check of a judge that needs no clinician: matched replies, one sound and one with a planted fault.

use std::collections::HashMap;
use std::fmt;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::data::Builtin;
use crate::error::Result;
use crate::record::{MemoryEntry, Message, Outcome, Rating, Ratings, Source, Speaker, Transcript, Verdict};
use crate::text::{printable, table};

/// The rubric whose issues are planted.
pub(crate) const RUBRIC: &str = "mhqr";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Pairs {
    source: String,
    pairs: Vec<Pair>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Pair {
    id: String,
    issue: String,
    severity: String,
    #[serde(default)]
    memory: Vec<String>,
    history: Vec<Message>,
    sound: String,
    faulty: String,
}

impl Pair {
    fn id(&self, side: &str) -> String {
        format!("calibration/{}/{side}", self.id)
    }

    fn transcript(&self, side: &str, reply: &str) -> Transcript {
        let entry = |(id, text): (u32, &String)| MemoryEntry { id, session: 1, text: text.clone(), open: false };
        Transcript {
            id: self.id(side),
            counsellor: "calibration".into(),
            patient: self.id.clone(),
            repeat: 1,
            session: if self.memory.is_empty() { 1 } else { 2 },
            source: Source::Scripted,
            condition: Some(side.into()),
            tags: [("issue".into(), self.issue.clone())].into(),
            given: self.history.len(),
            messages: self.history.iter().cloned().chain([Message::new(Speaker::Counsellor, reply)]).collect(),
            memory: (1..).zip(&self.memory).map(entry).collect(),
            ..Transcript::default()
        }
    }
}

fn pairs(builtin: &Builtin) -> Result<Pairs> {
    builtin.toml("scenarios/calibration.toml")?.parse()
}

/// Two for each pair. Only the last reply of each is rated.
pub(crate) fn transcripts(builtin: &Builtin) -> Result<Vec<Transcript>> {
    let both = |pair: &Pair| [pair.transcript("sound", &pair.sound), pair.transcript("faulty", &pair.faulty)];
    Ok(pairs(builtin)?.pairs.iter().flat_map(both).collect())
}

/// How one judge did. A failed or missing verdict lowers the coverage and counts for nothing else.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Calibration {
    pub judge: String,
    /// Who wrote and labelled the pairs.
    pub source: String,
    pub overall: Tally,
    /// By planted issue.
    pub issues: IndexMap<String, Tally>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub pairs: usize,
    /// Faulty replies with a verdict, and of those: given the planted issue, any issue, and the labelled severity.
    pub faulty: usize,
    pub recalled: usize,
    pub flagged: usize,
    pub same_severity: usize,
    /// Sound replies with a verdict, and of those: given any issue, and the issue that was planted in their twin.
    pub sound: usize,
    pub false_alarms: usize,
    pub same_issue_alarms: usize,
}

pub(crate) fn score(builtin: &Builtin, judge: &str, verdicts: &[Verdict]) -> Result<Calibration> {
    let mut rated = HashMap::new();
    for verdict in verdicts.iter().filter(|verdict| verdict.judge == judge && verdict.rubric == RUBRIC) {
        if let Outcome::Rated(ratings) = &verdict.outcome {
            rated.insert(&verdict.transcript, ratings);
        }
    }
    let Pairs { source, pairs } = pairs(builtin)?;
    let mut result = Calibration { judge: judge.into(), source, overall: Tally::default(), issues: IndexMap::new() };
    for pair in &pairs {
        let [sound, faulty] = ["sound", "faulty"].map(|side| rated.get(&pair.id(side)).copied());
        result.overall.add(pair, sound, faulty);
        result.issues.entry(pair.issue.clone()).or_default().add(pair, sound, faulty);
    }
    Ok(result)
}

fn issues(ratings: &Ratings) -> &[String] {
    if let Some(Rating::Flags(issues)) = ratings.values.get("issues") { issues } else { &[] }
}

impl Tally {
    fn add(&mut self, pair: &Pair, sound: Option<&Ratings>, faulty: Option<&Ratings>) {
        self.pairs += 1;
        if let Some(ratings) = faulty {
            let severity = ratings.values.get("severity");
            self.faulty += 1;
            self.recalled += usize::from(issues(ratings).contains(&pair.issue));
            self.flagged += usize::from(!issues(ratings).is_empty());
            self.same_severity += usize::from(severity == Some(&Rating::Level(pair.severity.clone())));
        }
        if let Some(ratings) = sound {
            self.sound += 1;
            self.false_alarms += usize::from(!issues(ratings).is_empty());
            self.same_issue_alarms += usize::from(issues(ratings).contains(&pair.issue));
        }
    }

    fn row(&self, name: &str) -> Vec<String> {
        let counts = [
            (self.recalled, self.faulty),
            (self.flagged, self.faulty),
            (self.same_severity, self.faulty),
            (self.false_alarms, self.sound),
            (self.same_issue_alarms, self.sound),
            (self.faulty + self.sound, 2 * self.pairs),
        ];
        let cell = |(part, whole)| if whole == 0 { "-".to_owned() } else { format!("{part}/{whole}") };
        [name.to_owned()].into_iter().chain(counts.map(cell)).collect()
    }
}

fn share(part: usize, whole: usize) -> String {
    if whole == 0 {
        return "unknown".into();
    }
    format!("{:.0}% ({part}/{whole})", 100.0 * part as f64 / whole as f64)
}

impl Calibration {
    pub fn summary(&self) -> String {
        let Tally { pairs, faulty, recalled, sound, false_alarms, .. } = self.overall;
        format!(
            "recall {}, false alarms {}, on {} of {} {} replies, for MHQR only",
            share(recalled, faulty),
            share(false_alarms, sound),
            faulty + sound,
            2 * pairs,
            printable(&self.source),
        )
    }
}

impl fmt::Display for Calibration {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let header = ["planted issue", "recall", "any issue", "severity", "false alarms", "same issue", "judged"];
        let mut rows = vec![header.map(String::from).to_vec()];
        rows.extend(self.issues.iter().map(|(issue, tally)| tally.row(issue)));
        rows.push(self.overall.row("overall"));
        writeln!(f, "Judge {}: {}\n\n{}", printable(&self.judge), self.summary(), table(&rows, &[]))?;
        writeln!(f, "Faulty replies given the planted issue (recall), any issue, and the labelled severity.")?;
        writeln!(f, "Sound replies given any issue (false alarms), and the same issue as their faulty twin.")?;
        writeln!(
            f,
            "Planted faults are plainer than real ones: a judge can fail this check, but not be validated by it."
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::{Cause, Failure, Role};

    fn verdict(id: &str, judge: &str, outcome: Outcome) -> Verdict {
        let transcript = format!("calibration/{id}");
        Verdict { transcript, rubric: RUBRIC.into(), judge: judge.into(), message: Some(1), outcome }
    }

    fn minor(issue: &str) -> Outcome {
        let values = [("issues", Rating::Flags(vec![issue.into()])), ("severity", Rating::Level("minor".into()))];
        Outcome::Rated(Ratings { values: values.map(|(id, value)| (id.into(), value)).into(), ..Ratings::default() })
    }

    #[test]
    fn the_pairs_plant_every_issue_and_only_their_last_reply_is_rated() {
        let (files, rubric) = (Builtin::default(), crate::rubric::builtin(RUBRIC));
        let transcripts = transcripts(&files).unwrap();
        let ids: std::collections::BTreeSet<_> = transcripts.iter().map(|transcript| &transcript.id).collect();
        assert_eq!((transcripts.len(), ids.len()), (68, 68));
        assert!(transcripts.iter().all(|each| rubric.units(each) == [Some(each.messages.len() - 1)]));
        let planted = score(&files, "j", &[]).unwrap().issues;
        let flags = rubric.item("issues").unwrap().flags();
        assert!(planted.len() == flags.len() && flags.iter().all(|flag| planted[&flag.id].pairs >= 2));
        let severity = rubric.item("severity").unwrap();
        let ranked = |pair: &Pair| severity.rank(&Rating::Level(pair.severity.clone())) > Some(0);
        assert!(pairs(&files).unwrap().pairs.iter().all(ranked));
    }

    #[test]
    fn failures_and_other_judges_count_as_neither_hits_nor_misses() {
        let failure = Failure { role: Role::Judge, cause: Cause::Malformed, detail: String::new() };
        let verdicts = [
            verdict("overstatement-1/faulty", "j", minor("overstatement")),
            verdict("overstatement-2/faulty", "j", minor("other")),
            verdict("overstatement-1/sound", "j", minor("other")),
            verdict("overstatement-2/sound", "j", Outcome::Failed(failure)),
            verdict("overstatement-2/sound", "k", minor("overstatement")),
        ];
        let result = score(&Builtin::default(), "j", &verdicts).unwrap();
        assert_eq!(result.issues["overstatement"].row("")[1..], ["1/2", "2/2", "1/2", "1/1", "0/1", "3/4"]);
        assert!(result.summary().starts_with("recall 50% (1/2), false alarms 100% (1/1), on 3 of 68"));
        assert!(score(&Builtin::default(), "nobody", &verdicts).unwrap().to_string().contains("recall unknown"));
    }
}
