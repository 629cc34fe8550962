//! Conversations that come as one message, or one prompt and its reply, in each record.
//!
//! Rows of different conversations may be mixed. A first reading finds where each ends, so that the second holds
//! only those that are under way.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::fields::{Fields, scalar};
use super::layout::Key;
use super::message::{Said, is_exchange};
use super::pass::Pass;
use super::records::Record;
use crate::base::draw::digest;
use crate::base::error::Result;
use crate::base::input::Place;
use crate::record::{Speaker, Transcript};

pub(super) struct Row {
    pub place: Place,
    pub said: Vec<Said>,
    list: usize,
    is_exchange: bool,
    /// Empty if the row has such a field and leaves it blank.
    conversation: Option<String>,
    own_id: Option<String>,
    message_id: Option<String>,
    participant: Option<String>,
    model: Option<String>,
    annotator: Option<String>,
    tags: BTreeMap<String, String>,
    /// The fields that nothing took.
    pub rest: Vec<(String, String)>,
}

impl Pass<'_> {
    /// One for each counsellor that the record has a reply from.
    pub fn rows(&mut self, record: &Record) -> Result<Vec<Row>> {
        let place = record.place;
        let mut fields = Fields::of(record.value, &self.logs.layout);
        let (is_exchange, has_conversation) = (is_exchange(&fields), fields.has(Key::Conversation));
        let spoken = self.spoken(place, &mut fields).map_err(|problem| place.error(problem))?;
        let mut id = |key| fields.take_id(key).map_err(|problem| place.error(problem));
        let (conversation, participant) = (id(Key::Conversation)?, id(Key::Participant)?);
        let [own_id, message_id, model, annotator] =
            [Key::Id, Key::MessageId, Key::Model, Key::Annotator].map(|key| fields.take_name(key));
        let rest = fields.rest().map(|(name, value)| (name.to_owned(), scalar(value).unwrap_or_default()));
        let (rest, tags): (Vec<_>, _) = (rest.collect(), fields.tags());
        let rows = spoken.into_iter().filter(|spoken| !spoken.said.is_empty()).map(|spoken| Row {
            place: place.clone(),
            said: spoken.said,
            list: record.list,
            is_exchange,
            conversation: conversation.clone().or(has_conversation.then(String::new)),
            own_id: own_id.clone(),
            message_id: message_id.clone(),
            participant: participant.clone(),
            model: spoken.counsellor.or(model.clone()),
            annotator: annotator.clone(),
            tags: tags.clone(),
            rest: rest.clone(),
        });
        Ok(rows.collect())
    }

    pub fn conversation_of_rows(&mut self, rows: &[Row], grouping: &Grouping) -> Result<Transcript> {
        let Some(first) = rows.first() else { return Ok(Transcript::default()) };
        let id = first.conversation.clone().or(first.own_id.clone().filter(|_| grouping.is_by_own_id));
        let id = id.map(super::fields::unless_rounded).transpose().map_err(|problem| first.place.error(problem))?;
        let said = self.in_order(rows.iter().flat_map(|row| row.said.clone()).collect())?;
        let mut tags = first.tags.clone();
        // A value that changes from row to row is about a message.
        tags.retain(|name, value| rows.iter().all(|row| row.tags.get(name) == Some(value)));
        Ok(Transcript {
            started: said
                .first()
                .and_then(|said| said.time.clone())
                .or(id.clone().filter(|id| grouping.is_within_person && id.parse::<u32>().is_ok())),
            counsellor: sole(rows, |row| &row.model, Speaker::Counsellor)?.unwrap_or_default(),
            patient: sole(rows, |row| &row.participant, Speaker::Patient)?.unwrap_or_default(),
            conversation_id: id,
            messages: said.into_iter().map(|said| said.message).collect(),
            tags,
            repeat: 1,
            ..Transcript::default()
        })
    }

    /// A file of ratings repeats each message for every annotator.
    pub fn without_repeats(&mut self, rows: Vec<Row>) -> Vec<Row> {
        let (mut kept, mut by_annotator) = (HashMap::new(), HashMap::new());
        let mut once = Vec::new();
        for row in rows {
            let said: Vec<_> = row.said.iter().map(|said| (&said.message, said.turn, &said.time)).collect();
            let (key, is_numbered) = (
                digest(&(said, &row.message_id)),
                row.message_id.is_some() || row.said.iter().any(|said| said.turn.is_some()),
            );
            let times: &mut u32 = by_annotator.entry((key, row.annotator.clone())).or_default();
            *times = if is_numbered && row.annotator.is_none() { 1 } else { *times + 1 };
            if *times > *kept.entry(key).or_insert(0) {
                kept.insert(key, *times);
                once.push(row);
            } else {
                self.leave_out("repeated rows");
            }
        }
        once
    }
}

/// The one name that a field gives a side: on that side's rows, or failing that on the others.
fn sole(rows: &[Row], name: fn(&Row) -> &Option<String>, side: Speaker) -> Result<Option<String>> {
    let named = || rows.iter().filter_map(|row| Some((row, name(row).as_ref()?)));
    let own = || named().filter(|(row, _)| row.has(side));
    let Some((_, first)) = own().chain(named()).next() else { return Ok(None) };
    match own().find(|(_, other)| *other != first) {
        Some((row, other)) => Err(row.place.error(format!(
            "one conversation names both `{first:.60}` and `{other:.60}`; give each its own conversation id"
        ))),
        None => Ok(Some(first.clone())),
    }
}

impl Row {
    pub fn has(&self, side: Speaker) -> bool {
        self.said.iter().any(|said| said.side() == side)
    }
}

/// All that the first reading keeps of a row. Names are digests.
pub(super) struct RowKey {
    place: Place,
    list: usize,
    conversation: Option<u64>,
    own_id: Option<u64>,
    participant: Option<u64>,
    /// For an exchange, whose prompt may be put to several.
    model: Option<u64>,
    /// None for an exchange.
    side: Option<Speaker>,
}

impl RowKey {
    pub fn of(row: &Row) -> Result<Self> {
        if row.conversation.as_deref() == Some("") {
            return Err(row.place.error("this row names no conversation; fill in its id on every row, or remove it"));
        }
        let short = |name: &Option<String>| name.as_ref().map(|name| digest(name) as u64);
        Ok(Self {
            place: row.place.clone(),
            list: row.list,
            conversation: short(&row.conversation),
            own_id: short(&row.own_id),
            participant: short(&row.participant),
            model: short(&row.model).filter(|_| row.is_exchange),
            side: row.said.first().map(Said::side).filter(|_| !row.is_exchange),
        })
    }
}

/// Which conversation each row of a file belongs to.
pub(super) struct Grouping {
    is_by_own_id: bool,
    /// Whether ids are taken within each participant, so that they may start again for the next.
    is_within_person: bool,
    /// For each row: its conversation, and whether it is the last of it.
    pub rows: Vec<(u64, bool)>,
}

impl Grouping {
    pub fn of(keys: &[RowKey]) -> Result<Self> {
        let is_by_own_id = own_ids_are_conversations(keys)?;
        let patients: HashSet<_> =
            keys.iter().filter(|key| key.side != Some(Speaker::Counsellor)).map(|key| key.participant).collect();
        // A column of senders has the counsellor's own id on its rows.
        let is_within_person = keys.iter().all(|key| key.participant.is_some() && patients.contains(&key.participant));
        let mut seen = HashSet::new();
        let mut rows = Vec::with_capacity(keys.len());
        for (index, key) in keys.iter().enumerate().rev() {
            let id = key.conversation.or(key.own_id.filter(|_| is_by_own_id));
            if is_by_own_id && id.is_none() {
                return Err(key
                    .place
                    .error("this row names no conversation; fill in its id on every row, or remove it"));
            }
            let without_an_id = if key.side.is_some() { key.list } else { index };
            let group =
                digest(&(id.ok_or(without_an_id), key.participant.filter(|_| is_within_person), key.model)) as u64;
            rows.push((group, seen.insert(group)));
        }
        rows.reverse();
        let are_of_both_sides =
            [Speaker::Patient, Speaker::Counsellor].iter().all(|&side| keys.iter().any(|key| key.side == Some(side)));
        match keys.first().filter(|_| are_of_both_sides && seen.len() == keys.len()) {
            Some(first) => Err(first.place.error("every row is its own conversation; name the field that a conversation's messages share as `conversation` in [log_fields]")),
            None => Ok(Self { is_by_own_id, is_within_person, rows }),
        }
    }
}

/// A field called `id` is a conversation's if the two sides share its values, and a message's if no rows do.
fn own_ids_are_conversations(keys: &[RowKey]) -> Result<bool> {
    let with_id: Vec<&RowKey> = keys.iter().filter(|key| key.conversation.is_none() && key.own_id.is_some()).collect();
    let Some(first) = with_id.first() else { return Ok(false) };
    let ids: HashSet<_> = with_id.iter().map(|key| (key.list, key.own_id)).collect();
    let sides: HashSet<_> =
        with_id.iter().map(|key| (key.list, key.own_id, key.side == Some(Speaker::Patient))).collect();
    let is_one_sided = with_id.iter().all(|key| key.side == first.side);
    if first.side.is_none() || ids.len() == with_id.len() {
        return Ok(first.side.is_none());
    }
    if !is_one_sided && 2 * sides.len() < 3 * ids.len() {
        return Err(first.place.error("it is unclear whether `id` numbers conversations or messages; name the conversation's field as `conversation` in [log_fields]"));
    }
    Ok(true)
}
