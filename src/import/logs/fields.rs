//! One record's fields, found by what they are for. Those that nothing takes may become tags.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::layout::{Key, Layout};
use crate::base::input::fold;
use crate::record::Transcript;

/// A longer value is text, and no id or tag.
const LONGEST_ID: usize = 200;
const LONGEST_TAG: usize = 60;
const MOST_TAGS: usize = 20;
/// Fields whose own fields are tags.
const OF_TAGS: [&str; 3] = ["tags", "metadata", "meta"];
const REPLY_ENDINGS: [&str; 3] = ["response", "reply", "answer"];

/// A field that may identify someone becomes a tag only if the user names it, since reports are passed around.
static PRIVATE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new("name|mail|phone|mobile|address|postcode|zip|birth|title|summary|url|token|key|secret|password|hash|^(dob|ssn)$|ip$|id$|time$|at$|node$").ok()
});
static ROUNDED: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"^\d([.,]\d+[eE]\+?|[eE]\+)[1-9]\d$").ok());

pub(super) struct Fields<'a> {
    layout: &'a Layout,
    record: &'a Value,
    entries: Vec<Entry<'a>>,
}

struct Entry<'a> {
    name: &'a str,
    folded: String,
    value: &'a Value,
    is_taken: bool,
}

impl<'a> Fields<'a> {
    pub fn of(record: &'a Value, layout: &'a Layout) -> Self {
        let entry = |(name, value): (&'a String, _)| Entry { name, folded: fold(name), value, is_taken: false };
        Self { layout, record, entries: record.as_object().into_iter().flatten().map(entry).collect() }
    }

    /// Whether it has such a field, even an empty one.
    pub fn has(&self, key: Key) -> bool {
        match self.layout.name_of(key) {
            Some(name) => at_path(self.record, name).is_some(),
            None => self.entries.iter().any(|entry| key.usual_names().split(' ').any(|name| name == entry.folded)),
        }
    }

    /// The first such field of which `read` makes something. The others of its kind are then no tags either.
    pub fn take_as<T>(&mut self, key: Key, read: impl Fn(&'a Value) -> Option<T>) -> Option<T> {
        if let Some(name) = self.layout.name_of(key) {
            return read(self.take_named(name)?);
        }
        let mut found = None;
        for name in key.usual_names().split(' ') {
            let Some(entry) = self.entries.iter_mut().find(|entry| !entry.is_taken && entry.folded == name) else {
                continue;
            };
            if let Some(value) = found.is_none().then(|| read(entry.value)).flatten() {
                (found, entry.is_taken) = (Some(value), true);
            }
        }
        found
    }

    pub fn take_name(&mut self, key: Key) -> Option<String> {
        self.take_as(key, |value| name(value).filter(|name| name.len() <= LONGEST_ID && !name.contains('\n')))
    }

    /// Refuses a number that has lost its last digits, since several would then look alike.
    pub fn take_id(&mut self, key: Key) -> Result<Option<String>, String> {
        self.take_name(key).map(unless_rounded).transpose()
    }

    /// A date and a time of day in two fields are put together.
    pub fn take_time(&mut self) -> Option<String> {
        let time = self.take_name(Key::Time)?;
        let is_of_day = time.contains(':') && time.len() <= "12:00:00.000 PM".len() && !time.contains(['/', '-']);
        let date = self.take_named("date").and_then(name).filter(|date| is_of_day && *date != time);
        let day = date.as_deref().map(|date| date.trim_end_matches(" 00:00:00.000"));
        Some(day.map_or(time.clone(), |day| format!("{day} {time}")))
    }

    pub fn take_named(&mut self, name: &str) -> Option<&'a Value> {
        let folded = fold(name);
        self.entries.iter_mut().filter(|entry| entry.folded == folded).for_each(|entry| entry.is_taken = true);
        at_path(self.record, name)
    }

    /// The fields that hold replies to its prompt. With several, each comes with the name of its counsellor.
    pub fn replies(&self) -> Vec<(&'a str, Option<String>)> {
        let usual = |name| self.entries.iter().find(|entry| entry.folded == name).map(|entry| vec![entry.name]);
        let wide = || {
            let is_a_reply = |entry: &&Entry| REPLY_ENDINGS.iter().any(|ending| entry.folded.ends_with(ending));
            self.entries.iter().filter(is_a_reply).map(|entry| entry.name).collect()
        };
        let names: Vec<&str> = match &self.layout.reply {
            Some(given) => {
                given.iter().map(|name| &**name).filter(|name| at_path(self.record, name).is_some()).collect()
            }
            None => Key::Reply.usual_names().split(' ').find_map(usual).unwrap_or_else(wide),
        };
        let counsellor = |name: &str| {
            let lower = name.to_lowercase();
            let start = REPLY_ENDINGS.iter().find_map(|ending| lower.strip_suffix(ending)).unwrap_or(&lower);
            Some(start.trim_end_matches(['_', '-', ' ', '.']))
                .filter(|start| !start.is_empty())
                .unwrap_or(name)
                .to_owned()
        };
        names.iter().map(|&name| (name, (names.len() > 1).then(|| counsellor(name)))).collect()
    }

    /// The fields that are left.
    pub fn rest(&self) -> impl Iterator<Item = (&'a str, &'a Value)> {
        self.entries
            .iter()
            .filter(|entry| !entry.is_taken && !entry.name.is_empty())
            .map(|entry| (entry.name, entry.value))
    }

    pub fn tags(&self) -> BTreeMap<String, String> {
        let mut found: Vec<(&str, String)> = Vec::new();
        if let Some(given) = &self.layout.tags {
            found.extend(given.iter().filter_map(|path| Some((&**path, scalar(at_path(self.record, path)?)?))));
            return as_tags(found);
        }
        let is_harmless = |name: &str, value: &str| {
            !PRIVATE.as_ref().is_some_and(|private| private.is_match(&fold(name)))
                && !value.contains(['@', '\n'])
                && !value.contains("://")
        };
        for (name, value) in self.rest() {
            let kind = fold(name);
            match value {
                Value::Object(tags) if OF_TAGS.contains(&&*kind) => {
                    let tags = tags.iter().filter_map(|(name, value)| Some((&**name, scalar(value)?)));
                    found.extend(tags.filter(|(name, value)| kind == "tags" || is_harmless(name, value)));
                }
                Value::Array(tags) if kind == "tags" => {
                    found.extend(tags.iter().filter_map(|tag| Some((tag.as_str()?, "yes".into()))))
                }
                _ => found.extend(scalar(value).filter(|value| is_harmless(name, value)).map(|value| (name, value))),
            }
        }
        found.retain(|(name, value)| name.len().max(value.len()) <= LONGEST_TAG);
        found.truncate(MOST_TAGS);
        as_tags(found)
    }
}

fn as_tags(found: Vec<(&str, String)>) -> BTreeMap<String, String> {
    let own =
        |name: &str| if Transcript::RESERVED_TAGS.contains(&name) { format!("log_{name}") } else { name.to_owned() };
    found.into_iter().map(|(name, value)| (own(&name.to_lowercase().replace(' ', "_")), value)).collect()
}

pub(crate) fn unless_rounded(id: String) -> Result<String, String> {
    if ROUNDED.as_ref().is_some_and(|rounded| rounded.is_match(&id)) {
        return Err(format!(
            "the id `{id}` has been rounded, as a spreadsheet does, so several may look alike; export the ids again as text"
        ));
    }
    Ok(id)
}

/// The field of this name in any letter case, or else at this path of names with dots between them.
pub(super) fn at_path<'a>(record: &'a Value, path: &str) -> Option<&'a Value> {
    let named = |object: &'a Value, name: &str| {
        let (object, folded) = (object.as_object()?, fold(name));
        object.get(name).or_else(|| {
            object.iter().find(|(own, _)| !folded.is_empty() && fold(own) == folded).map(|(_, value)| value)
        })
    };
    named(record, path)
        .filter(|_| !path.is_empty())
        .or_else(|| path.contains('.').then(|| path.split('.').try_fold(record, named)).flatten())
}

/// The first of `a|b|c` that an object has, in any letter case, and that is not null.
pub(crate) fn field<'a>(object: &'a Value, keys: &str) -> Option<&'a Value> {
    keys.split('|').find_map(|key| at_path(object, key).filter(|value| !value.is_null()))
}

pub(super) fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
        Value::Number(number) => Some(number.to_string().trim_end_matches(".0").to_owned()),
        Value::Bool(truth) => Some(truth.to_string()),
        _ => None,
    }
}

/// An id or a name, written as text, as a number, or as an object that has one.
pub(crate) fn name(value: &Value) -> Option<String> {
    scalar(value).or_else(|| scalar(field(value, "id|uuid|name")?))
}
