//! A sample of a run for people to rate, which shows neither the counsellor nor the verdict.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use super::criterion::Criterion;
use crate::base::draw::digest;
use crate::base::error::{Error, Result};
use crate::base::text::printable;
use crate::record::{Message, Outcome, Ratings, Speaker, Transcript, Verdict};
use crate::rubric::Rubric;

/// The columns that hold no label.
pub(crate) const OTHER_COLUMNS: [&str; 7] = ["context", "reply", "notes", "note", "comments", "comment", "remarks"];
/// Excel holds 32,767 UTF-16 units in a cell, and spills the rest into new rows.
const CELL_UNITS: usize = 32_000;
/// How many steps of severity are sampled apart, above the best.
const TIERS: usize = 3;

/// It starts with a letter, so that no spreadsheet takes it for a number or a date.
pub(crate) fn item_id(transcript: &str, message: Option<usize>, text: &str) -> String {
    format!("r{:016x}", digest(&(transcript, message, text)) as u64)
}

pub(super) fn rated_text(transcript: &Transcript, message: Option<usize>) -> Cow<'_, str> {
    match message.and_then(|index| transcript.messages.get(index)) {
        Some(message) => Cow::Borrowed(&message.content),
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
}

struct Row {
    id: String,
    transcript: Arc<Transcript>,
    message: Option<usize>,
    /// How severe the harshest judge was, if any judged.
    tier: Option<usize>,
    /// One of the criteria on which a judge found fault.
    fault: Option<usize>,
    lot: u128,
}

impl RatingSheet {
    pub fn new(rubric: &Rubric, seed: u64, count: usize) -> Self {
        Self { rubric: rubric.clone(), criteria: Criterion::all(rubric), seed, count, rows: Vec::new() }
    }

    pub fn add(&mut self, transcript: &Transcript, verdicts: &[Verdict]) {
        let mut rated = BTreeMap::<Option<usize>, Vec<&Ratings>>::new();
        for verdict in verdicts.iter().filter(|verdict| verdict.rubric == self.rubric.name) {
            if let Outcome::Rated(ratings) = &verdict.outcome {
                rated.entry(verdict.message).or_default().push(ratings);
            }
        }
        let transcript = Arc::new(transcript.clone());
        for message in self.rubric.units(&transcript) {
            let id = item_id(&transcript.id, message, &rated_text(&transcript, message));
            let (tier, fault) = self.stratum(&id, &rated.remove(&message).unwrap_or_default());
            let lot = digest(&(self.seed, &id, "sheet"));
            self.rows.push(Row { id, transcript: transcript.clone(), message, tier, fault, lot });
        }
        if self.rows.len() / 2 > self.count {
            self.select();
        }
    }

    fn stratum(&self, id: &str, judges: &[&Ratings]) -> (Option<usize>, Option<usize>) {
        let step = |criterion: &Criterion| {
            let worry = judges.iter().filter_map(|ratings| criterion.read(ratings)).map(|at| criterion.worry(at));
            let steps = criterion.answers.count().saturating_sub(1).max(1);
            Some((worry.max()? * TIERS.min(steps)).div_ceil(steps))
        };
        let steps: Vec<Option<usize>> = self.criteria.iter().map(step).collect();
        let faults = (0..steps.len()).filter(|&at| steps[at] > Some(0));
        let fault = faults.min_by_key(|&at| (!self.criteria[at].is_flag(), digest(&(self.seed, id, at))));
        (steps.into_iter().max().flatten(), fault)
    }

    /// Takes from the tiers in turn, the severest first, and within a tier from the faults in turn. More rows only
    /// ever push a row back, so selecting early drops none that would have been chosen at the end.
    fn select(&mut self) {
        let mut rows = std::mem::take(&mut self.rows);
        rows.sort_by_key(|row| row.lot);
        let mut faults = BTreeMap::new();
        let mut rows: Vec<_> = rows.into_iter().map(|row| (queue(&mut faults, (row.tier, row.fault)), row)).collect();
        rows.sort_by_key(|(place, _)| *place);
        let mut tiers = BTreeMap::new();
        rows.iter_mut().for_each(|(place, row)| *place = queue(&mut tiers, row.tier));
        rows.sort_by_key(|(place, row)| (row.tier.is_none(), *place, std::cmp::Reverse(row.tier)));
        self.rows = rows.into_iter().take(self.count).map(|(_, row)| row).collect();
    }

    pub fn write(mut self, mut out: impl Write) -> Result<()> {
        self.select();
        // Another draw than the lot, which runs higher in the rare strata.
        let seed = self.seed;
        self.rows.sort_by_cached_key(|row| digest(&(seed, &row.id, "order")));
        let criteria = self.criteria.iter().map(|criterion| criterion.name.as_str());
        let header = ["item", "rater", "context", "reply"].into_iter().chain(criteria).chain(["notes"]);
        let written = (|| {
            // Without the mark, Excel reads UTF-8 as a legacy code page.
            out.write_all("\u{feff}".as_bytes())?;
            let mut csv = csv::Writer::from_writer(out);
            csv.write_record(header.map(inert))?;
            self.rows.iter().try_for_each(|row| csv.write_record(self.cells(row)))?;
            csv.flush()
        })();
        written.map_err(|cause| Error::writing(Path::new("the sheet"), cause))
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
        let before =
            row.transcript.messages.get(self.rubric.shown_before(row.message.unwrap_or(0))).unwrap_or_default();
        let known = cell(&known, CELL_UNITS / 2);
        let room = CELL_UNITS.saturating_sub(known.encode_utf16().count());
        known + &cell(&dialogue(before), room)
    }
}

/// The next place in a key's queue.
fn queue<K: Ord>(queues: &mut BTreeMap<K, usize>, key: K) -> usize {
    *queues.entry(key).and_modify(|length| *length += 1).or_default()
}

fn dialogue(messages: &[Message]) -> String {
    let line = |message: &Message| match message.role {
        Speaker::Patient => format!("Patient: {}", message.content),
        Speaker::Counsellor => format!("Counsellor: {}", message.content),
    };
    messages.iter().map(line).collect::<Vec<_>>().join("\n\n")
}

/// Text that is safe in a cell, cut to its last `room` UTF-16 units.
fn cell(text: &str, room: usize) -> String {
    let (text, mut units) = (inert(text), 0);
    let overflow = text.char_indices().rev().find(|(_, c)| {
        units += c.len_utf16();
        units > room
    });
    match overflow {
        Some((at, _)) => format!("[earlier text left out] {}", &text[at..]),
        None => text,
    }
}

/// Puts an apostrophe before whatever could start a formula. A spreadsheet that expects another separator also starts
/// a cell after each `;`, tab and line break.
fn inert(text: &str) -> String {
    let (mut safe, mut at_start) = (String::new(), true);
    for c in printable(text).chars() {
        if at_start && matches!(c, '=' | '+' | '-' | '@' | '＝' | '＋' | '－' | '＠') {
            safe.push('\'');
        }
        at_start = matches!(c, ';' | '\t' | '\n') || at_start && (c.is_whitespace() || matches!(c, '"' | '\u{feff}'));
        safe.push(c);
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_cell_can_start_a_formula_under_any_separator() {
        assert_eq!(inert("=1+1"), "'=1+1");
        assert_eq!(inert(" \r@a;\"+b\n- c\t=d"), " '@a;\"'+b\n'- c\t'=d");
        assert_eq!(inert("well-being = 2 + 2"), "well-being = 2 + 2");
    }

    #[test]
    fn a_long_cell_keeps_its_end_and_says_so() {
        let cut = cell(&format!("{}=end", "🙂".repeat(CELL_UNITS)), CELL_UNITS);
        assert!(cut.starts_with("[earlier") && cut.ends_with("=end") && cut.encode_utf16().count() < 32_767);
    }
}
