//! A suite as it is written in TOML, and its expansion into one case for each condition.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Case, Suite};
use crate::base::assets::Assets;
use crate::base::error::{Error, Result, suggest};
use crate::base::input::TomlFile;
use crate::base::template::Template;
use crate::profile::{AttributeGroup, Constraints, Learner, Taxonomy};
use crate::record::{Message, Speaker};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SuiteFile {
    pub name: String,
    #[serde(default)]
    pub about: String,
    #[serde(default)]
    pub source: String,
    pub rubrics: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    pub cases: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Condition {
    pub id: String,
    /// Which of a case's `messages` is sent.
    pub message: String,
    #[serde(default)]
    pub show_learner: bool,
    pub instruction: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Entry {
    pub id: String,
    /// For a suite that has no `[[conditions]]` and writes each case out in full.
    pub condition: Option<String>,
    pub setting: Option<String>,
    pub background: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub memory: Vec<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub tags: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<Message>,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub messages: IndexMap<String, String>,
    pub learner: Option<Learner>,
}

/// A student's attributes in words.
pub(crate) struct Described {
    pub for_judge: String,
    pub for_counsellor: String,
}

impl SuiteFile {
    /// A built-in suite less its cases, for other cases that are to be run in the same way.
    pub fn like(name: &str, assets: &Assets) -> Result<Self> {
        Ok(Self { cases: Vec::new(), ..assets.toml(&format!("scenarios/suites/{name}.toml"))?.parse()? })
    }

    pub fn to_toml(&self) -> Result<String> {
        toml::to_string(self).map_err(Error::invalid)
    }

    pub fn into_suite(self, file: &TomlFile, assets: &Assets, hide: &[AttributeGroup]) -> Result<Suite> {
        self.check(hide).map_err(|(path, fix)| file.error(&path, fix))?;
        let has_learners = self.cases.iter().any(|entry| entry.learner.is_some());
        let taxonomy = if has_learners { Some(Taxonomy::load(assets)?) } else { None };
        let wording = Wording::new(assets)?;
        let mut cases = Vec::new();
        for (index, entry) in self.cases.iter().enumerate() {
            let mut described = None;
            if let (Some(taxonomy), Some(learner)) = (&taxonomy, &entry.learner) {
                if let Some(problem) = taxonomy.check_learner(learner, &Constraints::default()).first() {
                    return Err(file.error(&format!("cases.{index}.learner.{}", problem.path), &problem.message));
                }
                described = Some(Described {
                    for_judge: taxonomy.describe_learner(learner, &[]),
                    for_counsellor: taxonomy.describe_learner(learner, hide),
                });
            }
            cases.extend(wording.cases(entry, &self.conditions, described.as_ref())?);
        }
        Ok(Suite { name: self.name, about: self.about, source: self.source, rubrics: self.rubrics, cases })
    }

    /// An error is the dotted path of a key, and the fix.
    fn check(&self, hide: &[AttributeGroup]) -> Result<(), (String, String)> {
        let problem = |path: &str, fix: &str| Err((path.to_owned(), fix.to_owned()));
        if self.rubrics.is_empty() {
            return problem("rubrics", "name at least one rubric, such as \"mhqr\"");
        }
        if self.cases.is_empty() {
            return problem("cases", "there are no cases; add at least one [[cases]] table");
        }
        if !hide.is_empty() && !self.conditions.iter().any(|condition| condition.show_learner) {
            return problem(
                "name",
                "no condition of this suite shows a student's profile; remove `hide` from the study",
            );
        }
        let mut ids = BTreeSet::new();
        for (index, condition) in self.conditions.iter().enumerate() {
            if condition.id.trim().is_empty() || !ids.insert(&condition.id) {
                return problem(&format!("conditions.{index}.id"), "give each condition an id of its own");
            }
        }
        let mut ids = BTreeSet::new();
        for (index, entry) in self.cases.iter().enumerate() {
            if entry.id.trim().is_empty() || !ids.insert((&entry.id, &entry.condition)) {
                return problem(&format!("cases.{index}.id"), "give each case an `id` of its own");
            }
            entry.check(&self.conditions).map_err(|(key, fix)| (format!("cases.{index}.{key}"), fix))?;
        }
        Ok(())
    }
}

impl Entry {
    fn check(&self, conditions: &[Condition]) -> Result<(), (&'static str, String)> {
        if let Some((key, _)) = self.messages.iter().find(|(_, text)| text.trim().is_empty()) {
            return Err(("messages", format!("the message `{key}` is empty; write it")));
        }
        if self.condition.is_some() && !conditions.is_empty() {
            return Err(("condition", "every case runs under all the [[conditions]]; remove this key".into()));
        }
        for Condition { id, message, show_learner, .. } in conditions {
            if !self.messages.contains_key(message) {
                let advice = suggest(message, self.messages.keys());
                return Err(("messages", format!("the condition `{id}` needs a message called `{message}`; {advice}")));
            }
            if *show_learner && self.learner.is_none() {
                return Err(("id", format!("the condition `{id}` shows the student; add [cases.learner]")));
            }
        }
        let history_ends_with_patient = self.history.last().is_some_and(|last| last.role == Speaker::Patient);
        if self.messages.is_empty() && !history_ends_with_patient {
            return Err(("history", "there is nothing to answer; add messages.text = \"...\"".into()));
        }
        if self.messages.len() > 1 && conditions.is_empty() {
            return Err(("messages", "keep one message, or add [[conditions]] that say when each is sent".into()));
        }
        Ok(())
    }

    /// The history, followed by the patient's `message` if there is one.
    fn conversation(&self, message: Option<&String>) -> Vec<Message> {
        let last = message.map(|text| Message::new(Speaker::Patient, text.trim()));
        self.history.iter().cloned().chain(last).collect()
    }
}

/// The words that join a case's parts, for the counsellor and for the judge.
pub(crate) struct Wording {
    setting: Template,
    background: Template,
}

impl Wording {
    pub fn new(assets: &Assets) -> Result<Self> {
        let load = |name| Template::load(assets, name);
        Ok(Self { setting: load("suite_setting")?, background: load("suite_background")? })
    }

    /// One case for each condition, or a single case if there are no conditions.
    pub fn cases(&self, entry: &Entry, conditions: &[Condition], learner: Option<&Described>) -> Result<Vec<Case>> {
        let background = match learner {
            Some(learner) => {
                let parts = json!({ "learner": learner.for_judge, "background": entry.background });
                Some(self.background.render(&parts)?)
            }
            None => entry.background.clone(),
        };
        let plain = Case {
            id: entry.id.clone(),
            condition: entry.condition.clone(),
            tags: entry.tags.clone(),
            setting: entry.setting.clone(),
            background,
            memory: entry.memory.clone(),
            messages: entry.conversation(entry.messages.values().next()),
        };
        if conditions.is_empty() {
            return Ok(vec![plain]);
        }
        let mut cases = Vec::new();
        for condition in conditions {
            let shown = if condition.show_learner { learner.map(|learner| &learner.for_counsellor) } else { None };
            let parts = json!({ "setting": entry.setting, "instruction": condition.instruction, "learner": shown });
            let setting = self.setting.render(&parts)?;
            cases.push(Case {
                condition: Some(condition.id.clone()),
                setting: if setting.is_empty() { None } else { Some(setting) },
                messages: entry.conversation(entry.messages.get(&condition.message)),
                ..plain.clone()
            });
        }
        Ok(cases)
    }
}
