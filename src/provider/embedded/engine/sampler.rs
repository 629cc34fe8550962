//! Seeded choice of the next token.

use llguidance::toktrie::SimpleVob;

use super::EngineError;
use crate::base::draw::{self, Stream};

/// A token less likely than this share of the likeliest is never chosen (min-p sampling). It
/// applies before the temperature, which keeps a small model coherent at any temperature.
const MIN_P: f64 = 0.05;

pub(super) struct Sampler {
    random: Stream,
    temperature: f64,
}

impl Sampler {
    pub(super) fn new(seed: u64, temperature: f64) -> Self {
        let random = draw::stream(seed, "tokens");
        Self { random, temperature }
    }

    /// Draws one of the allowed tokens. At temperature zero, takes the likeliest.
    pub(super) fn pick(&mut self, logits: &[f32], allowed: &SimpleVob) -> Result<u32, EngineError> {
        let candidates = (0u32..)
            .zip(logits.iter().take(allowed.len()))
            .filter(|(token, logit)| allowed.is_allowed(*token) && logit.is_finite())
            .map(|(token, logit)| (token, f64::from(*logit)));
        let likeliest = candidates.clone().max_by(|a, b| a.1.total_cmp(&b.1));
        let (best, peak) = likeliest
            .ok_or_else(|| EngineError::Other("the model scored no allowed token: are its weights damaged?".into()))?;
        if self.temperature <= 0.0 {
            return Ok(best);
        }
        let floor = peak + MIN_P.ln();
        let weights = candidates
            .filter(|(_, logit)| *logit >= floor)
            .map(|(token, logit)| (token, ((logit - peak) / self.temperature).exp()));
        Ok(draw::weighted(&mut self.random, weights).unwrap_or(best))
    }
}
