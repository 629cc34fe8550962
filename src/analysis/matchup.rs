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
            let theirs = held(candidate, patient);
            let differs = |(occasion, own): (&Occasion, &&Session)| {
                own.source == Source::Simulated
                    && theirs.get(occasion).is_some_and(|other| other.replies != own.replies)
            };
            held(baseline, patient).iter().any(differs)
        })
    }

    /// One side's sessions, each cut and filled in beside its counterpart.
    fn parts(&self, side: usize, turns: Turns, missing: Missing) -> Vec<SessionPart<'a>> {
        let (own, other) = (self.sides[side], self.sides[1 - side]);
        let fill = match missing {
            Missing::LeftOut => None,
            Missing::Worst => Some(self.better == Better::Lower),
            Missing::Best => Some(self.better == Better::Higher),
        };
        let patients: BTreeSet<&'a String> = own.patients.keys().chain(other.patients.keys()).collect();
        let mut parts = Vec::new();
        for patient in patients {
            let (ours, theirs) = (held(own, patient), held(other, patient));
            for (occasion, session) in &ours {
                parts.extend(beside(patient, session, theirs.get(occasion).copied(), turns, fill));
            }
            // Real logs are no plan: a person may talk to one counsellor and never to the other.
            let lacking =
                theirs.iter().filter(|(occasion, one)| one.source != Source::Imported && !ours.contains_key(occasion));
            for (_, counterpart) in lacking {
                let fill = fill.map(|highest| Fill { highest, last_turn: 0, lost: counterpart.replies.max(1) });
                parts.extend(fill.map(|_| SessionPart { patient, session: counterpart, units: 0..0, layer: 0, fill }));
            }
        }
        parts
    }
}

/// A patient's sessions that stand, even if a final failure cut them short.
fn held<'a>(record: &'a CounsellorSessions, patient: &str) -> BTreeMap<Occasion<'a>, &'a Session> {
    let sessions = record.patients.get(patient).into_iter().flatten();
    sessions.filter(|session| session.is_held()).map(|session| (session.occasion(), session)).collect()
}

/// `fill` says whether missing replies take the highest value or the lowest, if they count at all.
fn beside<'a>(
    patient: &'a str,
    session: &'a Session,
    counterpart: Option<&Session>,
    turns: Turns,
    fill: Option<bool>,
) -> Option<SessionPart<'a>> {
    // A session that a failure cut short is taken to have lost the replies that its counterpart went on to have.
    let (mut reached, mut lost) = (session.replies, 0);
    if let Some(whole) = counterpart.filter(|other| fill.is_some() && other.is_finished() && !session.is_finished()) {
        lost = whole.replies.saturating_sub(session.replies).max(1);
        reached += lost;
    }
    let mut last_turn = u32::MAX;
    if turns == Turns::Matched && session.source == Source::Simulated {
        let is_cut_short = |other: &&Session| fill.is_some() && !other.is_finished();
        last_turn = match counterpart.filter(|other| !is_cut_short(other)) {
            Some(other) => reached.min(other.replies),
            None => fill.map(|_| reached)?,
        };
        lost = lost.min(last_turn.saturating_sub(session.replies));
    }
    let whole = SessionPart::whole(patient, session);
    Some(SessionPart { fill: fill.map(|highest| Fill { highest, last_turn, lost }), ..whole.turns(1, last_turn) })
}
