//! Figures about the order of messages: what follows what, and how long a conversation goes on.

use super::board::{Estimate, Follows, LengthEffect};
use super::columns::Column;
use super::paired::critical_t;
use super::sheet::{Part, by_patient};

/// The weight of the baseline in a smoothed rate, in trials.
const PRIOR_TRIALS: f64 = 2.0;

/// The smoothed rate and its baseline.
fn smoothed(hits: usize, trials: usize, base_rate: f64, within: usize) -> (f64, f64) {
    let baseline = 1.0 - (1.0 - base_rate).powi(within as i32);
    ((hits as f64 + PRIOR_TRIALS * baseline) / (trials as f64 + PRIOR_TRIALS), baseline)
}

#[derive(Clone)]
struct Counts {
    rated: usize,
    seen: usize,
    trials: usize,
    /// By the code that follows.
    hits: Vec<usize>,
}

pub(super) fn follows(codes: &[&Column], parts: &[Part], within: usize) -> Vec<Follows> {
    let mut counts = vec![Counts { rated: 0, seen: 0, trials: 0, hits: vec![0; codes.len()] }; codes.len()];
    for part in parts {
        let unjudged = &part.session.unjudged;
        let units: Vec<_> = part.units().filter_map(|(unit, row)| Some((unit.message? as usize, row))).collect();
        for (place, &(message, row)) in units.iter().enumerate() {
            let window = units[place + 1..].iter().take_while(|later| later.0 <= message + within);
            // An unjudged message might hold anything, so a window with one in it is no trial.
            let next_gap = unjudged.get(unjudged.partition_point(|&gap| gap < Some(message)));
            let is_trial = next_gap.is_none_or(|&gap| gap > Some(message + within));
            for (code, counts) in codes.iter().zip(&mut counts) {
                let Some(present) = code.present(row) else { continue };
                counts.rated += 1;
                counts.seen += usize::from(present);
                if present && is_trial {
                    counts.trials += 1;
                    for (next, hits) in codes.iter().zip(&mut counts.hits) {
                        *hits += usize::from(window.clone().any(|later| next.present(later.1) == Some(true)));
                    }
                }
            }
        }
    }
    let mut follows = Vec::new();
    for (after, first) in codes.iter().zip(&counts).filter(|(_, first)| first.trials > 0) {
        for ((code, next), &hits) in codes.iter().zip(&counts).zip(&first.hits).filter(|((_, next), _)| next.seen > 0) {
            let trials = first.trials;
            let (rate, baseline) = smoothed(hits, trials, next.seen as f64 / next.rated as f64, within);
            follows.push(Follows {
                after: after.id.into(),
                code: code.id.into(),
                within,
                hits,
                trials,
                rate,
                baseline,
            });
        }
    }
    follows
}

type Vector = [f64; 3];

/// The sums that least squares needs, for the terms 1, the code, and the place in the conversation.
#[derive(Clone, Copy, Default)]
struct Sums {
    xx: [Vector; 3],
    xy: Vector,
}

impl Sums {
    fn add(&mut self, x: Vector, y: f64) {
        for ((row, xy), a) in self.xx.iter_mut().zip(&mut self.xy).zip(x) {
            *row = [row[0] + a * x[0], row[1] + a * x[1], row[2] + a * x[2]];
            *xy += a * y;
        }
    }

    fn messages(&self) -> f64 {
        self.xx[0][0]
    }

    fn with_code(&self) -> f64 {
        self.xx[1][1]
    }
}

fn dot(a: Vector, b: Vector) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// The inverse of a symmetric matrix, unless one term merely repeats the others.
fn inverse([a, b, c]: [Vector; 3]) -> Option<[Vector; 3]> {
    let cross =
        |u: Vector, v: Vector| [u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]];
    let determinant = dot(a, cross(b, c));
    let cofactors = [cross(b, c), cross(c, a), cross(a, b)];
    (determinant > 1e-9 * a[0] * b[1] * c[2]).then(|| cofactors.map(|row| row.map(|cell| cell / determinant)))
}

/// Regresses the logarithm of the messages left on the code and on how far the conversation has come.
pub(super) fn length(code: &Column, parts: &[Part]) -> LengthEffect {
    let (mut total, mut clusters) = (Sums::default(), Vec::new());
    for (_, parts) in by_patient(parts) {
        let mut own = Sums::default();
        for part in parts {
            let all = part.session.messages as f64;
            for (unit, row) in part.units() {
                let (Some(present), Some(message)) = (code.present(row), unit.message) else { continue };
                let place = f64::from(message + 1);
                if place < all {
                    let (x, y) = ([1.0, f64::from(present), place / all], (all - place).ln());
                    own.add(x, y);
                    total.add(x, y);
                }
            }
        }
        clusters.extend((own.messages() > 0.0).then_some(own));
    }
    let mut ratio = Estimate { n: total.with_code() as usize, ..Estimate::default() };
    if let Some(inverse) = inverse(total.xx) {
        let beta = inverse.map(|row| dot(row, total.xy));
        ratio.value = Some(beta[1].exp());
        let half = half_width(&clusters, total.messages(), beta, inverse[1]);
        let interval = half.map(|half| [beta[1] - half, beta[1] + half].map(f64::exp));
        ratio.ci95 = interval.filter(|[_, high]| high.is_finite());
    }
    LengthEffect { code: code.id.into(), ratio }
}

/// From the sandwich estimate with the usual small-sample correction, and t on one less than the clusters.
fn half_width(clusters: &[Sums], messages: f64, beta: Vector, inverse_row: Vector) -> Option<f64> {
    if clusters.iter().filter(|own| own.with_code() > 0.0).count() < 2 || messages <= 3.0 {
        return None;
    }
    let influence = |own: &Sums| dot(inverse_row, own.xy) - dot(inverse_row, own.xx.map(|row| dot(row, beta)));
    let variance: f64 = clusters.iter().map(|own| influence(own).powi(2)).sum();
    let count = clusters.len() as f64;
    let correction = count / (count - 1.0) * (messages - 1.0) / (messages - 3.0);
    Some(critical_t(clusters.len() - 1)? * (variance * correction).sqrt())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn smoothing_gives_the_four_published_rates() {
        let published = [(47, 69, 541, 0.662), (40, 69, 475, 0.564), (7, 69, 106, 0.099), (28, 82, 179, 0.333)];
        for (hits, trials, seen, expected) in published {
            let (rate, _) = smoothed(hits, trials, f64::from(seen) / 209_551.0, 3);
            assert!((rate - expected).abs() < 0.0005, "{rate} is not {expected}");
        }
    }
}
