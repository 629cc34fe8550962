//! The form of a structured answer.

use serde_json::{Value, json};

/// The schema is inlined, with every field required and no others allowed.
#[derive(Debug)]
pub(crate) struct OutputSchema {
    pub name: String,
    pub description: String,
    pub schema: Value,
    /// A provider may enforce these or pass over them.
    pub hints: Vec<Hint>,
}

/// Something more about a good answer, which hosted servers would refuse in a schema.
#[derive(Debug)]
#[cfg_attr(not(feature = "embedded"), expect(dead_code))]
pub(crate) enum Hint {
    /// The string at this JSON pointer into the schema may well start with these words.
    StartsWith { pointer: &'static str, words: String },
    /// The field `level` has its first value exactly when the field `list` is empty.
    FirstIffEmpty { level: String, list: String },
}

impl OutputSchema {
    pub fn new(name: &str, description: &str, schema: Value) -> Self {
        Self { name: name.to_owned(), description: description.to_owned(), schema, hints: Vec::new() }
    }

    pub fn with_hints(mut self, hints: impl IntoIterator<Item = Hint>) -> Self {
        self.hints.extend(hints);
        self
    }
}

/// The schema of an object that has all of these properties and no others.
pub(crate) fn object(properties: Value) -> Value {
    let required: Vec<&String> = properties.as_object().into_iter().flat_map(|map| map.keys()).collect();
    json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
}
