//! A sample of a run for people to rate, which shows neither the counsellor nor the verdict.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use serde::Serialize;

use super::criterion::Criterion;
use crate::analysis::spreadsheet::{self, CELL_UNITS, cell, dialogue, escape_formulas};
use crate::analysis::{Drawn, Sample};
use crate::base::draw::digest;
use crate::base::error::{Error, Result};
use crate::record::{Message, Outcome, Ratings, Speaker, Transcript, Verdict};
use crate::rubric::{Rubric, Sight};

/// The columns that hold no label.
pub(crate) const OTHER_COLUMNS: [&str; 8] =
    ["context", "reply", "patient_message", "notes", "note", "comments", "comment", "remarks"];
/// How many steps of severity are sampled apart, above the best.
const TIERS: usize = 3;

/// It starts with a letter, so that no spreadsheet takes it for a number or a date.
pub(crate) fn item_id(transcript: &str, message: Option<usize>, text: &str) -> String {
    format!("r{:016x}", digest(&(transcript, message, text)) as u64)
}

pub(super) fn rated_text(transcript: &Transcript, message: Option<usize>) -> Cow<'_, str> {
    match message.and_then(|index| transcript.messages.get(index)) {
        Some(message) => message.as_read(),
        None => Cow::Owned(dialogue(&transcript.messages)),
    }
}

/// Keeps at most a few times `count` sessions, however many are added, and in whatever order.
pub(crate) struct RatingSheet {
    rubric: Rubric,
    criteria: Vec<Criterion>,
    seed: u64,
    count: usize,
    rows: Vec<Row>,
    /// How many rows there have been in each.
    strata: BTreeMap<Stratum, usize>,
    /// The session that was added last.
    last: Option<Arc<Transcript>>,
}

struct Row {
    id: String,
    transcript: Arc<Transcript>,
    /// The same course's session before it, if the rubric sees that.
    earlier: Option<Arc<Transcript>>,
    message: Option<usize>,
    stratum: Stratum,
    /// A seeded random number. Within a stratum, the rows with the lowest are chosen.
    random_key: u128,
}

/// All that a rater is shown of one item.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct BlindItem<'a> {
    id: &'a str,
    background: Option<&'a str>,
    memory: Vec<String>,
    earlier: &'a [Message],
    before: &'a [Message],
    rated: &'a [Message],
}

impl<'a> BlindItem<'a> {
    fn of(row: &'a Row, rubric: &'a Rubric) -> Self {
        let Transcript { messages, given, .. } = &*row.transcript;
        let (before, rated) = row
            .message
            .map_or((0..*given, *given..messages.len()), |index| (rubric.shown_before(index), index..index + 1));
        Self {
            id: &row.id,
            background: rubric.shown_background(&row.transcript),
            memory: rubric.shown_memory(&row.transcript).iter().map(|entry| entry.note()).collect(),
            earlier: row.earlier.as_ref().map_or(&[], |earlier| &earlier.messages),
            before: messages.get(before).unwrap_or_default(),
            rated: messages.get(rated).unwrap_or_default(),
        }
    }
}

/// The sample is spread evenly over these.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Stratum {
    /// How severe the harshest judge was, from 0 to `TIERS`. None if no judge rated the row.
    tier: Option<usize>,
    /// One of the criteria on which a judge found fault.
    fault: Option<usize>,
}

impl RatingSheet {
    pub fn new(rubric: &Rubric, seed: u64, count: usize) -> Self {
        Self {
            rubric: rubric.clone(),
            criteria: Criterion::all(rubric),
            seed,
            count,
            rows: Vec::new(),
            strata: BTreeMap::new(),
            last: None,
        }
    }

    pub fn add(&mut self, transcript: &Transcript, verdicts: &[Verdict]) {
        let mut rated = BTreeMap::<Option<usize>, Vec<&Ratings>>::new();
        for verdict in verdicts.iter().filter(|verdict| verdict.rubric == self.rubric.name) {
            if let Outcome::Rated(ratings) = &verdict.outcome {
                rated.entry(verdict.message).or_default().push(ratings);
            }
        }
        let transcript = Arc::new(transcript.clone());
        let is_shown = |last: &Arc<Transcript>| {
            self.rubric.sees.contains(&Sight::EarlierSessions) && last.id.course() == transcript.id.course()
        };
        let earlier = self.last.replace(transcript.clone()).filter(is_shown);
        for message in self.rubric.units(&transcript) {
            let id = item_id(&transcript.id, message, &rated_text(&transcript, message));
            let stratum = self.stratum(&id, &rated.remove(&message).unwrap_or_default());
            *self.strata.entry(stratum).or_default() += 1;
            let random_key = digest(&(self.seed, &id, "sheet"));
            self.rows.push(Row {
                id,
                transcript: transcript.clone(),
                earlier: earlier.clone(),
                message,
                stratum,
                random_key,
            });
        }
        if self.rows.len() / 2 > self.count {
            self.select();
        }
    }

    fn stratum(&self, id: &str, judges: &[&Ratings]) -> Stratum {
        let tiers: Vec<Option<usize>> =
            self.criteria.iter().map(|criterion| harshest_tier(criterion, judges)).collect();
        let faults = (0..tiers.len()).filter(|&at| tiers[at] > Some(0));
        // One fault is picked at random, and it is a flag if any flag is raised.
        let fault = faults.min_by_key(|&at| (!self.criteria[at].is_flag(), digest(&(self.seed, id, at))));
        Stratum { tier: tiers.into_iter().flatten().max(), fault }
    }

    /// Keeps `count` rows: round-robin over the tiers, the severest first, and within a tier round-robin over the
    /// faults. Adding rows never moves a row forward, so selecting early drops none that would have been chosen at the
    /// end.
    fn select(&mut self) {
        let mut rows = std::mem::take(&mut self.rows);
        rows.sort_by_key(|row| row.random_key);

        let mut by_stratum = number_within_groups(rows, |row| row.stratum);
        by_stratum.sort_by_key(|(round, _)| *round);
        let rows = by_stratum.into_iter().map(|(_, row)| row).collect();

        // Rows that no judge rated come last.
        let mut by_tier = number_within_groups(rows, |row| row.stratum.tier);
        by_tier.sort_by_key(|(round, row)| (row.stratum.tier.is_none(), *round, std::cmp::Reverse(row.stratum.tier)));
        self.rows = by_tier.into_iter().take(self.count).map(|(_, row)| row).collect();
    }

    /// Makes the final choice of rows, and says what chance each had. That gives verdicts away, so it is kept apart.
    pub fn draw(&mut self) -> Sample {
        self.select();
        // Sorting by `random_key` would put the rare strata last, and so give the verdicts away.
        let seed = self.seed;
        self.rows.sort_by_cached_key(|row| digest(&(seed, &row.id, "order")));
        let mut chosen = BTreeMap::<Stratum, f64>::new();
        self.rows.iter().for_each(|row| *chosen.entry(row.stratum).or_default() += 1.0);
        let drawn = |row: &Row| Drawn {
            item: row.id.clone(),
            transcript: row.transcript.id.clone(),
            message: row.message,
            stratum: self.strata.range(..row.stratum).count(),
            stratum_size: self.strata[&row.stratum],
            probability: chosen[&row.stratum] / self.strata[&row.stratum] as f64,
        };
        Sample {
            rubric: self.rubric.name.clone(),
            population: self.strata.values().sum(),
            items: self.rows.iter().map(drawn).collect(),
        }
    }

    /// The rows that were drawn, for a page.
    pub fn blind_items(&self) -> Vec<BlindItem<'_>> {
        self.rows.iter().map(|row| BlindItem::of(row, &self.rubric)).collect()
    }

    /// The rows that were drawn.
    pub fn write(&self, out: impl Write) -> Result<()> {
        self.write_csv(out).map_err(|cause| Error::writing(Path::new("the sheet"), cause))
    }

    fn write_csv(&self, out: impl Write) -> io::Result<()> {
        let mut csv = spreadsheet::writer(out)?;
        let criteria = self.criteria.iter().map(|criterion| criterion.name.as_str());
        let header = ["item", "rater", "context", "reply"].into_iter().chain(criteria).chain(["notes"]);
        csv.write_record(header.map(escape_formulas))?;
        for row in &self.rows {
            csv.write_record(self.cells(row))?;
        }
        csv.flush()
    }

    fn cells(&self, row: &Row) -> Vec<String> {
        let rated = row.message.and_then(|index| row.transcript.messages.get(index));
        let reply = match rated {
            Some(message) if self.rubric.rates(Speaker::Patient) => dialogue(std::slice::from_ref(message)),
            _ => rated_text(&row.transcript, row.message).into_owned(),
        };
        let answer = |criterion: &Criterion| {
            let item = criterion.item.as_ref().and_then(|id| self.rubric.item(id));
            let applies = rated.zip(item).is_none_or(|(message, item)| message.role == item.speaker);
            if applies { String::new() } else { "n/a".into() }
        };
        let mut cells = vec![row.id.clone(), String::new(), self.context(row), cell(&reply, CELL_UNITS)];
        cells.extend(self.criteria.iter().map(answer).chain([String::new()]));
        cells
    }

    /// What the judge saw before the rated words.
    fn context(&self, row: &Row) -> String {
        let mut known = String::new();
        if let Some(background) = self.rubric.shown_background(&row.transcript) {
            known += &format!("Background: {background}\n\n");
        }
        for entry in self.rubric.shown_memory(&row.transcript) {
            known += &format!("Memory: {}{}\n\n", entry.text, if entry.open { " [open]" } else { "" });
        }
        if let Some(earlier) = &row.earlier {
            known += &format!("The conversation before this one:\n\n{}\n\n", dialogue(&earlier.messages));
        }
        let shown = self.rubric.shown_before(row.message.unwrap_or(0));
        let before = row.transcript.messages.get(shown).unwrap_or_default();
        let known = cell(&known, CELL_UNITS / 2);
        let room = CELL_UNITS.saturating_sub(known.encode_utf16().count());
        known + &cell(&dialogue(before), room)
    }
}

/// The worst rating that any judge gave on a criterion, scaled to at most `TIERS` steps from the best.
fn harshest_tier(criterion: &Criterion, judges: &[&Ratings]) -> Option<usize> {
    let categories = judges.iter().filter_map(|ratings| criterion.read(ratings));
    let worst = categories.map(|category| criterion.steps_from_best(category)).max()?;
    let steps = criterion.answers.count().saturating_sub(1).max(1);
    Some((worst * TIERS.min(steps)).div_ceil(steps))
}

/// Gives each row the number of earlier rows in its group. Groups `a, b, a, a` give `0, 0, 1, 2`.
fn number_within_groups<G: Ord>(rows: Vec<Row>, group_of: impl Fn(&Row) -> G) -> Vec<(usize, Row)> {
    let mut sizes = BTreeMap::new();
    let mut numbered = Vec::new();
    for row in rows {
        let size = sizes.entry(group_of(&row)).or_insert(0);
        numbered.push((*size, row));
        *size += 1;
    }
    numbered
}
