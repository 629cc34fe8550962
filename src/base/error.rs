//! What can stop an operation, sorted by what the user has to do about it.

use std::fmt::Display;
use std::path::Path;

/// Why an operation did not finish. The text names the place and the fix.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An input is wrong, and has to be corrected first.
    #[error("{0}")]
    Invalid(String),
    /// Something outside got in the way. Finished work is kept, and the same call resumes.
    #[error("{0}")]
    Stopped(String),
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn invalid(message: impl Display) -> Self {
        Self::Invalid(message.to_string())
    }

    pub(crate) fn in_file(path: &Path, message: impl Display) -> Self {
        Self::Invalid(format!("{}: {message}", path.display()))
    }

    pub(crate) fn at_line(path: &Path, line: usize, message: impl Display) -> Self {
        Self::Invalid(format!("{}:{line}: {message}", path.display()))
    }

    pub(crate) fn writing(path: &Path, cause: impl Display) -> Self {
        Self::Stopped(format!("cannot write {}: {cause}", path.display()))
    }
}

/// Advice for a name that is not among `known`: the nearest one, or else the list.
pub(crate) fn suggest<S: AsRef<str>>(name: &str, known: impl IntoIterator<Item = S>) -> String {
    const MOST_LISTED: usize = 32;
    let known: Vec<S> = known.into_iter().collect();
    let mut known: Vec<&str> = known.iter().map(AsRef::as_ref).collect();
    let name: String = name.to_lowercase().chars().take(100).collect();
    let likenesses = known.iter().map(|candidate| (candidate, strsim::jaro_winkler(&name, &candidate.to_lowercase())));
    let Some((nearest, likeness)) = likenesses.max_by(|(_, a), (_, b)| a.total_cmp(b)) else {
        return "there are none to choose from".into();
    };
    if likeness > 0.8 {
        return format!("did you mean `{nearest}`?");
    }
    if known.len() > MOST_LISTED {
        known.truncate(MOST_LISTED);
        known.push("...");
    }
    format!("choose from {}", known.join(", "))
}
