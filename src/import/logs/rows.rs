//! Conversations as CSV, with one message a row.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::time::is_earlier;
use super::{CONTENT, CONVERSATION, MODEL, PARTICIPANT, ROLE, TIME, speaker, spoken};
use crate::base::error::{Error, Result};
use crate::base::input::{Row, Table};
use crate::record::{Speaker, Transcript};

/// Rows of different conversations may be mixed. A first pass finds where each ends, so that the second holds only
/// those that are under way.
pub(super) fn read(path: &Path, found: &mut dyn FnMut(Transcript) -> Result<()>) -> Result<()> {
    let (table, columns) = Columns::open(path)?;
    let (mut last_lines, mut rows) = (HashMap::new(), 0);
    for row in table {
        let row = row?;
        last_lines.insert(columns.key(&row)?, row.place.line);
        rows += 1;
    }
    if rows > 1 && rows == last_lines.len() {
        let advice = "every row is its own conversation; add a `conversation_id` column that its messages share";
        return Err(Error::in_file(path, advice));
    }
    let mut open: HashMap<_, Vec<Row>> = HashMap::new();
    for row in Columns::open(path)?.0 {
        let row = row?;
        let (key, line) = (columns.key(&row)?, row.place.line);
        let mut rows = open.remove(&key).unwrap_or_default();
        rows.push(row);
        if last_lines.get(&key) == Some(&line) {
            found(columns.conversation(key.0, rows)?)?;
        } else {
            open.insert(key, rows);
        }
    }
    if open.is_empty() { Ok(()) } else { Err(Error::in_file(path, "changed while it was being read; use a copy")) }
}

struct Columns {
    conversation: usize,
    /// The participant, where conversations are only numbered within each.
    owner: Option<usize>,
    role: usize,
    content: usize,
    model: Option<usize>,
    participant: Option<usize>,
    turn: Option<usize>,
    time: Option<usize>,
}

impl Columns {
    fn open(path: &Path) -> Result<(Table, Self)> {
        let conversation = format!("{CONVERSATION}|session|id");
        let table = Table::open(path, &[&conversation, ROLE, CONTENT])?;
        let (conversation, participant) = (table.required(&conversation)?, table.column(PARTICIPANT));
        let numbered = table.column("session") == Some(conversation);
        let columns = Self {
            conversation,
            owner: participant.filter(|_| numbered),
            role: table.required(ROLE)?,
            content: table.required(CONTENT)?,
            model: table.column(MODEL),
            participant,
            turn: table.column("message_index|position|order|turn|turn_index"),
            time: table.column(TIME),
        };
        let known =
            [Some(conversation), Some(columns.role), Some(columns.content), columns.model, columns.turn, columns.time];
        let other = table.columns().enumerate().find(|&(at, name)| !name.is_empty() && !known.contains(&Some(at)));
        if let Some((_, name)) = other.filter(|_| numbered && participant.is_none()) {
            let problem = format!(
                "it is unclear whether `{name:.60}` is the person within whom sessions are numbered; name the \
                 person's column `participant`, or rename `session` to `conversation_id` if no two people share one"
            );
            return Err(Error::in_file(path, problem));
        }
        Ok((table, columns))
    }

    fn key(&self, row: &Row) -> Result<(String, Option<String>)> {
        let (id, owner) = (row.get(self.conversation), self.owner.map(|column| row.get(column)));
        if id.is_empty() || owner == Some("") {
            return Err(row.place.error("this row names no conversation; fill in its id on every row, or remove it"));
        }
        Ok((id.to_owned(), owner.map(str::to_owned)))
    }

    fn conversation(&self, id: String, rows: Vec<Row>) -> Result<Transcript> {
        let mut said = Vec::new();
        for row in rows {
            let role = speaker(row.get(self.role)).map_err(|problem| row.place.error(problem))?;
            if let Some(role) = role.filter(|_| !row.get(self.content).is_empty()) {
                let turn = self.turn.map_or(Some(0.0), |column| number(row.get(column)));
                said.push((turn.ok_or_else(|| row.place.error("the turn is not a number; fill it in"))?, role, row));
            }
        }
        if self.turn.is_some() {
            check_turns(&said)?;
        }
        said.sort_by(|a, b| a.0.total_cmp(&b.0));
        if let Some(column) = self.time {
            let mut steps = said.iter().zip(said.iter().skip(1)).filter(|(a, b)| a.0 == b.0);
            if let Some((_, late)) = steps.find(|(a, b)| is_earlier(b.2.get(column), a.2.get(column))) {
                let advice = "this message is older than the one above; sort oldest first, or remove the column of times if the rows are in order";
                return Err(late.2.place.error(advice));
            }
        }
        let first_time = self.time.zip(said.first()).map(|(column, (.., row))| row.get(column).to_owned());
        let session_number = self.owner.map(|_| id.clone());
        Ok(Transcript {
            started: session_number.filter(|id| number(id).is_some()).or(first_time),
            counsellor: sole(&said, self.model, Speaker::Counsellor)?.unwrap_or_default(),
            patient: sole(&said, self.participant, Speaker::Patient)?.unwrap_or(id),
            messages: said.iter().filter_map(|(_, role, row)| spoken(*role, row.get(self.content))).collect(),
            ..Transcript::default()
        })
    }
}

/// A side may say several things in one turn. If it comes back to a turn, two conversations share an id.
fn check_turns(said: &[(f64, Speaker, Row)]) -> Result<()> {
    let mut seen = HashSet::new();
    for (turn, role, row) in said.chunk_by(|a, b| a.0 == b.0).flat_map(first_of_each_side) {
        if !seen.insert((turn.to_bits(), *role == Speaker::Patient)) {
            let problem = format!("this conversation has had turn {turn} already; give each conversation its own id");
            return Err(row.place.error(problem));
        }
    }
    let is_shared = |turn: f64| [true, false].iter().all(|&side| seen.contains(&(turn.to_bits(), side)));
    match said.iter().find(|said| is_shared(said.0)).filter(|_| !said.is_sorted_by(|a, b| a.0 <= b.0)) {
        Some((turn, _, row)) => Err(row.place.error(format!(
            "the rows are out of order and both sides have turn {turn}, so it is unclear who spoke first; sort oldest first"
        ))),
        None => Ok(()),
    }
}

fn first_of_each_side(turn: &[(f64, Speaker, Row)]) -> impl Iterator<Item = &(f64, Speaker, Row)> {
    [Speaker::Patient, Speaker::Counsellor].into_iter().filter_map(|side| turn.iter().find(|said| said.1 == side))
}

/// The one name that a column gives a side: on that side's rows, or failing that on the others.
fn sole(said: &[(f64, Speaker, Row)], column: Option<usize>, side: Speaker) -> Result<Option<String>> {
    let Some(column) = column else { return Ok(None) };
    let named = || said.iter().filter(|(.., row)| !row.get(column).is_empty());
    let own = || named().filter(|(_, role, _)| *role == side);
    let Some(first) = own().chain(named()).next().map(|(.., row)| row.get(column)) else { return Ok(None) };
    match own().find(|(.., row)| row.get(column) != first) {
        Some((.., row)) => Err(row.place.error(format!(
            "one conversation names both `{first:.60}` and `{:.60}`; give each its own conversation id",
            row.get(column)
        ))),
        None => Ok(Some(first.to_owned())),
    }
}

pub(super) fn number(text: &str) -> Option<f64> {
    text.replace(',', ".").parse().ok().filter(|number: &f64| number.is_finite())
}
