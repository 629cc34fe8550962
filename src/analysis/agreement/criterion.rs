//! One question with one answer: a rubric's item, one of its flags, or a name that only the labels know.

use std::collections::BTreeSet;

use super::cell::spelling_key;
use crate::base::error::suggest;
use crate::base::input::fold;
use crate::record::{Rating, Ratings};
use crate::rubric::{Better, Item, Rubric, Scale};

/// The most answers that a question may have when no rubric lists them.
const MOST_ANSWERS: usize = 201;

#[derive(Debug, Clone)]
pub(super) struct Criterion {
    pub name: String,
    pub answers: Answers,
    pub better: Better,
    /// The id of the rubric's item. For a flag, it differs from the name.
    pub item: Option<String>,
}

/// A label is held as its category: its position among these, from 0.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Answers {
    YesNo,
    Levels(Vec<String>),
    Range { min: i64, max: i64 },
    Unordered(Vec<String>),
}

impl Answers {
    pub fn count(&self) -> usize {
        match self {
            Self::YesNo => 2,
            Self::Levels(names) | Self::Unordered(names) => names.len(),
            Self::Range { min, max } => max.abs_diff(*min) as usize + 1,
        }
    }

    pub fn is_ordered(&self) -> bool {
        !matches!(self, Self::Unordered(_))
    }

    /// The category that a person's text stands for, or what to write instead.
    pub fn parse(&self, text: &str) -> Result<usize, String> {
        match self {
            Self::YesNo => yes_or_no(text).map(usize::from).ok_or("write yes or no".into()),
            Self::Levels(names) => {
                let folded = fold(text);
                names.iter().position(|name| fold(name) == folded).ok_or_else(|| suggest(text, names))
            }
            Self::Unordered(names) => names.binary_search(&spelling_key(text)).map_err(|_| suggest(text, names)),
            Self::Range { min, max } => match whole_number(text) {
                Some(number) if (*min..=*max).contains(&number) => Ok(number.abs_diff(*min) as usize),
                _ => Err(format!("write a whole number from {min} to {max}")),
            },
        }
    }

    /// The scale that most of the texts are on. The others then fail to parse, and are not taken for categories.
    pub fn infer(texts: &[&str]) -> Result<Self, String> {
        let most_are = |fits: fn(&str) -> bool| 2 * texts.iter().filter(|text| fits(text)).count() > texts.len();
        let numbers: BTreeSet<i64> = texts.iter().filter_map(|text| whole_number(text)).collect();
        let min = numbers.first().copied().unwrap_or(0);
        let max = numbers.last().copied().unwrap_or(1);
        let answers = if min >= 0 && max <= 1 && most_are(|text| yes_or_no(text).is_some()) {
            Self::YesNo
        } else if most_are(|text| text.replace(',', ".").parse::<f64>().is_ok()) {
            Self::Range { min, max }
        } else {
            let names: BTreeSet<String> = texts.iter().map(|text| spelling_key(text)).collect();
            Self::Unordered(names.into_iter().collect())
        };
        if answers.count() > MOST_ANSWERS {
            return Err(format!("has a scale of over {MOST_ANSWERS} values; correct them, or remove it"));
        }
        Ok(answers)
    }
}

fn yes_or_no(text: &str) -> Option<bool> {
    match spelling_key(text).as_str() {
        "yes" | "y" | "true" | "x" | "✓" => Some(true),
        "no" | "n" | "false" => Some(false),
        _ => match whole_number(text)? {
            0 => Some(false),
            1 => Some(true),
            _ => None,
        },
    }
}

/// Takes `3`, `3.0` and `3,00`, but not `3.000`, which may be thousands.
fn whole_number(text: &str) -> Option<i64> {
    let (digits, decimals) = text.split_once(['.', ',']).unwrap_or((text, ""));
    let number: i32 = digits.replace('−', "-").parse().ok()?;
    matches!(decimals, "" | "0" | "00").then_some(number.into())
}

impl Criterion {
    /// A rubric's items in order, with each flag as a yes/no question of its own.
    pub fn all(rubric: &Rubric) -> Vec<Self> {
        rubric.items.iter().flat_map(Self::of_item).collect()
    }

    fn of_item(item: &Item) -> Vec<Self> {
        let criterion = |name: &str, answers| Self {
            name: name.to_owned(),
            answers,
            better: item.better,
            item: Some(item.id.clone()),
        };
        let answers = match &item.scale {
            Scale::Flags { flags } => return flags.iter().map(|flag| criterion(&flag.id, Answers::YesNo)).collect(),
            Scale::YesNo => Answers::YesNo,
            Scale::Levels { levels, .. } => Answers::Levels(levels.iter().map(|level| level.id.clone()).collect()),
            &Scale::Range { min, max, .. } => Answers::Range { min, max },
        };
        vec![criterion(&item.id, answers)]
    }

    pub fn is_flag(&self) -> bool {
        self.item.as_ref().is_some_and(|item| *item != self.name)
    }

    /// The category that a verdict gives.
    pub fn read(&self, ratings: &Ratings) -> Option<usize> {
        match ratings.values.get(self.item.as_ref()?)? {
            Rating::YesNo(yes) => Some(usize::from(*yes)),
            Rating::Flags(flags) => Some(usize::from(flags.contains(&self.name))),
            Rating::Level(level) => self.answers.parse(level).ok(),
            Rating::Number(number) => self.answers.parse(&number.to_string()).ok(),
        }
    }

    /// The reverse of `read`.
    pub fn write(&self, category: usize, ratings: &mut Ratings) {
        let Some(item) = self.item.clone() else { return };
        let rating = match &self.answers {
            Answers::YesNo if self.is_flag() => {
                let rating = ratings.values.entry(item).or_insert(Rating::Flags(Vec::new()));
                if let Rating::Flags(flags) = rating
                    && category == 1
                {
                    flags.push(self.name.clone());
                }
                return;
            }
            Answers::YesNo => Rating::YesNo(category == 1),
            Answers::Levels(names) | Answers::Unordered(names) => Rating::Level(names[category].clone()),
            Answers::Range { min, .. } => Rating::Number(min + category as i64),
        };
        ratings.values.insert(item, rating);
    }

    pub fn steps_from_best(&self, category: usize) -> usize {
        match self.better {
            Better::Lower => category,
            Better::Higher => self.answers.count() - 1 - category,
        }
    }
}
