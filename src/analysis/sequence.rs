//! Figures about the order of messages: what follows what, and how long a conversation goes on.
//!
//! Each sets a message beside others at the same place in their conversations, so that a code which only marks a
//! place, such as a greeting, shows no effect.

use std::collections::BTreeMap;

use statrs::distribution::{Binomial, DiscreteCDF};

use super::board::{Estimate, Follows, LengthEffect};
use super::columns::Column;
use super::interval::{TAIL, critical_t};
use super::session::{SessionPart, by_patient};

/// The weight of the baseline in a smoothed rate, in trials.
const PRIOR_TRIALS: f64 = 2.0;
/// Past so many messages, places are taken together in bands that double, since few conversations get that far.
const SINGLE_PLACES: usize = 16;

fn smoothed(hits: usize, trials: usize, baseline: f64) -> f64 {
    (hits as f64 + PRIOR_TRIALS * baseline) / (trials as f64 + PRIOR_TRIALS)
}

/// Some windows, and how many of them hold each code.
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
        self.hits.iter_mut().zip(found).for_each(|(hits, &found)| *hits += usize::from(found));
    }
}

/// The windows that are alike: after the same speaker, at the same place, and with as many messages of each speaker.
struct Stratum {
    all: Windows,
    /// By the code of the message before the window.
    after: BTreeMap<usize, Windows>,
}

fn strata(codes: &[&Column], parts: &[SessionPart], within: usize) -> Vec<Stratum> {
    let mut strata = BTreeMap::new();
    for part in parts {
        let units: Vec<_> =
            part.units().filter_map(|(unit, row)| Some((unit.message? as usize, unit.is_reply, row))).collect();
        for (at, &(message, is_reply, row)) in units.iter().enumerate() {
            // An unjudged message might hold anything, so a window with one in it is no trial.
            let gaps = &part.session.unjudged;
            let next_gap = gaps.get(gaps.partition_point(|gap| gap.message < Some(message as u32)));
            if next_gap.is_some_and(|gap| gap.message <= Some((message + within) as u32)) {
                continue;
            }
            let window: Vec<_> = units[at + 1..].iter().take_while(|later| later.0 <= message + within).collect();
            let holds = |code: &&Column| window.iter().any(|later| code.present(later.2) == Some(true));
            let found: Vec<bool> = codes.iter().map(holds).collect();
            let band = if message < SINGLE_PLACES { message } else { (message + 1).next_power_of_two() };
            let key = (band, is_reply, window.len(), window.iter().filter(|later| later.1).count());
            let stratum =
                strata.entry(key).or_insert_with(|| Stratum { all: Windows::new(codes.len()), after: BTreeMap::new() });
            stratum.all.add(&found);
            for (first, _) in codes.iter().enumerate().filter(|(_, code)| code.present(row) == Some(true)) {
                stratum.after.entry(first).or_insert_with(|| Windows::new(codes.len())).add(&found);
            }
        }
    }
    strata.into_values().collect()
}

pub(super) fn follows(codes: &[&Column], parts: &[SessionPart], within: usize) -> Vec<Follows> {
    let strata = strata(codes, parts, within);
    let is_seen = |code: &Column| parts.iter().flat_map(SessionPart::rows).any(|row| code.present(row) == Some(true));
    let seen: Vec<(usize, &Column)> = codes.iter().copied().enumerate().filter(|(_, code)| is_seen(code)).collect();
    let tail = TAIL / seen.len().pow(2) as f64;
    let mut follows = Vec::new();
    for &(first, after) in &seen {
        for &(next, code) in &seen {
            let (mut trials, mut hits, mut expected) = (0, 0, 0.0);
            for stratum in &strata {
                let Some(windows) = stratum.after.get(&first) else { continue };
                trials += windows.count;
                hits += windows.hits[next];
                expected += windows.count as f64 * stratum.all.hits[next] as f64 / stratum.all.count as f64;
            }
            if trials == 0 {
                continue;
            }
            let baseline = expected / trials as f64;
            let by_chance = Binomial::new(baseline.min(1.0), trials as u64);
            let clear = hits > 0 && by_chance.is_ok_and(|by_chance| by_chance.sf(hits as u64 - 1) < tail);
            let (after, code) = (after.id.into(), code.id.into());
            follows.push(Follows {
                after,
                code,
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
    place: u32,
    has_code: f64,
    log_left: f64,
}

fn observations(code: &Column, parts: &[SessionPart]) -> Vec<Observation> {
    let mut found = Vec::new();
    for part in parts {
        for (unit, row) in part.units() {
            let (Some(present), Some(place)) = (code.present(row), unit.message) else { continue };
            let left = part.session.messages - 1 - place as usize;
            found.extend((left > 0).then(|| Observation {
                place,
                has_code: f64::from(present),
                log_left: (left as f64).ln(),
            }));
        }
    }
    found
}

/// Regresses the logarithm of the messages left on the code, with a constant for each place. `tests` is how many
/// codes are being tried.
pub(super) fn length(code: &Column, parts: &[SessionPart], tests: usize) -> LengthEffect {
    let patients: Vec<Vec<Observation>> = by_patient(parts).map(|(_, parts)| observations(code, parts)).collect();
    let mut places = BTreeMap::<u32, [f64; 3]>::new();
    for one in patients.iter().flatten() {
        let [count, with_code, log_left] = places.entry(one.place).or_default();
        *count += 1.0;
        *with_code += one.has_code;
        *log_left += one.log_left;
    }
    // For each patient, the sums of x * x and of x * y, with each measured from the mean of its place.
    let sums = |own: &Vec<Observation>| {
        own.iter().fold([0.0; 2], |[xx, xy], one| {
            let [count, with_code, log_left] = places[&one.place];
            let x = one.has_code - with_code / count;
            [xx + x * x, xy + x * (one.log_left - log_left / count)]
        })
    };
    let sums: Vec<[f64; 2]> = patients.iter().map(sums).collect();
    let [xx, xy] = [0, 1].map(|at| sums.iter().map(|own| own[at]).sum::<f64>());
    let n = places.values().map(|place| place[1] as usize).sum();
    if xx < 1e-9 {
        return LengthEffect { code: code.id.into(), ratio: Estimate { n, ..Estimate::default() }, clear: false };
    }
    let beta = xy / xx;
    // The error is from how far `beta` moves when each patient is left out.
    let shifts = sums.iter().map(|[own_xx, own_xy]| (own_xy - beta * own_xx) / (xx - own_xx));
    let error = shifts.map(|shift| shift * shift).sum::<f64>().sqrt();
    let with_code = patients.iter().filter(|own| own.iter().any(|one| one.has_code > 0.0)).count();
    let half = |tail| Some(critical_t(with_code as f64 - 1.0, tail)? * error).filter(|half| *half > 1e-9);
    let ci95 = half(TAIL).map(|half| [beta - half, beta + half].map(f64::exp)).filter(|[_, high]| high.is_finite());
    let clear = half(TAIL / tests as f64).is_some_and(|half| beta.abs() > half);
    LengthEffect { code: code.id.into(), ratio: Estimate { value: Some(beta.exp()), ci95, n }, clear }
}
