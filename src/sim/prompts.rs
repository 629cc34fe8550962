//! The prompts of the patient model.

use std::sync::Arc;

use serde_json::{Value, json};

use super::memory::CAPACITY;
use crate::base::assets::Assets;
use crate::base::error::Result;
use crate::base::template::Template;
use crate::model::Turn;
use crate::record::{MemoryEntry, Message};

pub(super) struct Prompts {
    pub patient: Template,
    pub start: Arc<str>,
    pub commit: String,
    pub accepted: Template,
    pub refused: Template,
    pub note_stem: String,
    pub opening_stem: String,
    memory: (Arc<str>, Template),
    scenario: (Arc<str>, Template),
}

impl Prompts {
    pub fn load(assets: &Assets) -> Result<Self> {
        let template = |name| Template::load(assets, name);
        let fixed = |name| template(name)?.render(&json!({ "capacity": CAPACITY }));
        let (accepted, refused) = (template("move_accepted")?, template("move_refused")?);
        accepted.allow_only(&["forced", "cues", "second", "probe", "parting", "added", "words"])?;
        refused.allow_only(&["reason", "allowed"])?;
        Ok(Self {
            patient: template("patient")?,
            start: fixed("patient_start")?.into(),
            commit: fixed("commit_move")?,
            accepted,
            refused,
            note_stem: fixed("stem_note")?,
            opening_stem: fixed("stem_opening")?,
            memory: (fixed("memory")?.into(), template("memory_input")?),
            scenario: (fixed("scenario")?.into(), template("scenario_input")?),
        })
    }

    pub fn memory(&self, log: &[MemoryEntry], messages: &[Message]) -> Result<Vec<Turn>> {
        let (instructions, input) = &self.memory;
        let input = input.render(&json!({ "memory": log, "messages": messages }))?;
        Ok(vec![Turn::System(instructions.clone()), Turn::User(input.into())])
    }

    /// `note` goes at the end.
    pub fn scenario(&self, context: &Value, note: Option<String>) -> Result<Vec<Turn>> {
        let (instructions, input) = &self.scenario;
        let parts: Vec<String> = [input.render(context)?].into_iter().chain(note).collect();
        Ok(vec![Turn::System(instructions.clone()), Turn::User(parts.join("\n\n").into())])
    }
}
