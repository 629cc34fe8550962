use serde_json::{Value, json};

use super::*;
use crate::model::{OutputSchema, Position};
use crate::record::Role;

fn load(folder: &std::path::Path) -> Result<Arc<Embedded>> {
    Embedded::load(folder.to_str().unwrap(), CancellationToken::new())
}

fn embedded() -> Arc<Embedded> {
    load(tiny::folder().path()).unwrap()
}

fn request(turns: Vec<Turn>, format: ResponseFormat) -> Request {
    let position = Position {
        role: Role::Patient,
        counsellor: String::new(),
        subject: String::new(),
        session: 1,
        turn: 1,
        step: crate::model::Step::Speak,
        attempt: 0,
    };
    Request::new(position, turns, format)
}

fn text(prompt: &str) -> Request {
    request(vec![Turn::User(prompt.into())], ResponseFormat::Text)
}

#[tokio::test]
async fn interleaved_conversations_reuse_the_cache_and_get_the_same_replies_as_without_it() {
    let warm = embedded().model(None, Some(6));
    let openings = ["a".repeat(66), "b".repeat(9), "c".repeat(20)];
    for opening in &openings {
        warm.call(&text(&format!("{opening} one"))).await.unwrap();
    }
    for opening in &openings {
        let request = text(&format!("{opening} two"));
        let cold = embedded().model(None, Some(6)).call(&request).await.unwrap();
        let warm = warm.call(&request).await.unwrap();
        assert_eq!(warm.text, cold.text);
        assert_eq!(cold.usage.unwrap().cached, 0);
        // The opening, the space after it, and the template's two tokens before it.
        assert_eq!(warm.usage.unwrap().cached, opening.len() as u64 + 3);
    }
}

#[tokio::test]
async fn the_seed_decides_the_reply_unless_the_temperature_is_zero() {
    let shared = embedded();
    let differ = async |configured, requested| {
        let model = shared.model(configured, Some(8));
        let ask = async |seed| model.call(&Request { seed, temperature: requested, ..text("hi") }).await.unwrap().text;
        ask(1).await != ask(2).await
    };
    assert!(differ(None, None).await);
    assert!(!differ(None, Some(0.0)).await);
    assert!(!differ(Some(0.0), Some(1.0)).await);
}

#[tokio::test]
async fn even_random_weights_give_json_that_fits_whatever_the_token_limit() {
    let schema = json!({
        "type": "object", "additionalProperties": false, "required": ["kind", "notes", "count"],
        "properties": {
            "kind": { "type": "string", "enum": ["left", "right"] },
            "notes": { "type": "array", "minItems": 1, "items": { "type": "string", "maxLength": 3 } },
            "count": { "type": "integer", "format": "uint32", "minimum": 0 },
        },
    });
    let format = ResponseFormat::Json(Arc::new(OutputSchema::new("n", "d", schema)));
    let model = embedded().model(None, Some(2));
    for seed in 0..3 {
        let reply = model.call(&Request { seed, format: format.clone(), ..text("hi") }).await.unwrap();
        let answer: Value = serde_json::from_str(&reply.text).unwrap();
        assert_eq!(reply.finish, Finish::Done);
        let unspaced = |json: &str| json.replace(", ", ",").replace(": ", ":");
        assert_eq!(unspaced(&reply.text), unspaced(&answer.to_string()), "there is no padding");
        assert!(answer["kind"] == "left" || answer["kind"] == "right");
        assert!(answer["notes"].as_array().unwrap().iter().all(|note| note.as_str().unwrap().chars().count() <= 3));
        assert!(answer["count"].is_u64());
    }
}

#[tokio::test]
async fn text_that_meets_its_limit_is_truncated() {
    let reply = embedded().model(None, Some(3)).call(&text("hi")).await.unwrap();
    assert_eq!((reply.finish, reply.usage.unwrap().output), (Finish::Truncated, 3));
}

#[test]
fn an_earlier_call_reads_as_an_answer_and_a_response() {
    let call = Turn::Call { answer: "{}".into(), result: "ok".into(), state: None };
    assert_eq!(messages(&call), [("assistant", "{}".into()), ("user", "ok".into())]);
}

#[tokio::test]
async fn a_prompt_past_the_context_is_rejected_and_the_next_call_works() {
    let model = embedded().model(None, Some(1));
    let fault = model.call(&text(&"a".repeat(600))).await.unwrap_err();
    assert!(
        matches!(&fault, CallError::Rejected(why) if why.contains("605 tokens") && why.contains("512")),
        "{fault:?}"
    );
    assert!(model.call(&text("hi")).await.is_ok());
}

#[tokio::test]
async fn stopping_interrupts_the_calls_that_wait() {
    let shared = embedded();
    let (model, request) = (shared.model(None, None), text("hi"));
    let _busy = shared.engine.lock().await;
    let (outcome, ()) = futures::join!(model.call(&request), async { shared.stop.cancel() });
    assert_eq!(outcome, Err(CallError::Interrupted));
}

#[test]
fn a_model_that_cannot_be_run_is_refused_with_the_reason() {
    let refusal = |folder: &std::path::Path| match load(folder) {
        Err(Error::Invalid(message)) => message,
        _ => panic!("not refused as invalid"),
    };
    for (key, value, reason) in [
        ("architectures", json!(["GPT2LMHeadModel"]), "unsupported architecture: GPT2LMHeadModel"),
        ("rope_scaling", json!({ "factor": 8 }), "with rope_scaling"),
        ("num_key_value_heads", json!(3), "3 key heads"),
        ("num_hidden_layers", json!(3), "no tensor model.layers.2."),
    ] {
        let folder = tiny::folder();
        tiny::configure(folder.path(), key, value);
        let message = refusal(folder.path());
        assert!(message.contains(reason), "{message}");
    }
    let folder = tiny::folder();
    std::fs::write(folder.path().join("model.safetensors"), "cut short").unwrap();
    assert!(refusal(folder.path()).contains("not valid safetensors"));
    assert!(refusal(&folder.path().join("absent")).contains("no such folder"));
}
