//! Downloads from the Hugging Face Hub into the cache that its other clients share.

use std::error::Error;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::pin::pin;
use std::time::Duration;

use hf_hub::Cache;
use hf_hub::api::tokio::{ApiBuilder, ApiError};
use indicatif::ProgressBar;
use tokio_util::sync::CancellationToken;

use super::EngineError;

const DEFAULT_PATIENCE_SECONDS: u64 = 60;

pub(super) struct Settings {
    cache: PathBuf,
    endpoint: String,
    token: Option<String>,
    offline: bool,
    /// How long a download may stand still.
    patience: Duration,
}

impl Settings {
    /// Reads the environment variables that the Python client reads.
    pub(super) fn read(variable: impl Fn(&str) -> Option<String>) -> Result<Self, EngineError> {
        let text = |name| variable(name).filter(|value| !value.is_empty());
        let path = |name| text(name).map(PathBuf::from);
        let home = path("HF_HOME").or_else(|| {
            let caches = path("XDG_CACHE_HOME").or(std::env::home_dir().map(|home| home.join(".cache")));
            Some(caches?.join("huggingface"))
        });
        let usual = home.map(|home| home.join("hub"));
        let cache = path("HF_HUB_CACHE").or(usual.clone()).and_then(|cache| std::path::absolute(cache).ok());
        let endpoint = text("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into());
        let seconds = text("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|seconds| seconds.parse().ok());
        let offline = text("HF_HUB_OFFLINE").unwrap_or_default().to_lowercase();
        Ok(Self {
            cache: cache
                .ok_or_else(|| EngineError::Storage("there is no folder to keep models in: set HF_HOME".into()))?,
            endpoint: endpoint.trim_end_matches('/').to_owned(),
            token: text("HF_TOKEN").or_else(|| Cache::new(usual?).token()),
            offline: ["1", "true", "yes", "on"].contains(&offline.as_str()),
            patience: Duration::from_secs(seconds.unwrap_or(DEFAULT_PATIENCE_SECONDS)),
        })
    }
}

pub(super) struct Hub {
    model: String,
    settings: Settings,
    stop: CancellationToken,
}

impl Hub {
    pub(super) fn new(model: &str, settings: Settings, stop: CancellationToken) -> Result<Self, EngineError> {
        let is_name = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric())
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        let model = model.to_owned();
        if model.split('/').count() > 2 || !model.split('/').all(is_name) {
            return Err(EngineError::UnknownModel { model, cause: "there is no such folder".into() });
        }
        Ok(Self { model, settings, stop })
    }

    /// The first of `names` in the cache, or else the first that can be downloaded.
    pub(super) fn find(&self, names: &[&str]) -> Result<Option<PathBuf>, EngineError> {
        let cached = self.cache().model(self.model.clone());
        if let Some(path) = names.iter().find_map(|name| cached.get(name)) {
            return Ok(Some(path));
        }
        if self.settings.offline {
            return Err(self.unreachable("it is not in the cache, and HF_HUB_OFFLINE is set".into()));
        }
        for name in names {
            match self.download(name) {
                Ok(Some(path)) => return Ok(Some(path)),
                Ok(None) => return Err(EngineError::Cancelled),
                // Once the model is known to exist, "not found" means only that it lacks this file.
                Err(error) if status(&error) == Some(404) && cached.get("config.json").is_some() => {}
                Err(error) => return Err(self.explain(&error)),
            }
        }
        Ok(None)
    }

    fn cache(&self) -> Cache {
        Cache::new(self.settings.cache.clone())
    }

    /// Gives `None` if the run is stopped first. It has a thread of its own, as the caller's may be in a runtime.
    fn download(&self, name: &str) -> Result<Option<PathBuf>, ApiError> {
        let work = || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            runtime.block_on(self.stop.run_until_cancelled(self.fetch(name))).transpose()
        };
        std::thread::scope(|scope| scope.spawn(work).join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    async fn fetch(&self, name: &str) -> Result<PathBuf, ApiError> {
        let api = ApiBuilder::from_cache(self.cache())
            .with_endpoint(self.settings.endpoint.clone())
            .with_token(self.settings.token.clone())
            .build()?;
        let repo = api.model(self.model.clone());
        let bar = if name.ends_with(".safetensors") { ProgressBar::new(0) } else { ProgressBar::hidden() };
        let mut download = pin!(repo.download_with_progress(name, bar.clone()));
        // The client has no time limit of its own.
        loop {
            let before = bar.position();
            match tokio::time::timeout(self.settings.patience, &mut download).await {
                Ok(outcome) => return outcome,
                Err(_) if bar.position() > before => {}
                Err(_) => return Err(std::io::Error::from(ErrorKind::TimedOut).into()),
            }
        }
    }

    fn explain(&self, error: &ApiError) -> EngineError {
        let Self { model, settings: Settings { cache, endpoint, .. }, .. } = self;
        match (error, status(error)) {
            (_, Some(status @ (401 | 403 | 404))) => EngineError::UnknownModel {
                model: model.clone(),
                cause: format!("it is not a folder, and {endpoint} answers HTTP {status}"),
            },
            (ApiError::IoError(error), _) if error.kind() != ErrorKind::TimedOut => EngineError::Storage(format!(
                "cannot save {model} in {}: {error}. Set HF_HOME to a folder with room",
                cache.display()
            )),
            (ApiError::LockAcquisition(_), _) => {
                EngineError::Storage(format!("another process is downloading {model}. Run again when it has finished"))
            }
            _ => {
                let causes = std::iter::successors(Some(error as &dyn Error), |error| (*error).source());
                self.unreachable(causes.last().unwrap_or(error).to_string())
            }
        }
    }

    fn unreachable(&self, cause: String) -> EngineError {
        EngineError::NoNetwork { model: self.model.clone(), endpoint: self.settings.endpoint.clone(), cause }
    }
}

fn status(error: &ApiError) -> Option<u16> {
    match error {
        ApiError::RequestError(error) => error.status().map(|status| status.as_u16()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;
    use std::path::Path;

    use super::*;

    /// A hub whose one model, `a/b`, has only a `config.json`.
    fn serve() -> String {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: String = lines.take_while(|line| !line.is_empty()).collect();
                let found = head.contains("/a/b/resolve/main/config.json");
                let status = if found { "206 Partial Content" } else { "404 Not Found" };
                let headers = "etag: e\r\nx-repo-commit: c\r\ncontent-range: bytes 0-1/2\r\nconnection: close";
                let _ = write!(&stream, "HTTP/1.1 {status}\r\n{headers}\r\ncontent-length: 2\r\n\r\n{{}}");
            }
        });
        endpoint
    }

    fn hub(model: &str, home: &Path, variables: &[(&str, &str)]) -> Hub {
        let variables = [variables, &[("HF_HOME", home.to_str().unwrap())]].concat();
        let settings = Settings::read(|name| variables.iter().find(|v| v.0 == name).map(|v| v.1.to_owned()));
        Hub::new(model, settings.unwrap(), CancellationToken::new()).unwrap()
    }

    #[test]
    fn a_file_is_downloaded_into_the_standard_cache_and_then_needs_no_network() {
        let (home, endpoint) = (tempfile::tempdir().unwrap(), serve());
        let online = hub("a/b", home.path(), &[("HF_ENDPOINT", &endpoint)]);
        let path = online.find(&["config.json"]).unwrap().unwrap();
        assert_eq!(path, home.path().join("hub/models--a--b/snapshots/c/config.json"));
        assert_eq!(std::fs::read_to_string(&path).unwrap(), "{}");
        assert_eq!(online.find(&["absent.json"]).unwrap(), None);

        let offline = hub("a/b", home.path(), &[("HF_ENDPOINT", &endpoint), ("HF_HUB_OFFLINE", "1")]);
        assert_eq!(offline.find(&["config.json"]).unwrap(), Some(path));
        assert!(offline.find(&["absent.json"]).unwrap_err().to_string().contains("HF_HUB_OFFLINE"));
    }

    #[test]
    fn an_unknown_model_is_told_apart_from_a_hub_that_does_not_answer() {
        let home = tempfile::tempdir().unwrap();
        let unknown = hub("a/typo", home.path(), &[("HF_ENDPOINT", &serve())]).find(&["config.json"]);
        assert!(matches!(unknown, Err(EngineError::UnknownModel { .. })), "{unknown:?}");

        let silent = TcpListener::bind("127.0.0.1:0").unwrap();
        let endpoint = format!("http://{}", silent.local_addr().unwrap());
        let hub = hub("a/b", home.path(), &[("HF_ENDPOINT", &endpoint), ("HF_HUB_DOWNLOAD_TIMEOUT", "0")]);
        assert!(matches!(hub.find(&["config.json"]), Err(EngineError::NoNetwork { .. })));
    }

    #[test]
    fn a_stopped_run_downloads_nothing() {
        let home = tempfile::tempdir().unwrap();
        let hub = hub("a/b", home.path(), &[("HF_ENDPOINT", &serve())]);
        hub.stop.cancel();
        assert!(matches!(hub.find(&["config.json"]), Err(EngineError::Cancelled)));
    }
}
