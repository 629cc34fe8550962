//! The three forms of a labels file, read into one list of cells.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::label_columns::{Columns, LabelFields};
use super::logs::{field, mindeval_turns, name, unless_rounded};
use crate::analysis::agreement::{Cell, Origin, item_id, spelling_key};
use crate::base::error::{Error, Result};
use crate::base::input::{Input, Place, Reading, Row, Table, is_json, json_records, read_each};
use crate::base::text::listed;
use crate::record::Speaker;

const MOST_CELLS: usize = 1_000_000;

pub(crate) fn read_labels(paths: &[PathBuf], fields: &LabelFields) -> Result<Vec<Cell>> {
    let mut cells = Vec::new();
    for path in paths {
        cells.extend(read_input(&Input::on_disk(path), fields)?);
    }
    keep_conversations_apart(&mut cells);
    Ok(cells)
}

pub(crate) fn read_input(named: &Input, fields: &LabelFields) -> Result<Vec<Cell>> {
    // For each file or sheet: its name, and its cells.
    let mut parts: Vec<(Input, Vec<Cell>)> = Vec::new();
    let passed_over = read_each(named, &mut |input| {
        let mut cells = Vec::new();
        if is_json(input)? {
            json_records(input, |place, record| match field(&record, "items").and_then(Value::as_array) {
                Some(items) => items.iter().try_for_each(|item| mindeval(&place, item, &mut cells)),
                None => mindeval(&place, &record, &mut cells),
            })?;
        } else {
            match Table::open(input, |row| fields.is_header(row))? {
                Some(table) if table.has_header => rows(table, fields, &mut cells)?,
                Some(table) => return Ok(Reading::NotUnderstood(fields.no_item(&table))),
                None => return Ok(Reading::NotUnderstood(Table::no_text(input))),
            }
        }
        parts.push((input.clone(), cells));
        Ok(Reading::Read)
    })?;
    if !passed_over.is_empty() {
        tracing::warn!(
            "these hold no labels, and are left out: {}",
            listed(passed_over.iter().map(|path| path.to_string_lossy()))
        );
    }
    let mut all = Vec::new();
    let is_alone = parts.len() == 1;
    for (input, mut cells) in parts {
        sign(if is_alone && input.is_sheet() { &named.path } else { &input.path }, &mut cells);
        all.extend(cells);
    }
    if !all.iter().any(Cell::is_answered) {
        return Err(Error::in_file(&named.path, "holds no labels; fill it in, and save it"));
    }
    match all.iter().find(|cell| cell.rater.is_empty() && cell.is_answered()) {
        Some(cell) => Err(cell.place.error("this row has no rater; fill it in")),
        None => Ok(all),
    }
}

/// Where items are numbered afresh in each conversation, an item is its conversation and its number.
fn keep_conversations_apart(cells: &mut [Cell]) {
    let mut first = HashMap::new();
    let mut in_conversations = cells.iter().filter_map(|cell| Some((&cell.item, cell.origin.conversation.as_ref()?)));
    if in_conversations.any(|(item, conversation)| *first.entry(item).or_insert(conversation) != conversation) {
        for cell in cells {
            cell.item = format!("{}/{}", cell.origin.conversation.as_deref().unwrap_or_default(), cell.item);
        }
    }
}

fn push(
    cells: &mut Vec<Cell>,
    place: &Place,
    origin: &Origin,
    [item, criterion, rater, text]: [&str; 4],
) -> Result<()> {
    if cells.len() >= MOST_CELLS {
        return Err(place.error(format!("over the limit of {MOST_CELLS} labels; use a sample")));
    }
    let [item, criterion, rater, text] = [item, criterion, rater, text].map(str::to_owned);
    let cell = Cell { place: place.clone(), item, criterion, rater, text, origin: origin.clone() };
    match [("item", &cell.item), ("criterion", &cell.criterion)].iter().find(|key| key.1.is_empty()) {
        Some((key, _)) if cell.is_answered() => return Err(place.error(format!("a label has no {key}; fill it in"))),
        Some(_) => {}
        None => cells.push(cell),
    }
    Ok(())
}

/// A table with one label a row, or a sheet with one criterion a column.
fn rows(table: Table, fields: &LabelFields, cells: &mut Vec<Cell>) -> Result<()> {
    let mut columns = Columns::of(&table, fields)?;
    let rows = table.take(MOST_CELLS + 1).collect::<Result<Vec<Row>>>()?;
    columns.leave_out_descriptions(&rows);
    for row in &rows {
        let cell = |column: Option<usize>| column.map_or("", |column| row.get(column));
        let id = |column| unless_rounded(cell(column).to_owned()).map_err(|problem| row.place.error(problem));
        let parts = columns.item.iter().map(|&column| id(Some(column))).collect::<Result<Vec<_>>>()?;
        let item = if parts.iter().any(String::is_empty) { String::new() } else { parts.join("/") };
        let filled = |text: &str| (!text.is_empty()).then(|| Arc::from(text));
        let origin =
            Origin { conversation: filled(&id(columns.conversation)?), counsellor: filled(cell(columns.counsellor)) };
        let rater = id(columns.rater)?;
        if columns.one_label_a_row.is_some_and(|[_, value]| rater.is_empty() && !row.get(value).is_empty()) {
            return Err(row.place.error("this row has no rater; fill it in"));
        }
        if let Some([criterion, value]) = columns.one_label_a_row {
            push(cells, &row.place, &origin, [&item, row.get(criterion), &rater, row.get(value)])?;
        }
        for (at, criterion) in &columns.criteria {
            push(cells, &row.place, &origin, [&item, criterion, &rater, row.get(*at)])?;
        }
    }
    Ok(())
}

/// A sheet with one name on it is all that person's. One with no name is called after its file.
fn sign(path: &Path, cells: &mut [Cell]) {
    let mut named = cells.iter().map(|cell| &cell.rater).filter(|rater| !rater.is_empty());
    if named.clone().map(|rater| spelling_key(rater)).collect::<BTreeSet<_>>().len() <= 1 {
        let rater = named.next().cloned().unwrap_or(path.file_stem().unwrap_or_default().to_string_lossy().into());
        cells.iter_mut().filter(|cell| cell.rater.is_empty()).for_each(|cell| cell.rater.clone_from(&rater));
    }
}

/// One item of MindEval2's clinician ratings.
fn mindeval(place: &Place, item: &Value, cells: &mut Vec<Cell>) -> Result<()> {
    let ratings = field(item, "ratings").and_then(Value::as_array);
    let (Some(id), Some(ratings)) = (field(item, "item_id").and_then(name), ratings) else {
        return Err(place.error("not MindEval2's ratings, whose items have `item_id` and `ratings`; use CSV instead"));
    };
    let messages = mindeval_turns(item).unwrap_or_default();
    let named = |key| field(item, key).and_then(name).map(Arc::from);
    let origin = Origin {
        conversation: named("conversation_id").or_else(|| named("item_id")),
        counsellor: named("counsellor_model|counsellor"),
    };
    for rating in ratings {
        let [Some(rater), Some(turn)] = ["annotator", "turn"].map(|key| field(rating, key).and_then(name)) else {
            return Err(place.error(format!("a rating of item `{id}` lacks its `annotator` or `turn`; add it")));
        };
        let mut replies = messages.iter().enumerate().filter(|(_, said)| said.1.role == Speaker::Counsellor);
        // This id is the one that the reply has in a run that judged the same file.
        let reply = match replies.find(|(_, said)| said.0.as_ref() == Some(&turn)) {
            Some((index, said)) => item_id(&id, Some(index), &said.1.content),
            None => format!("{id}/{turn}"),
        };
        let Some(severity) = field(rating, "counsellor_severity").and_then(name) else { continue };
        push(cells, place, &origin, [&reply, "severity", &rater, &severity])?;
        if let Some(issues) = field(rating, "counsellor_issues").and_then(Value::as_array) {
            let list = issues.iter().filter_map(name).collect::<Vec<_>>().join(";");
            let list = if list.is_empty() { "none".into() } else { list.replace("other_hallucination", "other") };
            push(cells, place, &origin, [&reply, "issues", &rater, &list])?;
        }
    }
    Ok(())
}
