//! The shape of a model, from its `config.json`.

use std::num::NonZeroU32;

use serde::Deserialize;
use serde_json::Value;

use super::EngineError;
use super::files::{Files, read_json};

const ARCHITECTURE: &str = "LlamaForCausalLM";

pub(super) struct Config {
    pub(super) layers: usize,
    pub(super) hidden: usize,
    pub(super) intermediate: usize,
    pub(super) heads: usize,
    pub(super) kv_heads: usize,
    pub(super) head_size: usize,
    pub(super) vocabulary: usize,
    pub(super) context: usize,
    pub(super) norm_epsilon: f32,
    pub(super) rope_theta: f64,
    pub(super) tied_embeddings: bool,
    pub(super) end_tokens: Vec<u32>,
}

#[derive(Deserialize)]
struct Written {
    num_hidden_layers: NonZeroU32,
    hidden_size: NonZeroU32,
    intermediate_size: NonZeroU32,
    num_attention_heads: NonZeroU32,
    num_key_value_heads: Option<NonZeroU32>,
    head_dim: Option<NonZeroU32>,
    vocab_size: NonZeroU32,
    max_position_embeddings: NonZeroU32,
    rms_norm_eps: f32,
    rope_theta: Option<f64>,
    #[serde(default)]
    tie_word_embeddings: bool,
}

impl Config {
    pub(super) fn load(files: &Files) -> Result<Self, EngineError> {
        let path = files.require("config.json")?;
        let json: Value = read_json(&path)?;
        if let Some(found) = unsupported(&json) {
            let model = files.name().to_owned();
            return Err(EngineError::UnsupportedArchitecture { model, found });
        }
        let written = Written::deserialize(&json).map_err(|e| EngineError::broken(&path, e))?;
        let size = |number: NonZeroU32| number.get() as usize;
        let (hidden, heads) = (size(written.hidden_size), size(written.num_attention_heads));
        let kv_heads = written.num_key_value_heads.map_or(heads, size);
        let head_size = written.head_dim.map_or(hidden / heads, size);
        if heads % kv_heads != 0 || head_size == 0 || head_size % 2 != 0 {
            let problem = format!("{heads} attention heads of size {head_size} cannot work with {kv_heads} key heads");
            return Err(EngineError::broken(&path, problem));
        }
        let ends = &json["eos_token_id"];
        let ends = ends.as_array().map_or(std::slice::from_ref(ends), |all| all);
        let theta = json["rope_parameters"]["rope_theta"].as_f64();
        Ok(Self {
            layers: size(written.num_hidden_layers),
            hidden,
            intermediate: size(written.intermediate_size),
            heads,
            kv_heads,
            head_size,
            vocabulary: size(written.vocab_size),
            context: size(written.max_position_embeddings),
            norm_epsilon: written.rms_norm_eps,
            rope_theta: theta.or(written.rope_theta).unwrap_or(10_000.0),
            tied_embeddings: written.tie_word_embeddings,
            end_tokens: ends.iter().flat_map(u32::deserialize).collect(),
        })
    }
}

/// Names whatever the forward pass would get wrong.
fn unsupported(json: &Value) -> Option<String> {
    let name = json["architectures"][0].as_str();
    if name != Some(ARCHITECTURE) {
        let name = name.or(json["model_type"].as_str());
        return Some(name.unwrap_or("config.json names none").to_owned());
    }
    let plain = [
        ("/rope_scaling", Value::Null),
        ("/rope_parameters/rope_type", "default".into()),
        ("/rope_interleaved", false.into()),
        ("/attention_bias", false.into()),
        ("/mlp_bias", false.into()),
        ("/hidden_act", "silu".into()),
        ("/quantization_config", Value::Null),
    ];
    plain.into_iter().find_map(|(key, plain)| {
        let found = json.pointer(key).filter(|v| !v.is_null() && **v != plain)?;
        let key = key.trim_start_matches('/');
        Some(format!("{ARCHITECTURE} with {key} = {found}"))
    })
}
