//! Whole tallies, against figures worked out on paper or by another program.

mod corrected;
mod error_rates;
mod gate;
mod leaderboard;
mod suites;
