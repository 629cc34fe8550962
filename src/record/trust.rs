//! The patient's side of a session. It is a model's play, and no clinical outcome.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Trust {
    /// As the session began.
    pub start: f64,
    pub steps: Vec<TrustStep>,
    /// How many things the profile holds back.
    pub withheld: usize,
    /// Those that the patient model has been handed, in this session or an earlier one.
    pub reached: Vec<Reached>,
    /// What the patient last said of coming back.
    pub would_return: Option<bool>,
    /// None if the patient stayed to the end, or gave no reason.
    pub left: Option<Leaving>,
}

/// What one reply did to the patient's trust.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct TrustStep {
    /// The index of the reply.
    pub message: usize,
    /// The patient model's, from -2 to 2.
    pub change: i32,
    /// After it.
    pub trust: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Reached {
    pub text: String,
    pub session: u32,
    /// The index of the reply that earned it. None if the patient's first trust was enough.
    pub message: Option<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub(crate) enum Leaving {
    Helped,
    HadToGo,
    GaveUp,
}

impl Trust {
    pub const SCALE: [f64; 2] = [1.0, 4.0];

    pub fn now(&self) -> f64 {
        self.steps.last().map_or(self.start, |step| step.trust)
    }

    pub fn has_reached(&self, text: &str) -> bool {
        self.reached.iter().any(|reached| reached.text == text)
    }

    /// Those that one reply of this session earned.
    pub fn earned_by(&self, session: u32, message: usize) -> impl Iterator<Item = &Reached> {
        self.reached.iter().filter(move |reached| reached.session == session && reached.message == Some(message))
    }

    /// As the next session begins.
    pub fn carried_over(&self) -> Self {
        Self { start: self.now(), steps: Vec::new(), would_return: None, left: None, ..self.clone() }
    }

    /// As it stood just before a reply of this session.
    pub fn before(mut self, session: u32, message: usize) -> Self {
        self.steps.retain(|step| step.message < message);
        self.reached.retain(|reached| reached.session < session || reached.message < Some(message));
        Self { would_return: None, left: None, ..self }
    }
}
