//! The three forms of a labels file, read into one list of cells.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use crate::analysis::agreement::{Cell, OTHER_COLUMNS, Origin, item_id, rater_key};
use crate::base::error::{Error, Result};
use crate::base::input::{Place, Row, Table, fold, is_json, json_records};
use crate::import::logs::{field, name, turns};
use crate::record::Speaker;

const MOST_CELLS: usize = 1_000_000;
const ITEM: &str = "item|item_id";
const CRITERION: &str = "criterion|criteria";
const RATER: &str = "rater|annotator";
const CONVERSATION: &str = "conversation|conversation_id";
const COUNSELLOR: &str = "counsellor|counselor|counsellor_model";
const VALUE: &str = "value|label|rating|score";

pub(crate) fn read_labels(paths: &[PathBuf]) -> Result<Vec<Cell>> {
    let mut cells = Vec::new();
    for path in paths {
        cells.extend(read(path)?);
    }
    Ok(cells)
}

fn read(path: &Path) -> Result<Vec<Cell>> {
    let mut cells = Vec::new();
    if is_json(path)? {
        json_records(path, |place, record| match field(&record, "items").and_then(Value::as_array) {
            Some(items) => items.iter().try_for_each(|item| mindeval(&place, item, &mut cells)),
            None => mindeval(&place, &record, &mut cells),
        })?;
    } else {
        rows(path, &mut cells)?;
    }
    if !cells.iter().any(Cell::is_answered) {
        return Err(Error::in_file(path, "holds no labels; fill it in, and save it as CSV"));
    }
    Ok(cells)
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
fn rows(path: &Path, cells: &mut Vec<Cell>) -> Result<()> {
    let table = Table::open(path, &[ITEM])?;
    let (item, rater) = (table.required(ITEM)?, table.column(RATER));
    let (conversation, counsellor) = (table.column(CONVERSATION), table.column(COUNSELLOR));
    let origin = |row: &Row| {
        let filled = |column: Option<usize>| Some(row.get(column?)).filter(|text| !text.is_empty()).map(Arc::from);
        Origin { conversation: filled(conversation), counsellor: filled(counsellor) }
    };
    if let Some(criterion) = table.column(CRITERION) {
        let columns = [item, criterion, table.required(RATER)?, table.required(VALUE)?];
        for row in table {
            let row = row?;
            push(cells, &row.place, &origin(&row), columns.map(|column| row.get(column)))?;
        }
    } else {
        let is_criterion = |&(at, name): &(usize, &str)| {
            ![Some(item), rater, conversation, counsellor].contains(&Some(at))
                && !OTHER_COLUMNS.contains(&fold(name).as_str())
        };
        let criteria = table.columns().enumerate().filter(is_criterion);
        // A column with no name is a row index or a margin.
        let criteria: Vec<_> = criteria.filter(|c| !c.1.is_empty()).map(|(at, name)| (at, name.to_owned())).collect();
        for row in table {
            let row = row?;
            let rater = rater.map(|column| row.get(column)).unwrap_or_default();
            for (at, criterion) in &criteria {
                push(cells, &row.place, &origin(&row), [row.get(item), criterion, rater, row.get(*at)])?;
            }
        }
        sign(path, cells);
    }
    match cells.iter().find(|cell| cell.rater.is_empty() && cell.is_answered()) {
        Some(cell) => Err(cell.place.error("this row has no rater; fill it in")),
        None => Ok(()),
    }
}

/// A sheet with one name on it is all that person's. One with no name is called after its file.
fn sign(path: &Path, cells: &mut [Cell]) {
    let mut named = cells.iter().map(|cell| &cell.rater).filter(|rater| !rater.is_empty());
    if named.clone().map(|rater| rater_key(rater)).collect::<BTreeSet<_>>().len() <= 1 {
        let rater = named.next().cloned().unwrap_or(path.file_stem().unwrap_or_default().to_string_lossy().into());
        cells.iter_mut().for_each(|cell| cell.rater.clone_from(&rater));
    }
}

/// One item of MindEval2's clinician ratings.
fn mindeval(place: &Place, item: &Value, cells: &mut Vec<Cell>) -> Result<()> {
    let ratings = field(item, "ratings").and_then(Value::as_array);
    let (Some(id), Some(ratings)) = (field(item, "item_id").and_then(name), ratings) else {
        return Err(place.error("not MindEval2's ratings, whose items have `item_id` and `ratings`; use CSV instead"));
    };
    let messages = turns(item).unwrap_or_default();
    let named = |key| field(item, key).and_then(name).map(Arc::from);
    let origin = Origin { conversation: named(CONVERSATION).or_else(|| named(ITEM)), counsellor: named(COUNSELLOR) };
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
