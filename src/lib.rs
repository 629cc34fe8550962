//! Tests AI counsellors on simulated patients.

mod analysis;
mod data;
mod draw;
mod error;
mod input;
mod profile;

pub use error::Error;
