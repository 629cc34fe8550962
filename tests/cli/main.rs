//! Tests of the real binary against a loopback server.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod context;
mod crisis;
mod gate;
mod growth;
mod guards;
mod invariants;
mod layers;
mod money;
mod patient;
#[cfg(unix)]
mod products;
mod prompts;
mod replies;
mod resume;
mod scores;
mod setup;
mod stale;
mod stored;
mod support;
mod trust;
mod workflows;
