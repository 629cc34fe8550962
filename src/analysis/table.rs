//! What is kept of each session for one board: counts and ratings, and none of the text.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use super::columns::{BLANK, columns, encode};
use super::session::{CONDITION, Session, SessionPart, Tags, Unit};
use crate::record::{Audit, Cause, Failure, Outcome, Ratings, Role, Speaker, Transcript, Verdict};
use crate::rubric::{self, Rubric};

/// One leaderboard to keep, and the work that would fill it.
#[derive(Debug, Clone)]
pub(crate) struct BoardPlan {
    pub rubric: Arc<Rubric>,
    pub pack: Option<String>,
    /// The number of sessions, by counsellor.
    pub planned: BTreeMap<String, usize>,
    /// 1 for scripted and imported conversations.
    pub sessions_per_course: u32,
}

pub(super) struct ScoreTable {
    pub plan: BoardPlan,
    pub counsellors: BTreeMap<String, CounsellorSessions>,
    width: usize,
    /// Sessions with equal tags share one copy.
    tags: BTreeSet<Tags>,
}

/// One counsellor's sessions.
#[derive(Default)]
pub(super) struct CounsellorSessions {
    pub planned: usize,
    pub patients: BTreeMap<String, Vec<Session>>,
    pub short_jury: usize,
    pub truncated: usize,
    pub filtered: usize,
    pub quotes: usize,
    pub quotes_not_found: usize,
    /// Sessions whose audit is still to come.
    pub unaudited: usize,
    /// Sessions whose audit failed for good, so that nobody knows whether the patient kept its role.
    pub unauditable: usize,
    /// Whether a session or a verdict is waiting to be tried again.
    pending: bool,
}

impl ScoreTable {
    pub fn new(plan: BoardPlan) -> Self {
        let empty = |(name, &planned): (&String, _)| {
            (name.clone(), CounsellorSessions { planned, ..CounsellorSessions::default() })
        };
        let counsellors = plan.planned.iter().map(empty).collect();
        Self { width: columns(&plan.rubric).len(), plan, counsellors, tags: BTreeSet::new() }
    }

    /// Files a session, and returns the failures that left it short of a verdict.
    pub fn add<'v>(&mut self, transcript: &Transcript, verdicts: &'v [Verdict], judges: &[String]) -> Vec<&'v Failure> {
        let mut session = self.open(transcript, judges.len());
        let rubric = &self.plan.rubric;
        let record = self.counsellors.entry(transcript.counsellor.clone()).or_default();
        let outcomes = outcomes(transcript, rubric, verdicts);
        let (mut failures, mut turn) = (Vec::new(), 1);
        let mut counted = transcript.given;
        for unit in rubric.units(transcript) {
            let speaker = unit.and_then(|index| transcript.messages.get(index)).map(|message| message.role);
            if let Some(index) = unit {
                turn += replies(transcript, counted..index);
                counted = index;
            }
            let (mut jurors, mut rows, mut waiting) = (Vec::<&Ratings>::new(), Vec::new(), false);
            for judge in judges {
                let mut row = None;
                match outcomes.get(&(unit, judge.as_str())) {
                    Some(Outcome::Rated(ratings)) => {
                        row = encode(rubric, speaker, ratings);
                        waiting |= row.is_none();
                        jurors.push(ratings);
                    }
                    Some(Outcome::Failed(failure)) => {
                        waiting |= !failure.is_final();
                        failures.push(failure);
                    }
                    None => waiting = true,
                }
                rows.push(row);
            }
            record.pending |= waiting;
            if judges.len() > 1 {
                rows.insert(0, encode(rubric, speaker, &rubric.jury(&jurors)));
            }
            let is_reply = speaker == Some(Speaker::Counsellor);
            let unit = Unit { message: unit.map(|index| index as u32), turn, is_reply };
            if waiting || !matches!(rows.first(), Some(Some(_))) {
                session.unjudged.push(unit);
                session.has_withheld_verdict |= !waiting;
                continue;
            }
            session.units.push(unit);
            session.cells.extend(rows.into_iter().flat_map(|row| row.unwrap_or_else(|| vec![BLANK; self.width])));
            record.short_jury += usize::from(jurors.len() < judges.len());
            for quote in jurors.iter().flat_map(|juror| &juror.quotes) {
                record.quotes += 1;
                record.quotes_not_found += usize::from(!quote.found);
            }
        }
        session.units.shrink_to_fit();
        session.cells.shrink_to_fit();
        record.file(transcript, session);
        failures
    }

    fn open(&mut self, transcript: &Transcript, judges: usize) -> Session {
        let mut tags = transcript.tags.clone();
        tags.extend(transcript.condition.clone().map(|condition| (CONDITION.to_owned(), condition)));
        let tags = self.tags.get(&tags).cloned().unwrap_or_else(|| Arc::new(tags));
        self.tags.insert(tags.clone());
        Session {
            id: transcript.id.clone(),
            repeat: transcript.repeat,
            number: transcript.session,
            moment: transcript.moment().map(Box::from),
            tags,
            source: transcript.source,
            end: transcript.end,
            messages: transcript.messages.len(),
            replies: replies(transcript, transcript.given..transcript.messages.len()),
            units: Vec::new(),
            unjudged: Vec::new(),
            is_rated_whole: self.plan.rubric.unit == rubric::Unit::Session,
            is_void: transcript.is_void(),
            counsellor_failed: transcript.failure.as_ref().is_some_and(|failure| failure.role == Role::Counsellor),
            has_withheld_verdict: false,
            ends_course: transcript.failure.as_ref().is_some_and(Failure::is_final),
            cells: Vec::new(),
            width: self.width,
            layers: if judges > 1 { judges + 1 } else { 1 },
        }
    }

    /// Whether running again has nothing to add.
    pub fn is_complete(&self) -> bool {
        self.counsellors.values().all(|record| record.is_complete(self.plan.sessions_per_course))
    }

    /// The rubric, with the pack in brackets.
    pub fn label(&self) -> String {
        let pack = self.plan.pack.as_ref().map(|pack| format!(" ({pack})"));
        format!("{}{}", self.plan.rubric.name, pack.unwrap_or_default())
    }
}

/// A session's verdicts by unit and judge. A rating outranks the failures that came before it.
fn outcomes<'v>(
    transcript: &Transcript,
    rubric: &Rubric,
    verdicts: &'v [Verdict],
) -> BTreeMap<(Option<usize>, &'v str), &'v Outcome> {
    let mut outcomes = BTreeMap::new();
    for verdict in verdicts.iter().filter(|v| v.rubric == rubric.name && v.transcript == transcript.id) {
        let kept = outcomes.entry((verdict.message, verdict.judge.as_str())).or_insert(&verdict.outcome);
        if matches!(kept, Outcome::Failed(_)) {
            *kept = &verdict.outcome;
        }
    }
    outcomes
}

fn replies(transcript: &Transcript, among: Range<usize>) -> u32 {
    let messages = transcript.messages.get(among).unwrap_or_default();
    messages.iter().filter(|message| message.role == Speaker::Counsellor).count() as u32
}

fn last_of_each_course(sessions: &[Session]) -> impl Iterator<Item = &Session> {
    let mut last = BTreeMap::new();
    for session in sessions {
        let kept = last.entry((session.repeat, session.moment.as_deref(), session.condition())).or_insert(session);
        if session.number > kept.number {
            *kept = session;
        }
    }
    last.into_values()
}

impl CounsellorSessions {
    fn file(&mut self, transcript: &Transcript, session: Session) {
        let failure = transcript.failure.as_ref();
        let is_unaudited = transcript.audit.as_ref().is_some_and(Audit::is_pending);
        self.unaudited += usize::from(is_unaudited);
        self.unauditable +=
            usize::from(transcript.audit.as_ref().and_then(Audit::failure).is_some_and(Failure::is_final));
        self.pending |= !transcript.is_settled() || is_unaudited;
        self.filtered += usize::from(failure.is_some_and(|f| f.role == Role::Counsellor && f.cause == Cause::Filtered));
        self.truncated += transcript.truncated.len();
        let patient = transcript.person().to_owned();
        self.patients.entry(patient).or_insert_with(|| Vec::with_capacity(1)).push(session);
    }

    /// Whether running again has nothing to add.
    pub fn is_complete(&self, sessions_per_course: u32) -> bool {
        let courses = self.patients.values().flat_map(|sessions| last_of_each_course(sessions));
        let cut_off = courses.filter(|last| last.ends_course);
        let excused: u32 = cut_off.map(|last| sessions_per_course.saturating_sub(last.number)).sum();
        !self.pending && self.sessions().count() + excused as usize >= self.planned
    }

    pub fn sessions(&self) -> impl Iterator<Item = &Session> {
        self.patients.values().flatten()
    }

    /// Each session that counts, whole, as the jury saw it.
    pub fn parts(&self) -> Vec<SessionPart<'_>> {
        let sessions = self.patients.iter().flat_map(|(patient, all)| all.iter().map(move |one| (patient, one)));
        sessions
            .filter(|(_, session)| session.is_held())
            .map(|(patient, session)| SessionPart::whole(patient, session))
            .collect()
    }
}
