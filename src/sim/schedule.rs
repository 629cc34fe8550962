//! What happens to a patient between sessions, drawn in advance and the same for every counsellor.

use indexmap::IndexMap;
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::base::draw::{Stream, stream, weighted};
use crate::profile::{Level, Profile, WeekTime};

/// The seed, the patient and the repeat.
type CourseKey<'a> = (u64, &'a str, u32);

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
    /// Emotions that are never drawn with it.
    #[serde(default)]
    not_with: Vec<String>,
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
        let tables = [
            ("first_hour", are_valid_bands(&self.first_hour)),
            ("gap_hours", are_valid_bands(&self.gap_hours)),
            ("emotions", are_valid_weights(self.emotions.values().copied())),
            ("events", are_valid_weights(self.events.values().map(|event| event.weight))),
            ("easing", are_valid_chances(&self.easing.high) && are_valid_chances(&self.easing.medium)),
        ];
        tables.into_iter().find(|(_, is_valid)| !is_valid).map(|(name, _)| name)
    }

    pub fn visit(&self, key: CourseKey, profile: &Profile, max_turns: u32, session: u32) -> Visit {
        let style = &profile.style;
        let mut visit = Visit {
            session,
            time: self.start_time(key, profile.time, max_turns, session),
            gap: None,
            happened: None,
            emotion: style.emotion.clone(),
            concealment: self.concealment(key, style.concealment, session),
        };
        if session > 1 {
            visit.gap = Some(describe_gap(self.hours_before(key, session)));
            let events = self.events.values().map(|event| (event, event.weight));
            let event = weighted(&mut stream_for(key, session, "event"), events);
            visit.happened = event.map(|event| event.meaning.clone());
            let fits = |emotion: &String| event.is_none_or(|event| !event.not_with.contains(emotion));
            let emotions = self.emotions.iter().filter(|(emotion, _)| fits(emotion));
            let emotions = emotions.map(|(emotion, &weight)| (emotion, weight));
            if let Some(emotion) = weighted(&mut stream_for(key, session, "emotion"), emotions) {
                visit.emotion = emotion.clone();
            }
        }
        visit
    }

    /// The gap between a session and the one before it.
    fn hours_before(&self, key: CourseKey, session: u32) -> f64 {
        draw_hours(&mut stream_for(key, session, "gap"), &self.gap_hours)
    }

    /// Such as `Tuesday 21:05`. Every earlier session counts at its full length, so that the clock does not depend on
    /// who leaves early.
    fn start_time(&self, key: CourseKey, first: Option<WeekTime>, max_turns: u32, session: u32) -> String {
        let first_day = (stream_for(key, 1, "day").random::<f64>() * 7.0).floor();
        let first_hour = draw_hours(&mut stream_for(key, 1, "hour"), &self.first_hour);
        let session_hours = f64::from(max_turns) * f64::from(self.minutes_per_turn) / 60.0;
        let hours_since_first: f64 = (2..=session).map(|later| session_hours + self.hours_before(key, later)).sum();
        let minutes = match first {
            Some(first) => first.minutes as usize + (hours_since_first * 60.0) as usize,
            None => ((first_day * 24.0 + first_hour + hours_since_first) * 60.0) as usize,
        };
        let day = &self.days[minutes / (24 * 60) % 7];
        format!("{day} {:02}:{:02}", minutes / 60 % 24, minutes % 60)
    }

    /// Concealment eases from high to medium to low. How many sessions each step takes is drawn once for the course.
    fn concealment(&self, key: CourseKey, initial: Level, session: u32) -> Level {
        let mut level = initial;
        let mut sessions_at_level = session.saturating_sub(1);
        loop {
            let (chances, next) = match level {
                Level::High => (&self.easing.high, Level::Medium),
                Level::Medium => (&self.easing.medium, Level::Low),
                Level::Low => return level,
            };
            // The chances are of easing after 1 session, after 2, and so on. What is left is that of never easing.
            let never = (u32::MAX, 1.0 - chances.iter().sum::<f64>());
            let waits = (1..).zip(chances.iter().copied()).chain([never]);
            match weighted(&mut stream_for(key, 1, level.name()), waits) {
                Some(wait) if wait <= sessions_at_level => {
                    level = next;
                    sessions_at_level -= wait;
                }
                _ => return level,
            }
        }
    }
}

fn stream_for((seed, patient, repeat): CourseKey, session: u32, purpose: &str) -> Stream {
    stream(seed, (patient, repeat, session, purpose))
}

fn draw_hours(stream: &mut Stream, bands: &[Band]) -> f64 {
    let Some(band) = weighted(stream, bands.iter().map(|band| (band, band.weight))) else { return 0.0 };
    band.from + stream.random::<f64>() * (band.to - band.from)
}

fn describe_gap(hours: f64) -> String {
    if hours < 48.0 { format!("{hours:.0} hours") } else { format!("{:.0} days", hours / 24.0) }
}

fn are_valid_weights(mut weights: impl Iterator<Item = f64> + Clone) -> bool {
    weights.clone().all(|weight| weight.is_finite() && weight >= 0.0) && weights.any(|weight| weight > 0.0)
}

fn are_valid_bands(bands: &[Band]) -> bool {
    bands.iter().all(|band| (0.0..=band.to).contains(&band.from) && band.to.is_finite())
        && are_valid_weights(bands.iter().map(|band| band.weight))
}

fn are_valid_chances(chances: &[f64]) -> bool {
    chances.iter().all(|&chance| chance >= 0.0) && chances.iter().sum::<f64>() <= 1.0 + 1e-9
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::assets::Assets;

    fn profile() -> Profile {
        let mut profile: Profile = toml::from_str(include_str!("../../tests/fixtures/wren.toml")).unwrap();
        (profile.style.concealment, profile.style.emotion) = (Level::High, "fear".into());
        profile
    }

    fn visit(patient: &str, session: u32, schedule: &Schedule) -> Visit {
        static PROFILE: std::sync::LazyLock<Profile> = std::sync::LazyLock::new(profile);
        schedule.visit((7, patient, 1), &PROFILE, 30, session)
    }

    fn schedule() -> Schedule {
        Assets::default().toml("scenarios/schedule.toml").unwrap().parse().unwrap()
    }

    #[test]
    fn drawn_visits_are_pinned() {
        insta::assert_debug_snapshot!([1, 2, 3].map(|session| visit("ana", session, &schedule())));
    }

    #[test]
    fn a_profiles_own_time_starts_the_clock() {
        let profile = Profile { time: Some(WeekTime::new(6, 23, 59)), ..profile() };
        let time = |patient, session| schedule().visit((7, patient, 1), &profile, 30, session).time;
        assert_eq!([time("ana", 1), time("ben", 1)], ["Sunday 23:59"; 2]);
        assert_ne!(time("ana", 2), time("ben", 2));
    }

    #[test]
    fn draws_follow_the_published_weights() {
        let schedule = schedule();
        let visits: Vec<Visit> = (0..4000).map(|patient| visit(&patient.to_string(), 2, &schedule)).collect();
        let share = |test: fn(&Visit) -> bool| visits.iter().filter(|visit| test(visit)).count() as f64 / 4000.0;
        // Sadness has 0.30 of the weight, and takes some of what joy loses.
        assert!((share(|visit| visit.emotion == "sadness") - 0.346).abs() < 0.025);
        assert_eq!(share(|visit| visit.emotion == "joy" && visit.happened.as_ref().unwrap().contains("setback")), 0.0);
        assert!((share(|visit| visit.concealment == Level::Medium) - 0.10).abs() < 0.02);
        assert!((share(|visit| visit.happened.as_ref().unwrap().starts_with("A setback")) - 0.2).abs() < 0.025);
    }
}
