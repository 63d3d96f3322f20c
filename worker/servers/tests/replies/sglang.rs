//! The replies follow SGLang's documentation and the source of its version 1.0.1.

use serde_json::{Value, json};
use thinkcap_engine::{Engine, Token};
use thinkcap_servers::Kind;

use crate::fake::{Answer, Fake, STOP, filler};

fn generation(body: &Value, ids: &[Token], new: usize, finish_reason: Value) -> Answer {
    let prompt = body["input_ids"].as_array().unwrap().len();
    let meta_info =
        json!({"prompt_tokens": prompt, "completion_tokens": new, "finish_reason": finish_reason});
    (200, json!({"text": "", "output_ids": ids, "meta_info": meta_info}))
}

fn sound(body: &Value) -> Answer {
    let ids = filler(&body["sampling_params"]["max_new_tokens"]);
    generation(body, &ids, ids.len(), json!({"type": "length", "length": ids.len()}))
}

/// A server that is sound but for the first call after the check.
fn sglang_that_gives(ids: &'static [Token], new: usize, reason: Value) -> Fake {
    Fake::new(Kind::Sglang, move |call, body| match call {
        1 => generation(body, ids, new, reason.clone()),
        _ => sound(body),
    })
}

#[test]
fn it_is_sent_ids_a_seed_and_its_own_way_to_turn_top_k_off() {
    let fake = Fake::new(Kind::Sglang, |_, body| sound(body));
    assert_eq!(fake.sample(3).unwrap(), [5; 3]);
    let call = &fake.calls()[1];
    let params = &call["sampling_params"];
    assert_eq!(call["input_ids"], json!([7]));
    assert_eq!((&params["top_k"], &params["stop_token_ids"]), (&json!(-1), &json!([STOP])));
    assert!(params["sampling_seed"].is_u64());
}

#[test]
fn its_context_is_no_longer_than_its_cache_allows() {
    let mut fake = Fake::new(Kind::Sglang, |_, body| sound(body));
    assert_eq!(fake.connect().unwrap().context_length(), 2048);
    fake.options.longest = 2049;
    assert!(fake.refusal(1).contains("--context-length"));
}

#[test]
fn prompt_tokens_before_the_output_are_left_out() {
    let fake = sglang_that_gives(&[STOP, 7, 5, STOP], 2, json!({"type": "stop", "matched": STOP}));
    assert_eq!(fake.sample(9).unwrap(), [5, STOP]);
}

#[test]
fn events_may_hold_all_tokens_so_far_or_only_the_new_ones() {
    for incremental in [false, true] {
        let fake = Fake::new(Kind::Sglang, move |call, body| {
            let event = |(seen, count): (usize, usize)| {
                let ids = &[3, 4, 5, STOP][if incremental { seen } else { 0 }..count];
                let reason = (count == 4).then(|| json!({"type": "stop", "matched": STOP}));
                generation(body, ids, count, reason.into()).1
            };
            if call == 0 { sound(body) } else { (200, json!([(0, 1), (1, 3), (3, 4)].map(event))) }
        });
        assert_eq!(fake.sample(9).unwrap(), [3, 4, 5, STOP]);
    }
}

#[test]
fn an_end_token_that_is_not_ours_ends_nothing() {
    let fake = sglang_that_gives(&[5, 0], 2, json!({"type": "stop", "matched": 0}));
    assert_eq!(fake.sample(4).unwrap(), [5, 0, 5, 5]);
}

#[test]
fn a_silent_clamp_or_a_trimmed_stop_token_is_an_error() {
    assert!(
        sglang_that_gives(&[5, 5], 2, json!({"type": "length", "length": 2}))
            .refusal(4)
            .contains("stopped short")
    );
    assert!(
        sglang_that_gives(&[5, 5], 2, json!({"type": "stop", "matched": STOP}))
            .refusal(4)
            .contains("stopped short")
    );
    assert!(
        sglang_that_gives(&[5, 5], 3, json!({"type": "stop", "matched": STOP}))
            .refusal(4)
            .contains("ids")
    );
}

#[test]
fn an_abort_is_an_error_even_with_all_its_tokens() {
    let fake = sglang_that_gives(
        &[5, 5],
        2,
        json!({"type": "abort", "message": "Aborted", "status_code": null}),
    );
    assert!(format!("{:#}", fake.sample(2).unwrap_err()).contains("Aborted"));
}
