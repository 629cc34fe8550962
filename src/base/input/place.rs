//! Where in a file a record starts.

use std::fmt::{self, Display};
use std::path::Path;
use std::sync::Arc;

use crate::base::error::Error;

/// Shown as `file:line`.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Place {
    pub path: Arc<Path>,
    pub line: usize,
}

impl Place {
    pub fn error(&self, message: impl Display) -> Error {
        Error::at_line(&self.path, self.line, crate::base::text::printable(&message.to_string()))
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.path.display(), self.line)
    }
}
