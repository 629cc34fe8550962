//! Puts a conversation's messages in order, by their turns or their times, or refuses to guess.

use std::collections::HashSet;

use super::layout::{DateOrder, Order};
use super::message::Said;
use super::pass::Pass;
use super::time::{Time, read_all};
use crate::base::error::{Error, Result};
use crate::base::input::Place;
use crate::record::Speaker;

const SAY_THE_ORDER: &str = "sort the file, or set `order = \"oldest-first\"` or `\"newest-first\"` in [log_fields]";

/// What a whole reading of the logs shows of their order, for the conversations that cannot show it alone.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Habits {
    /// Whether any date cannot be read with the day first, and with the month first.
    rules_out: [bool; 2],
    has_oldest_first: bool,
    has_newest_first: bool,
}

impl Habits {
    pub fn dates(self) -> Option<DateOrder> {
        match self.rules_out {
            [false, true] => Some(DateOrder::DayFirst),
            [true, false] => Some(DateOrder::MonthFirst),
            _ => None,
        }
    }

    pub fn note(&mut self, time: Time) {
        if let Time::Numeric(readings) = time {
            self.rules_out = [0, 1].map(|at| self.rules_out[at] || readings[at].is_none());
        }
    }
}

impl Pass<'_> {
    pub fn in_order(&mut self, mut said: Vec<Said>) -> Result<Vec<Said>> {
        if let Some(order) = self.logs.layout.order {
            if order == Order::NewestFirst {
                said.reverse();
            }
            return Ok(said);
        }
        let turns: Option<Vec<f64>> = said.iter().map(|said| said.turn).collect();
        let turns = turns.filter(|turns| turns.iter().any(|turn| *turn != turns[0]));
        let is_timed = said.iter().any(|said| said.time.is_some());
        let positions = match turns {
            Some(turns) => match by_turns(&said, &turns)? {
                Some(positions) => positions,
                None if is_timed => self.by_times(&said)?,
                None => return Err(said[0].place.error(format!("the turns are out of order and the two sides share them, so it is unclear who spoke first; {SAY_THE_ORDER}"))),
            },
            None if is_timed => self.by_times(&said)?,
            None => return Ok(said),
        };
        let ordered: Vec<Said> = positions.into_iter().map(|at| said[at].clone()).collect();
        // Two clocks that differ, or ids that are no turns, would scramble a conversation that reads well as it is.
        if changes_of_speaker(&ordered) < changes_of_speaker(&said) && changes_of_speaker(&said) + 1 == said.len() {
            return Err(said[0].place.error(format!(
                "the speakers take turns here, and would not in the order of their times or numbers; {SAY_THE_ORDER}"
            )));
        }
        Ok(ordered)
    }

    fn by_times(&mut self, said: &[Said]) -> Result<Vec<usize>> {
        let mut times = Vec::new();
        for (place, text) in said.iter().filter_map(|said| Some((&said.place, said.time.as_ref()?))) {
            let unread = || {
                place.error(format!(
                    "`{text:.60}` is no time that caseload can read; write it as 2026-03-04 13:03, or {SAY_THE_ORDER}"
                ))
            };
            times.push(Time::parse(text).ok_or_else(unread)?);
        }
        let place = &said[0].place;
        let seconds = self.one_reading(place, &times)?;
        // A time that was cut to the second cannot be told from a finer one within it.
        let is_mixed = seconds.iter().any(|time| time.fract() == 0.0);
        let seconds: Vec<f64> = seconds.iter().map(|time| if is_mixed { time.floor() } else { *time }).collect();
        let (rises, falls) = (seconds.is_sorted_by(|a, b| a <= b), seconds.is_sorted_by(|a, b| a >= b));
        self.seen.has_oldest_first |= rises && !falls;
        self.seen.has_newest_first |= falls && !rises;
        let is_reversed = match (rises, falls) {
            (true, true)
                if self.logs.habits.has_newest_first && self.logs.habits.has_oldest_first && said.len() > 1 =>
            {
                return Err(place
                    .error(format!("these messages all have one time, and the logs run both ways; {SAY_THE_ORDER}")));
            }
            (true, true) => self.logs.habits.has_newest_first,
            (true, false) | (false, true) => falls,
            (false, false) => {
                let positions = sorted(&seconds);
                let is_tied = |pair: &[usize]| {
                    seconds[pair[0]] == seconds[pair[1]] && said[pair[0]].side() != said[pair[1]].side()
                };
                if seconds.len() < said.len() || positions.windows(2).any(is_tied) {
                    return Err(place.error(format!(
                        "these messages are out of order, and their times do not say who spoke first; {SAY_THE_ORDER}"
                    )));
                }
                return Ok(positions);
            }
        };
        Ok(if is_reversed { (0..said.len()).rev().collect() } else { (0..said.len()).collect() })
    }

    /// The seconds of these times, unless their order depends on whether the day or the month comes first.
    pub fn one_reading(&mut self, place: &Place, times: &[Time]) -> Result<Vec<f64>> {
        times.iter().for_each(|&time| self.seen.note(time));
        let known = self.logs.date_order();
        let possible = [DateOrder::DayFirst, DateOrder::MonthFirst]
            .into_iter()
            .filter(|&order| known.is_none_or(|known| known == order));
        let mut readings = possible.filter_map(|order| read_all(times, order));
        match (readings.next(), readings.next()) {
            (Some(one), Some(other)) if sorted(&one) != sorted(&other) => match self.is_survey {
                // The rest of the logs may settle it.
                true => Ok(vec![0.0; times.len()]),
                false => Err(ambiguous_dates(place)),
            },
            (Some(one), _) => Ok(one),
            (None, _) => {
                Err(place.error("these dates are not all day first, nor all month first; write them as 2026-03-04"))
            }
        }
    }
}

fn ambiguous_dates(place: &Place) -> Error {
    place.error("the order depends on whether dates such as 3/4/2026 have the day or the month first; set `dates = \"day-first\"` or `\"month-first\"` in [log_fields]")
}

fn sorted(keys: &[f64]) -> Vec<usize> {
    let mut positions: Vec<usize> = (0..keys.len()).collect();
    positions.sort_by(|&a, &b| keys[a].total_cmp(&keys[b]));
    positions
}

fn changes_of_speaker(said: &[Said]) -> usize {
    said.windows(2).filter(|pair| pair[0].side() != pair[1].side()).count()
}

/// None if the turns cannot tell. A side may say several things in one turn, but if it comes back to a turn, two
/// conversations share an id.
fn by_turns(said: &[Said], turns: &[f64]) -> Result<Option<Vec<usize>>> {
    let mut seen = HashSet::new();
    for run in said.chunk_by(|a, b| a.turn == b.turn) {
        let firsts = [Speaker::Patient, Speaker::Counsellor].map(|side| run.iter().find(|said| said.side() == side));
        for first in firsts.into_iter().flatten() {
            let turn = first.turn.unwrap_or_default();
            if !seen.insert((turn.to_bits(), first.side() == Speaker::Patient)) {
                return Err(first.place.error(format!(
                    "this conversation has had turn {turn} already; give each conversation its own id, or name the person's field as `participant` in [log_fields]"
                )));
            }
        }
    }
    // A prompt and its reply in one record are in order.
    let is_shared = |pair: &[usize]| {
        let [a, b] = [&said[pair[0]], &said[pair[1]]];
        a.turn == b.turn
            && a.side() != b.side()
            && !(a.place == b.place && a.side() == Speaker::Patient && said[0].place != said[said.len() - 1].place)
    };
    let positions = sorted(turns);
    Ok((positions.is_sorted() || !positions.windows(2).any(is_shared)).then_some(positions))
}
