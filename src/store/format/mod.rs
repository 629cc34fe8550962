//! What a run folder holds on disk, and how an older folder is brought up to it.
//!
//! To change the format: change a type here, raise `VERSION`, add a step to `migrate`, and keep a folder of the new
//! version in `tests/fixtures`. Lines in `calls/` and `results/` are never rewritten, so a field that is added to one
//! has to say, by its default, what older lines mean.

mod call;
mod convert;
mod migrate;
mod people;
mod plan;
mod result;

pub(super) use call::Call;
pub(super) use convert::Stored;
pub(super) use migrate::{VERSION, migrate};
pub(super) use people::{PersonsRating, Sample};
pub(super) use plan::{Case, JudgePlan, Manifest, Plan, Rubric, Work};
pub(super) use result::{ResultLine, Transcript, Verdict, Withdrawal};
