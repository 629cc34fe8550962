//! One session's ratings, and the parts of it that a figure reads.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use crate::record::{End, SessionId, Source};

/// The name under which a transcript's condition is filed among its tags.
pub(super) const CONDITION: &str = "condition";

pub(super) type Tags = Arc<BTreeMap<String, String>>;

pub(super) struct Session {
    pub id: SessionId,
    pub repeat: u32,
    pub number: u32,
    /// What tells apart the forks of one session.
    pub moment: Option<Box<str>>,
    pub tags: Tags,
    pub source: Source,
    pub end: End,
    pub is_walk_out: bool,
    pub messages: usize,
    pub replies: u32,
    /// The judged units, in order.
    pub units: Vec<Unit>,
    pub unjudged: Vec<Unit>,
    /// Whether the rubric gives it one verdict as a whole.
    pub is_rated_whole: bool,
    /// Whether the patient model did not play its part.
    pub is_void: bool,
    pub voiced: Option<bool>,
    pub counsellor_failed: bool,
    /// Whether a reply has no verdict and will never get one, as when the judge's filter withheld it.
    pub has_withheld_verdict: bool,
    /// Whether a final failure leaves the rest of its course unheld.
    pub ends_course: bool,
    /// For each unit the jury's row and then, if there are several judges, each one's.
    pub cells: Vec<i16>,
    pub width: usize,
    pub layers: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Unit {
    pub message: Option<u32>,
    /// From 1. A patient's message belongs to the turn of the reply that follows it.
    pub turn: u32,
    pub is_reply: bool,
}

/// Some of a session's units, as one rater saw them. Lists of parts keep each patient's together.
#[derive(Clone)]
pub(super) struct SessionPart<'a> {
    pub patient: &'a str,
    pub session: &'a Session,
    pub units: Range<usize>,
    /// 0 for the jury, then each judge.
    pub layer: usize,
    /// None where what is missing is left out.
    pub fill: Option<Fill>,
}

/// Counts a session's missing replies at one end of the scale.
#[derive(Clone, Copy)]
pub(super) struct Fill {
    pub highest: bool,
    /// Unjudged units count up to this turn.
    pub last_turn: u32,
    /// Turns that were never held.
    pub lost: u32,
}

impl Fill {
    /// How many of one speaker's units it stands for.
    pub fn count(self, session: &Session, of_replies: bool) -> usize {
        let counts =
            |unit: &&Unit| unit.turn <= self.last_turn && (session.is_rated_whole || unit.is_reply == of_replies);
        let lost = if session.is_rated_whole { self.lost.min(1) } else { self.lost };
        session.unjudged.iter().filter(counts).count() + lost as usize
    }
}

/// What a session of a patient's shares with its counterpart under another counsellor.
pub(super) type Occasion<'a> = (u32, u32, Option<&'a str>, Option<&'a str>);

impl Session {
    /// Whether it ended by itself, so that its length means something.
    pub fn is_finished(&self) -> bool {
        self.end != End::Failed && !self.is_void
    }

    /// Whether it counts: it reached its end, or a final failure cut it short.
    pub fn is_held(&self) -> bool {
        self.is_finished() || self.ends_course && !self.is_void
    }

    pub fn occasion(&self) -> Occasion<'_> {
        (self.repeat, self.number, self.moment.as_deref(), self.condition())
    }

    pub fn condition(&self) -> Option<&str> {
        self.tags.get(CONDITION).map(String::as_str)
    }

    pub fn row(&self, unit: usize, layer: usize) -> &[i16] {
        let start = (unit * self.layers + layer) * self.width;
        self.cells.get(start..start + self.width).unwrap_or_default()
    }
}

impl<'a> SessionPart<'a> {
    pub fn whole(patient: &'a str, session: &'a Session) -> Self {
        Self { patient, session, units: 0..session.units.len(), layer: 0, fill: None }
    }

    pub fn rows(&self) -> impl Iterator<Item = &'a [i16]> + use<'a> {
        let (session, layer) = (self.session, self.layer);
        self.units.clone().map(move |unit| session.row(unit, layer))
    }

    pub fn units(&self) -> impl Iterator<Item = (Unit, &'a [i16])> + use<'a> {
        self.session.units.get(self.units.clone()).unwrap_or_default().iter().copied().zip(self.rows())
    }

    /// The session's turns from `first` to `last`.
    pub fn turns(&self, first: u32, last: u32) -> Self {
        let units = &self.session.units;
        let units = units.partition_point(|unit| unit.turn < first)..units.partition_point(|unit| unit.turn <= last);
        Self { units, ..self.clone() }
    }
}

pub(super) fn by_patient<'p, 'a>(
    parts: &'p [SessionPart<'a>],
) -> impl Iterator<Item = (&'a str, &'p [SessionPart<'a>])> {
    parts.chunk_by(|a, b| a.patient == b.patient).filter_map(|own| Some((own.first()?.patient, own)))
}
