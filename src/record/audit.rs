//! The judge's check on the patient model.

use serde::{Deserialize, Serialize};

use super::failure::Failure;
use super::verdict::{Outcome, Rating};

/// Whether the patient model kept its role.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(untagged)]
pub(crate) enum Audit {
    Done { broke_role: bool, reasoning: String },
    Undone { failure: Option<Failure> },
}

/// Exports leave out an audit that found nothing.
pub(super) fn is_unremarkable(audit: &Option<Audit>) -> bool {
    matches!(audit, None | Some(Audit::Done { broke_role: false, .. }))
}

impl Audit {
    /// The item of `scenarios/audit.toml`.
    pub const ITEM: &str = "broke_role";

    /// From the outcomes of the judges that were asked. The first that rated the session decides.
    pub fn of<'a>(outcomes: impl IntoIterator<Item = &'a Outcome>) -> Self {
        let mut failure = None;
        for outcome in outcomes {
            match outcome {
                Outcome::Rated(ratings) => {
                    let broke_role = ratings.values.get(Self::ITEM) == Some(&Rating::YesNo(true));
                    return Self::Done { broke_role, reasoning: ratings.reasoning.clone() };
                }
                Outcome::Failed(why) if !failure.as_ref().is_some_and(Failure::is_final) => failure = Some(why.clone()),
                Outcome::Failed(_) => {}
            }
        }
        Self::Undone { failure }
    }

    pub fn failure(&self) -> Option<&Failure> {
        if let Self::Undone { failure } = self { failure.as_ref() } else { None }
    }

    pub fn is_pending(&self) -> bool {
        matches!(self, Self::Undone { .. }) && !self.failure().is_some_and(Failure::is_final)
    }
}
