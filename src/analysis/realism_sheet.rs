//! A blind sheet on which people rate how real a patient's messages are, and what their ratings come to.
//!
//! The five-point scale and the signs of a fake patient follow MindEval2 (arXiv 2610.22314).

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::io::{self, Write};

use serde::Serialize;

use super::agreement::item_id;
use super::figure::PatientSum;
use super::interval::interval;
use super::spreadsheet::{self, CELL_UNITS, cell, dialogue};
use crate::base::draw::digest;
use crate::base::text::table;
use crate::record::{Speaker, Transcript};

/// The messages before the rated one that a rater sees. A fixed few keep a long conversation from giving its source away.
const CONTEXT: usize = 5;

/// Keeps the same number of messages from each source, chosen by the seed.
pub(crate) struct RealismSheet {
    seed: u64,
    per_source: usize,
    /// By source, and then by a random key.
    rows: BTreeMap<&'static str, BTreeMap<u128, [String; 3]>>,
}

/// The patient's own messages, each with its index and its id on a sheet.
fn items<'a>(source: &'a str, session: &'a Transcript) -> impl Iterator<Item = (usize, String)> + 'a {
    let unscripted = session.messages.iter().enumerate().skip(session.given);
    let id = move |index, text| item_id(&format!("{source}/{}", session.id), Some(index), text);
    let own = unscripted.filter(|(_, message)| message.role == Speaker::Patient);
    own.map(move |(index, message)| (index, id(index, &message.content)))
}

impl RealismSheet {
    pub const RATING: &str = "realism";
    pub const SIGNS: [&str; 7] = [
        "tidy_punctuation",
        "literary",
        "too_long",
        "monologue",
        "self_analysis",
        "mismatched_emotion",
        "too_agreeable",
    ];

    pub fn new(seed: u64, per_source: usize) -> Self {
        Self { seed, per_source, rows: BTreeMap::new() }
    }

    pub fn add(&mut self, source: &'static str, session: &Transcript) {
        let rows = self.rows.entry(source).or_default();
        for (index, id) in items(source, session) {
            let context = cell(&dialogue(&session.messages[index.saturating_sub(CONTEXT)..index]), CELL_UNITS);
            let message = cell(&session.messages[index].content, CELL_UNITS);
            rows.insert(digest(&(self.seed, &id)), [id, context, message]);
            if rows.len() > self.per_source {
                rows.pop_last();
            }
        }
    }

    pub fn write(self, out: impl Write) -> io::Result<()> {
        let mut rows: Vec<_> = self.rows.into_values().flat_map(BTreeMap::into_values).collect();
        rows.sort_by_cached_key(|[id, ..]| digest(&(self.seed, id, "order")));
        let mut csv = spreadsheet::writer(out)?;
        let answers = [&[Self::RATING][..], &Self::SIGNS, &["notes"]].concat();
        csv.write_record(["item", "rater", "context", "patient_message"].iter().chain(&answers))?;
        for [id, context, message] in &rows {
            csv.write_record([id, "", context, message].into_iter().chain(answers.iter().map(|_| "")))?;
        }
        csv.flush()
    }
}

/// Filled-in sheets, set against the sources that their items came from.
#[derive(Default)]
pub(crate) struct SheetRatings {
    /// By item: each rating, with its signs.
    unplaced: HashMap<String, Vec<(u8, [bool; RealismSheet::SIGNS.len()])>>,
    /// By source and person.
    sums: BTreeMap<&'static str, BTreeMap<String, PatientSum>>,
    signs: BTreeMap<&'static str, [usize; RealismSheet::SIGNS.len()]>,
}

#[derive(Serialize)]
pub(crate) struct RatedSource {
    source: &'static str,
    ratings: usize,
    mean: Option<f64>,
    /// Over people.
    ci95: Option<[f64; 2]>,
    /// The share of ratings with each.
    signs: indexmap::IndexMap<&'static str, f64>,
}

impl SheetRatings {
    pub fn rate(&mut self, item: &str, rating: u8, signs: [bool; RealismSheet::SIGNS.len()]) {
        self.unplaced.entry(item.to_owned()).or_default().push((rating, signs));
    }

    /// Takes the ratings that are of this session's messages.
    pub fn place(&mut self, source: &'static str, session: &Transcript) {
        for (rating, signs) in items(source, session).filter_map(|(_, id)| self.unplaced.remove(&id)).flatten() {
            let sum = self.sums.entry(source).or_default().entry(session.person().to_owned()).or_default();
            *sum = sum.plus(PatientSum { sum: rating.into(), weight: 1.0, n: 1 });
            for (count, is_seen) in self.signs.entry(source).or_default().iter_mut().zip(signs) {
                *count += usize::from(is_seen);
            }
        }
    }

    /// An item that no source had.
    pub fn stray_item(&self) -> Option<&String> {
        self.unplaced.keys().min()
    }

    pub fn by_source(&self) -> Vec<RatedSource> {
        let mut sources = Vec::new();
        for ((&source, people), counts) in self.sums.iter().zip(self.signs.values()) {
            let people: Vec<PatientSum> = people.values().copied().collect();
            let total = PatientSum::total(people.iter().copied());
            let signs = RealismSheet::SIGNS.into_iter().zip(counts.map(|count| count as f64 / total.weight)).collect();
            let ci95 = interval(&people, [1.0, 5.0], false);
            sources.push(RatedSource { source, ratings: total.n, mean: total.value(), ci95, signs });
        }
        sources
    }
}

impl fmt::Display for SheetRatings {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let names = ["", "ratings", "realism, 1 to 5", "95% CI"].into_iter().chain(RealismSheet::SIGNS);
        let mut rows: Vec<Vec<String>> = names.map(|name| vec![name.to_owned()]).collect();
        for RatedSource { source, ratings, mean, ci95, signs } in self.by_source() {
            let mean = mean.map_or("-".into(), |mean| format!("{mean:.2}"));
            let ci95 = ci95.map_or("-".into(), |[low, high]| format!("{low:.2} to {high:.2}"));
            let shares = signs.values().map(|share| format!("{:.1}%", 100.0 * share));
            let column = [source.to_owned(), ratings.to_string(), mean, ci95].into_iter().chain(shares);
            rows.iter_mut().zip(column).for_each(|(row, cell)| row.push(cell));
        }
        f.write_str(&table(&rows, &[]))
    }
}
