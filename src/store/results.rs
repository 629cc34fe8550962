//! `results/`: finished transcripts, verdicts and failures.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Shard;
use super::lines::{Appender, Lines, Spot};
use crate::draw::digest;
use crate::error::Result;
use crate::record::{Outcome, Source, Transcript, Verdict};

#[derive(Serialize, Deserialize)]
struct Line<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    transcript: Option<Cow<'a, Transcript>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    verdict: Option<Cow<'a, Verdict>>,
}

#[derive(Debug, Clone, Copy)]
struct Kept {
    spot: Spot,
    /// A result, or a failure that another try may not replace.
    settled: bool,
}

impl Kept {
    /// The first settled record stands. Until there is one, the latest does.
    fn or(self, newer: Self) -> Self {
        if self.settled { self } else { newer }
    }
}

#[derive(Debug, Default)]
struct Entry {
    transcript: Option<Kept>,
    /// By a digest of rubric, judge and unit.
    verdicts: HashMap<u64, Kept>,
}

/// An index of the results that a folder held when it was opened.
#[derive(Debug)]
pub(crate) struct Results {
    lines: Lines,
    index: HashMap<String, Entry>,
}

fn key(rubric: &str, judge: &str, unit: Option<usize>) -> u64 {
    digest(&(rubric, judge, unit)) as u64
}

impl Results {
    pub fn open(folder: &Path) -> Result<Self> {
        let mut index: HashMap<String, Entry> = HashMap::new();
        let lines = Lines::scan(&folder.join("results"), |line: Line, spot, _| {
            if let Some(transcript) = line.transcript {
                let new = Kept { spot, settled: transcript.is_settled() };
                let slot = &mut index.entry(transcript.id.clone()).or_default().transcript;
                *slot = Some(slot.map_or(new, |old| old.or(new)));
            }
            if let Some(verdict) = line.verdict {
                let settled = !matches!(&verdict.outcome, Outcome::Failed(failure) if !failure.is_final());
                let new = Kept { spot, settled };
                let verdicts = &mut index.entry(verdict.transcript.clone()).or_default().verdicts;
                let slot = verdicts.entry(key(&verdict.rubric, &verdict.judge, verdict.message));
                slot.and_modify(|old| *old = old.or(new)).or_insert(new);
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
        let Some(kept) = self.index.get(id).and_then(|entry| entry.transcript) else { return Ok(None) };
        Ok(self.lines.read::<Line>(kept.spot)?.transcript.map(Cow::into_owned))
    }

    /// Sorted by rubric, message and judge.
    pub fn verdicts(&self, id: &str) -> Result<Vec<Verdict>> {
        let mut verdicts = Vec::new();
        for kept in self.index.get(id).into_iter().flat_map(|entry| entry.verdicts.values()) {
            verdicts.extend(self.lines.read::<Line>(kept.spot)?.verdict.map(Cow::into_owned));
        }
        verdicts.sort_by(|a, b| (&a.rubric, a.message, &a.judge).cmp(&(&b.rubric, b.message, &b.judge)));
        Ok(verdicts)
    }

    pub fn is_settled(&self, id: &str) -> bool {
        self.index.get(id).and_then(|entry| entry.transcript).is_some_and(|kept| kept.settled)
    }

    pub fn is_judged(&self, id: &str, rubric: &str, judge: &str, unit: Option<usize>) -> bool {
        let kept = self.index.get(id).and_then(|entry| entry.verdicts.get(&key(rubric, judge, unit)));
        kept.is_some_and(|kept| kept.settled)
    }
}

pub(crate) struct ResultWriter(Appender);

impl ResultWriter {
    pub fn new(folder: &Path, shard: Shard) -> Self {
        Self(Appender::new(&folder.join("results"), &shard.name()))
    }

    pub fn transcript(&self, transcript: &Transcript) -> Result<()> {
        self.0.append(&Line { transcript: Some(Cow::Borrowed(transcript)), verdict: None })
    }

    pub fn verdict(&self, verdict: &Verdict) -> Result<()> {
        self.0.append(&Line { transcript: None, verdict: Some(Cow::Borrowed(verdict)) })
    }

    pub fn sync(&self) -> Result<()> {
        self.0.sync()
    }
}
