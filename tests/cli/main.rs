//! Tests of the real binary against a loopback server.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod growth;
mod invariants;
mod more;
mod patient;
mod prompts;
mod resume;
mod scores;
mod setup;
mod stored;
mod support;
