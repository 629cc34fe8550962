//! What a provider's cache would make of a series of requests.

use std::collections::HashSet;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::base::draw::digest;
use crate::model::{BYTES_PER_TOKEN, Request, ResponseFormat, Reuse, Turn, Usage};
use crate::provider::CacheRule;

/// Nothing in it expires.
pub(super) struct SimulatedCache {
    rule: CacheRule,
    prefixes: HashSet<u64>,
}

/// A start of a prompt that the cache could keep.
#[derive(Clone, Copy)]
struct Prefix {
    digest: u64,
    bytes: usize,
}

impl Prefix {
    fn and(self, text: &str) -> Self {
        Self { digest: xxh3_64_with_seed(text.as_bytes(), self.digest), bytes: self.bytes + text.len() }
    }
}

impl SimulatedCache {
    pub fn new(rule: CacheRule) -> Self {
        Self { rule, prefixes: HashSet::new() }
    }

    /// The request's input, with how much is read and written.
    pub fn take(&mut self, request: &Request) -> Usage {
        let tokens = |bytes: usize| (bytes / BYTES_PER_TOKEN) as u64;
        let mut prefixes = if self.rule == CacheRule::None { Vec::new() } else { self.prefixes_of(request) };
        prefixes.retain(|prefix| prefix.bytes >= self.rule.shortest_prefix() * BYTES_PER_TOKEN);
        let read = prefixes.iter().rfind(|prefix| self.prefixes.contains(&prefix.digest)).map_or(0, |hit| hit.bytes);
        let kept = prefixes.last().map_or(0, |prefix| prefix.bytes);
        self.prefixes.extend(prefixes.iter().map(|prefix| prefix.digest));
        let cache_write = if self.rule.needs_marks() { tokens(kept - read) } else { 0 };
        Usage { input: tokens(request.bytes()), cached: tokens(read), cache_write, ..Usage::default() }
    }

    fn prefixes_of(&self, request: &Request) -> Vec<Prefix> {
        let schema = request.format.schema().map(|output| output.schema.to_string()).unwrap_or_default();
        let mut so_far = Prefix { digest: 0, bytes: 0 }.and(&schema);
        let mut prefixes = Vec::new();
        let mut turns = request.turns.iter().peekable();
        if let Some(Turn::System(text)) = turns.next_if(|turn| matches!(turn, Turn::System(_))) {
            so_far = so_far.and(text);
            prefixes.push(so_far);
        }
        // Filler is the same in every session, which real words are not.
        let is_apart = self.rule == CacheRule::Anthropic && matches!(request.format, ResponseFormat::Json(_));
        so_far.digest ^= digest(&(&request.position.subject, request.position.session, is_apart)) as u64;
        for turn in turns {
            match (&request.reuse, turn) {
                (Reuse::Instructions, _) => break,
                (Reuse::UpTo(ends), Turn::User(text)) => {
                    for (&start, &end) in [0].iter().chain(ends).zip(ends) {
                        so_far = so_far.and(text.get(start..end).unwrap_or_default());
                        prefixes.push(so_far);
                    }
                }
                (_, Turn::System(text) | Turn::Assistant { text, .. }) => so_far = so_far.and(text),
                (_, Turn::User(text)) => {
                    so_far = so_far.and(text);
                    prefixes.push(so_far);
                }
                (_, Turn::Call { answer, result, .. }) => {
                    so_far = so_far.and(answer).and(result);
                    prefixes.push(so_far);
                }
            }
        }
        prefixes
    }
}
