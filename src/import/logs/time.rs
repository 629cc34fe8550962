//! Whether two timestamps, in whatever form a file has them, are plainly out of order.

use std::sync::LazyLock;

use regex::Regex;

use super::rows::number;

static STAMP: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"^(\d+)[-/.](\d+)[-/.](\d+)(?:[T, ]+(\d+):(\d\d)(?::(\d\d)(?:\.\d+)?)?)?\s*(.*)$").ok()
});

struct Stamp {
    date: [f64; 3],
    time: [f64; 3],
    /// What follows the time: a zone, AM or PM.
    rest: String,
}

impl Stamp {
    fn parse(text: &str) -> Option<Self> {
        let found = STAMP.as_ref()?.captures(text)?;
        let part = |at| found.get(at).and_then(|digits| number(digits.as_str())).unwrap_or(0.0);
        let rest = found.get(7)?.as_str().to_lowercase();
        let hour = if rest.starts_with("am") || rest.starts_with("pm") { part(4) % 12.0 } else { part(4) };
        Some(Self { date: [1, 2, 3].map(part), time: [hour, part(5), part(6)], rest })
    }
}

/// A number that puts conversations in order, from a number or a date that starts with the year. Zones are ignored.
pub(crate) fn instant(text: &str) -> Option<f64> {
    if let Some(number) = number(text) {
        return Some(number);
    }
    let Stamp { date: [year, month, day], time: [hour, minute, second], rest } = Stamp::parse(text)?;
    let hour = if rest.starts_with("pm") { hour + 12.0 } else { hour };
    let days = (year * 12.0 + month) * 31.0 + day;
    (year > 999.0).then_some(((days * 24.0 + hour) * 60.0 + minute) * 60.0 + second)
}

/// Only numbers, times on one date, and dates that start with the year have an order that needs no guess.
pub(super) fn is_earlier(a: &str, b: &str) -> bool {
    if let (Some(a), Some(b)) = (number(a), number(b)) {
        return a < b;
    }
    let (Some(a), Some(b)) = (Stamp::parse(a), Stamp::parse(b)) else { return false };
    let year_first = a.date[0].min(b.date[0]) > 999.0;
    a.rest == b.rest && (year_first || a.date == b.date) && (a.date, a.time) < (b.date, b.time)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_order_that_needs_no_guess_is_found() {
        for (early, late) in [
            ("9", "10"),
            ("2025-01-02 9:59", "2025-01-02 10:00"),
            ("2025-01-02T10:00:00.25Z", "2025-01-02T10:00:01Z"),
            ("2025/9/30", "2025/10/1"),
            ("02/01/2025 10:00", "02/01/2025 10:03"),
            ("1/2/25, 12:59 PM", "1/2/25, 1:00 PM"),
        ] {
            assert!(is_earlier(early, late) && !is_earlier(late, early), "{early}");
        }
        for (a, b) in [
            ("2025-10-26T01:59:00+01:00", "2025-10-26T01:00:10+00:00"),
            ("31/01/2025 23:59", "01/02/2025 00:01"),
            ("23:59", "00:01"),
            ("2025-01-02T10:00:00.412Z", "2025-01-02T10:00:00Z"),
        ] {
            assert!(!is_earlier(a, b) && !is_earlier(b, a), "{a}");
        }
    }
}
