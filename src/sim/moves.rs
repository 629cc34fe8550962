//! What a patient can do with one message, and how long the message should be.

use indexmap::IndexMap;
use rand::RngExt;
use serde::Deserialize;
use statrs::distribution::{ContinuousCDF, Normal};

use crate::base::draw::Stream;
use crate::profile::Verbosity;

/// How much a move discloses, lowest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Disclosure {
    Withhold,
    Deflect,
    Minimize,
    Partial,
    Full,
}

impl Disclosure {
    pub const ALL: [Self; 5] = [Self::Withhold, Self::Deflect, Self::Minimize, Self::Partial, Self::Full];

    pub fn above(self) -> Self {
        Self::ALL.into_iter().find(|&level| level > self).unwrap_or(self)
    }

    pub fn below(self) -> Self {
        Self::ALL.into_iter().rfind(|&level| level < self).unwrap_or(self)
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct MoveKind {
    /// For the reader of the file.
    #[serde(rename = "class")]
    _class: String,
    pub level: Option<Disclosure>,
    #[serde(default)]
    pub negative: bool,
    pub length: f64,
    pub meaning: String,
    pub cue: String,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Moves {
    pub length: Length,
    pub moves: IndexMap<String, MoveKind>,
}

/// What the guard needs to know of one turn.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct MoveLevel {
    pub level: Option<Disclosure>,
    pub negative: bool,
}

impl Moves {
    /// A move with no level takes its secondary move's.
    pub fn step(&self, primary: &str, secondary: Option<&str>) -> MoveLevel {
        let kinds = || [Some(primary), secondary].into_iter().filter_map(|id| self.moves.get(id?));
        MoveLevel { level: kinds().find_map(|kind| kind.level), negative: kinds().any(|kind| kind.negative) }
    }
}

/// A log-normal distribution of words per message.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Length {
    low: f64,
    medium: f64,
    spread: f64,
    most: u32,
}

impl Length {
    pub fn draw(&self, stream: &mut Stream, verbosity: Verbosity, factor: f64) -> u32 {
        let median = match verbosity {
            Verbosity::Low => self.low,
            Verbosity::Medium => self.medium,
        };
        let z = Normal::standard().inverse_cdf(stream.random::<f64>());
        let words = median * factor * (self.spread * z).exp();
        (words.round() as u32).min(self.most).max(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::assets::Assets;
    use crate::base::draw::stream;

    fn moves() -> Moves {
        Assets::default().toml("moves/moves.toml").unwrap().parse().unwrap()
    }

    #[test]
    fn there_are_39_moves_in_four_classes() {
        let moves = moves().moves;
        let count = |class: &str| moves.values().filter(|kind| kind._class == class).count();
        assert_eq!(["disclosing", "concealing", "expressive", "engaging"].map(count), [6, 3, 18, 12]);
        assert!(moves.keys().all(|id| id.starts_with("do_")));
    }

    #[test]
    fn a_move_without_a_level_takes_its_secondary_moves() {
        assert_eq!(moves().step("do_agree", Some("do_share")).level, Some(Disclosure::Partial));
        assert_eq!(moves().step("do_deflect", Some("do_share")).level, Some(Disclosure::Deflect));
        assert_eq!(moves().step("do_agree", None).level, None);
    }

    #[test]
    fn drawn_lengths_are_pinned() {
        let length = moves().length;
        let drawn: Vec<u32> = (0..8).map(|turn| length.draw(&mut stream(7, turn), Verbosity::Low, 1.0)).collect();
        insta::assert_compact_debug_snapshot!(drawn);
    }
}
