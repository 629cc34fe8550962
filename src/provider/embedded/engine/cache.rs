//! Keys and values of the tokens already read, kept so that a prompt pays only for what is new.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use super::config::Config;
use super::kernel::{Strip, WIDTH};

/// The most sequences kept, however small they are.
const MAX_SEQUENCES: usize = 64;

/// One head's keys and values for the `WIDTH` tokens of a page, for `WIDTH` of its dimensions.
#[derive(Clone)]
pub(super) struct Slab {
    /// A row a dimension, a column a token.
    pub(super) keys: [Strip; WIDTH],
    /// A row a token, a column a dimension.
    pub(super) values: [Strip; WIDTH],
}

/// Every slab of `WIDTH` tokens. Sequences share a page until one of them writes to it.
type Page = Arc<Vec<Slab>>;

/// Tokens the model has read, with their keys and values.
#[derive(Clone, Default)]
pub(super) struct Sequence {
    pub(super) tokens: Vec<u32>,
    pages: Vec<Page>,
}

impl Sequence {
    /// Stores the key and value of every head, for one token in one layer.
    pub(super) fn write(&mut self, config: &Config, layer: usize, position: usize, (key, value): (&[f32], &[f32])) {
        let per_layer = config.kv_heads * config.head_size.div_ceil(WIDTH);
        if position / WIDTH == self.pages.len() {
            let empty = Slab { keys: [Strip::ZERO; WIDTH], values: [Strip::ZERO; WIDTH] };
            let page = vec![empty; config.layers * per_layer];
            self.pages.push(Arc::new(page));
        }
        let slabs = &mut Arc::make_mut(&mut self.pages[position / WIDTH])[layer * per_layer..];
        let [keys, values] = [key, value].map(|all| {
            let heads = all.chunks(config.head_size);
            heads.flat_map(|head| head.chunks(WIDTH))
        });
        let slot = position % WIDTH;
        for (slab, (key, value)) in slabs.iter_mut().zip(keys.zip(values)) {
            for (strip, number) in slab.keys.iter_mut().zip(key) {
                strip.0[slot] = *number;
            }
            slab.values[slot].0[..value.len()].copy_from_slice(value);
        }
    }

    /// The slabs of one head in one layer, page by page.
    pub(super) fn head(&self, config: &Config, layer: usize, head: usize) -> impl Iterator<Item = &[Slab]> {
        let count = config.head_size.div_ceil(WIDTH);
        let first = (layer * config.kv_heads + head) * count;
        self.pages.iter().map(move |page| &page[first..][..count])
    }
}

/// Recent sequences, oldest first, within a budget of bytes.
pub(super) struct Cache {
    sequences: VecDeque<Sequence>,
    budget: usize,
}

impl Cache {
    pub(super) fn new(budget: usize) -> Self {
        Self { sequences: VecDeque::new(), budget }
    }

    /// The longest start of `tokens` that has been read before.
    pub(super) fn longest_prefix(&self, tokens: &[u32]) -> Sequence {
        let shared = |known: &Sequence| {
            let pairs = known.tokens.iter().zip(tokens);
            pairs.take_while(|(a, b)| a == b).count()
        };
        let best = self.sequences.iter().max_by_key(|known| shared(known));
        let mut sequence = best.cloned().unwrap_or_default();
        let length = shared(&sequence);
        sequence.tokens.truncate(length);
        sequence.pages.truncate(length.div_ceil(WIDTH));
        sequence
    }

    /// Keeps `sequence`, even if it alone is past the budget, and drops the oldest to make room.
    pub(super) fn keep(&mut self, sequence: Sequence) {
        self.sequences.retain(|known| !sequence.tokens.starts_with(&known.tokens));
        self.sequences.push_back(sequence);
        while self.sequences.len() > MAX_SEQUENCES || (self.sequences.len() > 1 && self.bytes() > self.budget) {
            self.sequences.pop_front();
        }
    }

    fn bytes(&self) -> usize {
        let mut seen = HashSet::new();
        let pages = self.sequences.iter().flat_map(|known| &known.pages);
        pages.filter(|page| seen.insert(Arc::as_ptr(page))).map(|page| size_of_val(page.as_slice())).sum()
    }
}
