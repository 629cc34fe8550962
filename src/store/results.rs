//! `results/`: finished transcripts, verdicts and failures.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::format::{self, ResultLine, Stored, Withdrawal};
use super::lines::{Appender, LineLocation, Lines};
use super::parts::Part;
use super::shard::Shard;
use crate::base::draw::digest;
use crate::base::error::Result;
use crate::record::{End, Outcome, SessionId, Source, Speaker, Transcript, Verdict};

/// A fingerprint of all that a judge can be shown of a session. It ties a verdict to the text that it rated.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct TextDigest(u64);

impl TextDigest {
    pub fn of(session: &Transcript) -> Self {
        let messages = session.messages.iter().map(|message| (message.role == Speaker::Patient, message.as_read()));
        let memory = session.memory.iter().map(|entry| (entry.open, entry.text.as_str().into()));
        let background = session.background.iter().map(|text| (false, text.as_str().into()));
        let closing = (session.end == End::CounsellorEnded).then(|| (true, "".into()));
        let texts = messages.chain(memory).chain(background).chain(closing);
        let hash = texts.fold(0, |so_far, (mark, text)| xxh3_64_with_seed(text.as_bytes(), so_far ^ u64::from(mark)));
        // JSON readers keep 53 bits of a number.
        Self(hash >> 11)
    }
}

#[derive(Debug, Clone, Copy)]
struct IndexedLine {
    location: LineLocation,
    /// A result, or a failure that another try may not replace.
    settled: bool,
}

#[derive(Debug, Default)]
struct Entry {
    transcript: Option<(IndexedLine, TextDigest)>,
    /// Of the last transcript line that was read.
    latest: Option<TextDigest>,
    /// By a digest of rubric, judge, unit and text.
    verdicts: HashMap<u64, (IndexedLine, TextDigest)>,
}

impl Entry {
    fn add_transcript(&mut self, new: IndexedLine, text: TextDigest) {
        self.latest = Some(text);
        if !self.transcript.is_some_and(|(old, _)| old.settled) {
            self.transcript = Some((new, text));
        }
    }

    /// The first settled record stands. Until there is one, the latest does.
    fn add_verdict(&mut self, verdict: &Verdict, location: LineLocation, text: TextDigest) {
        let settled = !matches!(&verdict.outcome, Outcome::Failed(failure) if !failure.is_final());
        let key = key(&verdict.rubric, &verdict.judge, verdict.message, text);
        if !self.verdicts.get(&key).is_some_and(|(old, _)| old.settled) {
            self.verdicts.insert(key, (IndexedLine { location, settled }, text));
        }
    }
}

/// An index of the results that a folder held when it was opened.
#[derive(Debug)]
pub(crate) struct Results {
    lines: Lines,
    index: HashMap<SessionId, Entry>,
}

fn key(rubric: &str, judge: &str, unit: Option<usize>, text: TextDigest) -> u64 {
    digest(&(rubric, judge, unit, text.0)) as u64
}

impl Results {
    pub fn open(folder: &Path) -> Result<Self> {
        let mut index: HashMap<SessionId, Entry> = HashMap::new();
        let lines = Lines::scan(&folder.join("results"), |line: ResultLine, location, _| {
            if let Some(transcript) = line.transcript.into_working() {
                let new = IndexedLine { location, settled: transcript.is_settled() };
                index.entry(transcript.id.clone()).or_default().add_transcript(new, TextDigest::of(&transcript));
            }
            if let Some(verdict) = line.verdict.into_working() {
                let entry = index.entry(verdict.transcript.clone()).or_default();
                if let Some(text) = line.rated.map(TextDigest).or(entry.latest) {
                    entry.add_verdict(&verdict, location, text);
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

    /// The parts of the plan behind finished results. It holds even if `calls/` is gone.
    pub(super) fn parts_behind(folder: &Path) -> Result<BTreeSet<Part>> {
        let mut parts = BTreeSet::new();
        Lines::scan(&folder.join("results"), |line: ResultLine, _, _| {
            if let Some(session) =
                line.transcript.into_working().filter(|one| one.is_settled() && one.source != Source::Imported)
            {
                parts.insert(Part::Counsellor(session.counsellor));
                parts.extend((session.source == Source::Simulated).then_some(Part::Patient));
            }
            if let Some(verdict) =
                line.verdict.into_working().filter(|verdict| matches!(verdict.outcome, Outcome::Rated(_)))
            {
                parts.extend([Part::Judge(verdict.judge), Part::Rubric(verdict.rubric)]);
            }
        })?;
        Ok(parts)
    }

    /// Sorted. They include sessions that the plan does not call for.
    pub fn ids(&self) -> BTreeSet<&SessionId> {
        self.index.keys().collect()
    }

    pub fn transcript(&self, id: &SessionId) -> Result<Option<Transcript>> {
        let Some((kept, _)) = self.index.get(id).and_then(|entry| entry.transcript) else { return Ok(None) };
        Ok(self.lines.read::<ResultLine>(kept.location)?.transcript.into_working())
    }

    /// Those on the session's text as it now stands, sorted by rubric, message and judge.
    pub fn verdicts(&self, id: &SessionId) -> Result<Vec<Verdict>> {
        let mut verdicts = Vec::new();
        let Some(Entry { transcript: Some((_, text)), verdicts: all, .. }) = self.index.get(id) else {
            return Ok(verdicts);
        };
        for (kept, _) in all.values().filter(|(_, rated)| rated == text) {
            verdicts.extend(self.lines.read::<ResultLine>(kept.location)?.verdict.into_working());
        }
        verdicts.sort_by(|a, b| (&a.rubric, a.message, &a.judge).cmp(&(&b.rubric, b.message, &b.judge)));
        Ok(verdicts)
    }

    pub fn is_settled(&self, id: &SessionId) -> bool {
        self.index.get(id).and_then(|entry| entry.transcript).is_some_and(|(kept, _)| kept.settled)
    }

    pub fn is_judged(&self, id: &SessionId, text: TextDigest, rubric: &str, judge: &str, unit: Option<usize>) -> bool {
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
        self.0.append(&ResultLine {
            transcript: Some(format::Transcript::from_working(transcript)),
            ..ResultLine::default()
        })
    }

    pub fn verdict(&self, verdict: &Verdict, text: TextDigest) -> Result<()> {
        self.0.append(&ResultLine {
            verdict: Some(format::Verdict::from_working(verdict)),
            rated: Some(text.0),
            ..ResultLine::default()
        })
    }

    /// For a session that rests on a prompt which the server turned out to have cut.
    pub fn withdraw_session(&self, id: SessionId) -> Result<()> {
        self.0.append(&ResultLine { withdrawn: Some(Withdrawal::Session(id)), ..ResultLine::default() })
    }

    /// Withdraws all of a session's verdicts. Those that were sound come back from the journal.
    pub fn withdraw_verdicts(&self, id: SessionId) -> Result<()> {
        self.0.append(&ResultLine { withdrawn: Some(Withdrawal::Verdicts(id)), ..ResultLine::default() })
    }

    pub fn sync(&self) -> Result<()> {
        self.0.sync()
    }
}
