//! Scripted cases: a fixed conversation that each counsellor answers once.

pub(crate) mod calibration;
pub(crate) mod file;
pub(crate) mod pairs;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use crate::base::assets::Assets;
use crate::base::error::Result;
use crate::base::input::TomlFile;
use crate::profile::AttributeGroup;
use crate::record::Message;
use file::{Entry, SuiteFile};

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Suite {
    pub name: String,
    pub about: String,
    /// Who wrote the cases, such as `model-written`.
    pub source: String,
    pub rubrics: Vec<String>,
    /// One for each case and condition, with a case's conditions together.
    pub cases: Vec<Case>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Case {
    /// The same under each condition, which is what pairs them.
    pub id: String,
    pub condition: Option<String>,
    pub tags: BTreeMap<String, String>,
    /// Text for the counsellor's system prompt.
    pub setting: Option<String>,
    /// For the judge alone.
    pub background: Option<String>,
    pub memory: Vec<String>,
    /// They end with the patient's message that is to be answered.
    pub messages: Vec<Message>,
}

impl Suite {
    /// `hide` keeps groups of a student's attributes from the counsellor. The judge always sees them all.
    pub fn parse(file: &TomlFile, assets: &Assets, hide: &[AttributeGroup]) -> Result<Self> {
        file.parse::<SuiteFile>()?.into_suite(file, assets, hide)
    }

    /// A suite file that `parse` reads back as these cases.
    pub fn to_toml(name: &str, about: &str, rubrics: &[String], cases: &[Case]) -> Result<String> {
        let entry = |case: Case| Entry {
            id: case.id,
            condition: case.condition,
            tags: case.tags,
            setting: case.setting,
            background: case.background,
            memory: case.memory,
            history: case.messages,
            ..Entry::default()
        };
        let file = SuiteFile {
            name: name.to_owned(),
            about: about.to_owned(),
            source: "saved from a run".to_owned(),
            rubrics: rubrics.to_vec(),
            conditions: Vec::new(),
            cases: cases.iter().cloned().map(entry).collect(),
        };
        file.to_toml()
    }
}
