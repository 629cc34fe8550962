//! Seeded draws. Each has a stream of its own, so none depends on any other having happened.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_128;

pub(crate) type Stream = ChaCha8Rng;

/// A fingerprint of a value's JSON, the same on every machine. It detects change; it is no defence against forgery.
pub(crate) fn digest(value: &(impl Serialize + ?Sized)) -> u128 {
    xxh3_128(&serde_json::to_vec(value).unwrap_or_default())
}

/// The stream for one purpose. The key is a tuple such as `(patient, repeat, session, "gap")`.
pub(crate) fn stream(seed: u64, key: impl Serialize) -> Stream {
    let mut bytes = [0; 32];
    bytes[..8].copy_from_slice(&seed.to_le_bytes());
    bytes[16..].copy_from_slice(&digest(&key).to_le_bytes());
    Stream::from_seed(bytes)
}

/// Picks an item with a chance in proportion to its weight, or none if no weight is positive.
pub(crate) fn weighted<T>(stream: &mut Stream, items: impl IntoIterator<Item = (T, f64)>) -> Option<T> {
    let items: Vec<(T, f64)> = items.into_iter().filter(|(_, weight)| *weight > 0.0).collect();
    let total: f64 = items.iter().map(|(_, weight)| weight).sum();
    let mut left = stream.random::<f64>() * total;
    let mut picked = None;
    for (item, weight) in items {
        picked = Some(item);
        left -= weight;
        if left < 0.0 {
            break;
        }
    }
    picked
}

/// Picks one item, each as likely as any other.
pub(crate) fn pick<'a, T>(stream: &mut Stream, items: &'a [T]) -> Option<&'a T> {
    weighted(stream, items.iter().map(|item| (item, 1.0)))
}
