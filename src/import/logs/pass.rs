//! One reading of the logs, from the first file to the last.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use indexmap::IndexSet;
use serde_json::Value;

use super::advice::{self, SAMPLE};
use super::fields::{Fields, at_path, scalar};
use super::layout::{Key, Role};
use super::merged::MergeWatch;
use super::naming::Naming;
use super::order::Habits;
use super::overview::Overview;
use super::records::{Record, as_object, each_record, is_header, is_row};
use super::rows::{Grouping, Row, RowKey};
use super::time::{Time, unambiguous};
use super::{Logs, text};
use crate::base::error::{Error, Result};
use crate::base::input::{Input, Place, Reading, Table, is_json, read_each, read_whole};
use crate::record::{CourseId, Transcript};

pub(super) struct Pass<'a> {
    pub logs: &'a Logs,
    /// A survey only learns the logs' habits, and leaves open what they may settle.
    pub is_survey: bool,
    pub seen: Habits,
    each: &'a mut dyn FnMut(Transcript) -> Result<()>,
    overview: Overview,
    naming: Naming,
    is_one_of_several: bool,
    /// The current file's roles, and where the first unknown one is.
    roles: IndexSet<String>,
    unknown_role: Option<Place>,
    /// The fields that the user has named and no record has had.
    unseen_names: BTreeSet<&'a String>,
    /// The folders of ChatGPT's exports, each of which is one person's.
    accounts: IndexSet<PathBuf>,
    starts: HashMap<CourseId, (Place, Vec<Time>)>,
}

impl<'a> Pass<'a> {
    pub fn new(logs: &'a Logs, is_survey: bool, each: &'a mut dyn FnMut(Transcript) -> Result<()>) -> Self {
        Self {
            logs,
            is_survey,
            seen: Habits::default(),
            each,
            overview: Overview::default(),
            naming: Naming::default(),
            is_one_of_several: false,
            roles: IndexSet::new(),
            unknown_role: None,
            unseen_names: logs.layout.names().collect(),
            accounts: IndexSet::new(),
            starts: HashMap::new(),
        }
    }

    pub fn read(mut self) -> Result<(Overview, Habits)> {
        for named in &self.logs.inputs {
            let passed_over = read_each(named, &mut |input| {
                self.is_one_of_several = self.logs.inputs.len() > 1 || input.path != named.path && !input.is_sheet();
                self.file(input)
            })?;
            self.overview.passed_over.extend(passed_over);
        }
        let mut starts = Vec::from_iter(std::mem::take(&mut self.starts));
        starts.sort_by(|a, b| a.0.cmp(&b.0));
        for (_, (place, times)) in starts.iter().filter(|(_, (_, times))| times.len() > 1) {
            self.one_reading(place, times)?;
        }
        let first = self.logs.inputs.first().ok_or_else(|| Error::invalid("`logs` is empty; name a file"))?;
        if let Some(name) = self.unseen_names.first() {
            return Err(Error::in_file(
                &first.path,
                format!("no record has the field `{name}`; correct it in [log_fields] or --field"),
            ));
        }
        if self.overview.conversations == 0 {
            return Err(Error::in_file(
                &first.path,
                "holds no conversation with a `user` or `assistant` message; check the export",
            ));
        }
        Ok((self.overview, self.seen))
    }

    fn file(&mut self, input: &Input) -> Result<Reading> {
        self.naming.next_file();
        self.roles.clear();
        let layout = &self.logs.layout;
        let table = if is_json(input)? { None } else { Some(Table::open(input, |row| is_header(row, layout))?) };
        let reading = match table {
            Some(None) => Ok(Reading::NotUnderstood(Table::no_text(input))),
            Some(Some(table)) if !table.has_header => self.text(input, table),
            _ => self.records(input),
        };
        match self.unknown_role.take() {
            Some(place) => {
                Err(advice::unknown_roles(&place, &Vec::from_iter(self.roles.iter().map(|role| &**role)), layout))
            }
            None => reading,
        }
    }

    /// `table` is the file as a table with no known header, in case it is no transcript.
    fn text(&mut self, input: &Input, table: Table) -> Result<Reading> {
        let layout = &self.logs.layout;
        let place = |line| Place { path: input.path.clone(), line };
        let words = if input.is_sheet() || input.ends_in(&["csv", "tsv"]) { String::new() } else { read_whole(input)? };
        if text::has_labels(&words, layout) {
            for said in text::conversations(&words, layout, place)? {
                let said = self.in_order(said)?;
                let (start, started) =
                    said.first().map_or((place(1), None), |said| (said.place.clone(), said.time.clone()));
                let messages = said.into_iter().map(|said| said.message).collect();
                self.found(&start, Transcript { messages, started, ..Transcript::default() })?;
            }
            return Ok(Reading::Read);
        }
        let labels = text::frequent_labels(&words);
        if labels.len() > 1 {
            return Ok(Reading::NotUnderstood(advice::unknown_roles(&place(1), &labels, layout)));
        }
        let columns: Vec<String> = table.columns().map(String::from).collect();
        let sample: Vec<Value> =
            table.take(SAMPLE).map_while(Result::ok).map(|row| as_object(&columns, &row)).collect();
        let header_alone = [columns.iter().map(|name| (name.clone(), Value::Null)).collect()];
        Ok(Reading::NotUnderstood(advice::not_understood(
            &place(1),
            if sample.is_empty() { &header_alone } else { &sample },
            layout,
        )))
    }

    fn records(&mut self, input: &Input) -> Result<Reading> {
        let layout = &self.logs.layout;
        let (mut keys, mut is_understood, mut others, mut sample) = (Vec::new(), false, 0, Vec::new());
        each_record(input, layout, &mut |record| {
            self.unseen_names.retain(|name| !is_anywhere_in(record.value, name));
            if let Some(conversation) = self.conversation(&record)? {
                is_understood = true;
                return self.found(record.place, conversation);
            }
            if self.is_row(&record) {
                is_understood = true;
                return self.rows(&record)?.iter().try_for_each(|row| RowKey::of(row).map(|key| keys.push(key)));
            }
            others += 1;
            sample.extend((others <= SAMPLE).then(|| record.value.clone()));
            Ok(())
        })?;
        if !is_understood {
            let place = Place { path: input.path.clone(), line: 1 };
            let empty = || Error::in_file(&input.path, "holds no conversation; check the export");
            return Ok(Reading::NotUnderstood(if sample.is_empty() {
                empty()
            } else {
                advice::not_understood(&place, &sample, layout)
            }));
        }
        (0..others).for_each(|_| self.leave_out("records with no messages"));
        if !keys.is_empty() && self.unknown_role.is_none() {
            let grouping = Grouping::of(&std::mem::take(&mut keys))?;
            self.group_rows(input, &grouping)?;
        }
        Ok(Reading::Read)
    }

    fn is_row(&self, record: &Record) -> bool {
        let is_lone_message = || {
            let mut fields = Fields::of(record.value, &self.logs.layout);
            let has_words = fields.take_as(Key::Content, Value::as_str).is_some();
            for key in [Key::Conversation, Key::Id, Key::Participant, Key::Time, Key::Turn] {
                fields.take_name(key);
            }
            // Any other plain field might say who is speaking.
            has_words && fields.rest().all(|(_, value)| scalar(value).is_none())
        };
        is_row(record.value, &self.logs.layout) || self.logs.takes_lone_messages && is_lone_message()
    }

    fn group_rows(&mut self, input: &Input, grouping: &Grouping) -> Result<()> {
        let layout = &self.logs.layout;
        let (mut groups, mut open, mut watch) =
            (grouping.rows.iter(), HashMap::<u64, Vec<Row>>::new(), MergeWatch::default());
        let changed = || Error::in_file(&input.path, "changed while it was being read; use a copy");
        each_record(input, layout, &mut |record| {
            // The first reading has counted what is left out of each record.
            let counted = self.overview.left_out.clone();
            let rows = if self.is_row(&record) && self.conversation(&record)?.is_none() {
                self.rows(&record)?
            } else {
                Vec::new()
            };
            self.overview.left_out = counted;
            for row in rows {
                let &(group, is_last) = groups.next().ok_or_else(changed)?;
                open.entry(group).or_default().push(row);
                let Some(rows) = is_last.then(|| open.remove(&group)).flatten() else { continue };
                let rows = self.without_repeats(rows);
                if layout.name_of(Key::Participant).is_none() {
                    watch.add(&rows);
                }
                // People who have been merged explain any other fault.
                let conversation =
                    self.conversation_of_rows(&rows, grouping).or_else(|error| watch.check().and(Err(error)))?;
                self.found(&rows[0].place, conversation)?;
            }
            Ok(())
        })?;
        if open.is_empty() { watch.check() } else { Err(changed()) }
    }

    fn found(&mut self, place: &Place, conversation: Transcript) -> Result<()> {
        if conversation.messages.is_empty() {
            self.leave_out("records with no messages");
            return Ok(());
        }
        let Some(mut named) = self.naming.name(conversation, place, self.is_one_of_several, &self.logs.layout)? else {
            self.leave_out("repeated conversations");
            return Ok(());
        };
        if let Some(time @ Time::Numeric(_)) = named.started.as_deref().and_then(Time::parse) {
            self.seen.note(time);
            self.starts.entry(named.id.course()).or_insert_with(|| (place.clone(), Vec::new())).1.push(time);
            named.started =
                self.logs.date_order().and_then(|order| unambiguous(named.started.as_ref()?, order)).or(named.started);
        }
        self.overview.add(&named);
        (self.each)(named)
    }

    /// None for a role that is not known, which is reported once the file has shown all its roles.
    pub fn role(&mut self, place: &Place, name: &str) -> Option<Role> {
        if self.roles.len() < SAMPLE && !self.roles.contains(name) {
            self.roles.insert(name.to_owned());
        }
        let role = self.logs.layout.role(name);
        if role.is_none() {
            self.unknown_role.get_or_insert_with(|| place.clone());
        }
        role
    }

    pub fn leave_out(&mut self, what: &'static str) {
        *self.overview.left_out.entry(what).or_default() += 1;
    }

    pub fn account_of(&mut self, place: &Place) -> String {
        let (index, _) = self.accounts.insert_full(place.path.parent().unwrap_or(&place.path).to_owned());
        format!("account-{}", index + 1)
    }
}

fn is_anywhere_in(value: &Value, name: &str) -> bool {
    match value {
        Value::Object(fields) => {
            at_path(value, name).is_some() || fields.values().any(|inner| is_anywhere_in(inner, name))
        }
        Value::Array(items) => items.iter().any(|item| is_anywhere_in(item, name)),
        _ => false,
    }
}
