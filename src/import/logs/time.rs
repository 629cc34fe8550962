//! Times, in whatever form a file has them.

use std::sync::LazyLock;

use jiff::civil::Date;
use regex::Regex;

use super::layout::DateOrder;

const DAY_S: f64 = 86_400.0;
const WITH_THE_YEAR_OR_A_MONTHS_NAME: [&str; 6] =
    ["%Y %m %d", "%d %b %Y", "%b %d %Y", "%d %B %Y", "%B %d %Y", "%Y %b %d"];

/// A date, a clock, and what follows the clock: a zone, or the year.
static STAMP: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let clock = r"([0-9]{1,3}):([0-9]{2})(?::([0-9]{2}(?:[.,][0-9]+)?))?\s*(?:([ap])\.?m\.?)?";
    Regex::new(&format!(r"(?i)^(.*?){clock}\s*(?:z|[a-z]{{2,4}})?\s*(?:([+-])([0-9]{{1,2}}):?([0-9]{{2}})?)?\s*([0-9]{{4}})?\s*(?:[(\[].*)?$")).ok()
});
static PARTS_OF_A_DATE: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new("(?i)[0-9]+|[a-z]{3,}").ok());

/// A time, in seconds.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Time {
    Certain(f64),
    /// With no date.
    OfDay(f64),
    /// A date such as 3/4/2026, read with the day first and with the month first.
    Numeric([Option<f64>; 2]),
}

impl Time {
    pub fn parse(text: &str) -> Option<Self> {
        if let Some(number) = number(text) {
            return Some(Self::Certain(number));
        }
        let Some(found) = STAMP.as_ref()?.captures(text) else { return on_date(text, 0.0) };
        let word = |at| found.get(at).map_or("", |part| part.as_str());
        let part = |at| number(word(at)).unwrap_or(0.0);
        let hour = match word(5) {
            "" => part(2),
            half => part(2) % 12.0 + if half.eq_ignore_ascii_case("p") { 12.0 } else { 0.0 },
        };
        let offset = (part(7) * 60.0 + part(8)) * if word(6) == "-" { -60.0 } else { 60.0 };
        let seconds = (hour * 60.0 + part(3)) * 60.0 + part(4) - offset;
        if word(1).trim().is_empty() {
            Some(Self::OfDay(seconds))
        } else {
            on_date(&format!("{} {}", word(1), word(9)), seconds)
        }
    }

    /// None if it is no date when read this way.
    pub fn read(self, order: DateOrder) -> Option<f64> {
        match self {
            Self::Certain(seconds) | Self::OfDay(seconds) => Some(seconds),
            Self::Numeric(readings) => readings[order as usize],
        }
    }
}

fn on_date(text: &str, seconds: f64) -> Option<Time> {
    let is_noise = |part: &str| {
        ["mon", "tue", "wed", "thu", "fri", "sat", "sun"].iter().any(|day| part.to_lowercase().starts_with(day))
    };
    let mut parts: Vec<String> = PARTS_OF_A_DATE
        .as_ref()?
        .find_iter(text)
        .map(|part| part.as_str().replace("Sept", "Sep").replace("Sepember", "September"))
        .collect();
    parts.retain(|part| !is_noise(part));
    let [first, _, last] = &mut parts[..] else { return None };
    let starts_with_the_year = first.len() == 4 && number(first).is_some();
    if !starts_with_the_year && last.len() == 2 {
        last.insert_str(0, "20");
    }
    let date = parts.join(" ");
    let read = |format: &str| {
        let days = Date::strptime(format, &date).ok()?.duration_since(Date::ZERO).as_secs_f64();
        Some(days + seconds)
    };
    if starts_with_the_year || date.contains(char::is_alphabetic) {
        return WITH_THE_YEAR_OR_A_MONTHS_NAME
            .iter()
            .filter(|format| format.starts_with("%Y") == starts_with_the_year)
            .find_map(|format| read(format))
            .map(Time::Certain);
    }
    Some(["%d %m %Y", "%m %d %Y"].map(read)).filter(|readings| readings.iter().any(Option::is_some)).map(Time::Numeric)
}

/// The seconds of each time, if all can be read this way. Times of day are taken to pass midnight by the shorter way.
pub(super) fn read_all(times: &[Time], order: DateOrder) -> Option<Vec<f64>> {
    let mut all: Vec<f64> = Vec::new();
    for time in times {
        let seconds = time.read(order)?;
        let last = all.last().filter(|_| matches!(time, Time::OfDay(_)));
        all.push(last.map_or(seconds, |last| seconds + ((last - seconds) / DAY_S).round() * DAY_S));
    }
    Some(all)
}

/// A time with a date such as 3/4/2026, written so that it needs no guess.
pub(super) fn unambiguous(text: &str, order: DateOrder) -> Option<String> {
    let time @ Time::Numeric(_) = Time::parse(text)? else { return None };
    let since = jiff::SignedDuration::try_from_secs_f64(time.read(order)?).ok()?;
    Some(Date::ZERO.at(0, 0, 0, 0).checked_add(since).ok()?.to_string())
}

/// A number that puts conversations in order. The importer has refused dates whose order would need a guess.
pub(crate) fn instants(texts: &[&str]) -> Option<Vec<f64>> {
    let times: Vec<Time> = texts
        .iter()
        .map(|text| Time::parse(text).filter(|time| !matches!(time, Time::OfDay(_))))
        .collect::<Option<_>>()?;
    read_all(&times, DateOrder::DayFirst).or_else(|| read_all(&times, DateOrder::MonthFirst))
}

pub(super) fn number(text: &str) -> Option<f64> {
    text.replace(',', ".").parse().ok().filter(|number: &f64| number.is_finite())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_moment_is_the_same_however_it_is_written() {
        let read = |text| Time::parse(text).and_then(|time| time.read(DateOrder::MonthFirst));
        let moment = read("2026-03-04T13:03:00Z").unwrap();
        for text in [
            "2026-03-04 13:03",
            "2026/3/4 13:03:00.000",
            "2026-03-04T14:03:00+01:00",
            "2026-03-04 08:03:00 -0500",
            "3/4/2026 1:03 PM",
            "03.04.26, 13:03",
            "3/4/26, 1:03\u{202f}p.m.",
            "Wed, 04 Mar 2026 13:03:00 GMT",
            "March 4th, 2026 at 1:03pm",
            "4-Mar-26 13:03",
            "Wed Mar 04 13:03:00 +0000 2026",
            "Wed Mar 04 2026 14:03:00 GMT+0100 (Central European Time)",
        ] {
            assert_eq!(read(text), Some(moment), "{text}");
        }
        assert_eq!(["31/01/2026 10:00", "yesterday", "2026-13-01"].map(read), [None; 3]);
        assert_eq!(unambiguous("3/4/2026 1:03 PM", DateOrder::DayFirst).unwrap(), "2026-04-03T13:03:00");
    }
}
