//! What to tell a user whose log is not understood: what it has, and the lines that would read it.

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use super::fields::scalar;
use super::layout::{Layout, Role};
use crate::base::error::Error;
use crate::base::input::Place;
use crate::base::text::listed;
use crate::record::Speaker;

/// So many records are enough to show what a file's fields hold.
pub(super) const SAMPLE: usize = 50;
const MOST_ROLES: usize = 4;

fn with_lines(problem: &str, lines: &[String]) -> String {
    format!(
        "{problem}. Correct these lines and add them to the study, or give each as --field KEY=VALUE:\n\n[log_fields]\n{}",
        lines.join("\n")
    )
}

/// The first role that is not known is guessed to be the patient's, unless that side has one.
fn role_lines<'a>(roles: impl Iterator<Item = &'a str> + Clone, layout: &Layout) -> Vec<String> {
    let lacks = |side| roles.clone().all(|role| layout.role(role) != Some(Role::Side(side)));
    let sides = [("patient", Speaker::Patient), ("counsellor", Speaker::Counsellor)];
    let mut unknown = roles.clone().filter(|role| layout.role(role).is_none());
    let mut lines = Vec::new();
    for (key, _) in sides.into_iter().filter(|&(_, side)| lacks(side)) {
        lines.extend(unknown.next().map(|role| format!("{key} = [{role:?}]")));
    }
    let others: Vec<&str> = unknown.take(SAMPLE).collect();
    lines.extend(
        (!others.is_empty()).then(|| format!("ignore = {others:?}   # or list them under `patient` or `counsellor`")),
    );
    lines
}

pub(super) fn unknown_roles(place: &Place, roles: &[&str], layout: &Layout) -> Error {
    let unknown = roles.iter().filter(|role| layout.role(role).is_none());
    let problem = format!("unknown role {}; the roles here are {}", listed(unknown), listed(roles));
    place.error(with_lines(&problem, &role_lines(roles.iter().copied(), layout)))
}

/// By their paths, the fields of these records that hold text, with their values.
fn values_by_field(records: &[&Value]) -> IndexMap<String, Vec<String>> {
    let mut fields: IndexMap<String, Vec<String>> = IndexMap::new();
    for (name, value) in records.iter().filter_map(|record| record.as_object()).flatten() {
        fields.entry(name.clone()).or_default().extend(scalar(value));
        for (inner, value) in value.as_object().into_iter().flatten() {
            fields.entry(format!("{name}.{inner}")).or_default().extend(scalar(value));
        }
    }
    fields
}

pub(super) fn not_understood(place: &Place, sample: &[Value], layout: &Layout) -> Error {
    let records: Vec<&Value> = sample.iter().collect();
    let mut problem = format!("found no conversation. Its fields are {}", listed(values_by_field(&records).keys()));
    let mut lines = Vec::new();
    let mut lists =
        records.iter().filter_map(|record| record.as_object()).flatten().filter(|(_, value)| value[0].is_object());
    let mut fields = values_by_field(&records);
    if let Some((name, _)) = lists.next() {
        let items = records.iter().filter_map(|record| record[name].as_array()).flatten();
        fields = values_by_field(&Vec::from_iter(items.take(SAMPLE)));
        problem += &format!(", and those in `{name:.60}` are {}", listed(fields.keys()));
        lines.push(format!("messages = {name:?}"));
    }
    let size = |values: &[String]| values.iter().map(|value| value.split_whitespace().count()).sum::<usize>();
    let mut by_size: Vec<&String> = fields.keys().collect();
    by_size.sort_by_key(|name| std::cmp::Reverse(size(&fields[*name])));
    by_size.truncate(2);
    let distinct =
        fields.iter().map(|(name, values)| (name, IndexSet::<&str>::from_iter(values.iter().map(|value| &**value))));
    let is_like_roles = |(name, values): &(&String, IndexSet<&str>)| {
        by_size.first() != Some(name)
            && (2..=MOST_ROLES).contains(&values.len())
            && values.iter().all(|value| value.len() <= 20 && value.split(' ').count() <= 2)
    };
    let changes = |name: &String| fields[name].windows(2).filter(|pair| pair[0] != pair[1]).count();
    let roles = distinct.filter(is_like_roles).max_by_key(|(name, values)| {
        (values.iter().any(|value| layout.role(value).is_some()), MOST_ROLES - values.len(), changes(name))
    });
    match (roles, &by_size[..]) {
        (Some((role, values)), [content, ..]) => {
            problem += &format!("; `{role:.60}` holds {}", listed(&values));
            lines.extend([format!("role = {role:?}"), format!("content = {content:?}")]);
            lines.extend(role_lines(values.iter().copied(), layout));
        }
        (None, [_, _]) => {
            by_size.sort_by_key(|name| fields.get_index_of(*name));
            lines.extend([format!("prompt = {:?}", by_size[0]), format!("reply = {:?}", by_size[1])]);
        }
        _ => lines.extend(["role = \"...\"".to_owned(), "content = \"...\"".to_owned()]),
    }
    place.error(with_lines(&problem, &lines))
}
