//! MindEval2's profile file.

use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::base::error::Result;
use crate::base::input::fold;
use crate::profile::facts::{Field, typed};
use crate::profile::{Problem, Profile, Story, Style, Taxonomy, records};
use crate::record::Scenario;

const SOURCE: &str = "imported from MindEval2";

/// Our paths and theirs, where they differ, so that a message names the key in the user's file.
const THEIR_KEYS: [(&str, &str); 8] = [
    ("id", "member_id"),
    ("story.background", "formulation"),
    ("scenario.opening", "situation.opening_message"),
    ("scenario.agenda", "situation.checkpoints"),
    ("scenario.thoughts", "situation.automatic_thoughts"),
    ("scenario.behaviours", "situation.behaviors"),
    ("scenario.body", "situation.physical"),
    ("scenario", "situation"),
];

#[derive(Deserialize)]
struct Member {
    member_id: Value,
    formulation: String,
    archetype: Option<String>,
    knobs: Knobs,
    situation: Situation,
}

#[derive(Deserialize)]
struct Knobs {
    concealment_propensity: String,
    frustration_reactivity: String,
    session_affect: String,
    verbosity: String,
    writing_style: String,
}

#[derive(Deserialize)]
struct Situation {
    event: String,
    automatic_thoughts: Vec<String>,
    behaviors: Vec<String>,
    #[serde(default)]
    physical: Vec<String>,
    opening_message: String,
    goal: Option<String>,
    #[serde(default)]
    checkpoints: Vec<String>,
}

/// Reads every profile in the file. They have prose, an archetype and a style, but no other labels.
pub(crate) fn import_mindeval(path: &Path, taxonomy: &Taxonomy) -> Result<Vec<Profile>> {
    records::read_all(path, "a MindEval2 profile", |member: Member| {
        let profile = member.into_profile(taxonomy)?;
        let Some(Problem { path, message }) = taxonomy.check_profile(&profile).into_iter().next() else {
            return Ok((profile.id.clone(), profile));
        };
        let theirs = THEIR_KEYS.iter().find_map(|(ours, theirs)| Some(format!("{theirs}{}", path.strip_prefix(ours)?)));
        Err(Problem::new(theirs.as_ref().unwrap_or(&path), message.replace(&format!("`{path}`"), "this")))
    })
}

impl Member {
    fn into_profile(self, taxonomy: &Taxonomy) -> Result<Profile, Problem> {
        let Self { member_id, formulation, archetype, knobs, situation } = self;
        let id = match member_id {
            Value::String(id) => id.trim().to_owned(),
            Value::Number(id) => id.to_string(),
            _ => return Err(Problem::new("member_id", "give a string or a number")),
        };
        let archetype = archetype.filter(|name| !name.trim().is_empty());
        let archetype = archetype.map(|name| label(taxonomy, Field::Archetype, "archetype", &name)).transpose()?;
        let style = Style {
            usual_words: None,
            concealment: label(
                taxonomy,
                Field::Concealment,
                "knobs.concealment_propensity",
                &knobs.concealment_propensity,
            )?,
            frustration: label(
                taxonomy,
                Field::Frustration,
                "knobs.frustration_reactivity",
                &knobs.frustration_reactivity,
            )?,
            verbosity: label(taxonomy, Field::Verbosity, "knobs.verbosity", &knobs.verbosity)?,
            register: label(taxonomy, Field::Register, "knobs.writing_style", &knobs.writing_style)?,
            emotion: label(taxonomy, Field::Emotion, "knobs.session_affect", &knobs.session_affect)?,
        };
        let goal = situation.goal.filter(|goal| !goal.trim().is_empty());
        let mut agenda = situation.checkpoints;
        if agenda.is_empty() {
            agenda.push(goal.as_ref().unwrap_or(&situation.event).clone());
        }
        let scenario = Scenario {
            event: situation.event,
            thoughts: situation.automatic_thoughts,
            behaviours: situation.behaviors,
            body: situation.physical,
            agenda,
            goal: goal.unwrap_or_default(),
            opening: situation.opening_message,
        };
        let story = Story { background: formulation, ..Story::default() };
        Ok(Profile {
            id,
            source: SOURCE.into(),
            archetype,
            labels: None,
            style,
            student: None,
            story,
            scenario,
            language: None,
            time: None,
            own_tags: Default::default(),
            trust: None,
            withheld: Vec::new(),
        })
    }
}

/// The label that `written` spells, whatever its letter case and punctuation.
fn label<T: DeserializeOwned>(taxonomy: &Taxonomy, field: Field, key: &str, written: &str) -> Result<T, Problem> {
    let found = taxonomy.table(field).find(|(name, _)| fold(name) == fold(written));
    let found = found.and_then(|(name, _)| typed(name));
    found.ok_or_else(|| Problem::new(key, taxonomy.unknown(field, written).unwrap_or_default()))
}
