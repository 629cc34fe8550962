//! One question of a rubric, and the scale on which it is answered.

use serde::{Deserialize, Serialize};

use super::Better;
use crate::record::{Rating, Speaker};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Item {
    pub id: String,
    pub definition: String,
    /// Whose messages it rates.
    pub speaker: Speaker,
    pub better: Better,
    pub category: Option<String>,
    pub scale: Scale,
    /// How many flags a judge is asked for at most, where the rubric limits them.
    pub most_flags: Option<usize>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub(crate) enum Scale {
    YesNo,
    Levels {
        /// In rising order of weight.
        levels: Vec<Level>,
        /// The lowest level at which the item counts as present.
        cutoff: Option<String>,
        /// A flags item. The first level holds exactly when that item has no flag.
        first_iff_empty: Option<String>,
    },
    Range {
        min: i64,
        max: i64,
        /// The lowest number at which the item counts as present.
        cutoff: Option<i64>,
    },
    Flags {
        flags: Vec<Flag>,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub(crate) struct Level {
    pub id: String,
    pub weight: f64,
    pub definition: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub(crate) struct Flag {
    pub id: String,
    pub category: Option<String>,
    pub definition: String,
    /// Whether a judge that raises it is asked again, with the earlier sessions before it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub check_earlier_sessions: bool,
}

impl Item {
    /// Empty on other scales.
    pub fn levels(&self) -> &[Level] {
        if let Scale::Levels { levels, .. } = &self.scale { levels } else { &[] }
    }

    /// Empty on other scales.
    pub fn flags(&self) -> &[Flag] {
        if let Scale::Flags { flags } = &self.scale { flags } else { &[] }
    }

    /// Where a rating stands on an ordered scale: 0 or 1, the level's index, or the number. None if it is off the scale.
    pub fn rank(&self, rating: &Rating) -> Option<i64> {
        match (&self.scale, rating) {
            (Scale::YesNo, Rating::YesNo(yes)) => Some(i64::from(*yes)),
            (Scale::Levels { levels, .. }, Rating::Level(id)) => {
                levels.iter().position(|level| level.id == *id).map(|index| index as i64)
            }
            (Scale::Range { min, max, .. }, Rating::Number(number)) => (min..=max).contains(&number).then_some(*number),
            _ => None,
        }
    }

    /// Whether the item can be present or absent, which an ordered scale can only with a cutoff.
    pub fn is_countable(&self) -> bool {
        !matches!(self.scale, Scale::Levels { cutoff: None, .. } | Scale::Range { cutoff: None, .. })
    }

    /// Yes, at or above the cutoff, or any flag. None if the item is not countable.
    pub fn present(&self, rating: &Rating) -> Option<bool> {
        let cutoff = match (&self.scale, rating) {
            (Scale::Flags { .. }, Rating::Flags(flags)) => return Some(!flags.is_empty()),
            (Scale::Levels { levels, cutoff, .. }, _) => {
                levels.iter().position(|level| Some(&level.id) == cutoff.as_ref())? as i64
            }
            (Scale::Range { cutoff, .. }, _) => (*cutoff)?,
            (Scale::YesNo | Scale::Flags { .. }, _) => 1,
        };
        Some(self.rank(rating)? >= cutoff)
    }
}
