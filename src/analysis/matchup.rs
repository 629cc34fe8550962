//! Two counsellors' sessions side by side: as they were judged, over the turns that both reached, and with what is
//! missing taken at its worst or its best.

use std::collections::{BTreeMap, BTreeSet};

use super::figure::{Figure, PatientSum};
use super::paired::Paired;
use super::session::{Fill, Occasion, Session, SessionPart};
use super::table::CounsellorSessions;
use crate::record::Source;
use crate::rubric::Better;

/// Which of a session's turns count.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Turns {
    All,
    /// Those that both sides reached. Late replies tend to score worse, so a patient who leaves early flatters a score.
    Matched,
}

/// What a missing reply counts as.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Missing {
    LeftOut,
    Worst,
    Best,
}

/// One figure, for a baseline and a candidate.
pub(super) struct Matchup<'a> {
    pub figure: &'a Figure<'a>,
    pub better: Better,
    /// The baseline's sessions, and the candidate's.
    pub sides: [&'a CounsellorSessions; 2],
}

impl<'a> Matchup<'a> {
    /// Each side's value for each patient who has one.
    pub fn clusters(&self, turns: Turns, missing: [Missing; 2]) -> [Vec<(&'a str, PatientSum)>; 2] {
        [0, 1].map(|side| self.figure.clusters(&self.parts(side, turns, missing[side])))
    }

    /// How much worse the candidate is. None if they have no patient in common.
    pub fn worsening(&self, turns: Turns, missing: [Missing; 2]) -> Option<Paired> {
        let [baseline, candidate] = self.clusters(turns, missing);
        Paired::new(self.figure, self.better, &baseline, &candidate)
    }

    /// All turns and then, unless that is the same thing, the matched ones.
    pub fn turns_to_test(&self) -> &'static [Turns] {
        if self.lengths_differ() { &[Turns::All, Turns::Matched] } else { &[Turns::All] }
    }

    fn lengths_differ(&self) -> bool {
        let [baseline, candidate] = self.sides;
        baseline.patients.keys().any(|patient| {
            let counterparts = held_sessions(candidate, patient);
            held_sessions(baseline, patient).iter().any(|(occasion, session)| {
                session.source == Source::Simulated
                    && counterparts.get(occasion).is_some_and(|counterpart| counterpart.replies != session.replies)
            })
        })
    }

    /// One side's sessions, each cut or filled in to match its counterpart: the same session on the other side.
    fn parts(&self, side: usize, turns: Turns, missing: Missing) -> Vec<SessionPart<'a>> {
        let own = self.sides[side];
        let other = self.sides[1 - side];
        let fill_highest = match missing {
            Missing::LeftOut => None,
            Missing::Worst => Some(self.better == Better::Lower),
            Missing::Best => Some(self.better == Better::Higher),
        };
        let patients: BTreeSet<&'a String> = own.patients.keys().chain(other.patients.keys()).collect();
        let mut parts = Vec::new();
        for patient in patients {
            let sessions = held_sessions(own, patient);
            let counterparts = held_sessions(other, patient);
            for (occasion, session) in &sessions {
                let whole = SessionPart::whole(patient, session);
                let counterpart = counterparts.get(occasion).copied();
                match fill_highest {
                    Some(highest) => parts.push(filled(whole, counterpart, turns, highest)),
                    None => parts.extend(unfilled(whole, counterpart, turns)),
                }
            }
            // A session that only the other side has is missing in full. Imported logs are exempt, since a person may
            // talk to one counsellor and never to the other.
            let Some(highest) = fill_highest else { continue };
            for (occasion, counterpart) in &counterparts {
                if counterpart.source != Source::Imported && !sessions.contains_key(occasion) {
                    let fill = Fill { highest, last_turn: 0, lost: counterpart.replies.max(1) };
                    parts.push(SessionPart { patient, session: counterpart, units: 0..0, layer: 0, fill: Some(fill) });
                }
            }
        }
        parts
    }
}

/// A patient's sessions that count, including any that a final failure cut short.
fn held_sessions<'a>(record: &'a CounsellorSessions, patient: &str) -> BTreeMap<Occasion<'a>, &'a Session> {
    let sessions = record.patients.get(patient).into_iter().flatten();
    sessions.filter(|session| session.is_held()).map(|session| (session.occasion(), session)).collect()
}

impl Turns {
    /// Whether the session is cut to the length of its counterpart.
    fn cuts(self, session: &Session) -> bool {
        self == Self::Matched && session.source == Source::Simulated
    }
}

/// A session with its missing replies left out. None if it has to be matched and has no counterpart.
fn unfilled<'a>(whole: SessionPart<'a>, counterpart: Option<&Session>, turns: Turns) -> Option<SessionPart<'a>> {
    let session = whole.session;
    let last_turn = if turns.cuts(session) { session.replies.min(counterpart?.replies) } else { u32::MAX };
    Some(whole.turns(1, last_turn))
}

/// A session with its missing replies counted at the `highest` value of the scale, or else at the lowest.
fn filled<'a>(whole: SessionPart<'a>, counterpart: Option<&Session>, turns: Turns, highest: bool) -> SessionPart<'a> {
    let session = whole.session;
    let finished_counterpart = counterpart.filter(|counterpart| counterpart.is_finished());
    // A session that a failure cut short is taken to have lost the replies that its counterpart went on to have.
    let mut lost = match finished_counterpart {
        Some(counterpart) if !session.is_finished() => counterpart.replies.saturating_sub(session.replies).max(1),
        _ => 0,
    };
    let mut last_turn = u32::MAX;
    if turns.cuts(session) {
        last_turn = session.replies + lost;
        if let Some(counterpart) = finished_counterpart {
            last_turn = last_turn.min(counterpart.replies);
        }
        lost = lost.min(last_turn.saturating_sub(session.replies));
    }
    SessionPart { fill: Some(Fill { highest, last_turn, lost }), ..whole.turns(1, last_turn) }
}
