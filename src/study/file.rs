//! The study file, as the user writes it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::gate::GateTable;
use super::prices::Prices;
use crate::import::Layout;
use crate::import::logs::one_or_more;
use crate::profile::AttributeGroup;
use crate::provider::Endpoint;
use crate::record::MemoryMode;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct StudyFile {
    pub note: Option<String>,
    pub seed: Option<u64>,
    pub patients: Option<usize>,
    pub sessions: Option<u32>,
    pub max_turns: Option<u32>,
    pub repeats: Option<u32>,
    pub cohort: Option<PathBuf>,
    pub suite: Option<String>,
    pub suites: Vec<String>,
    #[serde(deserialize_with = "one_or_more")]
    pub logs: Option<Vec<String>>,
    pub log_fields: Option<Layout>,
    pub sample: Option<usize>,
    pub hide: Vec<AttributeGroup>,
    pub rubrics: Option<Vec<String>>,
    pub packs: Vec<String>,
    pub standard: Option<bool>,
    pub guard: Option<bool>,
    pub length_cue: Option<bool>,
    pub probes: Option<bool>,
    pub trust: Option<bool>,
    pub audit: Option<bool>,
    pub budget: Option<f64>,
    pub gate: Option<GateTable>,
    pub prices: Prices,
    pub files: BTreeMap<String, PathBuf>,
    pub endpoints: BTreeMap<String, Endpoint>,
    pub patient: Option<ModelTable>,
    pub writer: Option<ModelTable>,
    pub counsellors: Vec<CounsellorTable>,
    pub judges: Vec<JudgeTable>,
}

impl StudyFile {
    /// A `suite` that is all of the study. Beside packs or other suites, it is one of the `suites`.
    pub fn lone_suite(&self) -> Option<&String> {
        self.suite.as_ref().filter(|_| self.packs.is_empty() && self.suites.is_empty())
    }

    /// Each with its key.
    pub fn suites_beside(&self) -> Vec<(String, &String)> {
        let single = self.suite.iter().filter(|_| self.lone_suite().is_none()).map(|name| ("suite".to_owned(), name));
        single.chain(self.suites.iter().enumerate().map(|(index, name)| (format!("suites.{index}"), name))).collect()
    }

    /// A study of `suites` has simulated patients only if it says who plays them.
    pub fn has_patients(&self) -> bool {
        let is_of_suites_alone = !self.suites.is_empty() && self.patient.is_none() && self.packs.is_empty();
        self.lone_suite().is_none() && self.logs.is_none() && !is_of_suites_alone
    }

    /// Whether any session belongs to no pack and to none of the `suites`.
    pub fn has_standard_sessions(&self) -> bool {
        self.standard != Some(false) && (self.has_patients() || self.suites.is_empty())
    }
}

/// Declares a table with the keys that every model has. Serde's `flatten` would let unknown keys through.
macro_rules! model_table {
    ($name:ident { $($field:ident: $kind:ty),* }) => {
        #[derive(Debug, Deserialize)]
        #[serde(deny_unknown_fields)]
        pub(super) struct $name {
            model: Option<String>,
            temperature: Option<f64>,
            max_tokens: Option<u32>,
            #[serde(default)]
            params: Map<String, Value>,
            $(#[serde(default)] pub $field: $kind,)*
        }

        impl $name {
            pub fn keys(&self) -> ModelKeys<'_> {
                let Self { model, temperature, max_tokens, params, .. } = self;
                ModelKeys { model: model.as_deref(), temperature: *temperature, max_tokens: *max_tokens, params }
            }
        }
    };
}

model_table!(ModelTable {});
model_table!(CounsellorTable {
    name: Option<String>,
    prompt: Option<PathBuf>,
    memory: Option<MemoryMode>,
    python: Option<String>,
    command: Option<Vec<String>>,
    interpreter: Option<String>,
    pass_env: Option<Vec<String>>,
    concurrency: Option<u32>,
    timeout_s: Option<f64>,
    retries: Option<u32>
});
model_table!(JudgeTable { name: Option<String>, prompt: Option<PathBuf>, sees_prompt: Option<bool> });

pub(super) struct ModelKeys<'a> {
    pub model: Option<&'a str>,
    pub temperature: Option<f64>,
    pub max_tokens: Option<u32>,
    pub params: &'a Map<String, Value>,
}
