//! Turns the hints on an answer into rules that constrained decoding enforces, which a tiny model needs.

use serde_json::{Value, json};

use crate::model::{Hint, OutputSchema};

pub(super) fn enforced(output: &OutputSchema) -> Value {
    let mut schema = output.schema.clone();
    for hint in &output.hints {
        match hint {
            // Left free, the model copies its prompt.
            Hint::StartsWith { pointer, words } => {
                if let Some(Value::Object(string)) = schema.pointer_mut(pointer) {
                    string.insert("pattern".into(), format!("^{}[ '].+$", regex::escape(words)).into());
                }
            }
            Hint::FirstIffEmpty { level, list } => schema = split_by_level(&schema, level, list).unwrap_or(schema),
        }
    }
    schema
}

/// Either the first level with an empty list, or another level with at least one entry.
fn split_by_level(schema: &Value, level: &str, list: &str) -> Option<Value> {
    let (first, others) = schema["properties"][level]["enum"].as_array()?.split_at_checked(1)?;
    let case = |levels: &[Value], bound: &str, count: usize| {
        let mut case = schema.clone();
        case["properties"][level]["enum"] = levels.into();
        case["properties"][list][bound] = count.into();
        case
    };
    Some(json!({ "anyOf": [case(first, "maxItems", 0), case(others, "minItems", 1)] }))
}
