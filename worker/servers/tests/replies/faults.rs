use std::time::Duration;

use serde_json::{Value, json};
use thinkcap_engine::{Engine, Token};
use thinkcap_error::is_permanent;
use thinkcap_servers::Kind;

use crate::fake::{Answer, Fake, KEY, STOP, filler, request};

/// An event for each token. The last gives the reason, if there is one.
pub fn events(tokens: &[Token], reason: Option<&str>) -> Vec<Value> {
    let event =
        |ids: &[Token], reason| json!({"choices": [{"token_ids": ids, "finish_reason": reason}]});
    let (most, last) = tokens.split_at(tokens.len().saturating_sub(1));
    most.chunks(1).map(|ids| event(ids, None)).chain([event(last, reason)]).collect()
}

fn completion(tokens: &[Token], reason: &str) -> Answer {
    (200, events(tokens, Some(reason)).into())
}

pub fn sound(body: &Value) -> Answer {
    completion(&filler(&body["max_tokens"]), "length")
}

/// A vLLM that passes the first check, and then gives one answer.
pub fn vllm_that_gives(answer: Answer) -> Fake {
    Fake::new(Kind::Vllm, move |call, body| if call == 0 { sound(body) } else { answer.clone() })
}

#[test]
fn an_outage_is_waited_out_and_the_call_is_made_again_unchanged() {
    let fake = Fake::new(Kind::Vllm, |call, body| match call {
        1..=3 => ([503, 429, 500][call - 1], json!({})),
        _ => sound(body),
    });
    assert_eq!(fake.sample(10).unwrap(), [5; 10]);
    assert_eq!(fake.calls()[1], fake.calls()[4]);
}

#[test]
fn a_server_that_stays_away_or_keeps_failing_is_an_error_that_may_heal() {
    for (status, message) in [(503, "no answer in 0 s"), (500, "500")] {
        let mut fake = vllm_that_gives((status, json!({})));
        fake.options.start_deadline = Duration::ZERO;
        let error = fake.sample(10).unwrap_err();
        assert!(!is_permanent(&error) && format!("{error:#}").contains(message), "{error:#}");
    }
}

#[test]
fn a_server_that_stops_short_is_an_error_whatever_reason_it_gives() {
    for reason in ["length", "stop", "abort"] {
        for tokens in [&[][..], &[5; 9]] {
            let error = vllm_that_gives(completion(tokens, reason)).sample(10).unwrap_err();
            assert!(format!("{error:#}").contains("stopped short"), "{error:#}");
        }
    }
}

#[test]
fn tokens_past_a_stop_or_past_the_limit_are_dropped() {
    assert_eq!(vllm_that_gives(completion(&[5, STOP, 5], "length")).sample(3).unwrap(), [5, STOP]);
    assert_eq!(vllm_that_gives(completion(&[5, 5, STOP], "stop")).sample(2).unwrap(), [5, 5]);
}

#[test]
fn a_server_that_returns_no_ids_is_refused_before_sampling() {
    let fake = Fake::new(Kind::Vllm, |_, _| {
        (200, json!({"choices": [{"text": "a", "finish_reason": "length"}]}))
    });
    assert!(fake.refusal(10).contains("no token ids"));
    assert_eq!(fake.calls().len(), 1);
}

#[test]
fn a_refusal_is_not_retried_and_never_repeats_the_key() {
    for status in [400, 401, 403, 404] {
        let fake = vllm_that_gives((status, json!({"error": format!("bad key {KEY}")})));
        let message = fake.refusal(10);
        assert!(message.contains(&status.to_string()) && !message.contains(KEY), "{message}");
        assert_eq!(fake.calls().len(), 2);
    }
}

#[test]
fn a_password_in_the_address_stays_out_of_errors() {
    let mut fake = vllm_that_gives((400, json!({})));
    fake.options.url = fake.options.url.replace("://", "://me:hunter2@");
    assert!(!fake.refusal(10).contains("hunter2"));
}

#[test]
fn a_full_context_that_looks_like_our_limit_is_an_error() {
    let fake = Fake::new(Kind::Llamacpp, |call, body| {
        let (tokens, count) = (filler(&body["n_predict"]), &body["n_predict"]);
        (
            200,
            json!({"tokens": tokens, "tokens_predicted": count, "stop_type": "limit", "truncated": call > 0}),
        )
    });
    assert!(fake.refusal(10).contains("context is full"));
}

#[test]
fn a_cancelled_request_is_never_reported() {
    let fake = vllm_that_gives((503, json!({})));
    let mut engine = fake.connect().unwrap();
    engine.submit(request(600));
    assert_eq!(engine.step().unwrap(), []);
    engine.cancel(1);
    assert_eq!(engine.drain().unwrap(), []);
    assert!(engine.has_room());
}

#[test]
fn a_server_that_comes_to_serve_other_weights_is_noticed() {
    let llamacpp =
        json!({"tokens": [5], "tokens_predicted": 1, "stop_type": "limit", "truncated": false});
    let vllm = json!({"choices": [{"token_ids": [5], "finish_reason": "length"}]});
    for (kind, reply) in [(Kind::Llamacpp, llamacpp), (Kind::Vllm, vllm)] {
        let fake = Fake::new(kind, move |_, _| (200, reply.clone()));
        let mut engine = fake.connect().unwrap();
        engine.confirm().unwrap();
        *fake.weights.lock().unwrap() = "/checkpoints/tuned";
        let error = engine.confirm().unwrap_err();
        assert!(
            is_permanent(&error) && error.to_string().contains("/checkpoints/tuned"),
            "{error}"
        );
    }
}
