//! Finds a model's files in the Hugging Face cache, or on the Hub.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::EngineError;
use super::download::{DownloadError, download};

const DEFAULT_PATIENCE_SECONDS: u64 = 60;

pub(super) struct Settings {
    pub(super) cache: PathBuf,
    pub(super) endpoint: String,
    pub(super) token: Option<String>,
    offline: bool,
    /// How long a download may stand still.
    pub(super) patience: Duration,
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
        let usual = home.as_ref().map(|home| home.join("hub"));
        let cache = path("HF_HUB_CACHE").or(usual).and_then(|cache| std::path::absolute(cache).ok());
        let endpoint = text("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into());
        let seconds = text("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|seconds| seconds.parse().ok());
        let offline = text("HF_HUB_OFFLINE").unwrap_or_default().to_lowercase();
        Ok(Self {
            cache: cache
                .ok_or_else(|| EngineError::Storage("there is no folder to keep models in: set HF_HOME".into()))?,
            endpoint: endpoint.trim_end_matches('/').to_owned(),
            token: text("HF_TOKEN").or_else(|| first_line(&home?.join("token"))),
            offline: ["1", "true", "yes", "on"].contains(&offline.as_str()),
            patience: Duration::from_secs(seconds.unwrap_or(DEFAULT_PATIENCE_SECONDS)),
        })
    }

    /// Where the Python client keeps a model, so that the two share their downloads.
    pub(super) fn folder_of(&self, model: &str) -> PathBuf {
        self.cache.join(format!("models--{}", model.replace('/', "--")))
    }

    fn cached(&self, model: &str, name: &str) -> Option<PathBuf> {
        let folder = self.folder_of(model);
        let commit = first_line(&folder.join("refs/main"))?;
        Some(folder.join("snapshots").join(commit).join(name)).filter(|path| path.exists())
    }
}

fn first_line(path: &Path) -> Option<String> {
    Some(std::fs::read_to_string(path).ok()?.lines().next()?.trim().to_owned())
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
        let cached = |name: &str| self.settings.cached(&self.model, name);
        if let Some(path) = names.iter().find_map(|name| cached(name)) {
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
                Err(error) if status(&error) == Some(404) && cached("config.json").is_some() => {}
                Err(error) => return Err(self.explain(&error)),
            }
        }
        Ok(None)
    }

    /// Gives `None` if the run is stopped first. It has a thread of its own, as the caller's may be in a runtime.
    fn download(&self, name: &str) -> Result<Option<PathBuf>, DownloadError> {
        let work = || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            runtime.block_on(self.stop.run_until_cancelled(download(&self.settings, &self.model, name))).transpose()
        };
        std::thread::scope(|scope| scope.spawn(work).join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    fn explain(&self, error: &DownloadError) -> EngineError {
        let Self { model, settings: Settings { cache, endpoint, .. }, .. } = self;
        match (error, status(error)) {
            (_, Some(status @ (401 | 403 | 404))) => EngineError::UnknownModel {
                model: model.clone(),
                cause: format!("it is not a folder, and {endpoint} answers HTTP {status}"),
            },
            (DownloadError::Disk(error), _) => EngineError::Storage(format!(
                "cannot save {model} in {}: {error}. Set HF_HOME to a folder with room",
                cache.display()
            )),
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

fn status(error: &DownloadError) -> Option<u16> {
    match error {
        DownloadError::Http(error) => error.status().map(|status| status.as_u16()),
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
                let (status, body) = match head.split(' ').collect::<Vec<_>>()[..] {
                    [_, path, ..] if path != "/a/b/resolve/main/config.json" => ("404 Not Found", ""),
                    _ if head.contains("bytes=1-") => ("206 Partial Content", "}"),
                    _ => ("200 OK", "{}"),
                };
                let version = if head.starts_with("HEAD") { "etag: \"e\"\r\nx-repo-commit: c\r\n" } else { "" };
                let headers = format!("{version}connection: close\r\ncontent-length: {}", body.len());
                let _ = write!(&stream, "HTTP/1.1 {status}\r\n{headers}\r\n\r\n{body}");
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
    fn a_part_of_a_file_is_resumed_and_one_that_is_too_long_is_replaced() {
        for (part, whole) in [("[", "[}"), ("rubbish", "{}")] {
            let home = tempfile::tempdir().unwrap();
            let blobs = home.path().join("hub/models--a--b/blobs");
            std::fs::create_dir_all(&blobs).unwrap();
            std::fs::write(blobs.join("e.part"), part).unwrap();
            let path = hub("a/b", home.path(), &[("HF_ENDPOINT", &serve())]).find(&["config.json"]).unwrap();
            assert_eq!(std::fs::read_to_string(path.unwrap()).unwrap(), whole);
        }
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
