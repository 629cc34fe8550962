//! What a server says that a call used and cost, under the names of any API.

use serde_json::Value;

use crate::model::{Pricing, Usage};

/// Servers that do not count often send zeros, which are unknown too.
pub(super) fn usage(body: &Value) -> Option<Usage> {
    let whole = |value: &Value| value.as_f64().filter(|n| (0.0..1e12).contains(n)).map(|n| n as u64);
    let count = |paths: &[&str]| paths.iter().find_map(|path| whole(body["usage"].pointer(path)?));
    // Anthropic's `input_tokens` leave out what its cache read and wrote.
    let (read_apart, written_apart) = (count(&["/cache_read_input_tokens"]), count(&["/cache_creation_input_tokens"]));
    let all_input = || Some(count(&["/input_tokens"])? + read_apart.unwrap_or(0) + written_apart.unwrap_or(0));
    let input = count(&["/prompt_tokens"]).or_else(all_input)?;
    let shown = count(&["/completion_tokens", "/output_tokens"])?;
    // Gemini counts reasoning only in the total.
    let output = shown.max(count(&["/total_tokens"]).unwrap_or(0).saturating_sub(input));
    let read = count(&[
        "/prompt_tokens_details/cached_tokens",
        "/input_tokens_details/cached_tokens",
        "/prompt_cache_hit_tokens",
    ]);
    let written = count(&["/prompt_tokens_details/cache_write_tokens", "/input_tokens_details/cache_write_tokens"]);
    let reasoning = count(&[
        "/completion_tokens_details/reasoning_tokens",
        "/output_tokens_details/reasoning_tokens",
        "/output_tokens_details/thinking_tokens",
    ]);
    let cached = read.or(read_apart).unwrap_or(0).min(input);
    let cache_write = written.or(written_apart).unwrap_or(0).min(input - cached);
    let reasoning = reasoning.unwrap_or(output - shown).min(output);
    (input + output > 0).then_some(Usage { input, cached, cache_write, output, reasoning })
}

/// The tier is the one that the server says it used. A bill of nothing is what a gateway gives for an unknown model.
pub(super) fn pricing(body: &Value) -> Pricing {
    let usage = &body["usage"];
    let amount = |value: &Value| value.as_f64().filter(|money| (0.0..1e6).contains(money));
    // With the user's own key, OpenRouter's bill is only its fee.
    let upstream = amount(&usage["cost_details"]["upstream_inference_cost"]).filter(|_| usage["is_byok"] == true);
    match amount(&usage["cost"]).unwrap_or(0.0) + upstream.unwrap_or(0.0) {
        money if money > 0.0 => Pricing::Stated(money),
        _ if body["service_tier"] == "flex" => Pricing::Flex,
        _ => Pricing::List,
    }
}
