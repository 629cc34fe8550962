//! Finding the JSON object in an answer, which may be fenced or stand among prose.

use std::collections::BTreeSet;
use std::fmt;

use serde::de::{DeserializeOwned, Deserializer, Error, IgnoredAny, MapAccess, Visitor};

/// Reads the one object in an answer.
pub(crate) fn parse_json<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    serde_json::from_str(lone_object(text)?).map_err(unfit)
}

/// The object alone. An answer that gives a field twice, or goes on to talk about one, may have changed its mind.
pub(crate) fn lone_object(text: &str) -> Result<&str, String> {
    let ends = text.find('{').zip(text.rfind('}'));
    let parts = ends.and_then(|(start, end)| text.get(start..=end).zip(text.get(end..)));
    let (object, after) = parts.ok_or("the answer holds no JSON object")?;
    let mut reader = serde_json::Deserializer::from_str(object);
    let fields = reader.deserialize_map(Fields).map_err(unfit)?;
    reader.end().map_err(unfit)?;
    let after = after.to_lowercase();
    match after.split(|c: char| !c.is_alphanumeric() && c != '_').find(|word| fields.contains(*word)) {
        Some(field) if !field.is_empty() => {
            Err(format!("`{field}` comes up again after the JSON; give the object alone"))
        }
        _ => Ok(object),
    }
}

fn unfit(error: serde_json::Error) -> String {
    format!("the JSON does not fit the schema: {:.300}", error.to_string())
}

/// Gives the names of an object's fields, and refuses one that comes twice.
struct Fields;

impl<'de> Visitor<'de> for Fields {
    type Value = BTreeSet<String>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut names = BTreeSet::new();
        while let Some((name, IgnoredAny)) = map.next_entry::<String, _>()? {
            if let Some(name) = names.replace(name) {
                return Err(A::Error::custom(format!("`{name}` is given twice")));
            }
        }
        Ok(names)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_object_is_found_among_prose_unless_it_may_have_been_taken_back() {
        let object = r#"{"severity": "minor"}"#;
        for text in [object.to_owned(), format!("The severity:\n```json\n{object}\n```\nHope that helps.")] {
            assert_eq!(lone_object(&text), Ok(object));
        }
        for (text, objection) in [
            (r#"{"severity": "critical", "severity": "minor"}"#.to_owned(), "given twice"),
            (format!("{object}\nCorrection: the Severity is critical."), "comes up again"),
            (format!("{object} {object}"), "trailing"),
            ("} {".to_owned(), "no JSON object"),
        ] {
            assert!(lone_object(&text).unwrap_err().contains(objection), "{text}");
        }
    }
}
