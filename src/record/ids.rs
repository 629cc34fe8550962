//! The ids of courses and sessions. Only this file knows how they are put together.

use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Serialize};

/// One patient's sessions with one counsellor: `COUNSELLOR/PATIENT/REPEAT`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct CourseId(String);

/// One session, unique in a run: its course's id, a slash and its number.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct SessionId(String);

impl CourseId {
    pub fn new(counsellor: &str, patient: &str, repeat: u32) -> Self {
        Self(format!("{counsellor}/{patient}/{repeat}"))
    }

    pub fn session(&self, number: u32) -> SessionId {
        SessionId(format!("{self}/{number}"))
    }
}

impl SessionId {
    pub fn course(&self) -> CourseId {
        CourseId(self.rsplit_once('/').map_or(&**self, |(course, _)| course).to_owned())
    }
}

/// An id is made from text that a user typed or a file holds, and reads as text.
macro_rules! text_id {
    ($($id:ident),*) => {$(
        impl<T: Into<String> + AsRef<str>> From<T> for $id {
            fn from(text: T) -> Self {
                Self(text.into())
            }
        }

        impl Deref for $id {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $id {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    )*};
}

text_id!(CourseId, SessionId);
