//! Streams that are long, that break, and that go quiet.

use std::time::Duration;

use serde_json::{Value, json};
use thinkcap_engine::{Engine, Request, Token};
use thinkcap_error::is_permanent;
use thinkcap_servers::Kind;

use crate::fake::{Answer, Fake, HANG, request};
use crate::faults::{events, sound, vllm_that_gives};

/// Some tokens, and then `rest` in the place of a last event.
fn unfinished(tokens: &[Token], rest: Option<Value>) -> Answer {
    (200, events(tokens, None).into_iter().chain(rest).collect())
}

fn ids_in(call: &Value) -> usize {
    call["prompt"].as_array().unwrap().len()
}

/// As the runner does it: at each budget, a forced answer and the thinking to the next.
#[test]
fn a_trace_of_30_000_tokens_sends_under_six_ids_for_each() {
    let fake = Fake::new(Kind::Vllm, |_, body| sound(body));
    let (mut engine, mut context, mut ids) = (fake.connect().unwrap(), vec![7; 200], 0..);
    for budget in [512, 1024, 2048, 4096, 8192, 16_384, 30_000] {
        for brief in [false, true] {
            let max_new = if brief { 8 } else { (200 + budget - context.len()) as u32 };
            let id = ids.next().unwrap();
            engine.submit(Request { id, context: context.clone(), brief, ..request(max_new) });
            let mut finished = false;
            while !finished {
                for progress in engine.step().unwrap() {
                    context.extend(progress.tokens.iter().filter(|_| !brief));
                    finished = progress.finished;
                }
            }
        }
    }
    let sent: usize = fake.calls().iter().map(ids_in).sum();
    assert_eq!((context.len(), sent), (30_200, 97_314));
}

#[test]
fn a_stream_that_breaks_or_goes_quiet_is_continued_from_its_last_token_with_a_new_seed() {
    for rest in [None, Some(json!({"error": {"code": 500}})), Some(HANG.into())] {
        let mut fake = Fake::new(Kind::Vllm, move |call, body| match call {
            1 => unfinished(&[3, 4], rest.clone()),
            _ => sound(body),
        });
        fake.options.quiet = Duration::from_secs(2);
        assert_eq!(fake.sample(4).unwrap(), [3, 4, 5, 5]);
        let calls = fake.calls();
        assert_eq!((&calls[2]["prompt"], &calls[2]["max_tokens"]), (&json!([7, 3, 4]), &json!(2)));
        assert_ne!(calls[1]["seed"], calls[2]["seed"]);
    }
}

#[test]
fn a_server_that_stays_quiet_or_keeps_breaking_is_an_error_that_may_heal() {
    for (events, message, calls) in
        [(json!([HANG]), "no token for 2 s", 3), (json!([]), "broke", 6)]
    {
        let mut fake = vllm_that_gives((200, events));
        fake.options.quiet = Duration::from_secs(2);
        let error = fake.sample(4).unwrap_err();
        assert!(!is_permanent(&error) && format!("{error:#}").contains(message), "{error:#}");
        assert_eq!(fake.calls().len(), calls);
    }
}

/// Were a stop reported any sooner than another token, a kill would lose only the traces that went
/// on, and give them a second chance to stop.
#[test]
fn tokens_are_reported_as_they_come_and_not_when_their_request_ends() {
    let fake = vllm_that_gives(unfinished(&[3, 4, 5], Some(HANG.into())));
    let (mut engine, mut tokens) = (fake.connect().unwrap(), Vec::new());
    engine.submit(request(600));
    while tokens.len() < 3 {
        tokens.extend(engine.step().unwrap().into_iter().flat_map(|progress| progress.tokens));
    }
    assert_eq!((tokens, engine.drain().unwrap(), fake.calls().len()), (vec![3, 4, 5], vec![], 2));
}

#[test]
fn the_tokens_before_a_failure_are_kept() {
    let fake = vllm_that_gives(unfinished(&[3, 4], Some(json!({"error": {"code": 400}}))));
    let (mut engine, mut progress) = (fake.connect().unwrap(), Vec::new());
    engine.submit(request(600));
    while let Ok(more) = engine.step() {
        progress.extend(more);
    }
    progress.extend(engine.drain().unwrap());
    assert_eq!(progress.into_iter().flat_map(|one| one.tokens).collect::<Vec<_>>(), [3, 4]);
}
