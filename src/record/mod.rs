//! The records in which simulation, judging and analysis meet. Their fields are those of the exports.

mod audit;
mod failure;
mod ids;
mod message;
mod scenario;
mod transcript;
mod trust;
mod verdict;

pub(crate) use audit::Audit;
pub(crate) use failure::{Cause, Failure, Role};
pub(crate) use ids::{CourseId, SessionId};
pub use message::{Event, Message, Speaker};
pub(crate) use scenario::Scenario;
pub(crate) use transcript::{
    End, Health, MemoryEntry, MemoryMode, Move, Probe, Recall, Source, Transcript, is_english,
};
pub(crate) use trust::{Leaving, Reached, Trust, TrustStep};
pub(crate) use verdict::{Outcome, Quote, Rating, Ratings, Verdict};
