use super::*;
use crate::model::Pricing;

fn used() -> Value {
    json!({ "prompt_tokens": 100, "completion_tokens": 9, "prompt_tokens_details": { "cached_tokens": 60, "cache_write_tokens": 30 } })
}

#[tokio::test]
async fn every_attempt_that_is_billed_is_metered_and_the_meter_can_end_the_retries() {
    let in_a_reply = json!({ "choices": [{ "message": {}, "finish_reason": "error" }], "usage": used() });
    let in_an_error = json!({ "error": { "message": "Down" }, "usage": used() });
    let in_a_stream = format!("data: {in_an_error}\n\n");
    for (code, body) in [(200, in_a_reply.to_string()), (502, in_an_error.to_string()), (200, in_a_stream)] {
        let server = Server::always(code, body).await;
        let metered = Mutex::new(Vec::new());
        let meter = |reply: Reply| {
            let mut metered = metered.lock().unwrap();
            metered.push((reply.finish, reply.usage.unwrap().cache_write));
            metered.len() < 2
        };
        assert_eq!(server.model("").call_metered(&hello(), &meter).await, Err(CallError::Interrupted));
        assert_eq!((metered.into_inner().unwrap(), server.calls()), (vec![(Finish::Failed, 30); 2], 2));
    }
}

#[tokio::test]
async fn a_safety_filters_error_is_a_filtered_reply_with_its_usage() {
    let server = Server::always(400, json!({ "error": { "code": "invalid_prompt" }, "usage": used() })).await;
    let reply = server.call("").await.unwrap();
    assert_eq!((reply.finish, reply.usage.unwrap().input, server.calls()), (Finish::Filtered, 100, 1));
}

#[tokio::test]
async fn a_call_is_priced_as_its_reply_says() {
    let own_key = json!({ "cost": 0.25, "is_byok": true, "cost_details": { "upstream_inference_cost": 1.0 } });
    for (tier, usage, pricing) in [
        ("flex", json!({}), Pricing::Flex),
        ("default", json!({ "cost": 0 }), Pricing::List),
        ("flex", json!({ "cost": 0.5, "cost_details": { "upstream_inference_cost": 0.4 } }), Pricing::Stated(0.5)),
        ("default", own_key, Pricing::Stated(1.25)),
    ] {
        let mut body = completion(json!({ "content": "Hi" }), "stop");
        (body["service_tier"], body["usage"]) = (tier.into(), usage);
        assert_eq!(Server::always(200, body).await.call("").await.unwrap().pricing, pricing);
    }
}
