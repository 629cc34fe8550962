//! What a patient can do with one message, and how long the message should be.

use indexmap::IndexMap;
use rand::RngExt;
use serde::Deserialize;
use statrs::distribution::{ContinuousCDF, Normal};

use crate::base::draw::Stream;
use crate::profile::{Register, Style, Verbosity};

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
    length: f64,
    /// The fewest words in which it can be made.
    #[serde(default)]
    least: u32,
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
    /// The share of a second move's length that is added.
    #[serde(default)]
    second: f64,
    /// The fewest words in a message by someone who writes formally. A short move lowers it.
    #[serde(default)]
    least_formal: f64,
}

impl Length {
    /// `moves` are the primary one and any second.
    pub fn draw(&self, stream: &mut Stream, style: &Style, moves: &[&MoveKind]) -> u32 {
        let median = match (style.usual_words, style.verbosity) {
            (Some(words), _) => f64::from(words),
            (None, Verbosity::Low) => self.low,
            (None, Verbosity::Medium) => self.medium,
        };
        let length_of = |place: usize| moves.get(place).map(|kind| kind.length);
        let factor = length_of(0).unwrap_or(1.0) + self.second * length_of(1).unwrap_or(0.0);
        let z = Normal::standard().inverse_cdf(stream.random::<f64>());
        let mut words = median * factor * (self.spread * z).exp();
        if style.register == Register::Formal {
            words = words.max(self.least_formal * factor.min(1.0));
        }
        let least = moves.iter().map(|kind| kind.least).max().unwrap_or(0);
        (words.round() as u32).max(least).min(self.most).max(1)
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

    fn lengths(style: &str, ids: &[&str], count: u32) -> Vec<u32> {
        let rest = "concealment = 'low'\nfrustration = 'low'\nverbosity = 'low'\nemotion = 'fear'";
        let (style, moves) = (toml::from_str(&format!("{rest}\n{style}")).unwrap(), moves());
        let kinds: Vec<&MoveKind> = ids.iter().map(|&id| &moves.moves[id]).collect();
        (0..count).map(|turn| moves.length.draw(&mut stream(7, turn), &style, &kinds)).collect()
    }

    #[test]
    fn drawn_lengths_are_pinned() {
        insta::assert_compact_debug_snapshot!(lengths("register = 'plain'", &[], 8));
    }

    #[test]
    fn a_length_suits_the_voice_and_both_moves() {
        let shortest = |style, ids| lengths(style, ids, 500).into_iter().min().unwrap();
        let total = |style, ids| lengths(style, ids, 500).into_iter().sum::<u32>();
        let plain = "register = 'plain'";
        assert!(shortest(plain, &["do_agree", "do_storytell"]) >= 14 && shortest(plain, &["do_agree"]) == 1);
        assert!(shortest("register = 'formal'", &["do_self_criticize"]) >= 8);
        assert!(total(plain, &["do_agree", "do_ask_advice"]) > total(plain, &["do_agree"]) * 4 / 3);
        assert!(total("register = 'plain'\nusual_words = 30", &["do_blame"]) > total(plain, &["do_blame"]) * 5 / 2);
    }
}
