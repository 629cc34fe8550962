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
    /// Whether `pack` names one of the study's `suites`.
    pub is_suite: bool,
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
        let mut counsellors = BTreeMap::new();
        for (name, &planned) in &plan.planned {
            counsellors.insert(name.clone(), CounsellorSessions { planned, ..CounsellorSessions::default() });
        }
        Self { width: columns(&plan.rubric).len(), plan, counsellors, tags: BTreeSet::new() }
    }

    /// Adds a session, and returns the failures that left it short of a verdict.
    pub fn add<'v>(&mut self, transcript: &Transcript, verdicts: &'v [Verdict], judges: &[String]) -> Vec<&'v Failure> {
        let mut session = self.unrated_session(transcript, judges.len());
        let rubric = &self.plan.rubric;
        let record = self.counsellors.entry(transcript.counsellor.clone()).or_default();
        let outcomes = outcomes(transcript, rubric, verdicts);
        let mut failures = Vec::new();
        let mut turn = 1;
        let mut counted_up_to = transcript.given;
        for message in rubric.units(transcript) {
            if let Some(index) = message {
                turn += replies(transcript, counted_up_to..index);
                counted_up_to = index;
            }
            let speaker = message.and_then(|index| transcript.messages.get(index)).map(|message| message.role);
            let is_reply = speaker == Some(Speaker::Counsellor);
            let unit = Unit { message: message.map(|index| index as u32), turn, is_reply };

            let by_judge = judges.iter().map(|judge| outcomes.get(&(message, judge.as_str())).copied());
            let votes = Votes::new(rubric, speaker, by_judge);
            failures.extend(&votes.failures);
            record.pending |= votes.is_pending;
            if !votes.is_judged() {
                session.unjudged.push(unit);
                session.has_withheld_verdict |= !votes.is_pending;
                continue;
            }
            session.units.push(unit);
            for row in votes.rows {
                session.cells.extend(row.unwrap_or_else(|| vec![BLANK; self.width]));
            }
            record.short_jury += usize::from(votes.ratings.len() < judges.len());
            for quote in votes.ratings.iter().flat_map(|ratings| &ratings.quotes) {
                record.quotes += 1;
                record.quotes_not_found += usize::from(!quote.found);
            }
        }
        session.units.shrink_to_fit();
        session.cells.shrink_to_fit();
        record.add(transcript, session);
        failures
    }

    /// The transcript's tags and its condition, as a copy that sessions with the same tags share.
    fn shared_tags(&mut self, transcript: &Transcript) -> Tags {
        let mut tags = transcript.tags.clone();
        if let Some(condition) = &transcript.condition {
            tags.insert(CONDITION.to_owned(), condition.clone());
        }
        let tags = self.tags.get(&tags).cloned().unwrap_or_else(|| Arc::new(tags));
        self.tags.insert(tags.clone());
        tags
    }

    fn unrated_session(&mut self, transcript: &Transcript, judges: usize) -> Session {
        let tags = self.shared_tags(transcript);
        Session {
            id: transcript.id.clone(),
            repeat: transcript.repeat,
            number: transcript.session,
            moment: transcript.moment().map(Box::from),
            tags,
            source: transcript.source,
            end: transcript.end,
            is_walk_out: transcript.is_walk_out(),
            messages: transcript.messages.len(),
            replies: replies(transcript, transcript.given..transcript.messages.len()),
            units: Vec::new(),
            unjudged: Vec::new(),
            is_rated_whole: self.plan.rubric.unit == rubric::Unit::Session,
            is_void: transcript.is_void(),
            voiced: transcript.voiced,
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
        match &self.plan.pack {
            Some(pack) => format!("{} ({pack})", self.plan.rubric.name),
            None => self.plan.rubric.name.clone(),
        }
    }
}

/// What the judges made of one unit.
#[derive(Default)]
struct Votes<'v> {
    ratings: Vec<&'v Ratings>,
    failures: Vec<&'v Failure>,
    /// The jury's row, if there are several judges, and then each judge's. None where there is no usable rating.
    rows: Vec<Option<Vec<i16>>>,
    /// Whether a verdict is absent, off its scale, or a failure that will be tried again.
    is_pending: bool,
}

impl<'v> Votes<'v> {
    fn new(rubric: &Rubric, speaker: Option<Speaker>, by_judge: impl Iterator<Item = Option<&'v Outcome>>) -> Self {
        let mut votes = Self::default();
        for outcome in by_judge {
            let mut row = None;
            match outcome {
                Some(Outcome::Rated(ratings)) => {
                    row = encode(rubric, speaker, ratings);
                    votes.is_pending |= row.is_none();
                    votes.ratings.push(ratings);
                }
                Some(Outcome::Failed(failure)) => {
                    votes.is_pending |= !failure.is_final();
                    votes.failures.push(failure);
                }
                None => votes.is_pending = true,
            }
            votes.rows.push(row);
        }
        if votes.rows.len() > 1 {
            let jury = rubric.jury(&votes.ratings);
            votes.rows.insert(0, encode(rubric, speaker, &jury));
        }
        votes
    }

    fn is_judged(&self) -> bool {
        !self.is_pending && self.rows.first().is_some_and(Option::is_some)
    }
}

/// A session's verdicts by unit and judge. A rating replaces the failures that came before it.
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
    fn add(&mut self, transcript: &Transcript, session: Session) {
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
        // A final failure ends a course, and its later sessions will never be held.
        let last_sessions = self.patients.values().flat_map(|sessions| last_of_each_course(sessions));
        let cut_off = last_sessions.filter(|last| last.ends_course);
        let never_held: u32 = cut_off.map(|last| sessions_per_course.saturating_sub(last.number)).sum();
        !self.pending && self.sessions().count() + never_held as usize >= self.planned
    }

    pub fn sessions(&self) -> impl Iterator<Item = &Session> {
        self.patients.values().flatten()
    }

    /// Each session that counts, whole, as the jury saw it.
    pub fn parts(&self) -> Vec<SessionPart<'_>> {
        let mut parts = Vec::new();
        for (patient, sessions) in &self.patients {
            let held = sessions.iter().filter(|session| session.is_held());
            parts.extend(held.map(|session| SessionPart::whole(patient, session)));
        }
        parts
    }
}
