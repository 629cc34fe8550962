//! A Llama model with random weights and a token for each byte, for tests.

use std::collections::BTreeMap;
use std::path::Path;

use rand::RngExt;
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokenizers::pre_tokenizers::byte_level::ByteLevel;

use crate::base::draw;

// The sizes are not multiples of the kernel's width, so that its ragged edges are used.
pub(super) const LAYERS: usize = 2;
pub(super) const HIDDEN: usize = 72;
pub(super) const HEADS: usize = 4;
pub(super) const KV_HEADS: usize = 2;
pub(super) const HEAD_SIZE: usize = 12;
const INTERMEDIATE: usize = 40;
const VOCABULARY: usize = 258;

const TEMPLATE: &str = "{% for m in messages %}<s>{{ m.role[0] }}{{ m.content.strip() }}</s>{% endfor %}<s>a";

/// Each tensor's shape and numbers, by name.
pub(super) fn tensors() -> BTreeMap<String, (Vec<usize>, Vec<f32>)> {
    let mut shapes =
        vec![("model.embed_tokens".to_owned(), vec![VOCABULARY, HIDDEN]), ("model.norm".to_owned(), vec![HIDDEN])];
    for layer in 0..LAYERS {
        let parts = [
            ("input_layernorm", vec![HIDDEN]),
            ("self_attn.q_proj", vec![HEADS * HEAD_SIZE, HIDDEN]),
            ("self_attn.k_proj", vec![KV_HEADS * HEAD_SIZE, HIDDEN]),
            ("self_attn.v_proj", vec![KV_HEADS * HEAD_SIZE, HIDDEN]),
            ("self_attn.o_proj", vec![HIDDEN, HEADS * HEAD_SIZE]),
            ("post_attention_layernorm", vec![HIDDEN]),
            ("mlp.gate_proj", vec![INTERMEDIATE, HIDDEN]),
            ("mlp.up_proj", vec![INTERMEDIATE, HIDDEN]),
            ("mlp.down_proj", vec![HIDDEN, INTERMEDIATE]),
        ];
        shapes.extend(parts.map(|(part, shape)| (format!("model.layers.{layer}.{part}"), shape)));
    }
    let fill = |(name, shape): (String, Vec<usize>)| {
        let mut stream = draw::stream(1, &name);
        let centre = if shape.len() == 1 { 1.0 } else { 0.0 };
        let numbers =
            (0..shape.iter().product()).map(|_: usize| centre + stream.random_range(-0.25..0.25f32)).collect();
        (format!("{name}.weight"), (shape, numbers))
    };
    shapes.into_iter().map(fill).collect()
}

/// A folder that holds the model.
pub(super) fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, json: Value| std::fs::write(folder.path().join(name), json.to_string()).unwrap();
    let config = json!({
        "architectures": ["LlamaForCausalLM"], "num_hidden_layers": LAYERS, "hidden_size": HIDDEN,
        "intermediate_size": INTERMEDIATE, "num_attention_heads": HEADS, "num_key_value_heads": KV_HEADS,
        "head_dim": HEAD_SIZE, "vocab_size": VOCABULARY, "max_position_embeddings": 512, "rms_norm_eps": 1e-5,
        "rope_theta": 100.0, "tie_word_embeddings": true, "eos_token_id": 257,
    });
    write("config.json", config);
    write("tokenizer_config.json", json!({ "chat_template": TEMPLATE, "eos_token": "</s>" }));
    write("tokenizer.json", tokenizer());

    let tensors = tensors();
    let bytes: Vec<Vec<u8>> = tensors.values().map(|t| t.1.iter().flat_map(|x| x.to_le_bytes()).collect()).collect();
    let views = tensors.iter().zip(&bytes);
    let views = views.map(|((name, t), bytes)| (name, TensorView::new(Dtype::F32, t.0.clone(), bytes).unwrap()));
    std::fs::write(folder.path().join("model.safetensors"), safetensors::serialize(views, None).unwrap()).unwrap();
    folder
}

/// Changes one key in the model's `config.json`.
pub(super) fn configure(folder: &Path, key: &str, value: Value) {
    let path = folder.join("config.json");
    let mut config: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    config[key] = value;
    std::fs::write(path, config.to_string()).unwrap();
}

fn tokenizer() -> Value {
    let mut letters = Vec::from_iter(ByteLevel::alphabet());
    letters.sort_unstable();
    let vocabulary: BTreeMap<String, usize> = letters.iter().map(char::to_string).zip(0..).collect();
    let special = |id: usize, content: &str| {
        json!({
            "id": id, "content": content, "special": true,
            "single_word": false, "lstrip": false, "rstrip": false, "normalized": false,
        })
    };
    let bytes = json!({ "type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true, "use_regex": false });
    json!({
        "added_tokens": [special(256, "<s>"), special(257, "</s>")],
        "pre_tokenizer": bytes,
        "decoder": bytes,
        "model": { "type": "BPE", "vocab": vocabulary, "merges": [] },
    })
}
