//! Fetches one file into the Hugging Face cache, resuming where an earlier attempt stopped.
//!
//! hf-hub's own downloader reads a file's version from a ranged GET, where some mirrors leave it out, and it has no
//! time limit. This one asks with HEAD, as the Python client does.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use reqwest::header::{HeaderMap, RANGE};
use reqwest::redirect::Policy;
use reqwest::{Client, Method, RequestBuilder, StatusCode};

use super::hub::Settings;

const MAX_REDIRECTS: usize = 10;

/// Smaller files arrive without a progress bar.
const LARGE: u64 = 20 << 20;

#[derive(Debug, thiserror::Error)]
pub(super) enum DownloadError {
    #[error(transparent)]
    Http(#[from] reqwest::Error),
    #[error(transparent)]
    Disk(#[from] io::Error),
    #[error("{0}")]
    Answer(&'static str),
}

/// Downloads the file `name` of `model`, and returns its path in the cache.
pub(super) async fn download(settings: &Settings, model: &str, name: &str) -> Result<PathBuf, DownloadError> {
    let url = format!("{}/{model}/resolve/main/{name}", settings.endpoint);
    // The Hub describes a large file in its redirect to the storage server.
    let within_hub = Policy::custom(|attempt| {
        let same = attempt.previous().iter().all(|url| url.origin() == attempt.url().origin());
        if same && attempt.previous().len() < MAX_REDIRECTS { attempt.follow() } else { attempt.stop() }
    });
    let head = request(settings, Method::HEAD, &url, within_hub)?.send().await?.error_for_status()?;
    let version = Version::read(head.headers()).ok_or(DownloadError::Answer("the answer does not describe a file"))?;

    let folder = settings.folder_of(model);
    let (blobs, snapshot) = (folder.join("blobs"), folder.join("snapshots").join(&version.commit));
    fs::create_dir_all(&blobs)?;
    fs::create_dir_all(&snapshot)?;
    let (blob, part) = (blobs.join(&version.etag), blobs.join(format!("{}.part", version.etag)));
    let mut file = lock(&part).await?;
    if blob.exists() {
        // Another process got there first, and may have moved the part already.
        let _ = fs::remove_file(&part);
    } else {
        let get = request(settings, Method::GET, &url, Policy::limited(MAX_REDIRECTS))?;
        fill(&mut file, get, version.size, model).await?;
        fs::rename(&part, &blob)?;
    }
    let path = snapshot.join(name);
    link(&blob, &path).or_else(|error| if path.exists() { Ok(()) } else { Err(error) })?;
    fs::create_dir_all(folder.join("refs"))?;
    fs::write(folder.join("refs/main"), &version.commit)?;
    Ok(path)
}

fn request(settings: &Settings, method: Method, url: &str, redirects: Policy) -> reqwest::Result<RequestBuilder> {
    crate::provider::install_tls();
    let client =
        Client::builder().user_agent("caseload").redirect(redirects).read_timeout(settings.patience).build()?;
    let request = client.request(method, url);
    Ok(match &settings.token {
        Some(token) => request.bearer_auth(token),
        None => request,
    })
}

struct Version {
    commit: String,
    etag: String,
    size: u64,
}

impl Version {
    fn read(headers: &HeaderMap) -> Option<Self> {
        let first = |names: &[&str]| names.iter().find_map(|name| headers.get(*name)?.to_str().ok());
        // These become file names, so nothing but a hash will do.
        let hash = |names| {
            let text = first(names)?.trim_start_matches("W/").trim_matches('"');
            (!text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')).then(|| text.to_owned())
        };
        Some(Self {
            commit: hash(&["x-repo-commit"])?,
            etag: hash(&["x-linked-etag", "etag"])?,
            size: first(&["x-linked-size", "content-length"])?.parse().ok()?,
        })
    }
}

/// Opens a file for appending, once no other process is writing to it.
async fn lock(path: &Path) -> io::Result<File> {
    let file = File::options().read(true).append(true).create(true).open(path)?;
    while let Err(TryLockError::WouldBlock) = file.try_lock() {
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
    Ok(file)
}

/// Fetches what `file` lacks of its `size` bytes.
async fn fill(file: &mut File, mut get: RequestBuilder, size: u64, label: &str) -> Result<(), DownloadError> {
    let held = file.metadata()?.len();
    if (1..size).contains(&held) {
        get = get.header(RANGE, format!("bytes={held}-"));
    }
    let mut response = get.send().await?.error_for_status()?;
    if held > 0 && response.status() != StatusCode::PARTIAL_CONTENT {
        file.set_len(0)?;
    }
    let bar = if size < LARGE { ProgressBar::hidden() } else { ProgressBar::new(size) };
    if let Ok(style) = ProgressStyle::with_template("Downloading {msg} {wide_bar} {bytes}/{total_bytes} {eta}") {
        bar.set_style(style);
    }
    let bar = bar.with_message(label.to_owned()).with_position(file.metadata()?.len());
    while let Some(chunk) = response.chunk().await? {
        file.write_all(&chunk)?;
        bar.inc(chunk.len() as u64);
    }
    if file.metadata()?.len() != size {
        return Err(DownloadError::Answer("the file arrived with the wrong length"));
    }
    Ok(file.sync_all()?)
}

#[cfg(unix)]
fn link(blob: &Path, path: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(Path::new("../../blobs").join(blob.file_name().unwrap_or_default()), path)
}

#[cfg(not(unix))]
fn link(blob: &Path, path: &Path) -> io::Result<()> {
    fs::hard_link(blob, path)
}
