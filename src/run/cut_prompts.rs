//! Tells from token counts when a server has silently cut a prompt to fit its context.

use std::collections::{BTreeSet, HashMap};

use crate::base::draw::digest;
use crate::model::{Position, Reply, Request, Step, Turn};
use crate::record::Role;

/// No real context is smaller, so a lower count that never moves is a placeholder.
const SMALLEST_CONTEXT: u64 = 120;
/// A server that cuts a prompt may stop a few tokens short of its context.
const NEAR: u64 = 5;
/// No tokenizer gets more bytes of any language into a token, or fewer.
const MOST_BYTES_PER_TOKEN: u64 = 12;
const FEWEST_BYTES_PER_TOKEN: f64 = 1.5;
/// Tokenizers get about 4.3 characters of English into a token, and fewer of other languages.
const MANY_CHARACTERS_PER_TOKEN: f64 = 5.8;
/// Shorter prompts are too much at the mercy of a few long words.
const SHORTEST_MEASURED: u64 = 2000;

/// Why a prompt is taken to have been cut.
pub(super) struct Cut {
    pub evidence: String,
    /// Earlier calls that this one shows to have been cut too.
    pub earlier: Vec<Position>,
}

/// What the calls to one model have shown.
#[derive(Default)]
pub(super) struct ContextWatch {
    /// By session.
    conversations: HashMap<u128, Conversation>,
    /// The highest count so far, with the size in bytes of each call that had it.
    highest: (u64, Vec<(u64, Position)>),
}

#[derive(Default)]
struct Conversation {
    /// By step, the bytes and the count of the latest call.
    latest: HashMap<Step, (u64, u64)>,
    /// Some servers count reasoning in one prompt and not in the next, so counts can fall by this much.
    reasoning: u64,
}

impl ContextWatch {
    pub fn check(&mut self, request: &Request, reply: &Reply) -> Option<Cut> {
        let usage = reply.usage.filter(|usage| usage.input >= SMALLEST_CONTEXT)?;
        let bytes = request.turns.iter().map(Turn::bytes).sum::<usize>() as u64;
        let evidence = reply
            .context
            .and_then(|context| overflows(request, usage.input, usage.output, context))
            .or_else(|| is_undercounted(request, bytes, usage.input));
        let stalled = self.has_stalled(request, reply, bytes, usage.input);
        let capped = self.is_capped(&request.position, bytes, usage.input);
        // Too short a prompt cannot have filled the count, which then is a placeholder or mostly the server's own text.
        let could_fill_it = bytes as f64 >= FEWEST_BYTES_PER_TOKEN * usage.input as f64;
        let evidence = evidence.or(stalled.or(capped).filter(|_| could_fill_it))?;
        let (highest, calls) = &self.highest;
        let at_the_cap = calls.iter().filter(|call| *highest == usage.input && call.1 != request.position);
        Some(Cut { evidence, earlier: at_the_cap.map(|call| call.1.clone()).collect() })
    }

    /// A conversation grew, and its count did not. A judge's view may slide, so its calls are left out.
    fn has_stalled(&mut self, request: &Request, reply: &Reply, bytes: u64, counted: u64) -> Option<String> {
        let Position { role, subject, session, step, attempt, .. } = &request.position;
        if *role == Role::Judge {
            return None;
        }
        let conversation = self.conversations.entry(digest(&(role, subject, session))).or_default();
        let slack = conversation.reasoning;
        let written = reply.reasoning.as_ref().map_or(0, |text| text.len() as u64);
        conversation.reasoning += written.max(reply.usage.map_or(0, |usage| usage.reasoning));
        // An answer that is asked for again has another form of prompt.
        if *attempt > 0 {
            return None;
        }
        let (bytes_before, counted_before) = conversation.latest.insert(step.clone(), (bytes, counted))?;
        let grown = bytes.checked_sub(bytes_before).filter(|&grown| grown > 40)?;
        (counted + slack <= counted_before).then(|| {
            format!(
                "a conversation grew by {grown} bytes, and its count went from {counted_before} to {counted} tokens"
            )
        })
    }

    /// Prompts of different sizes all have the highest count.
    fn is_capped(&mut self, position: &Position, bytes: u64, counted: u64) -> Option<String> {
        let (highest, calls) = &mut self.highest;
        if counted < *highest {
            return None;
        }
        if counted > *highest {
            *highest = counted;
            calls.clear();
        }
        calls.push((bytes, position.clone()));
        let sizes: BTreeSet<u64> = calls.iter().map(|call| call.0).collect();
        let (&smallest, &largest) = sizes.first().zip(sizes.last())?;
        // Two prompts can share a count by chance, but seldom a round one.
        let is_telling = sizes.len() > 2 || is_round(counted) || largest > 2 * smallest;
        (is_telling && largest > smallest + 100)
            .then(|| format!("prompts of {smallest} and {largest} bytes were both counted as {counted} tokens"))
    }
}

/// Ollama drops the oldest messages until the rest fit, so a prompt within one message of the context may be a part.
fn overflows(request: &Request, counted: u64, output: u64, context: u64) -> Option<String> {
    let history = request.turns.split_last().map_or(&[][..], |(_, history)| history);
    let droppable = history.iter().filter(|turn| !matches!(turn, Turn::System(_))).map(Turn::bytes);
    let longest_message = droppable.max().unwrap_or(0) as u64 / 3;
    let is_full = counted + output.max(longest_message) + NEAR >= context;
    let cannot_fit = characters(request) as f64 / MANY_CHARACTERS_PER_TOKEN > context as f64;
    (is_full || cannot_fit)
        .then(|| format!("its context is {context} tokens, which a prompt counted as {counted} has outgrown"))
}

/// One prompt has fewer tokens than its text could have.
fn is_undercounted(request: &Request, bytes: u64, counted: u64) -> Option<String> {
    // Most prompts are plainly whole, and are not read again.
    if bytes < SHORTEST_MEASURED || bytes as f64 <= MANY_CHARACTERS_PER_TOKEN * counted as f64 {
        return None;
    }
    let words = texts(request).flat_map(str::split_whitespace).filter(|word| word.len() >= 3).count() as u64;
    let is_too_few = counted < words.max(bytes / MOST_BYTES_PER_TOKEN);
    let is_at_a_limit = is_round(counted) && characters(request) as f64 > MANY_CHARACTERS_PER_TOKEN * counted as f64;
    (is_too_few || is_at_a_limit).then(|| format!("a prompt of {bytes} bytes was counted as only {counted} tokens"))
}

/// Whether it is just under or at a power of two, as contexts are.
fn is_round(counted: u64) -> bool {
    counted.saturating_sub(2).next_power_of_two() <= counted + NEAR
}

fn texts(request: &Request) -> impl Iterator<Item = &str> {
    request.turns.iter().flat_map(|turn| match turn {
        Turn::System(text) | Turn::User(text) | Turn::Assistant { text, .. } => [&**text, ""],
        Turn::Call { answer, result, .. } => [&**answer, &**result],
    })
}

/// Spaces beyond one are left out, since a long run of them is a single token.
fn characters(request: &Request) -> usize {
    texts(request).flat_map(str::split_whitespace).map(|word| word.chars().count() + 1).sum()
}
