//! Causal attention over the cached keys and values.

use rayon::prelude::*;

use super::cache::{Sequence, Slab};
use super::config::Config;
use super::kernel::{Rows, Strip, WIDTH, accumulate, exp, vectorised};

/// Tokens attended together, so that they share each read of the cache.
const TOKENS_A_TASK: usize = 8;

/// Attends with a row of `queries` a token, the first of them at position `start`.
pub(super) fn attend(config: &Config, sequence: &Sequence, layer: usize, start: usize, queries: &[f32]) -> Vec<f32> {
    let width = config.heads * config.head_size;
    // The query heads that share one key head lie side by side.
    let group = width / config.kv_heads;
    let mut result = vec![0.0; queries.len()];
    let tasks = result.par_chunks_mut(TOKENS_A_TASK * width).zip(queries.par_chunks(TOKENS_A_TASK * width));
    tasks.enumerate().for_each(|(task, (result, queries))| {
        let first = start + task * TOKENS_A_TASK;
        let visible: Vec<usize> = (0..queries.len() / config.head_size / config.kv_heads)
            .map(|row| first + row / (config.heads / config.kv_heads) + 1)
            .collect();
        let pages = (first + queries.len() / width).div_ceil(WIDTH);
        let one_head = |head: usize| {
            let own = queries.chunks(group).skip(head).step_by(config.kv_heads);
            let own = own.collect::<Vec<_>>().concat();
            let pages: Vec<_> = sequence.head(config, layer, head).take(pages).collect();
            attend_head(&own, config.head_size, &visible, &pages)
        };
        let heads: Vec<_> = (0..config.kv_heads).into_par_iter().map(one_head).collect();
        for (token, result) in result.chunks_mut(width).enumerate() {
            for (result, head) in result.chunks_mut(group).zip(&heads) {
                result.copy_from_slice(&head[token * group..][..group]);
            }
        }
    });
    result
}

/// Attends to one key head with rows of `size` numbers, each of which sees its `visible` tokens.
fn attend_head(queries: &[f32], size: usize, visible: &[usize], pages: &[&[Slab]]) -> Vec<f32> {
    let count = visible.len();
    let mut scores = vec![Strip::ZERO; pages.len() * count];
    for (page, scores) in pages.iter().zip(scores.chunks_mut(count)) {
        for (part, slab) in page.iter().enumerate() {
            let rows = Rows::columns(queries, size, part * WIDTH);
            accumulate(rows, &slab.keys, scores);
        }
    }

    // A token that a row cannot see gets a weight of exactly zero, and so changes no sum.
    let mut peaks = vec![Strip([f32::NEG_INFINITY; WIDTH]); count];
    for (page, scores) in scores.chunks_mut(count).enumerate() {
        for ((strip, peak), visible) in scores.iter_mut().zip(&mut peaks).zip(visible) {
            let seen = visible.saturating_sub(page * WIDTH).min(WIDTH);
            strip.0[seen..].fill(f32::NEG_INFINITY);
            for (peak, score) in peak.0.iter_mut().zip(&strip.0) {
                *peak = if *score > *peak { *score } else { *peak };
            }
        }
    }
    let peak = |strip: &Strip| strip.0.into_iter().fold(f32::NEG_INFINITY, f32::max);
    let peaks: Vec<f32> = peaks.iter().map(peak).collect();

    let scale = (size as f32).sqrt().recip();
    let mut weights = vec![[0.0; WIDTH]; count];
    let mut totals = vec![Strip::ZERO; count];
    let mut sums = vec![Strip::ZERO; size.div_ceil(WIDTH) * count];
    for (page, scores) in pages.iter().zip(scores.chunks(count)) {
        for row in 0..count {
            weights[row] = weigh(&scores[row], peaks[row], scale, &mut totals[row]);
        }
        for (slab, sums) in page.iter().zip(sums.chunks_mut(count)) {
            let rows = Rows::columns(weights.as_flattened(), WIDTH, 0);
            accumulate(rows, &slab.values, sums);
        }
    }

    let mut result = Vec::with_capacity(queries.len());
    for (row, total) in totals.iter().enumerate() {
        let total: f32 = total.0.iter().sum();
        for part in sums.chunks(count) {
            result.extend(part[row].0.iter().map(|sum| sum / total));
        }
        result.truncate((row + 1) * size);
    }
    result
}

/// The numerators of the softmax, which are also added to `totals`.
fn weigh(scores: &Strip, peak: f32, scale: f32, totals: &mut Strip) -> [f32; WIDTH] {
    vectorised(
        #[inline(always)]
        move || {
            let mut weights = scores.0;
            for (weight, total) in weights.iter_mut().zip(&mut totals.0) {
                *weight = exp((*weight - peak) * scale);
                *total += *weight;
            }
            weights
        },
    )
}
