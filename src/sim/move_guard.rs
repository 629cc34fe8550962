//! Pacing: how fast a patient may open up or close down. A pure function of the moves so far.

use serde::Deserialize;

use super::moves::{Disclosure, MoveLevel};
use crate::profile::Level;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Guard {
    pub fallback: String,
    rules: Vec<Rule>,
}

#[derive(Debug, Deserialize)]
struct Rule {
    reason: String,
    #[serde(flatten)]
    kind: Kind,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
enum Kind {
    /// At most `level` before a given turn.
    Early { concealment: Level, before_turn: u32, level: Disclosure },
    /// At most one level above the deepest so far.
    Step {},
    /// At most `level`, once it has been passed `times` times.
    Quota { concealment: Level, times: usize, level: Disclosure },
    /// Three levelled turns below `below` must rise at least once.
    Rise { below: Disclosure },
    /// At least `then`, straight after `level`.
    NoRepeat { level: Disclosure, then: Disclosure },
    /// At least `level`, if it has not been reached by this share of the session.
    Late { after: f64, level: Disclosure },
    /// At most one level below the deepest so far, unless negative emotion shows.
    Hold {},
}

pub(super) struct GuardContext<'a> {
    /// This session's earlier turns, from turn 1.
    pub history: &'a [MoveLevel],
    pub max_turns: u32,
    pub concealment: Level,
    pub parting: bool,
}

#[derive(Debug, PartialEq)]
pub(super) struct Refusal<'a> {
    pub reason: &'a str,
    /// The levels that would pass, nearest to the refused one first.
    pub allowed: Vec<Disclosure>,
}

/// The highest or the lowest level that a rule allows on this turn.
struct Bound<'a> {
    level: Disclosure,
    reason: &'a str,
}

impl Guard {
    /// A move passes if its level is between the floor and the ceiling. A move with no level passes too, unless the
    /// session is late and nothing has been disclosed.
    pub fn check(&self, context: &GuardContext, step: MoveLevel) -> Result<(), Refusal<'_>> {
        let ceiling = self.lowest_ceiling(context);
        let top = ceiling.as_ref().map_or(Disclosure::Full, |ceiling| ceiling.level);
        let floor = self.highest_floor(context, step, top);
        // Where the two conflict, the ceiling wins.
        let bottom = floor.as_ref().map_or(Disclosure::Withhold, |floor| floor.level.min(top));
        let allowed = Disclosure::ALL.into_iter().filter(|level| (bottom..=top).contains(level));
        if let Some(ceiling) = ceiling
            && step.level.is_some_and(|level| level > top)
        {
            return Err(Refusal { reason: ceiling.reason, allowed: allowed.rev().collect() });
        }
        if let Some(floor) = floor
            && step.level.is_none_or(|level| level < bottom)
        {
            return Err(Refusal { reason: floor.reason, allowed: allowed.collect() });
        }
        Ok(())
    }

    fn lowest_ceiling(&self, context: &GuardContext) -> Option<Bound<'_>> {
        let ceilings = self
            .rules
            .iter()
            .filter_map(|rule| Some(Bound { level: rule.kind.ceiling(context)?, reason: &rule.reason }));
        ceilings.min_by_key(|ceiling| ceiling.level)
    }

    /// A patient who is leaving has no floor. Only a `Late` rule binds a move with no level, and only if the ceiling,
    /// `top`, allows the level that it asks for.
    fn highest_floor(&self, context: &GuardContext, step: MoveLevel, top: Disclosure) -> Option<Bound<'_>> {
        if context.parting {
            return None;
        }
        let mut floors = Vec::new();
        for rule in &self.rules {
            let Some(level) = rule.kind.floor(context, step) else { continue };
            let is_late_rule = matches!(rule.kind, Kind::Late { .. });
            if step.level.is_some() || (is_late_rule && level <= top) {
                floors.push(Bound { level, reason: &rule.reason });
            }
        }
        floors.into_iter().max_by_key(|floor| floor.level)
    }
}

impl GuardContext<'_> {
    fn turn(&self) -> u32 {
        self.history.len() as u32 + 1
    }

    fn levels(&self) -> impl DoubleEndedIterator<Item = Disclosure> {
        self.history.iter().filter_map(|step| step.level)
    }
}

impl Kind {
    fn ceiling(&self, context: &GuardContext) -> Option<Disclosure> {
        match *self {
            Self::Early { concealment, before_turn, level } => {
                (concealment == context.concealment && context.turn() < before_turn).then_some(level)
            }
            Self::Step {} => context.levels().max().map(Disclosure::above),
            Self::Quota { concealment, times, level } => {
                let used = context.levels().filter(|&reached| reached > level).count();
                (concealment == context.concealment && used >= times).then_some(level)
            }
            _ => None,
        }
    }

    fn floor(&self, context: &GuardContext, step: MoveLevel) -> Option<Disclosure> {
        let previous = context.history.last().copied().unwrap_or_default();
        match *self {
            Self::Rise { below } => {
                let mut levels = context.levels().rev();
                let last = levels.next()?;
                let before = levels.next()?;
                (before < below && last <= before).then(|| last.above())
            }
            Self::NoRepeat { level, then } => (previous.level == Some(level)).then_some(then),
            Self::Late { after, level } => {
                let late = f64::from(context.turn()) > after * f64::from(context.max_turns);
                (late && context.levels().max() < Some(level)).then_some(level)
            }
            Self::Hold {} if !step.negative && !previous.negative => context.levels().max().map(Disclosure::below),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Disclosure::*;
    use super::*;
    use crate::base::assets::Assets;

    fn guard() -> Guard {
        Assets::default().toml("moves/guard.toml").unwrap().parse().unwrap()
    }

    fn at(level: Disclosure) -> MoveLevel {
        MoveLevel { level: Some(level), negative: false }
    }

    fn set_to(concealment: Level, history: &[MoveLevel], step: MoveLevel) -> Option<Disclosure> {
        let context = GuardContext { history, max_turns: 10, concealment, parting: false };
        guard().check(&context, step).err().map(|refusal| refusal.allowed[0])
    }

    #[test]
    fn each_rule_binds_where_it_should() {
        let idle = MoveLevel::default();
        assert_eq!(set_to(Level::High, &[idle; 2], at(Partial)), Some(Minimize));
        assert_eq!(set_to(Level::High, &[idle; 3], at(Full)), None);
        assert_eq!(set_to(Level::Medium, &[idle], at(Full)), Some(Partial));
        assert_eq!(set_to(Level::Low, &[at(Deflect)], at(Full)), Some(Minimize));
        assert_eq!(set_to(Level::High, &[idle, idle, idle, at(Full), at(Full)], at(Full)), Some(Partial));
        assert_eq!(set_to(Level::Low, &[at(Deflect), at(Deflect)], at(Deflect)), Some(Minimize));
        assert_eq!(set_to(Level::Low, &[at(Deflect), at(Minimize)], at(Deflect)), None);
        assert_eq!(set_to(Level::Low, &[idle; 5], idle), None);
        assert_eq!(set_to(Level::Low, &[idle; 6], idle), Some(Partial));
        assert_eq!(set_to(Level::Low, &[at(Full)], at(Deflect)), Some(Partial));
        assert_eq!(set_to(Level::Low, &[at(Full)], MoveLevel { negative: true, ..at(Deflect) }), None);
    }

    #[test]
    fn a_ceiling_beats_a_floor() {
        assert_eq!(set_to(Level::Low, &[at(Withhold)], at(Withhold)), Some(Deflect));
    }

    fn steps() -> impl Strategy<Value = MoveLevel> {
        let level = proptest::option::of(proptest::sample::select(Disclosure::ALL.to_vec()));
        (level, any::<bool>()).prop_map(|(level, negative)| MoveLevel { level, negative })
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_refusal_always_offers_a_level_that_passes(
            history in proptest::collection::vec(steps(), 0..12),
            step in steps(),
            concealment in proptest::sample::select(vec![Level::Low, Level::Medium, Level::High]),
            parting: bool,
        ) {
            let guard = guard();
            let context = GuardContext { history: &history, max_turns: 12, concealment, parting };
            if let Err(refusal) = guard.check(&context, step) {
                let nearest = refusal.allowed[0];
                let corrected = MoveLevel { level: Some(nearest), ..step };
                prop_assert!(guard.check(&context, corrected).is_ok());
                prop_assert!(!parting || step.level > Some(nearest), "a floor bound a parting message");
            }
        }
    }
}
