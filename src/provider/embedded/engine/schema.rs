//! Narrows a JSON schema until its answers are short enough for a small model to finish.

use serde_json::{Map, Value, json};

/// Limits for values whose schema sets none.
const MAX_CHARACTERS: u64 = 240;
const MAX_ITEMS: u64 = 6;
const MAX_INTEGER: i64 = 999_999_999;

/// The schema with a bound on every string, list and integer, and with the settings for llguidance.
pub(super) fn bounded(schema: &Value) -> Value {
    let mut schema = schema.clone();
    bound(&mut schema);
    if let Some(schema) = schema.as_object_mut() {
        // Small models get lost in padding and in escapes that spell control characters, and without the usual
        // space after a colon they tend to leave lists empty. Keywords that no grammar can express, such as
        // `uniqueItems`, are left to whoever reads the answer.
        let settings = json!({
            "whitespace_flexible": false,
            "item_separator": ", ",
            "key_separator": ": ",
            "json_allowed_escapes": "n\\\"",
            "coerce_one_of": true,
            "lenient": true,
        });
        schema.insert("x-guidance".into(), settings);
    }
    schema
}

fn bound(schema: &mut Value) {
    let Some(schema) = schema.as_object_mut() else { return };
    if !schema.contains_key("enum") && !schema.contains_key("const") {
        for (kind, least, most, usual) in
            [("string", "minLength", "maxLength", MAX_CHARACTERS), ("array", "minItems", "maxItems", MAX_ITEMS)]
        {
            if allows(schema, kind) {
                let least = schema.get(least).and_then(Value::as_u64).unwrap_or(0);
                schema.entry(most).or_insert(usual.max(least).into());
            }
        }
        if allows(schema, "integer") {
            schema.entry("minimum").or_insert((-MAX_INTEGER).into());
            schema.entry("maximum").or_insert(MAX_INTEGER.into());
        }
    }
    for (keyword, inner) in schema {
        match (keyword.as_str(), inner) {
            ("properties" | "$defs", Value::Object(named)) => named.values_mut().for_each(bound),
            ("anyOf" | "oneOf" | "prefixItems", Value::Array(listed)) => listed.iter_mut().for_each(bound),
            ("items", inner) => bound(inner),
            _ => {}
        }
    }
}

fn allows(schema: &Map<String, Value>, kind: &str) -> bool {
    match schema.get("type") {
        Some(Value::Array(kinds)) => kinds.iter().any(|named| named == kind),
        named => named.is_some_and(|named| named == kind),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn missing_bounds_are_added_at_any_depth_and_written_ones_are_kept() {
        let schema = bounded(&json!({ "type": "object", "properties": {
            "list": { "type": "array", "minItems": 9, "items": { "anyOf": [{ "type": ["string", "null"] }] } },
            "type": { "type": "string", "maxLength": 900 },
            "choice": { "type": "string", "enum": ["a"] },
        }}));
        let fields = &schema["properties"];
        assert_eq!(fields["list"]["maxItems"], 9);
        assert_eq!(fields["list"]["items"]["anyOf"][0]["maxLength"], MAX_CHARACTERS);
        assert_eq!(fields["type"]["maxLength"], 900);
        assert_eq!(fields["choice"], json!({ "type": "string", "enum": ["a"] }));
    }
}
