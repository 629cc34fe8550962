//! Figures about the order of messages: what follows what, and how long a conversation goes on.
//!
//! Each compares a message with others at the same position in their conversations, so that a code which only marks a
//! position, such as a greeting, shows no effect.

use std::collections::BTreeMap;

use statrs::distribution::{Binomial, DiscreteCDF};

use super::board::{Estimate, Follows, LengthEffect};
use super::columns::Column;
use super::interval::{TAIL, critical_t};
use super::session::{Session, SessionPart, by_patient};

/// The weight of the baseline in a smoothed rate, in trials.
const PRIOR_TRIALS: f64 = 2.0;
/// Few conversations get this far, so later positions are grouped in bands that double: 16 to 31, 32 to 63.
const FIRST_BANDED_POSITION: usize = 16;

fn smoothed(hits: usize, trials: usize, baseline: f64) -> f64 {
    (hits as f64 + PRIOR_TRIALS * baseline) / (trials as f64 + PRIOR_TRIALS)
}

/// A count of windows, and of how many hold each code. A window is the few messages that follow a message.
#[derive(Clone)]
struct Windows {
    count: usize,
    hits: Vec<usize>,
}

impl Windows {
    fn new(codes: usize) -> Self {
        Self { count: 0, hits: vec![0; codes] }
    }

    fn add(&mut self, found: &[bool]) {
        self.count += 1;
        for (hits, &is_found) in self.hits.iter_mut().zip(found) {
            *hits += usize::from(is_found);
        }
    }
}

/// Comparable windows: after the same speaker, at the same position, and with as many messages of each speaker.
struct Stratum {
    all: Windows,
    /// By the code of the message before the window.
    after: BTreeMap<usize, Windows>,
}

struct JudgedMessage<'a> {
    position: usize,
    is_reply: bool,
    row: &'a [i16],
}

impl JudgedMessage<'_> {
    fn has(&self, code: &Column) -> bool {
        code.present(self.row) == Some(true)
    }
}

fn judged_messages<'a>(part: &SessionPart<'a>) -> Vec<JudgedMessage<'a>> {
    let messages = part.units().filter_map(|(unit, row)| {
        Some(JudgedMessage { position: unit.message? as usize, is_reply: unit.is_reply, row })
    });
    messages.collect()
}

/// Whether a message from `first` to `last` lacks a verdict.
fn has_unjudged(session: &Session, first: usize, last: usize) -> bool {
    let next = session.unjudged.partition_point(|unit| unit.message < Some(first as u32));
    session.unjudged.get(next).is_some_and(|unit| unit.message <= Some(last as u32))
}

fn position_band(position: usize) -> usize {
    if position < FIRST_BANDED_POSITION { position } else { (position + 1).next_power_of_two() }
}

fn strata(codes: &[&Column], parts: &[SessionPart], within: usize) -> Vec<Stratum> {
    let mut strata = BTreeMap::new();
    for part in parts {
        let messages = judged_messages(part);
        for (index, message) in messages.iter().enumerate() {
            let window_end = message.position + within;
            // An unjudged message might hold any code, so its window is left out.
            if has_unjudged(part.session, message.position, window_end) {
                continue;
            }
            let window: Vec<_> =
                messages[index + 1..].iter().take_while(|later| later.position <= window_end).collect();
            let found: Vec<bool> = codes.iter().map(|code| window.iter().any(|later| later.has(code))).collect();
            let replies = window.iter().filter(|later| later.is_reply).count();

            let key = (position_band(message.position), message.is_reply, window.len(), replies);
            let stratum =
                strata.entry(key).or_insert_with(|| Stratum { all: Windows::new(codes.len()), after: BTreeMap::new() });
            stratum.all.add(&found);
            for (code_index, code) in codes.iter().enumerate() {
                if message.has(code) {
                    stratum.after.entry(code_index).or_insert_with(|| Windows::new(codes.len())).add(&found);
                }
            }
        }
    }
    strata.into_values().collect()
}

/// The windows after one code, and how many of them hold another.
#[derive(Default)]
struct PairCounts {
    trials: usize,
    hits: usize,
    /// The hits that there would be if the first code made no difference.
    expected_hits: f64,
}

fn count_pair(strata: &[Stratum], first: usize, next: usize) -> PairCounts {
    let mut counts = PairCounts::default();
    for stratum in strata {
        let Some(windows) = stratum.after.get(&first) else { continue };
        counts.trials += windows.count;
        counts.hits += windows.hits[next];
        counts.expected_hits += windows.count as f64 * stratum.all.hits[next] as f64 / stratum.all.count as f64;
    }
    counts
}

/// For every two codes that occur, how often the second comes `within` so many messages after the first.
pub(super) fn follows(codes: &[&Column], parts: &[SessionPart], within: usize) -> Vec<Follows> {
    let strata = strata(codes, parts, within);
    let is_seen = |code: &Column| parts.iter().flat_map(SessionPart::rows).any(|row| code.present(row) == Some(true));
    let seen: Vec<usize> = (0..codes.len()).filter(|&index| is_seen(codes[index])).collect();
    // A Bonferroni correction for testing every pair.
    let tail = TAIL / seen.len().pow(2) as f64;
    let mut follows = Vec::new();
    for &first in &seen {
        for &next in &seen {
            let PairCounts { trials, hits, expected_hits } = count_pair(&strata, first, next);
            if trials == 0 {
                continue;
            }
            let baseline = expected_hits / trials as f64;
            let by_chance = Binomial::new(baseline.min(1.0), trials as u64);
            let clear = hits > 0 && by_chance.is_ok_and(|by_chance| by_chance.sf(hits as u64 - 1) < tail);
            follows.push(Follows {
                after: codes[first].id.into(),
                code: codes[next].id.into(),
                within,
                hits,
                trials,
                rate: smoothed(hits, trials, baseline),
                baseline,
                clear,
            });
        }
    }
    follows
}

/// A message that has others after it.
struct Observation {
    position: u32,
    /// The regression's x: 1 or 0.
    has_code: f64,
    /// The regression's y: the logarithm of the number of messages after this one.
    log_left: f64,
}

fn observations(code: &Column, parts: &[SessionPart]) -> Vec<Observation> {
    let mut found = Vec::new();
    for part in parts {
        for (unit, row) in part.units() {
            let (Some(present), Some(position)) = (code.present(row), unit.message) else { continue };
            let left = part.session.messages - 1 - position as usize;
            if left > 0 {
                found.push(Observation { position, has_code: f64::from(present), log_left: (left as f64).ln() });
            }
        }
    }
    found
}

/// Sums over the observations at one position.
#[derive(Default)]
struct PositionTotals {
    count: f64,
    has_code: f64,
    log_left: f64,
}

/// One patient's sums of x * x and of x * y, with x and y each measured from the mean at its position.
#[derive(Default)]
struct CrossProducts {
    xx: f64,
    xy: f64,
}

fn cross_products(patients: &[Vec<Observation>]) -> Vec<CrossProducts> {
    let mut positions = BTreeMap::<u32, PositionTotals>::new();
    for observation in patients.iter().flatten() {
        let totals = positions.entry(observation.position).or_default();
        totals.count += 1.0;
        totals.has_code += observation.has_code;
        totals.log_left += observation.log_left;
    }
    let of_patient = |observations: &Vec<Observation>| {
        let mut sums = CrossProducts::default();
        for observation in observations {
            let totals = &positions[&observation.position];
            let x = observation.has_code - totals.has_code / totals.count;
            let y = observation.log_left - totals.log_left / totals.count;
            sums.xx += x * x;
            sums.xy += x * y;
        }
        sums
    };
    patients.iter().map(of_patient).collect()
}

/// Regresses the logarithm of the messages left on the code, with a fixed effect for each position. `tests` is how many
/// codes are being tried.
pub(super) fn length(code: &Column, parts: &[SessionPart], tests: usize) -> LengthEffect {
    let patients: Vec<Vec<Observation>> = by_patient(parts).map(|(_, parts)| observations(code, parts)).collect();
    let has_code = |observation: &Observation| observation.has_code > 0.0;
    let n = patients.iter().flatten().filter(|observation| has_code(observation)).count();
    let patients_with_code = patients.iter().filter(|own| own.iter().any(has_code)).count();

    let sums = cross_products(&patients);
    let xx: f64 = sums.iter().map(|own| own.xx).sum();
    let xy: f64 = sums.iter().map(|own| own.xy).sum();
    if xx < 1e-9 {
        return LengthEffect { code: code.id.into(), ratio: Estimate { n, ..Estimate::default() }, clear: false };
    }
    let slope = xy / xx;

    // A jackknife: the standard error comes from how far the slope moves when each patient is left out.
    let shifts = sums.iter().map(|own| (own.xy - slope * own.xx) / (xx - own.xx));
    let error = shifts.map(|shift| shift * shift).sum::<f64>().sqrt();
    let half_width = |tail| {
        let half = critical_t(patients_with_code as f64 - 1.0, tail)? * error;
        (half > 1e-9).then_some(half)
    };
    let ci95 = half_width(TAIL).map(|half| [(slope - half).exp(), (slope + half).exp()]);
    let ci95 = ci95.filter(|[_, high]| high.is_finite());
    let clear = half_width(TAIL / tests as f64).is_some_and(|half| slope.abs() > half);
    LengthEffect { code: code.id.into(), ratio: Estimate { value: Some(slope.exp()), ci95, n }, clear }
}
