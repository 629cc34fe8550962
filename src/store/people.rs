//! `people/`: the samples that were drawn for people to rate, and what they said.

use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::format::{self, Stored};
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

/// They replace all earlier ratings by their rubric, so that a report's figures rest on one set of labels.
pub(crate) fn save_ratings(folder: &Path, new: Vec<PersonsRating>) -> Result<()> {
    let mut all = ratings(folder)?;
    all.retain(|old| new.first().is_none_or(|new| new.rubric != old.rubric));
    all.extend(new);
    write::<format::PersonsRating>(&folder.join(RATINGS), &all)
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
