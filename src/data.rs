//! The data folders, compiled in as defaults.

use std::cell::RefCell;
use std::collections::BTreeMap;

use include_dir::{Dir, include_dir};

use crate::error::{Error, Result};
use crate::input::TomlFile;

static FOLDERS: [(&str, Dir); 5] = [
    ("profiles", include_dir!("$CARGO_MANIFEST_DIR/profiles")),
    ("moves", include_dir!("$CARGO_MANIFEST_DIR/moves")),
    ("scenarios", include_dir!("$CARGO_MANIFEST_DIR/scenarios")),
    ("rubrics", include_dir!("$CARGO_MANIFEST_DIR/rubrics")),
    ("prompts", include_dir!("$CARGO_MANIFEST_DIR/prompts")),
];

/// The built-in files as one run sees them. A run keeps a copy of each file that it reads,
/// so that a later release with other wording still resumes it.
#[derive(Debug, Default)]
pub(crate) struct Builtin {
    kept: RefCell<BTreeMap<String, String>>,
    /// The user's files that stand in for built-in ones, by the path that each replaces.
    labels: BTreeMap<String, String>,
}

impl Builtin {
    pub fn frozen(kept: BTreeMap<String, String>) -> Self {
        Self { kept: RefCell::new(kept), labels: BTreeMap::new() }
    }

    /// Puts the text of a user's file in the place of `path`.
    pub fn replace(&mut self, path: &str, label: String, text: String) {
        self.kept.get_mut().insert(path.to_owned(), text);
        self.labels.insert(path.to_owned(), label);
    }

    /// What messages call the file.
    pub fn label(&self, path: &str) -> String {
        self.labels.get(path).cloned().unwrap_or_else(|| format!("built-in {path}"))
    }

    pub fn into_kept(self) -> BTreeMap<String, String> {
        self.kept.into_inner()
    }

    /// The text of a file such as `moves/moves.toml`.
    pub fn text(&self, path: &str) -> Result<String> {
        if let Some(text) = self.kept.borrow().get(path) {
            return Ok(text.clone());
        }
        let text = locate(path)
            .and_then(|(folder, rest)| folder.get_file(rest)?.contents_utf8())
            .ok_or_else(|| Error::invalid(format!("there is no built-in file {path}")))?
            .replace("\r\n", "\n");
        self.kept.borrow_mut().insert(path.to_owned(), text.clone());
        Ok(text)
    }

    pub fn toml(&self, path: &str) -> Result<TomlFile> {
        Ok(TomlFile::new(self.label(path), self.text(path)?))
    }
}

/// The sorted names, less their extensions, of the files in a folder such as `scenarios/packs`.
pub(crate) fn names(folder: &str) -> Vec<String> {
    let folder = locate(folder).and_then(|(top, rest)| if rest.is_empty() { Some(top) } else { top.get_dir(rest) });
    let files = folder.into_iter().flat_map(Dir::files);
    let mut names: Vec<String> = files.filter_map(|file| Some(file.path().file_stem()?.to_str()?.to_owned())).collect();
    names.sort();
    names
}

fn locate(path: &str) -> Option<(&'static Dir<'static>, &str)> {
    let (top, rest) = path.split_once('/').unwrap_or((path, ""));
    FOLDERS.iter().find(|folder| folder.0 == top).map(|folder| (&folder.1, rest))
}
