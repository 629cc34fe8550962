//! What every step of resolving a study needs: the file, its place in errors, and the run that it continues.

use std::fmt::Display;
use std::path::Path;

use serde::Serialize;

use super::file::StudyFile;
use super::plan::Plan;
use crate::base::assets::Assets;
use crate::base::error::{Error, Result};
use crate::base::input::TomlFile;

pub(super) struct Resolver<'a> {
    pub toml: &'a TomlFile,
    pub file: &'a StudyFile,
    pub folder: &'a Path,
    pub assets: Assets,
    /// The plan in the run folder, if there is one.
    pub old: Option<&'a Plan>,
}

impl Resolver<'_> {
    pub fn error(&self, at: &str, message: impl Display) -> Error {
        self.toml.error(at, message)
    }

    pub fn bounded(&self, key: &str, value: u32, most: u32) -> Result<u32> {
        let problem = || self.error(key, format!("`{key}` must be from 1 to {most}"));
        (1..=most).contains(&value).then_some(value).ok_or_else(problem)
    }

    /// Refuses a replacement for one of the built-in files that `parent` has frozen.
    pub fn check_frozen(&self, parent: &Plan, is_frozen: impl Fn(&str) -> bool) -> Result<()> {
        for (path, frozen) in parent.files.iter().filter(|(path, _)| is_frozen(path)) {
            if *frozen != self.assets.text(path)? {
                let problem = format!("`{path}` differs from the first run's, which is frozen; remove it here");
                return Err(self.error("files", problem));
            }
        }
        Ok(())
    }
}

/// What the study gives, or else what the folder has, or else the default. So a new default never strands a run.
pub(super) fn setting<T: PartialEq + Serialize>(key: &str, given: Option<T>, in_folder: Option<T>, default: T) -> T {
    match (given, in_folder) {
        (Some(given), _) => given,
        (None, Some(kept)) if kept != default => {
            tracing::warn!("`{key}` is not set, so it keeps the folder's value of {}", serde_json::json!(kept));
            kept
        }
        (None, _) => default,
    }
}
