//! The forward pass of a Llama model. Every shape is checked once, as the weights are loaded.

use super::EngineError;
use super::attention::attend;
use super::cache::Sequence;
use super::config::Config;
use super::kernel::{exp, vectorised};
use super::matrix::Matrix;
use super::weights::Weights;

struct Layer {
    attention_norm: Vec<f32>,
    query: Matrix,
    key: Matrix,
    value: Matrix,
    output: Matrix,
    feed_forward_norm: Vec<f32>,
    gate: Matrix,
    up: Matrix,
    down: Matrix,
}

impl Layer {
    fn new(config: &Config, weights: &mut Weights, index: usize) -> Result<Self, EngineError> {
        let name = |part| format!("model.layers.{index}.{part}");
        let (hidden, wide) = (config.hidden, config.intermediate);
        let queries = config.heads.saturating_mul(config.head_size);
        let keys = config.kv_heads.saturating_mul(config.head_size);
        Ok(Self {
            attention_norm: weights.vector(&name("input_layernorm"), hidden)?,
            query: weights.matrix(&name("self_attn.q_proj"), [queries, hidden])?,
            key: weights.matrix(&name("self_attn.k_proj"), [keys, hidden])?,
            value: weights.matrix(&name("self_attn.v_proj"), [keys, hidden])?,
            output: weights.matrix(&name("self_attn.o_proj"), [hidden, queries])?,
            feed_forward_norm: weights.vector(&name("post_attention_layernorm"), hidden)?,
            gate: weights.matrix(&name("mlp.gate_proj"), [wide, hidden])?,
            up: weights.matrix(&name("mlp.up_proj"), [wide, hidden])?,
            down: weights.matrix(&name("mlp.down_proj"), [hidden, wide])?,
        })
    }

    fn feed_forward(&self, input: &[f32]) -> Vec<f32> {
        let (mut gates, ups) = rayon::join(|| self.gate.apply(input), || self.up.apply(input));
        vectorised(
            #[inline(always)]
            || {
                for (gate, up) in gates.iter_mut().zip(&ups) {
                    *gate = *gate / (1.0 + exp(-*gate)) * up;
                }
            },
        );
        self.down.apply(&gates)
    }
}

pub(super) struct Llama {
    pub(super) config: Config,
    embedding: Matrix,
    layers: Vec<Layer>,
    norm: Vec<f32>,
    /// Absent when the embedding also gives the logits.
    head: Option<Matrix>,
}

impl Llama {
    pub(super) fn new(config: Config, mut weights: Weights) -> Result<Self, EngineError> {
        let table = [config.vocabulary, config.hidden];
        Ok(Self {
            embedding: weights.matrix("model.embed_tokens", table)?,
            layers: (0..config.layers)
                .map(|index| Layer::new(&config, &mut weights, index))
                .collect::<Result<_, _>>()?,
            norm: weights.vector("model.norm", config.hidden)?,
            head: (!config.tied_embeddings).then(|| weights.matrix("lm_head", table)).transpose()?,
            config,
        })
    }

    /// Adds one or more tokens to `sequence`, and returns the state of the last.
    pub(super) fn read(&self, sequence: &mut Sequence, tokens: &[u32]) -> Vec<f32> {
        let config = &self.config;
        let start = sequence.tokens.len();
        let positions = start..start + tokens.len();
        let turns: Vec<_> = positions.clone().map(|at| self.turns(at)).collect();
        let embed = |token: &u32| self.embedding.row(*token as usize);
        let mut state: Vec<f32> = tokens.iter().flat_map(embed).collect();
        for (index, layer) in self.layers.iter().enumerate() {
            let input = self.normalise(&state, &layer.attention_norm);
            let (mut queries, (mut keys, values)) =
                rayon::join(|| layer.query.apply(&input), || (layer.key.apply(&input), layer.value.apply(&input)));
            rotate(&mut queries, &turns);
            rotate(&mut keys, &turns);
            let width = config.kv_heads * config.head_size;
            let pairs = keys.chunks(width).zip(values.chunks(width));
            for (position, pair) in positions.clone().zip(pairs) {
                sequence.write(config, index, position, pair);
            }
            let attended = attend(config, sequence, index, start, &queries);
            add(&mut state, &layer.output.apply(&attended));
            let input = self.normalise(&state, &layer.feed_forward_norm);
            add(&mut state, &layer.feed_forward(&input));
        }
        sequence.tokens.extend_from_slice(tokens);
        state.split_off(state.len() - config.hidden)
    }

    /// The score of each token that could follow the one with this state.
    pub(super) fn logits(&self, state: &[f32]) -> Vec<f32> {
        let head = self.head.as_ref().unwrap_or(&self.embedding);
        head.apply(&self.normalise(state, &self.norm))
    }

    /// Root-mean-square normalisation of each row.
    fn normalise(&self, rows: &[f32], gains: &[f32]) -> Vec<f32> {
        let mut result = Vec::with_capacity(rows.len());
        for row in rows.chunks(gains.len()) {
            let mean = row.iter().map(|x| x * x).sum::<f32>() / row.len() as f32;
            let scale = (mean + self.config.norm_epsilon).sqrt().recip();
            result.extend(row.iter().zip(gains).map(|(x, gain)| x * scale * gain));
        }
        result
    }

    /// The sine and cosine by which each pair of a head's dimensions turns at a position.
    fn turns(&self, position: usize) -> Vec<(f32, f32)> {
        let pairs = self.config.head_size / 2;
        let turn = |pair| {
            let period = self.config.rope_theta.powf(pair as f64 / pairs as f64);
            let (sin, cos) = (position as f64 / period).sin_cos();
            (sin as f32, cos as f32)
        };
        (0..pairs).map(turn).collect()
    }
}

/// Rotary position embedding, which pairs the first half of each head with the second.
fn rotate(rows: &mut [f32], turns: &[Vec<(f32, f32)>]) {
    let width = rows.len() / turns.len();
    for (row, turns) in rows.chunks_mut(width).zip(turns) {
        for head in row.chunks_mut(2 * turns.len()) {
            let (first, second) = head.split_at_mut(turns.len());
            for ((a, b), (sin, cos)) in first.iter_mut().zip(second).zip(turns) {
                (*a, *b) = (*a * cos - *b * sin, *b * cos + *a * sin);
            }
        }
    }
}

fn add(state: &mut [f32], change: &[f32]) {
    for (number, change) in state.iter_mut().zip(change) {
        *number += change;
    }
}
