//! Tests AI counsellors on simulated patients.
//!
//! A study file says who plays the patients, which counsellors they meet and who judges the replies. The `caseload`
//! command does everything; this library runs a study from Rust, with a [`Counsellor`] of your own if you like.
//!
//! ```no_run
//! # async fn example() -> Result<(), caseload::Error> {
//! let report = caseload::Study::load("study.toml")?.run("runs/first").await?;
//! for counsellor in report.standings() {
//!     println!("{}: {:?}", counsellor.name, counsellor.score);
//! }
//! # Ok(())
//! # }
//! ```

#![warn(missing_docs)]

mod analysis;
mod api;
mod author;
mod base;
mod cli;
mod counsellor;
mod import;
mod judge;
mod model;
mod profile;
mod provider;
mod record;
mod report;
mod rubric;
mod run;
mod sim;
mod store;
mod study;
mod suite;

pub use api::{Conversation, Counsellor, Reply, Report, Standing, Study};
pub use base::error::Error;
#[doc(hidden)]
pub use cli::main as command_line;
pub use record::{Event, Message, Speaker};

/// Gives bytes to the readers of logs and labels, as a file of this name.
#[cfg(fuzzing)]
#[doc(hidden)]
pub fn read_for_fuzzing(name: &str, bytes: &[u8]) {
    let input = base::input::Input::in_memory(name.as_ref(), bytes.to_vec());
    if name.starts_with("labels") {
        let _ = import::labels::read_input(&input, &Default::default());
    } else if let Ok(logs) = import::Logs::of_patients(vec![input], Default::default()) {
        let _ = logs.read(|_| Ok(())).map(|overview| overview.to_string());
    }
}

/// Settings for a property test that tries the same cases every time.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(7);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
