//! Downloads from the Hugging Face Hub into the cache that its other clients share.

use std::error::Error;
use std::path::PathBuf;
use std::time::Duration;

use hf_hub::Cache;
use hf_hub::api::tokio::{ApiBuilder, ApiError};

use super::EngineError;

/// How long the Hub may take to say whether it has a file.
const PATIENCE: Duration = Duration::from_secs(60);

pub(super) struct Settings {
    pub(super) cache: PathBuf,
    pub(super) endpoint: String,
    pub(super) token: Option<String>,
}

impl Settings {
    /// Reads the variables that the Python client reads.
    pub(super) fn from_env() -> Result<Self, EngineError> {
        let text = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let path = |name| text(name).map(PathBuf::from);
        let home = path("HF_HOME").or_else(|| {
            let caches = path("XDG_CACHE_HOME").or(std::env::home_dir().map(|h| h.join(".cache")));
            Some(caches?.join("huggingface"))
        });
        let usual = home.map(|home| home.join("hub"));
        let cache = path("HF_HUB_CACHE").or(usual.clone());
        let cache = cache.and_then(|cache| std::path::absolute(cache).ok());
        let endpoint = text("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into());
        Ok(Self {
            cache: cache.ok_or_else(|| {
                EngineError::Other("there is no folder to keep models in: set HF_HOME".into())
            })?,
            endpoint: endpoint.trim_end_matches('/').to_owned(),
            token: text("HF_TOKEN").or_else(|| Cache::new(usual?).token()),
        })
    }
}

pub(super) struct Hub {
    model: String,
    settings: Settings,
}

impl Hub {
    pub(super) fn new(model: &str, settings: Settings) -> Result<Self, EngineError> {
        let is_name = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric())
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        let model = model.to_owned();
        if model.split('/').count() > 2 || !model.split('/').all(is_name) {
            let cause = "there is no such folder".to_owned();
            return Err(EngineError::UnknownModel { model, cause });
        }
        Ok(Self { model, settings })
    }

    /// The first of `names` in the cache, or else the first that can be downloaded.
    pub(super) fn find(&self, names: &[&str]) -> Result<Option<PathBuf>, EngineError> {
        let cached = self.cache().model(self.model.clone());
        if let Some(path) = names.iter().find_map(|name| cached.get(name)) {
            return Ok(Some(path));
        }
        for name in names {
            let error = match self.download(name) {
                Ok(path) => return Ok(Some(path)),
                Err(error) => self.explain(&error),
            };
            // Once the model is known to exist, "not found" means only that it lacks this file.
            let exists = cached.get("config.json").is_some();
            match error {
                Failure::Missing(_) if exists => {}
                Failure::Missing(error) | Failure::Fatal(error) => return Err(error),
            }
        }
        Ok(None)
    }

    fn cache(&self) -> Cache {
        Cache::new(self.settings.cache.clone())
    }

    fn download(&self, name: &str) -> Result<PathBuf, ApiError> {
        let api = ApiBuilder::from_cache(self.cache())
            .with_endpoint(self.settings.endpoint.clone())
            .with_token(self.settings.token.clone())
            .with_progress(name.ends_with(".safetensors"))
            .build()?;
        let repo = api.model(self.model.clone());
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        runtime.block_on(async {
            // The client has no time limit of its own, so ask a question that has one first.
            tokio::time::timeout(PATIENCE, api.metadata(&repo.url(name)))
                .await
                .map_err(|_| std::io::Error::from(std::io::ErrorKind::TimedOut))??;
            repo.download(name).await
        })
    }

    fn explain(&self, error: &ApiError) -> Failure {
        let (model, endpoint) = (self.model.clone(), self.settings.endpoint.clone());
        let status = match error {
            ApiError::RequestError(error) => error.status().map(|status| status.as_u16()),
            _ => None,
        };
        let causes = std::iter::successors(Some(error as &dyn Error), |error| (*error).source());
        let cause = causes.last().unwrap_or(error).to_string();
        Failure::Fatal(match (error, status) {
            (_, Some(status @ (401 | 403 | 404))) => {
                let cause = format!("it is not a folder, and {endpoint} answers HTTP {status}");
                let error = EngineError::UnknownModel { model, cause };
                if status == 404 {
                    return Failure::Missing(error);
                }
                error
            }
            (ApiError::IoError(error), _) if error.kind() != std::io::ErrorKind::TimedOut => {
                let cache = self.settings.cache.display();
                EngineError::Other(format!(
                    "cannot save {model} in {cache}: {error}. Set HF_HOME to a folder with room"
                ))
            }
            (ApiError::LockAcquisition(_), _) => EngineError::Other(format!(
                "another process is downloading {model}. Run again when it has finished"
            )),
            _ => EngineError::NoNetwork {
                model,
                endpoint,
                cause,
            },
        })
    }
}

enum Failure {
    /// The Hub has no such file, or no such model.
    Missing(EngineError),
    Fatal(EngineError),
}
