//! `people/`.

use super::convert::{Stored, stored_struct};
use super::result::Ratings;
use crate::analysis;
use crate::record::SessionId;

stored_struct!(PersonsRating for analysis::PersonsRating {
    rubric: String,
    rater: String,
    transcript: SessionId,
    message: Option<usize>,
    ratings: Ratings,
});

stored_struct!(Sample for analysis::Sample { rubric: String, population: usize, items: Vec<Drawn>, });

stored_struct!(Drawn for analysis::Drawn {
    item: String,
    transcript: SessionId,
    message: Option<usize>,
    stratum: usize,
    stratum_size: usize,
    probability: f64,
});
