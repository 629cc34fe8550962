//! People from a Nemotron-Personas file.

use std::collections::BTreeMap;
use std::path::Path;

use indexmap::IndexMap;
use serde_json::Value;

use super::check::AGES;
use super::facts::Field;
use super::{Filter, Taxonomy};
use crate::base::error::{Error, Result, suggest};
use crate::base::input::{self, Place, Table, fold};

/// They are all held in memory, at about 2 KB each.
const MAX_PERSONAS: usize = 200_000;

/// An adult from the file. What the file leaves out, the sampler draws.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Persona {
    pub(crate) age: u8,
    gender: Option<String>,
    relationship: Option<String>,
    employment: Option<String>,
    pub(crate) occupation: Option<String>,
    pub(crate) notes: IndexMap<String, String>,
}

impl Persona {
    pub(crate) fn labels(&self) -> impl Iterator<Item = (Field, &str)> {
        let labels = [
            (Field::Gender, &self.gender),
            (Field::Relationship, &self.relationship),
            (Field::Employment, &self.employment),
        ];
        labels.into_iter().filter_map(|(field, label)| Some((field, label.as_deref()?)))
    }

    /// Whether what the file says of them is what the filter asks for.
    pub(crate) fn fits(&self, filter: &Filter) -> bool {
        let is_allowed = |(field, own): (Field, &str)| {
            filter.labels.iter().all(|(filtered, labels)| *filtered != field || labels.iter().any(|label| label == own))
        };
        filter.ages.as_ref().is_none_or(|ages| ages.contains(&self.age)) && self.labels().all(is_allowed)
    }

    pub(crate) fn may_study(&self, taxonomy: &Taxonomy) -> bool {
        taxonomy.has_stage_for(self.age)
            && self.employment.as_ref().is_none_or(|own| *own == taxonomy.student_employment)
    }
}

/// The adults in a JSON Lines, JSON or CSV file. Only the `age` column is required.
pub(crate) fn read_personas(path: &Path, taxonomy: &Taxonomy) -> Result<Vec<Persona>> {
    if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("parquet")) {
        return Err(Error::in_file(path, "Parquet is not read; convert it to JSON Lines, as docs/profiles.md shows"));
    }
    let mut personas = Vec::new();
    let mut add = |place: &Place, cells: Cells| {
        personas.extend(cells.persona(taxonomy).map_err(|message| place.error(message))?);
        if personas.len() > MAX_PERSONAS {
            return Err(place.error(format!("more than the limit of {MAX_PERSONAS} adults; keep a sample of the rows")));
        }
        Ok(())
    };
    if input::is_json(path)? {
        input::json_records(path, |place, record| {
            let cells = record.as_object().into_iter().flatten().map(|(key, value)| (fold(key), text(value)));
            add(&place, Cells(cells.collect()))
        })?;
    } else {
        let table = Table::open(path, &["age"])?;
        let columns: Vec<String> = table.columns().map(fold).collect();
        for row in table {
            let row = row?;
            let cells = columns.iter().enumerate().map(|(at, column)| (column.clone(), row.get(at).to_owned()));
            add(&row.place, Cells(cells.collect()))?;
        }
    }
    if personas.is_empty() {
        return Err(Error::in_file(
            path,
            format!("has nobody aged {} or more, and only adults are taken from it", taxonomy.adult_age),
        ));
    }
    Ok(personas)
}

fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.trim().to_owned(),
        other => other.to_string(),
    }
}

/// One record, by folded column name.
struct Cells(BTreeMap<String, String>);

impl Cells {
    fn get(&self, column: &str) -> Option<&str> {
        self.0.get(&fold(column)).map(String::as_str).filter(|cell| !cell.is_empty())
    }

    fn label(&self, column: &str, labels: &BTreeMap<String, String>) -> Result<Option<String>, String> {
        let Some(cell) = self.get(column) else { return Ok(None) };
        let unknown = || format!("unknown {column} `{cell}`; {}", suggest(cell, labels.keys()));
        look_up(labels, cell).map(Some).ok_or_else(unknown)
    }

    /// Takes `34`, `34.0` and `34,0`.
    fn age(&self) -> Result<u8, String> {
        let cell = self.get("age").ok_or("this record has no `age`; add it, or remove the record")?;
        match cell.replace(',', ".").parse::<f64>() {
            Ok(years) if years.fract() == 0.0 && (0.0..=f64::from(*AGES.end())).contains(&years) => Ok(years as u8),
            _ => Err(format!("`{cell}` is not an age; give whole years, up to {}", AGES.end())),
        }
    }

    /// The persona, unless they are a minor.
    fn persona(&self, taxonomy: &Taxonomy) -> Result<Option<Persona>, String> {
        let columns = &taxonomy.personas;
        let age = self.age()?;
        if age < taxonomy.adult_age {
            return Ok(None);
        }
        let allows_study = |job: &str| columns.may_study.iter().any(|listed| fold(listed) == fold(job));
        let mut employment = None;
        let mut occupation = None;
        if let Some(job) = self.get("occupation") {
            if allows_study(job) && taxonomy.has_stage_for(age) {
                employment = Some(taxonomy.student_employment.clone());
            } else if let Some(label) = look_up(&columns.occupation, job) {
                employment = Some(label);
            } else {
                employment = Some(columns.working.clone());
                occupation = Some(job.replace('_', " "));
            }
        }
        let notes = columns.notes.iter().filter_map(|column| Some((column.clone(), self.get(column)?.to_owned())));
        Ok(Some(Persona {
            age,
            gender: self.label("sex", &columns.sex)?,
            relationship: self.label("marital_status", &columns.marital_status)?,
            employment,
            occupation,
            notes: notes.collect(),
        }))
    }
}

fn look_up(labels: &BTreeMap<String, String>, cell: &str) -> Option<String> {
    let cell = fold(cell);
    labels.iter().find(|(value, _)| fold(value) == cell).map(|(_, label)| label.clone())
}
