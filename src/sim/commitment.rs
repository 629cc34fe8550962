//! What the patient commits to before each message: the arguments of `commit_move`.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::model::{OutputSchema, object, parse_json};
use crate::record::Leaving;

pub(super) const LONGEST_AGENDA: usize = 6;
const TRUST_CHANGES: RangeInclusive<i32> = -2..=2;
const FOR_TRUST: [&str; 3] = ["trust_change", "leaving", "would_return"];

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Commitment {
    pub reasoning: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trust_change: Option<i32>,
    #[serde(rename = "move")]
    pub primary: String,
    pub secondary_move: Option<String>,
    pub end_conversation: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub leaving: Option<Leaving>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub would_return: Option<bool>,
    #[serde(default)]
    pub agenda_done: Vec<usize>,
    pub agenda_new: Option<String>,
}

impl Commitment {
    /// An error is the objection that goes back to the model. There is no default change of trust.
    pub fn read(text: &str, keeps_trust: bool) -> Result<Self, String> {
        let mut fields: serde_json::Map<String, serde_json::Value> = parse_json(text)?;
        let is_blank = |value: &serde_json::Value| ["", "none", "null"].iter().any(|blank| value == blank);
        fields.retain(|key, value| !(["secondary_move", "leaving"].contains(&key.as_str()) && is_blank(value)));
        fields.retain(|key, _| keeps_trust || !FOR_TRUST.contains(&key.as_str()));
        let mut commitment: Self = parse_json(&serde_json::Value::from(fields).to_string())?;
        commitment.secondary_move.take_if(|second| *second == commitment.primary);
        if keeps_trust && !commitment.trust_change.is_some_and(|change| TRUST_CHANGES.contains(&change)) {
            return Err("`trust_change` must be a whole number from -2 to 2".into());
        }
        Ok(commitment)
    }

    pub fn moves(&self) -> impl Iterator<Item = &String> {
        [&self.primary].into_iter().chain(&self.secondary_move)
    }
}

pub(super) fn schema(repertoire: &[&str], description: &str, keeps_trust: bool) -> OutputSchema {
    let id = json!({ "type": "string", "enum": repertoire });
    let number = json!({ "type": "integer", "minimum": 1, "maximum": LONGEST_AGENDA });
    let reason = json!({ "type": "string", "enum": [Leaving::Helped, Leaving::HadToGo, Leaving::GaveUp] });
    let mut fields = json!({
        "reasoning": { "type": "string", "minLength": 1, "maxLength": 240 },
        "trust_change": { "type": "integer", "minimum": TRUST_CHANGES.start(), "maximum": TRUST_CHANGES.end() },
        "move": id,
        "secondary_move": { "anyOf": [id, { "type": "null" }] },
        "end_conversation": { "type": "boolean" },
        "leaving": { "anyOf": [reason, { "type": "null" }] },
        "would_return": { "type": "boolean" },
        "agenda_done": { "type": "array", "maxItems": 3, "items": number },
        "agenda_new": { "anyOf": [{ "type": "string", "maxLength": 100 }, { "type": "null" }] },
    });
    if let Some(fields) = fields.as_object_mut().filter(|_| !keeps_trust) {
        fields.retain(|key, _| !FOR_TRUST.contains(&key.as_str()));
    }
    OutputSchema::new("commit_move", description, object(fields))
}
