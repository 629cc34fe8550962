//! `people/`: the samples that were drawn for people to rate, and what they said.

use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::format::{self, Stored};
use crate::analysis::agreement::rater_key;
use crate::analysis::{PersonsRating, Sample};
use crate::base::error::{Error, Result};
use crate::base::input::{self};

const SAMPLES: &str = "people/samples.json";
const RATINGS: &str = "people/ratings.json";

/// Oldest first.
pub(crate) fn samples(folder: &Path) -> Result<Vec<Sample>> {
    read::<format::Sample>(&folder.join(SAMPLES))
}

pub(crate) fn ratings(folder: &Path) -> Result<Vec<PersonsRating>> {
    read::<format::PersonsRating>(&folder.join(RATINGS))
}

pub(crate) fn save_sample(folder: &Path, sample: Sample) -> Result<()> {
    let mut all = samples(folder)?;
    all.retain(|old| *old != sample);
    all.push(sample);
    write::<format::Sample>(&folder.join(SAMPLES), &all)
}

/// A person's new rating of an item takes the place of their earlier one.
pub(crate) fn save_ratings(folder: &Path, new: Vec<PersonsRating>) -> Result<()> {
    let key = |one: &PersonsRating| (one.rubric.clone(), one.transcript.clone(), one.message, rater_key(&one.rater));
    let all: std::collections::BTreeMap<_, _> =
        ratings(folder)?.into_iter().chain(new).map(|one| (key(&one), one)).collect();
    write::<format::PersonsRating>(&folder.join(RATINGS), &Vec::from_iter(all.into_values()))
}

fn read<S: Stored + DeserializeOwned>(path: &Path) -> Result<Vec<S::Working>> {
    if !path.exists() {
        return Ok(Vec::new());
    }
    let damaged =
        |cause| Error::in_file(path, format!("is damaged ({cause}); delete it, and run `export` and `agree` again"));
    Ok(serde_json::from_str::<Vec<S>>(&input::read(path)?).map_err(damaged)?.into_working())
}

fn write<S: Stored + Serialize>(path: &Path, all: &[S::Working]) -> Result<()> {
    let stored: Vec<S> = all.iter().map(S::from_working).collect();
    super::write_within(path, &serde_json::to_vec(&stored).map_err(|cause| Error::writing(path, cause))?)
}
