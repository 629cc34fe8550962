//! Ratings as rows of small numbers, and the ways to read one number from a row.

use crate::record::{Rating, Ratings, Speaker};
use crate::rubric::{Better, Item, Rubric, Scale, Term};

/// Stands in a row for an item that was not asked, as when it rates the other speaker.
pub(super) const BLANK: i16 = i16::MIN;

/// An item or a flag. Its cell holds the item's rank, the number of its flags, or 1 for a flag that is raised.
#[derive(Debug, Clone)]
pub(super) struct Column<'r> {
    pub index: usize,
    pub id: &'r str,
    pub category: Option<&'r str>,
    /// The item itself, or the one that holds the flag.
    pub item: &'r Item,
    /// The lowest cell that counts as present.
    pub cutoff: Option<i16>,
}

/// Each item, followed by its flags.
pub(super) fn columns(rubric: &Rubric) -> Vec<Column<'_>> {
    let mut columns = Vec::new();
    for item in &rubric.items {
        let cutoff = match &item.scale {
            Scale::YesNo | Scale::Flags { .. } => Some(1),
            Scale::Range { cutoff, .. } => cutoff.map(|cutoff| cutoff as i16),
            Scale::Levels { levels, cutoff, .. } => {
                levels.iter().position(|level| Some(&level.id) == cutoff.as_ref()).map(|index| index as i16)
            }
        };
        let flags = item.flags().iter().map(|flag| (&flag.id, &flag.category));
        for (id, category) in [(&item.id, &item.category)].into_iter().chain(flags) {
            columns.push(Column { index: columns.len(), id, category: category.as_deref(), item, cutoff });
        }
    }
    columns
}

/// The row for one speaker's items, or for all. None if a rating is missing or off its scale.
pub(super) fn encode(rubric: &Rubric, speaker: Option<Speaker>, ratings: &Ratings) -> Option<Vec<i16>> {
    encode_items(rubric, ratings, |item| speaker.is_none_or(|speaker| speaker == item.speaker))
}

/// The row of a person, who may leave items unanswered.
pub(super) fn encode_answered(rubric: &Rubric, ratings: &Ratings) -> Option<Vec<i16>> {
    encode_items(rubric, ratings, |item| ratings.values.contains_key(&item.id))
}

fn encode_items(rubric: &Rubric, ratings: &Ratings, is_asked: impl Fn(&Item) -> bool) -> Option<Vec<i16>> {
    let mut row = Vec::with_capacity(rubric.items.len());
    for item in &rubric.items {
        if !is_asked(item) {
            row.resize(row.len() + 1 + item.flags().len(), BLANK);
            continue;
        }
        match (&item.scale, ratings.values.get(&item.id)?) {
            (Scale::Flags { flags }, Rating::Flags(raised)) => {
                if !raised.iter().all(|id| flags.iter().any(|flag| flag.id == *id)) {
                    return None;
                }
                let cells = flags.iter().map(|flag| i16::from(raised.contains(&flag.id)));
                row.push(cells.clone().sum());
                row.extend(cells);
            }
            (_, rating) => row.push(item.rank(rating)? as i16),
        }
    }
    Some(row)
}

impl Column<'_> {
    pub fn is_flag(&self) -> bool {
        self.id != self.item.id
    }

    pub fn cell(&self, row: &[i16]) -> Option<i16> {
        row.get(self.index).copied().filter(|&cell| cell != BLANK)
    }

    pub fn present(&self, row: &[i16]) -> Option<bool> {
        Some(self.cell(row)? >= self.cutoff?)
    }

    fn value(&self, row: &[i16]) -> Option<f64> {
        let cell = self.cell(row)?;
        match self.item.levels().get(cell as usize) {
            Some(level) => Some(level.weight),
            None => Some(f64::from(cell)),
        }
    }

    /// The lowest and the highest value.
    fn ends(&self) -> [f64; 2] {
        match &self.item.scale {
            Scale::YesNo => [0.0, 1.0],
            Scale::Flags { flags } => [0.0, flags.len() as f64],
            Scale::Range { min, max, .. } => [*min as f64, *max as f64],
            Scale::Levels { levels, .. } => [levels.first(), levels.last()].map(|end| end.map_or(0.0, |l| l.weight)),
        }
    }
}

/// A term, ready to be read from rows.
#[derive(Debug, Clone)]
pub(super) struct Test<'r> {
    column: Column<'r>,
    /// The one cell that counts as present, in place of all from the cutoff up.
    level: Option<i16>,
    wanted: bool,
}

impl<'r> Test<'r> {
    fn new(columns: &[Column<'r>], term: &Term) -> Option<Self> {
        let column = find(columns, &term.id)?;
        let rank = |id: &String| column.item.levels().iter().position(|level| level.id == *id).map(|rank| rank as i16);
        Some(Self { level: term.level.as_ref().and_then(rank), column, wanted: !term.negated })
    }

    fn passes(&self, row: &[i16]) -> Option<bool> {
        let present = match self.level {
            Some(level) => self.column.cell(row)? == level,
            None => self.column.present(row)?,
        };
        Some(present == self.wanted)
    }
}

/// Whether all of `all` pass and, if it has any tests, one of `any`. None if the row has no cell for one of them.
fn pass(all: &[Test], any: &[Test], row: &[i16]) -> Option<bool> {
    let count = |tests: &[Test]| tests.iter().map(|test| test.passes(row).map(usize::from)).sum::<Option<usize>>();
    Some(count(all)? == all.len() && (any.is_empty() || count(any)? > 0))
}

/// One number from one row, or none if the row does not count.
#[derive(Debug, Clone)]
pub(super) enum Reading<'r> {
    Mean(Vec<Column<'r>>),
    /// 1 or 0, in rows where `given` holds.
    Holds {
        all: Vec<Test<'r>>,
        any: Vec<Test<'r>>,
        given: Vec<Test<'r>>,
        given_any: Vec<Test<'r>>,
    },
    /// A flag's equal part of an item's value. Without a flag, the value of rows that raise none.
    Part {
        of: Column<'r>,
        among: Column<'r>,
        flag: Option<Column<'r>>,
    },
}

pub(super) fn find<'r>(columns: &[Column<'r>], id: &str) -> Option<Column<'r>> {
    columns.iter().find(|column| column.id == id).cloned()
}

impl<'r> Reading<'r> {
    pub fn mean(columns: &[Column<'r>], items: &[String]) -> Option<Self> {
        items.iter().map(|id| find(columns, id)).collect::<Option<_>>().map(Self::Mean)
    }

    pub fn holds(columns: &[Column<'r>], [all, any, given, given_any]: [&[Term]; 4]) -> Option<Self> {
        let tests = |terms: &[Term]| terms.iter().map(|term| Test::new(columns, term)).collect::<Option<Vec<_>>>();
        Some(Self::Holds { all: tests(all)?, any: tests(any)?, given: tests(given)?, given_any: tests(given_any)? })
    }

    pub fn any_of(columns: impl IntoIterator<Item = Column<'r>>) -> Self {
        let any = columns.into_iter().map(|column| Test { column, level: None, wanted: true }).collect();
        Self::Holds { all: Vec::new(), any, given: Vec::new(), given_any: Vec::new() }
    }

    pub fn read(&self, row: &[i16]) -> Option<f64> {
        match self {
            Self::Mean(items) => {
                let sum = items.iter().map(|item| item.value(row)).sum::<Option<f64>>()?;
                Some(sum / items.len() as f64)
            }
            Self::Holds { all, any, given, given_any } => {
                if pass(given, given_any, row)? {
                    pass(all, any, row).map(f64::from)
                } else {
                    None
                }
            }
            Self::Part { of, among, flag } => {
                let value = of.value(row)?;
                let flags_raised = among.cell(row)?;
                let has_share = match flag {
                    Some(flag) => flag.present(row)?,
                    None => flags_raised == 0,
                };
                Some(if has_share { value / f64::from(flags_raised.max(1)) } else { 0.0 })
            }
        }
    }

    /// Whether the row has a value, or says that it is not one of those that count.
    pub fn is_answered(&self, row: &[i16]) -> bool {
        let is_left_out =
            matches!(self, Self::Holds { given, given_any, .. } if pass(given, given_any, row) == Some(false));
        is_left_out || self.read(row).is_some()
    }

    /// The lowest and the highest value that a row can give.
    pub fn ends(&self) -> [f64; 2] {
        match self {
            Self::Mean(items) => {
                [0, 1].map(|end| items.iter().map(|item| item.ends()[end]).sum::<f64>() / items.len() as f64)
            }
            Self::Holds { .. } => [0.0, 1.0],
            Self::Part { of, .. } => {
                let [lowest, highest] = of.ends();
                [lowest.min(0.0), highest.max(0.0)]
            }
        }
    }

    /// Under a rate, the sum of the cells that make a row count. Otherwise the value itself says all.
    pub fn strength(&self, row: &[i16]) -> f64 {
        let Self::Holds { all, any, .. } = self else { return 0.0 };
        let present = all.iter().chain(any).filter(|test| test.wanted && test.passes(row) == Some(true));
        present.filter_map(|test| test.column.value(row)).sum()
    }

    /// The value of a row that leaves nothing to improve.
    pub fn ideal(&self, better: Better) -> f64 {
        let [lowest, highest] = self.ends();
        match better {
            Better::Lower => lowest,
            Better::Higher => highest,
        }
    }

    /// Whether it reads the counsellor's messages, and not the patient's.
    pub fn is_of_replies(&self) -> bool {
        let first = match self {
            Self::Mean(items) => items.first(),
            Self::Holds { all, any, .. } => all.iter().chain(any).next().map(|test| &test.column),
            Self::Part { of, .. } => Some(of),
        };
        first.is_none_or(|column| column.item.speaker == Speaker::Counsellor)
    }
}
