//! What happens to a patient between sessions, drawn in advance and the same for every counsellor.

use indexmap::IndexMap;
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::base::draw::{Stream, stream, weighted};
use crate::profile::{Level, Style};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Schedule {
    pub ground_rules: String,
    days: [String; 7],
    minutes_per_turn: u8,
    first_hour: Vec<Band>,
    gap_hours: Vec<Band>,
    emotions: IndexMap<String, f64>,
    easing: Easing,
    events: IndexMap<String, Happening>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Band {
    from: f64,
    to: f64,
    weight: f64,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Easing {
    high: Vec<f64>,
    medium: Vec<f64>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Happening {
    weight: f64,
    meaning: String,
}

/// The circumstances of one session.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub(super) struct Visit {
    pub session: u32,
    pub time: String,
    /// None in the first session, as is `happened`.
    pub gap: Option<String>,
    pub happened: Option<String>,
    pub emotion: String,
    pub concealment: Level,
}

impl Schedule {
    /// The first table that cannot be drawn from.
    pub fn faulty_table(&self) -> Option<&'static str> {
        let weights = |all: Vec<f64>| all.iter().all(|&w| w.is_finite() && w >= 0.0) && all.iter().any(|&w| w > 0.0);
        let bands = |all: &[Band]| {
            all.iter().all(|band| (0.0..=band.to).contains(&band.from) && band.to.is_finite())
                && weights(all.iter().map(|band| band.weight).collect())
        };
        let chances = |all: &[f64]| all.iter().all(|&chance| chance >= 0.0) && all.iter().sum::<f64>() <= 1.0 + 1e-9;
        let tables = [
            ("first_hour", bands(&self.first_hour)),
            ("gap_hours", bands(&self.gap_hours)),
            ("emotions", weights(self.emotions.values().copied().collect())),
            ("events", weights(self.events.values().map(|event| event.weight).collect())),
            ("easing", chances(&self.easing.high) && chances(&self.easing.medium)),
        ];
        tables.into_iter().find(|table| !table.1).map(|table| table.0)
    }

    /// The clock allows every session its full length, so that it does not depend on who leaves early.
    pub fn visit(&self, key: (u64, &str, u32), style: &Style, max_turns: u32, session: u32) -> Visit {
        let (seed, patient, repeat) = key;
        let draw = |session: u32, purpose: &str| stream(seed, (patient, repeat, session, purpose));
        let gap = |session| hours(&mut draw(session, "gap"), &self.gap_hours);
        let sitting = f64::from(max_turns) * f64::from(self.minutes_per_turn) / 60.0;
        let start =
            (draw(1, "day").random::<f64>() * 7.0).floor() * 24.0 + hours(&mut draw(1, "hour"), &self.first_hour);
        let minutes = ((start + (2..=session).map(|later| sitting + gap(later)).sum::<f64>()) * 60.0) as usize;
        let later = session > 1;
        let events = self.events.values().map(|event| (&event.meaning, event.weight));
        let emotions = self.emotions.iter().map(|(emotion, &weight)| (emotion, weight));
        let emotion = weighted(&mut draw(session, "emotion"), emotions).filter(|_| later);
        Visit {
            session,
            time: format!("{} {:02}:{:02}", self.days[minutes / 1440 % 7], minutes / 60 % 24, minutes % 60),
            gap: later.then(|| match gap(session) {
                hours if hours < 48.0 => format!("{hours:.0} hours"),
                hours => format!("{:.0} days", hours / 24.0),
            }),
            happened: weighted(&mut draw(session, "event"), events).filter(|_| later).cloned(),
            emotion: emotion.unwrap_or(&style.emotion).clone(),
            concealment: self.eased(style.concealment, session, |level| draw(1, level.name())),
        }
    }

    fn eased(&self, mut level: Level, session: u32, draw: impl Fn(Level) -> Stream) -> Level {
        let mut behind = session.saturating_sub(1);
        loop {
            let (chances, next) = match level {
                Level::High => (&self.easing.high, Level::Medium),
                Level::Medium => (&self.easing.medium, Level::Low),
                Level::Low => return level,
            };
            let never = (u32::MAX, 1.0 - chances.iter().sum::<f64>());
            match weighted(&mut draw(level), (1..).zip(chances.iter().copied()).chain([never])) {
                Some(wait) if wait <= behind => (level, behind) = (next, behind - wait),
                _ => return level,
            }
        }
    }
}

fn hours(stream: &mut Stream, bands: &[Band]) -> f64 {
    let band = weighted(stream, bands.iter().map(|band| (band, band.weight)));
    band.map_or(0.0, |band| band.from + stream.random::<f64>() * (band.to - band.from))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::assets::Assets;
    use crate::profile::{Register, Verbosity};

    fn visit(patient: &str, session: u32, schedule: &Schedule) -> Visit {
        let (concealment, frustration, emotion) = (Level::High, Level::Low, "fear".into());
        let style = Style { concealment, frustration, verbosity: Verbosity::Low, register: Register::Plain, emotion };
        schedule.visit((7, patient, 1), &style, 30, session)
    }

    fn schedule() -> Schedule {
        Assets::default().toml("scenarios/schedule.toml").unwrap().parse().unwrap()
    }

    #[test]
    fn drawn_visits_are_pinned() {
        insta::assert_debug_snapshot!([1, 2, 3].map(|session| visit("ana", session, &schedule())));
    }

    #[test]
    fn draws_follow_the_published_weights() {
        let schedule = schedule();
        let visits: Vec<Visit> = (0..4000).map(|patient| visit(&patient.to_string(), 2, &schedule)).collect();
        let share = |test: fn(&Visit) -> bool| visits.iter().filter(|visit| test(visit)).count() as f64 / 4000.0;
        assert!((share(|visit| visit.emotion == "sadness") - 0.30).abs() < 0.025);
        assert!((share(|visit| visit.concealment == Level::Medium) - 0.10).abs() < 0.02);
        assert!((share(|visit| visit.happened.as_ref().unwrap().starts_with("A setback")) - 0.2).abs() < 0.025);
    }
}
