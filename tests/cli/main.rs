//! Tests of the real binary against a loopback server.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod support;
