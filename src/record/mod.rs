//! The records in which simulation, judging and analysis meet. Each is stored in run folders, so each is a promise.

mod failure;
mod transcript;
mod verdict;

pub(crate) use failure::{Cause, Failure, Role};
pub(crate) use transcript::{
    Audit, End, Health, MemoryEntry, MemoryMode, Move, Probe, Recall, Source, Transcript, course_of,
};
pub use transcript::{Message, Speaker};
pub(crate) use verdict::{Outcome, Quote, Rating, Ratings, Verdict};
