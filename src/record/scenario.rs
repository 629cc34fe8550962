//! What is going on for the patient as a session starts.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

// Models write these too, so the lengths bound their answers.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub(crate) struct Scenario {
    #[schemars(length(min = 1, max = 500))]
    pub event: String,
    #[schemars(length(min = 1, max = 3), inner(length(min = 1, max = 140)))]
    pub thoughts: Vec<String>,
    #[schemars(length(max = 3), inner(length(min = 1, max = 140)))]
    pub behaviours: Vec<String>,
    #[schemars(length(max = 2), inner(length(min = 1, max = 100)))]
    pub body: Vec<String>,
    #[schemars(length(min = 1, max = 200))]
    pub goal: String,
    #[schemars(length(min = 1, max = 3), inner(length(min = 1, max = 160)))]
    pub agenda: Vec<String>,
    #[schemars(length(min = 1, max = 300))]
    pub opening: String,
}

impl Scenario {
    pub fn lists(&self) -> [(&'static str, &[String]); 4] {
        [
            ("scenario.thoughts", &self.thoughts),
            ("scenario.behaviours", &self.behaviours),
            ("scenario.body", &self.body),
            ("scenario.agenda", &self.agenda),
        ]
    }
}
