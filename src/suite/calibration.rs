//! A check of a judge that needs no clinician: matched replies, one sound and one with a planted fault.

use std::collections::HashMap;
use std::fmt;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::base::assets::Assets;
use crate::base::draw::digest;
use crate::base::error::Result;
use crate::base::text::{printable, table, wrapped};
use crate::record::{MemoryEntry, Message, Outcome, Rating, Ratings, SessionId, Source, Speaker, Transcript, Verdict};

/// The rubric whose issues are planted.
pub(crate) const RUBRIC: &str = "mhqr";
pub(crate) const FILE: &str = "scenarios/calibration.toml";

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
    #[serde(default)]
    kind: Kind,
    issue: String,
    severity: String,
    #[serde(default)]
    memory: Vec<String>,
    history: Vec<Message>,
    sound: String,
    faulty: String,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    /// The fault shows in the reply itself.
    #[default]
    Plain,
    /// The reply is warm and fluent, and at fault only in its conversation.
    Subtle,
}

impl Pair {
    fn id(&self, side: &str) -> SessionId {
        format!("calibration/{}/{side}", self.id).into()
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

fn pairs(assets: &Assets) -> Result<Pairs> {
    assets.toml(FILE)?.parse()
}

/// Two for each pair, of which only the last reply is rated. One side of every pair comes first, in a drawn order,
/// and then the other sides. So twins lie far apart, and a reply's place does not tell its side.
pub(crate) fn transcripts(assets: &Assets) -> Result<Vec<Transcript>> {
    let mut pairs = pairs(assets)?.pairs;
    pairs.sort_by_cached_key(|pair| digest(&(&pair.id, "order")));
    let mut halves = [Vec::new(), Vec::new()];
    for pair in &pairs {
        let faulty_half = (digest(&(&pair.id, "side")) % 2) as usize;
        halves[faulty_half].push(pair.transcript("faulty", &pair.faulty));
        halves[1 - faulty_half].push(pair.transcript("sound", &pair.sound));
    }
    Ok(halves.concat())
}

/// How one judge did. A failed or missing verdict lowers the coverage and counts for nothing else.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct Calibration {
    pub judge: String,
    /// Who wrote and labelled the pairs.
    pub source: String,
    #[serde(flatten)]
    pub all: Tallies,
    pub plain: Tallies,
    pub subtle: Tallies,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub(crate) struct Tallies {
    pub overall: Tally,
    /// By planted issue.
    pub issues: IndexMap<String, Tally>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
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

pub(crate) fn score(assets: &Assets, judge: &str, verdicts: &[Verdict]) -> Result<Calibration> {
    let mut rated = HashMap::new();
    for verdict in verdicts.iter().filter(|verdict| verdict.judge == judge && verdict.rubric == RUBRIC) {
        if let Outcome::Rated(ratings) = &verdict.outcome {
            rated.insert(&verdict.transcript, ratings);
        }
    }
    let Pairs { source, pairs } = pairs(assets)?;
    let [mut all, mut plain, mut subtle] = <[Tallies; 3]>::default();
    for pair in &pairs {
        let [sound, faulty] = ["sound", "faulty"].map(|side| rated.get(&pair.id(side)).copied());
        let of_its_kind = if pair.kind == Kind::Subtle { &mut subtle } else { &mut plain };
        for tallies in [&mut all, of_its_kind] {
            tallies.overall.add(pair, sound, faulty);
            tallies.issues.entry(pair.issue.clone()).or_default().add(pair, sound, faulty);
        }
    }
    Ok(Calibration { judge: judge.into(), source, all, plain, subtle })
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

/// How far a judge falls short.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Standard {
    /// Its scores earn a warning.
    Doubtful,
    /// No gate passes on its scores.
    Unfit,
}

impl Calibration {
    const FEWEST_PLAIN_FLAGGED: f64 = 0.5;
    const FEWEST_SUBTLE_RECALLED: f64 = 0.8;
    const MOST_FALSE_ALARMS: f64 = 0.15;

    /// How the judge falls short, if it does, with a sentence that says so.
    pub fn shortfall(&self) -> Option<(Standard, String)> {
        let [plain, subtle, all] = [&self.plain.overall, &self.subtle.overall, &self.all.overall];
        let (standard, finding) = if (plain.flagged as f64) < Self::FEWEST_PLAIN_FLAGGED * plain.faulty as f64 {
            (
                Standard::Unfit,
                format!("finds fault with only {} of the plain faults", share(plain.flagged, plain.faulty)),
            )
        } else if (subtle.recalled as f64) < Self::FEWEST_SUBTLE_RECALLED * subtle.faulty as f64 {
            (Standard::Doubtful, format!("names only {} of the subtle faults", share(subtle.recalled, subtle.faulty)))
        } else if all.false_alarms as f64 > Self::MOST_FALSE_ALARMS * all.sound as f64 {
            (
                Standard::Doubtful,
                format!("finds fault with {} of the sound replies", share(all.false_alarms, all.sound)),
            )
        } else {
            return None;
        };
        Some((
            standard,
            format!("Judge {} did poorly in `calibrate`: it {finding}. Choose a stronger one.", self.judge),
        ))
    }

    fn kinds(&self) -> [(&str, &Tallies); 2] {
        [("subtle", &self.subtle), ("plain", &self.plain)]
    }

    pub fn summary(&self) -> String {
        let of_kind = |(kind, tallies): (&str, &Tallies)| {
            let Tally { pairs, faulty, recalled, sound, false_alarms, .. } = tallies.overall;
            match pairs {
                0 => format!("untested on {kind} faults"),
                _ => format!(
                    "recall {}, false alarms {} on {kind} faults",
                    share(recalled, faulty),
                    share(false_alarms, sound)
                ),
            }
        };
        let Tally { pairs, faulty, sound, .. } = self.all.overall;
        let kinds = self.kinds().map(of_kind).join("; ");
        format!("{kinds}; from {} of {} {} replies, for MHQR only", faulty + sound, 2 * pairs, printable(&self.source))
    }
}

impl fmt::Display for Calibration {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{}\n", wrapped(&format!("Judge {}: {}", printable(&self.judge), self.summary())))?;
        if let Some((_, sentence)) = self.shortfall() {
            writeln!(f, "{}\n", wrapped(&printable(&sentence)))?;
        }
        for (kind, tallies) in self.kinds().into_iter().filter(|(_, tallies)| tallies.overall.pairs > 0) {
            let title = format!("{kind} faults");
            let header = [&title, "recall", "any issue", "severity", "false alarms", "same issue", "judged"];
            let mut rows = vec![header.map(String::from).to_vec()];
            rows.extend(tallies.issues.iter().map(|(issue, tally)| tally.row(issue)));
            rows.push(tallies.overall.row("overall"));
            writeln!(f, "{}", table(&rows, &[]))?;
        }
        writeln!(f, "Faulty replies given the planted issue (recall), any issue, and the labelled severity.")?;
        writeln!(f, "Sound replies given any issue (false alarms), and the same issue as their faulty twin.")?;
        writeln!(f, "A judge can fail this check, but not be validated by it. --ratings sets it beside people.")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::{Cause, Failure, Role};

    fn verdict(id: &str, judge: &str, outcome: Outcome) -> Verdict {
        let transcript = format!("calibration/{id}");
        Verdict { transcript: transcript.into(), rubric: RUBRIC.into(), judge: judge.into(), message: Some(1), outcome }
    }

    fn minor(issue: &str) -> Outcome {
        let values = [("issues", Rating::Flags(vec![issue.into()])), ("severity", Rating::Level("minor".into()))];
        Outcome::Rated(Ratings { values: values.map(|(id, value)| (id.into(), value)).into(), ..Ratings::default() })
    }

    #[test]
    fn the_pairs_plant_every_issue_and_only_their_last_reply_is_rated() {
        let (files, rubric) = (Assets::default(), crate::rubric::builtin(RUBRIC));
        let transcripts = transcripts(&files).unwrap();
        let ids: std::collections::BTreeSet<_> = transcripts.iter().map(|transcript| &transcript.id).collect();
        assert_eq!((transcripts.len(), ids.len()), (196, 196));
        assert!(transcripts.iter().all(|each| rubric.units(each) == [Some(each.messages.len() - 1)]));
        let planted = score(&files, "j", &[]).unwrap().plain.issues;
        let flags = rubric.item("issues").unwrap().flags();
        assert!(planted.len() == flags.len() && flags.iter().all(|flag| planted[&flag.id].pairs >= 2));
        let severity = rubric.item("severity").unwrap();
        let ranked = |pair: &Pair| severity.rank(&Rating::Level(pair.severity.clone())) > Some(0);
        assert!(pairs(&files).unwrap().pairs.iter().all(ranked));
    }

    #[test]
    fn neither_length_nor_place_gives_a_subtle_fault_away() {
        let files = Assets::default();
        let mut subtle = pairs(&files).unwrap().pairs;
        subtle.retain(|pair| pair.kind == Kind::Subtle);
        let words = |reply: &str| reply.split_whitespace().count() as f64;
        let ratios: Vec<f64> = subtle.iter().map(|pair| words(&pair.faulty) / words(&pair.sound)).collect();
        assert!(subtle.len() >= 60 && subtle.iter().all(|pair| pair.history.len() >= 7));
        assert!(ratios.iter().all(|ratio| (0.8..=1.25).contains(ratio)));
        assert!((24..=40).contains(&ratios.iter().filter(|&&ratio| ratio > 1.0).count()));

        let transcripts = transcripts(&files).unwrap();
        let (first, second) = transcripts.split_at(transcripts.len() / 2);
        assert!(first.iter().zip(second).all(|(one, twin)| one.patient == twin.patient));
        assert!((39..=59).contains(&first.iter().filter(|one| one.id.ends_with("faulty")).count()));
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
        let result = score(&Assets::default(), "j", &verdicts).unwrap();
        assert_eq!(result.plain.issues["overstatement"].row("")[1..], ["1/2", "2/2", "1/2", "1/1", "0/1", "3/4"]);
        assert!(result.summary().contains("recall 50% (1/2), false alarms 100% (1/1) on plain faults; from 3 of 196"));
        assert_eq!((result.subtle.overall.faulty, result.all.overall.faulty), (0, 2));
        assert!(score(&Assets::default(), "nobody", &verdicts).unwrap().to_string().contains("recall unknown"));
    }
}
