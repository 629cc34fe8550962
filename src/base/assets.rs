//! The data folders, compiled in as defaults.

use std::collections::BTreeMap;

use include_dir::{Dir, include_dir};

use crate::base::error::{Error, Result};
use crate::base::input::TomlFile;

static FOLDERS: [(&str, Dir); 5] = [
    ("profiles", include_dir!("$CARGO_MANIFEST_DIR/profiles")),
    ("moves", include_dir!("$CARGO_MANIFEST_DIR/moves")),
    ("scenarios", include_dir!("$CARGO_MANIFEST_DIR/scenarios")),
    ("rubrics", include_dir!("$CARGO_MANIFEST_DIR/rubrics")),
    ("prompts", include_dir!("$CARGO_MANIFEST_DIR/prompts")),
];

/// The built-in files as one run sees them.
#[derive(Debug, Default)]
pub(crate) struct Assets {
    /// The texts that take the place of this release's, by path: a run's own copies, and the user's replacements.
    overrides: BTreeMap<String, String>,
    /// The user's files that stand in for built-in ones, by the path that each replaces.
    labels: BTreeMap<String, String>,
    /// Whether a file that `overrides` lacks is an error.
    is_closed: bool,
}

impl Assets {
    /// These files, and this release's for any other.
    pub fn over_builtin(overrides: BTreeMap<String, String>) -> Self {
        Self { overrides, ..Self::default() }
    }

    /// These files and no other, so that a run never reads one that it has not kept.
    pub fn only(overrides: BTreeMap<String, String>) -> Self {
        Self { overrides, is_closed: true, ..Self::default() }
    }

    /// Puts the text of a user's file in the place of `path`.
    pub fn replace(&mut self, path: &str, label: String, text: String) {
        self.overrides.insert(path.to_owned(), text);
        self.labels.insert(path.to_owned(), label);
    }

    /// What messages call the file.
    pub fn label(&self, path: &str) -> String {
        self.labels.get(path).cloned().unwrap_or_else(|| format!("built-in {path}"))
    }

    /// The text of a file such as `moves/moves.toml`.
    pub fn text(&self, path: &str) -> Result<String> {
        if let Some(text) = self.overrides.get(path) {
            return Ok(text.clone());
        }
        if self.is_closed {
            return Err(Error::invalid(format!("the run has no copy of {path}; restore its manifest.json")));
        }
        let builtin = locate(path).and_then(|(folder, rest)| folder.get_file(rest)?.contents_utf8());
        let text = builtin.ok_or_else(|| Error::invalid(format!("there is no built-in file {path}")))?;
        Ok(text.replace("\r\n", "\n"))
    }

    pub fn toml(&self, path: &str) -> Result<TomlFile> {
        Ok(TomlFile::new(self.label(path), self.text(path)?))
    }
}

/// The sorted names, less their extensions, of the files in a folder such as `scenarios/packs`.
pub(crate) fn names(folder: &str) -> Vec<String> {
    let Some((top, rest)) = locate(folder) else { return Vec::new() };
    let folder = if rest.is_empty() { Some(top) } else { top.get_dir(rest) };
    let files = folder.into_iter().flat_map(Dir::files);
    let mut names: Vec<String> = files.filter_map(|file| Some(file.path().file_stem()?.to_str()?.to_owned())).collect();
    names.sort();
    names
}

/// The top folder of a path, and the rest of the path.
fn locate(path: &str) -> Option<(&'static Dir<'static>, &str)> {
    let (top, rest) = path.split_once('/').unwrap_or((path, ""));
    let (_, folder) = FOLDERS.iter().find(|(name, _)| *name == top)?;
    Some((folder, rest))
}
