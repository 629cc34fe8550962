//! A time in the week, as a profile gives that of its first session.

use std::fmt;

use serde::{Deserialize, Serialize};

const DAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
const MINUTES_A_DAY: u32 = 24 * 60;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct WeekTime {
    /// From the start of Monday.
    pub minutes: u32,
}

impl WeekTime {
    /// Days count from Monday, which is 0.
    pub fn new(day: u32, hour: u32, minute: u32) -> Self {
        Self { minutes: day * MINUTES_A_DAY + hour * 60 + minute }
    }

    fn parse(text: &str) -> Option<Self> {
        let (day, clock) = text.trim().split_once(' ')?;
        let day = day.trim_end_matches(',');
        let is_named = |name: &&str| name.eq_ignore_ascii_case(day) || name[..3].eq_ignore_ascii_case(day);
        let (hour, minute) = clock.trim().split_once([':', '.'])?;
        let hour = hour.parse().ok().filter(|&hour| hour < 24)?;
        let minute = minute.parse().ok().filter(|&minute| minute < 60)?;
        Some(Self::new(DAYS.iter().position(is_named)? as u32, hour, minute))
    }
}

impl TryFrom<String> for WeekTime {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Self::parse(&text).ok_or("write an English weekday and a 24-hour time, as in \"Tuesday 15:10\"")
    }
}

impl fmt::Display for WeekTime {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let day = DAYS[(self.minutes / MINUTES_A_DAY) as usize % DAYS.len()];
        write!(f, "{day} {:02}:{:02}", self.minutes / 60 % 24, self.minutes % 60)
    }
}

impl From<WeekTime> for String {
    fn from(time: WeekTime) -> Self {
        time.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_reads_in_its_usual_spellings_and_no_others() {
        for text in ["Sunday 09:05", "sun 9:05", " SUNDAY, 9.05"] {
            assert_eq!(WeekTime::parse(text).map(String::from).as_deref(), Some("Sunday 09:05"));
        }
        assert!(
            ["Sunday", "Sunday 9:05 pm", "Sunday 24:00", "Domingo 09:05"]
                .iter()
                .all(|text| WeekTime::parse(text).is_none())
        );
    }
}
