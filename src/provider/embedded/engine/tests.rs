use super::*;
use crate::provider::embedded::tiny::{self, HEAD_SIZE, HEADS, HIDDEN, KV_HEADS, LAYERS};

fn engine() -> Engine {
    Engine::load(tiny::folder().path().to_str().unwrap(), &CancellationToken::new()).unwrap()
}

/// Enough tokens to cross from one page of the cache to the next.
fn tokens() -> Vec<u32> {
    (0..70).map(|at| at * 37 % 256).collect()
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The forward pass as a textbook has it: unquantised, a token at a time, and sharing no code with the engine.
fn textbook_logits(tokens: &[u32]) -> Vec<f32> {
    let tensors = tiny::tensors();
    let weights = |name: &str| &tensors[&format!("model.{name}.weight")].1;
    let times = |name: &str, x: &[f32]| Vec::from_iter(weights(name).chunks(x.len()).map(|row| dot(row, x)));
    let norm = |name: &str, x: &[f32]| {
        let size = (dot(x, x) / x.len() as f32 + 1e-5).sqrt();
        Vec::from_iter(x.iter().zip(weights(name)).map(|(x, gain)| x / size * gain))
    };
    let rotate = |mut x: Vec<f32>, at: usize| {
        for head in x.chunks_mut(HEAD_SIZE) {
            for (i, j) in (0..).zip(HEAD_SIZE / 2..HEAD_SIZE) {
                let (sin, cos) = (at as f32 * 100f32.powf(-2.0 * i as f32 / HEAD_SIZE as f32)).sin_cos();
                (head[i], head[j]) = (head[i] * cos - head[j] * sin, head[j] * cos + head[i] * sin);
            }
        }
        x
    };
    let mut past = vec![Vec::new(); LAYERS];
    let mut x = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        x = weights("embed_tokens")[*token as usize * HIDDEN..][..HIDDEN].to_vec();
        for (layer, past) in past.iter_mut().enumerate() {
            let name = |part: &str| format!("layers.{layer}.{part}");
            let input = norm(&name("input_layernorm"), &x);
            let [q, k, v] = ["q", "k", "v"].map(|part| times(&name(&format!("self_attn.{part}_proj")), &input));
            past.push((rotate(k, at), v));
            let mut attended = Vec::new();
            for (head, query) in rotate(q, at).chunks(HEAD_SIZE).enumerate() {
                let from = head / (HEADS / KV_HEADS) * HEAD_SIZE;
                let score = |key: &[f32]| (dot(query, &key[from..]) / (HEAD_SIZE as f32).sqrt()).exp();
                let scores = Vec::from_iter(past.iter().map(|(key, _)| score(key)));
                let total: f32 = scores.iter().sum();
                let column = |i: usize| Vec::from_iter(past.iter().map(|(_, value)| value[from + i]));
                attended.extend((0..HEAD_SIZE).map(|i| dot(&scores, &column(i)) / total));
            }
            x = x.iter().zip(times(&name("self_attn.o_proj"), &attended)).map(|(a, b)| a + b).collect();
            let input = norm(&name("post_attention_layernorm"), &x);
            let [gates, ups] = ["mlp.gate_proj", "mlp.up_proj"].map(|part| times(&name(part), &input));
            let mixed = Vec::from_iter(gates.iter().zip(ups).map(|(gate, up)| gate / (1.0 + (-gate).exp()) * up));
            x = x.iter().zip(times(&name("mlp.down_proj"), &mixed)).map(|(a, b)| a + b).collect();
        }
    }
    times("embed_tokens", &norm("norm", &x))
}

#[test]
fn logits_match_a_textbook_forward_pass_to_within_the_rounding_of_weights() {
    let ours = engine().logits(&mut Sequence::default(), &tokens(), &CancellationToken::new()).unwrap();
    let expected = textbook_logits(&tokens());
    let errors = Vec::from_iter(ours.iter().zip(&expected).map(|(a, b)| a - b));
    let relative = (dot(&errors, &errors) / dot(&expected, &expected)).sqrt();
    assert_eq!(ours.len(), expected.len());
    assert!(relative < 0.03, "{relative}");
}

#[test]
fn logits_are_the_same_to_the_bit_however_the_tokens_are_batched() {
    let engine = engine();
    let in_batches_of = |size: usize| {
        let mut sequence = Sequence::default();
        let states = Vec::from_iter(tokens().chunks(size).map(|batch| engine.model.read(&mut sequence, batch)));
        engine.model.logits(states.last().unwrap())
    };
    let whole = in_batches_of(70);
    for size in [1, 5, 9] {
        assert_eq!(in_batches_of(size), whole, "batches of {size}");
    }
}

#[test]
fn a_full_cache_forgets_its_oldest_sequence() {
    let (engine, mut cache) = (engine(), Cache::new(0));
    for tokens in [[1, 2], [3, 4]] {
        let mut sequence = Sequence::default();
        engine.model.read(&mut sequence, &tokens);
        cache.keep(sequence);
    }
    assert!(cache.longest_prefix(&[1, 2]).tokens.is_empty());
    assert_eq!(cache.longest_prefix(&[3, 9]).tokens, [3]);
}

#[test]
fn a_message_cannot_end_its_own_turn() {
    let vocabulary = engine().vocabulary;
    let ends_a_turn = |text: &str| vocabulary.encode(text).unwrap().iter().any(|token| vocabulary.ends_reply(*token));
    assert!(ends_a_turn("a</s>b"));
    assert!(!ends_a_turn(&vocabulary.as_plain_text("a</s>b")));
}

#[test]
fn prose_opens_with_a_word_and_holds_no_brace() {
    let engine = engine();
    let mut grammar = engine.grammars.start(&Form::Prose { max_tokens: 9 }).unwrap();
    let tokens = engine.vocabulary.encode("a\"{").unwrap();
    let mut allowed = || {
        let allowed = grammar.allowed().unwrap();
        Vec::from_iter(tokens.iter().map(|token| allowed.is_allowed(*token)))
    };
    assert_eq!(allowed(), [true, false, false]);
    assert_eq!(allowed(), [true, true, false]);
}
