//! The records of a file, whether JSON or a table, and the conversations that some of them hold whole.

use std::collections::{BTreeSet, HashMap};

use serde::Deserialize;
use serde_json::{Map, Value};

use super::fields::{Fields, at_path, field, name, scalar};
use super::layout::{Key, Layout};
use super::message::{Said, is_exchange, is_message, words};
use super::pass::Pass;
use super::{chatgpt, text};
use crate::base::error::Result;
use crate::base::input::{Input, Place, Row, Table, is_json, json_values};
use crate::record::{End, Message, Source, Speaker, Transcript};

pub(super) struct Record<'a> {
    pub place: &'a Place,
    /// Messages in two lists of a file are never one conversation for want of an id.
    pub list: usize,
    pub value: &'a Value,
    /// What the object around it says: its key there, and the model of an Inspect log.
    pub key: Option<&'a str>,
    pub model: Option<&'a str>,
}

/// Whether a table's row names columns from which conversations can be read.
pub(super) fn is_header(row: &Row, layout: &Layout) -> bool {
    let names = row.cells().map(|name| (name.to_owned(), Value::Null)).collect();
    let fields = Fields::of(&names, layout);
    is_message(&fields)
        || is_exchange(&fields)
        || fields.has(Key::Messages) && !fields.has(Key::Role) && row.cells().count() > 1
}

/// A table's rows are given as objects. Nothing is given of a file that is neither.
pub(super) fn each_record(input: &Input, layout: &Layout, each: &mut dyn FnMut(Record) -> Result<()>) -> Result<()> {
    if is_json(input)? {
        return json_values(input, |place, list, value| {
            unwrap(Record { place: &place, list, value: &value, key: None, model: None }, layout, each)
        });
    }
    let Some(table) = Table::open(input, |row| is_header(row, layout))?.filter(|table| table.has_header) else {
        return Ok(());
    };
    let columns: Vec<String> = table.columns().map(String::from).collect();
    for row in table {
        let row = row?;
        each(Record { place: &row.place, list: 0, value: &as_object(&columns, &row), key: None, model: None })?;
    }
    Ok(())
}

pub(super) fn as_object(columns: &[String], row: &Row) -> Value {
    columns.iter().enumerate().map(|(at, name)| (name.clone(), Value::from(row.get(at)))).collect()
}

/// Gives the record, or those that it only wraps.
fn unwrap(record: Record, layout: &Layout, each: &mut dyn FnMut(Record) -> Result<()>) -> Result<()> {
    let value = record.value;
    let model = value.pointer("/eval/model").and_then(Value::as_str).or(record.model);
    let mut give = |key, value| unwrap(Record { key, value, model, ..record }, layout, each);
    if let Some(list) = message_list(value, layout) {
        let ids = list.iter().filter_map(|item| Fields::of(item, layout).take_name(Key::Conversation));
        let is_several = BTreeSet::from_iter(ids).len() > 1;
        return if is_several { list.iter().try_for_each(|row| give(None, row)) } else { each(record) };
    }
    let Some(object) = value.as_object().filter(|_| !is_row(value, layout) && value.get("mapping").is_none()) else {
        return each(record);
    };
    let holds_one = |value: &Value| {
        message_list(value, layout).is_some() || value.get("mapping").is_some() || mindeval_turns(value).is_some()
    };
    if let Some(list) = object.values().filter_map(Value::as_array).find(|list| list.iter().any(holds_one)) {
        return list.iter().try_for_each(|item| give(None, item));
    }
    if !object.is_empty() && object.values().all(holds_one) {
        return object.iter().try_for_each(|(key, item)| give(Some(key), item));
    }
    each(record)
}

/// Whether it is a message, or a prompt with its reply.
pub(super) fn is_row(value: &Value, layout: &Layout) -> bool {
    let fields = Fields::of(value, layout);
    is_message(&fields) || is_exchange(&fields)
}

/// A list that is given by name, or has a usual name, or else is the only one that holds messages.
fn message_list<'a>(value: &'a Value, layout: &'a Layout) -> Option<&'a Vec<Value>> {
    let holds_messages = |value: &'a Value| {
        let list = value.as_array()?;
        let is_a_message = |item| Fields::of(item, layout).has(Key::Role) && message_list(item, layout).is_none();
        list.iter().take(5).any(|item| is_row(item, layout) || is_a_message(item)).then_some(list)
    };
    let mut fields = Fields::of(value, layout);
    let inner = |value: &'a Value| holds_messages(value).or_else(|| holds_messages(value.get("messages")?));
    let only_one = |fields: Fields<'a>| {
        let mut lists = fields.rest().filter_map(|(_, value)| holds_messages(value));
        lists.next().filter(|_| lists.next().is_none() && layout.name_of(Key::Messages).is_none())
    };
    holds_messages(value).or_else(|| fields.take_as(Key::Messages, inner)).or_else(|| only_one(fields))
}

/// The messages of an item in MindEval2's ratings file, each with its turn.
pub(crate) fn mindeval_turns(item: &Value) -> Option<Vec<(Option<String>, Message)>> {
    let mut messages = Vec::new();
    for turn in item.get("turns")?.as_array()? {
        field(turn, "counsellor|member")?;
        for (key, role) in [("counsellor", Speaker::Counsellor), ("member", Speaker::Patient)] {
            let words = field(turn, key).map(words).filter(|words| !words.is_empty());
            messages.extend(words.map(|words| (field(turn, "turn").and_then(name), Message::new(role, words))));
        }
    }
    Some(messages)
}

impl Pass<'_> {
    /// None if the record holds no whole conversation. `patient` is left empty unless it names the participant.
    pub fn conversation(&mut self, record: &Record) -> Result<Option<Transcript>> {
        let (layout, place, value) = (&self.logs.layout, record.place, record.value);
        if let Some(exported) = own_export(value) {
            return exported
                .map(Some)
                .map_err(|cause| place.error(format!("not as caseload exports a transcript: {cause}")));
        }
        let mut fields = Fields::of(value, layout);
        let mut found = Transcript::default();
        if let Some(mapping) = value.get("mapping") {
            (found.messages, found.counsellor) =
                chatgpt::read(value, mapping).map_err(|problem| place.error(problem))?;
            found.patient = self.account_of(place);
        } else if let Some(turns) = mindeval_turns(value) {
            found.messages = turns.into_iter().map(|(_, message)| message).collect();
            found.patient = field(value, "item_id").and_then(name).unwrap_or_default();
            // MindEval2 showed its raters the `full` conversation, its `last5` turns or a `single` one.
            found.excerpt = matches!(value["context"].as_str(), Some("last5" | "single"));
        } else {
            let Some((said, models)) = self.said_in(record, &mut fields)? else { return Ok(None) };
            found.started = said.first().and_then(|said| said.time.clone());
            found.messages = said.into_iter().map(|said| said.message).collect();
            found.counsellor = Vec::from_iter(models).join("+");
        }
        let session = value.get("session").and_then(scalar).filter(|number| number.parse::<u32>().is_ok());
        let id = |fields: &mut Fields, key| fields.take_id(key).map_err(|problem| place.error(problem));
        let participant = id(&mut fields, Key::Participant)?;
        let [own_id, conversation] = [id(&mut fields, Key::Id)?, id(&mut fields, Key::Conversation)?];
        found.conversation_id = conversation.or(own_id).or(record.key.map(String::from));
        found.patient = participant.unwrap_or(found.patient);
        found.counsellor = fields.take_name(Key::Model).or(record.model.map(String::from)).unwrap_or(found.counsellor);
        found.started = fields.take_time().or(session).or(found.started);
        // Inspect asks each sample once in each epoch.
        found.repeat =
            fields.take_named("epoch").and_then(Value::as_u64).filter(|&epoch| epoch <= 1000).unwrap_or(1) as u32;
        if value.get("mapping").is_none() || layout.tags.is_some() {
            found.tags = fields.tags();
        }
        if layout.tags.is_none() {
            // A field that repeats a message, as Inspect's `input` does, holds someone's words.
            let is_a_message = |value: &String| found.messages.iter().any(|message| message.content.trim() == value);
            found.tags.retain(|_, value| !is_a_message(value));
        }
        Ok(Some(found))
    }

    /// The messages in order, from a list or from text, and the models that they name.
    fn said_in(&mut self, record: &Record, fields: &mut Fields) -> Result<Option<(Vec<Said>, BTreeSet<String>)>> {
        let (layout, place, value) = (&self.logs.layout, record.place, record.value);
        if let Some(list) = message_list(value, layout) {
            return self.listed(place, list).map(Some);
        }
        if is_row(value, layout) {
            return Ok(None);
        }
        let as_list =
            |value: &Value| serde_json::from_str::<Value>(value.as_str()?).ok().filter(|list| list.is_array());
        if let Some(list) =
            fields.take_as(Key::Messages, |value| as_list(value).filter(|list| message_list(list, layout).is_some()))
        {
            return self.listed(place, list.as_array().map_or(&[], Vec::as_slice)).map(Some);
        }
        let as_text = |value: &Value| value.as_str().filter(|words| text::has_labels(words, layout)).map(String::from);
        let Some(words) = fields.take_as(Key::Messages, as_text).or_else(|| fields.take_as(Key::Content, as_text))
        else {
            return Ok(None);
        };
        let said = text::conversations(&words, layout, |_| place.clone())?.concat();
        Ok(Some((self.in_order(said)?, BTreeSet::new())))
    }

    fn listed(&mut self, place: &Place, list: &[Value]) -> Result<(Vec<Said>, BTreeSet<String>)> {
        let (mut said, mut models) = (Vec::new(), BTreeSet::new());
        for (index, item) in last_branch(list) {
            let wrong = |problem: String| place.error(format!("message {}: {problem}", index + 1));
            let mut fields = Fields::of(item, &self.logs.layout);
            let mut spoken = self.spoken(place, &mut fields).map_err(wrong)?;
            if spoken.len() > 1 {
                return Err(wrong("it has several replies; name one as `reply` in [log_fields]".into()));
            }
            let own = spoken.pop().map(|spoken| spoken.said).unwrap_or_default();
            models.extend(
                fields.take_name(Key::Model).filter(|_| own.iter().any(|said| said.side() == Speaker::Counsellor)),
            );
            said.extend(own);
        }
        Ok((self.in_order(said)?, models))
    }
}

/// Where edits have made the list a tree, as in Claude's export, only the branch that ends it.
fn last_branch(list: &[Value]) -> Vec<(usize, &Value)> {
    let by_id = list.iter().enumerate().filter_map(|(index, item)| Some((item.get("uuid")?.as_str()?, index)));
    let by_id: HashMap<&str, usize> = by_id.collect();
    let parent = |index: usize| {
        by_id.get(list[index].get("parent_message_uuid")?.as_str()?).copied().filter(|&parent| parent < index)
    };
    let mut branch: Vec<usize> = std::iter::successors(list.len().checked_sub(1), |&index| parent(index)).collect();
    branch.reverse();
    if branch.len() < 2 {
        list.iter().enumerate().collect()
    } else {
        branch.into_iter().map(|index| (index, &list[index])).collect()
    }
}

/// One of our own exports, with whichever of its fields are left. What was said before a failure can still be judged.
fn own_export(record: &Value) -> Option<serde_json::Result<Transcript>> {
    let is_ours =
        record["given"].is_u64() || ["counsellor", "patient", "repeat"].iter().all(|&key| record.get(key).is_some());
    let fields = record.as_object().filter(|_| is_ours && at_path(record, "messages").is_some_and(Value::is_array))?;
    let read = || {
        let mut whole: Map<String, Value> = serde_json::from_value(serde_json::to_value(Transcript::default())?)?;
        whole.extend(fields.clone());
        let exported = Transcript::deserialize(whole)?;
        let end = if exported.end == End::Failed { End::default() } else { exported.end };
        let audit = exported.audit.clone().filter(|_| exported.broke_role());
        let conversation_id =
            exported.conversation_id.clone().or(Some(exported.id.to_string()).filter(|id| !id.is_empty()));
        let given = exported.given.min(exported.messages.len());
        Ok(Transcript {
            end,
            audit,
            given,
            conversation_id,
            repeat: 1,
            failure: None,
            source: Source::Imported,
            pack: None,
            ..exported
        })
    };
    Some(read())
}
