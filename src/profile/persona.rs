//! People from a file of personas, such as Nemotron's.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use indexmap::IndexMap;
use serde_json::Value;

use super::check::AGES;
use super::facts::Field;
use super::{Filter, Taxonomy};
use crate::base::error::{Error, Result, suggest};
use crate::base::input::{self, Input, Place, Reading, Table, fold};
use crate::base::text::listed;

/// They are all held in memory, at about 2 KB each.
const MAX_PERSONAS: usize = 200_000;

/// Other names for the columns that are read.
const ALSO_NAMED: [(&str, &str); 5] = [
    ("gender", "sex"),
    ("background", "persona"),
    ("bio", "persona"),
    ("description", "persona"),
    ("membernarrative", "persona"),
];
const LABELLED: [&str; 5] = ["age", "sex", "pronouns", "maritalstatus", "occupation"];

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
    let mut unused = BTreeSet::new();
    let is_used =
        |column: &str| LABELLED.contains(&column) || taxonomy.personas.notes.iter().any(|note| fold(note) == column);
    let mut add = |place: &Place, named: Vec<(&str, String)>| {
        let mut cells = BTreeMap::new();
        for (name, cell) in &named {
            let own = fold(name);
            let is_free =
                |column: &str| named.iter().all(|(other, _)| fold(other) != column) && !cells.contains_key(column);
            let usual = ALSO_NAMED.iter().find(|(other, column)| *other == own && is_free(column));
            let column = usual.map_or(own, |(_, column)| (*column).to_owned());
            if !is_used(&column) && !column.is_empty() && !unused.contains(*name) {
                unused.insert((*name).to_owned());
            }
            cells.insert(column, cell.clone());
        }
        personas.extend(Cells(cells).persona(taxonomy).map_err(|message| place.error(message))?);
        if personas.len() > MAX_PERSONAS {
            return Err(place.error(format!("more than the limit of {MAX_PERSONAS} adults; keep a sample of the rows")));
        }
        Ok(())
    };
    input::read_each(&Input::on_disk(path), &mut |input| {
        if input::is_json(input)? {
            return input::json_records(input, |place, record| add(&place, flattened(&record))).map(|()| Reading::Read);
        }
        Table::read_if_it_has(input, &["age"], |mut table| {
            let columns: Vec<String> = table.columns().map(String::from).collect();
            table.try_for_each(|row| {
                row.and_then(|row| {
                    add(&row.place, columns.iter().map(|name| &**name).zip(row.cells().map(String::from)).collect())
                })
            })
        })
    })?;
    if !unused.is_empty() {
        tracing::warn!("{}: these columns are not used: {}", path.display(), listed(unused));
    }
    if personas.is_empty() {
        return Err(Error::in_file(
            path,
            format!("has nobody aged {} or more, and only adults are taken from it", taxonomy.adult_age),
        ));
    }
    Ok(personas)
}

/// The fields of a record, and those of any object in it.
fn flattened(record: &Value) -> Vec<(&str, String)> {
    let fields = record.as_object().into_iter().flatten().flat_map(|(name, value)| match value {
        Value::Object(_) => flattened(value),
        Value::Null => vec![(&**name, String::new())],
        Value::String(text) => vec![(&**name, text.trim().to_owned())],
        other => vec![(&**name, other.to_string())],
    });
    fields.collect()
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

    /// By the first of their pronouns, where `sex` is not given or they take neutral ones.
    fn gender(&self, labels: &BTreeMap<String, String>) -> Result<Option<String>, String> {
        let stated = self.label("sex", labels)?;
        let Some(pronouns) = self.get("pronouns") else { return Ok(stated) };
        Ok(match pronouns.to_lowercase().split(|c: char| !c.is_alphabetic()).next() {
            Some("she" | "her") => stated.or(look_up(labels, "female")),
            Some("he" | "him") => stated.or(look_up(labels, "male")),
            _ => look_up(labels, "nonbinary"),
        })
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
            gender: self.gender(&columns.sex)?,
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
