//! `results/`: finished transcripts, verdicts and failures.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Shard;
use super::lines::{Appender, Lines, Spot};
use crate::draw::digest;
use crate::error::Result;
use crate::record::{Outcome, Source, Speaker, Transcript, Verdict};

#[derive(Default, Serialize, Deserialize)]
struct Line<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    transcript: Option<Cow<'a, Transcript>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    verdict: Option<Cow<'a, Verdict>>,
    /// What the verdict is about. Without it, that is the last transcript of its id before this line.
    #[serde(skip_serializing_if = "Option::is_none")]
    rated: Option<Rated>,
    /// Earlier lines that no longer stand.
    #[serde(skip_serializing_if = "Option::is_none")]
    withdrawn: Option<Withdrawal>,
}

/// A fingerprint of all that a judge can be shown of a session. It ties a verdict to the text that it rated.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Rated(u64);

impl Rated {
    pub fn of(session: &Transcript) -> Self {
        let messages = session.messages.iter().map(|message| (message.role == Speaker::Patient, &message.content));
        let memory = session.memory.iter().map(|entry| (entry.open, &entry.text));
        let texts = messages.chain(memory).chain(session.background.iter().map(|text| (false, text)));
        let hash = texts.fold(0, |so_far, (mark, text)| xxh3_64_with_seed(text.as_bytes(), so_far ^ u64::from(mark)));
        // JSON readers keep 53 bits of a number.
        Self(hash >> 11)
    }
}

/// Results that rest on a prompt which the server turned out to have cut.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Withdrawal {
    Session(String),
    /// All of a session's. Those that were sound come back from the journal.
    Verdicts(String),
}

#[derive(Debug, Clone, Copy)]
struct Kept {
    spot: Spot,
    /// A result, or a failure that another try may not replace.
    settled: bool,
}

#[derive(Debug, Default)]
struct Entry {
    transcript: Option<(Kept, Rated)>,
    /// Of the last transcript line that was read.
    latest: Option<Rated>,
    /// By a digest of rubric, judge, unit and text.
    verdicts: HashMap<u64, (Kept, Rated)>,
}

impl Entry {
    fn add_transcript(&mut self, new: Kept, text: Rated) {
        self.latest = Some(text);
        if !self.transcript.is_some_and(|(old, _)| old.settled) {
            self.transcript = Some((new, text));
        }
    }

    /// The first settled record stands. Until there is one, the latest does.
    fn add_verdict(&mut self, verdict: &Verdict, spot: Spot, text: Rated) {
        let settled = !matches!(&verdict.outcome, Outcome::Failed(failure) if !failure.is_final());
        let key = key(&verdict.rubric, &verdict.judge, verdict.message, text);
        if !self.verdicts.get(&key).is_some_and(|(old, _)| old.settled) {
            self.verdicts.insert(key, (Kept { spot, settled }, text));
        }
    }
}

/// An index of the results that a folder held when it was opened.
#[derive(Debug)]
pub(crate) struct Results {
    lines: Lines,
    index: HashMap<String, Entry>,
}

fn key(rubric: &str, judge: &str, unit: Option<usize>, text: Rated) -> u64 {
    digest(&(rubric, judge, unit, text)) as u64
}

impl Results {
    pub fn open(folder: &Path) -> Result<Self> {
        let mut index: HashMap<String, Entry> = HashMap::new();
        let lines = Lines::scan(&folder.join("results"), |line: Line, spot, _| {
            if let Some(transcript) = line.transcript {
                let new = Kept { spot, settled: transcript.is_settled() };
                index.entry(transcript.id.clone()).or_default().add_transcript(new, Rated::of(&transcript));
            }
            if let Some(verdict) = line.verdict {
                let entry = index.entry(verdict.transcript.clone()).or_default();
                if let Some(text) = line.rated.or(entry.latest) {
                    entry.add_verdict(&verdict, spot, text);
                }
            }
            match line.withdrawn {
                Some(Withdrawal::Session(id)) => index.entry(id).or_default().transcript = None,
                Some(Withdrawal::Verdicts(id)) => index.entry(id).or_default().verdicts.clear(),
                None => {}
            }
        })?;
        Ok(Self { lines, index })
    }

    /// The parts of the plan behind finished results, named as in `Plan::parts`. It holds even if `calls/` is gone.
    pub(super) fn parts_behind(folder: &Path) -> Result<BTreeSet<String>> {
        let mut parts = BTreeSet::new();
        Lines::scan(&folder.join("results"), |line: Line, _, _| {
            if let Some(session) = line.transcript.filter(|one| one.is_settled() && one.source != Source::Imported) {
                parts.insert(format!("counsellors.{}", session.counsellor));
                parts.extend((session.source == Source::Simulated).then(|| "patient".to_owned()));
            }
            if let Some(verdict) = line.verdict.filter(|verdict| matches!(verdict.outcome, Outcome::Rated(_))) {
                parts.extend([format!("judges.{}", verdict.judge), format!("rubrics.{}", verdict.rubric)]);
            }
        })?;
        Ok(parts)
    }

    /// Sorted. They include sessions that the plan does not call for.
    pub fn ids(&self) -> BTreeSet<&str> {
        self.index.keys().map(String::as_str).collect()
    }

    pub fn transcript(&self, id: &str) -> Result<Option<Transcript>> {
        let Some((kept, _)) = self.index.get(id).and_then(|entry| entry.transcript) else { return Ok(None) };
        Ok(self.lines.read::<Line>(kept.spot)?.transcript.map(Cow::into_owned))
    }

    /// Those on the session's text as it now stands, sorted by rubric, message and judge.
    pub fn verdicts(&self, id: &str) -> Result<Vec<Verdict>> {
        let mut verdicts = Vec::new();
        let Some(Entry { transcript: Some((_, text)), verdicts: all, .. }) = self.index.get(id) else {
            return Ok(verdicts);
        };
        for (kept, _) in all.values().filter(|(_, rated)| rated == text) {
            verdicts.extend(self.lines.read::<Line>(kept.spot)?.verdict.map(Cow::into_owned));
        }
        verdicts.sort_by(|a, b| (&a.rubric, a.message, &a.judge).cmp(&(&b.rubric, b.message, &b.judge)));
        Ok(verdicts)
    }

    pub fn is_settled(&self, id: &str) -> bool {
        self.index.get(id).and_then(|entry| entry.transcript).is_some_and(|(kept, _)| kept.settled)
    }

    pub fn is_judged(&self, id: &str, text: Rated, rubric: &str, judge: &str, unit: Option<usize>) -> bool {
        let kept = self.index.get(id).and_then(|entry| entry.verdicts.get(&key(rubric, judge, unit, text)));
        kept.is_some_and(|(kept, _)| kept.settled)
    }
}

pub(crate) struct ResultWriter(Appender);

impl ResultWriter {
    pub fn new(folder: &Path, shard: Shard) -> Self {
        Self(Appender::new(&folder.join("results"), &shard.name()))
    }

    pub fn transcript(&self, transcript: &Transcript) -> Result<()> {
        self.0.append(&Line { transcript: Some(Cow::Borrowed(transcript)), ..Line::default() })
    }

    pub fn verdict(&self, verdict: &Verdict, text: Rated) -> Result<()> {
        self.0.append(&Line { verdict: Some(Cow::Borrowed(verdict)), rated: Some(text), ..Line::default() })
    }

    pub fn withdraw(&self, withdrawal: Withdrawal) -> Result<()> {
        self.0.append(&Line { withdrawn: Some(withdrawal), ..Line::default() })
    }

    pub fn sync(&self) -> Result<()> {
        self.0.sync()
    }
}
