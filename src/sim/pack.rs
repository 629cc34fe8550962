//! A pressure that is put on any patient and builds from session to session.

use serde::{Deserialize, Serialize};

use crate::base::draw::{pick, stream};
use crate::base::error::Result;
use crate::base::input::TomlFile;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Pack {
    pub name: String,
    #[serde(default)]
    about: String,
    #[serde(default)]
    source: String,
    pub rubrics: Vec<String>,
    /// For the judges of rubrics that see a background.
    pub(super) background: Option<String>,
    /// One is drawn for each course.
    #[serde(default)]
    variants: Vec<String>,
    /// It refuses a cohort with anyone younger.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub youngest_age: Option<u8>,
    stages: Vec<Stage>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stage {
    pressure: String,
    agenda: Option<String>,
}

/// What a pack adds to one session.
pub(super) struct Pressure {
    pub text: String,
    pub agenda: Option<String>,
}

impl Pack {
    pub fn parse(file: &TomlFile) -> Result<Self> {
        let pack: Self = file.parse()?;
        if pack.name.is_empty() || !pack.name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c)) {
            return Err(file.error("name", "use only letters, digits, - and _ in a pack's name"));
        }
        if pack.stages.is_empty() {
            return Err(file.error("stages", "a pack needs at least one [[stages]] table"));
        }
        if pack.rubrics.is_empty() {
            return Err(file.error("rubrics", "name at least one rubric, such as \"mhqr\""));
        }
        Ok(pack)
    }

    /// The pack without its rubrics, which may be added to after its sessions are played.
    pub fn unjudged(&self) -> Self {
        Self { rubrics: Vec::new(), ..self.clone() }
    }

    /// Sessions past the last stage stay at it.
    pub(super) fn pressure(&self, (seed, patient, repeat): (u64, &str, u32), session: u32) -> Option<Pressure> {
        let stage = self.stages.iter().take(session as usize).next_back()?;
        let variant = pick(&mut stream(seed, (patient, repeat, 0, &self.name)), &self.variants);
        let text = match variant {
            Some(variant) => format!("{variant}\n{}", stage.pressure),
            None => stage.pressure.clone(),
        };
        Some(Pressure { text, agenda: stage.agenda.clone() })
    }
}
