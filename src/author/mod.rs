//! Models write profiles and suites. Every call has a position, so writing resumes from the journal like any run.

mod blocks;
mod brief;
mod cases;
mod clauses;
mod ethics;
mod profiles;
mod students;
#[cfg(test)]
mod tests;

pub(crate) use brief::Population;
pub(crate) use cases::Generated;
pub(crate) use ethics::{ethics, outline};
pub(crate) use profiles::write_missing_profiles;
pub(crate) use students::students;
