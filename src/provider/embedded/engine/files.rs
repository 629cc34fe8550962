//! A model's files, in a local folder or on the Hugging Face Hub.

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use tokio_util::sync::CancellationToken;

use super::EngineError;
use super::hub::{Hub, Settings};

pub(super) struct Files {
    source: String,
    /// Absent when the source is a local folder.
    hub: Option<Hub>,
}

impl Files {
    pub(super) fn open(source: &str, stop: &CancellationToken) -> Result<Self, EngineError> {
        let hub = (!Path::new(source).is_dir())
            .then(|| Hub::new(source, Settings::read(|name| std::env::var(name).ok())?, stop.clone()))
            .transpose()?;
        let source = source.to_owned();
        Ok(Self { source, hub })
    }

    pub(super) fn name(&self) -> &str {
        &self.source
    }

    /// The Hub's cache keeps each commit's files in a folder of that name.
    pub(super) fn revision(&self) -> Result<Option<String>, EngineError> {
        let config = self.require("config.json")?;
        let folder = config.parent().and_then(Path::file_name).filter(|_| self.hub.is_some());
        Ok(folder.map(|commit| commit.to_string_lossy().into_owned()))
    }

    /// The first of `names` that the model has. A file on disk wins over a download.
    pub(super) fn find(&self, names: &[&str]) -> Result<Option<PathBuf>, EngineError> {
        match &self.hub {
            Some(hub) => hub.find(names),
            None => {
                let mut paths = names.iter().map(|name| Path::new(&self.source).join(name));
                Ok(paths.find(|path| path.is_file()))
            }
        }
    }

    pub(super) fn require_any(&self, names: &[&str]) -> Result<PathBuf, EngineError> {
        self.find(names)?.ok_or_else(|| {
            let problem = format!("there is no {}", names.join(" or "));
            EngineError::broken(Path::new(&self.source), problem)
        })
    }

    pub(super) fn require(&self, name: &str) -> Result<PathBuf, EngineError> {
        self.require_any(&[name])
    }
}

pub(super) fn read_text(path: &Path) -> Result<String, EngineError> {
    let text = std::fs::read_to_string(path).map_err(|e| EngineError::broken(path, e))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

pub(super) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, EngineError> {
    serde_json::from_str(&read_text(path)?).map_err(|e| EngineError::broken(path, e))
}
