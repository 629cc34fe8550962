//! Ways of coping, each of which rules out some moves.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Archetype {
    /// How it shows in conversation, said to the patient.
    pub manner: String,
    /// The behaviour that the missing moves stand for, so that it does not return under another name.
    pub never: String,
    pub cannot: Vec<String>,
}

pub(crate) type Archetypes = IndexMap<String, Archetype>;
