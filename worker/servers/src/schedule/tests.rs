use thinkcap_engine::Sampling;

use super::*;

const STOP: Token = 0;
const ROOMY: Limits = Limits { context: 4096, cache: None, slots: None };

fn thinking(id: RequestId, context: usize) -> Request {
    let sampling = Sampling { temperature: 1.0, top_p: 1.0, top_k: 0 };
    Request {
        id,
        context: vec![id as Token; context],
        max_new: 1000,
        stop: [STOP].into(),
        sampling,
        stream: id,
        prompt_length: 0,
        brief: false,
    }
}

fn schedule(limits: Limits, requests: impl IntoIterator<Item = Request>) -> Schedule {
    let mut schedule = Schedule::new(limits);
    requests.into_iter().for_each(|request| schedule.submit(request));
    schedule
}

fn sent(schedule: &mut Schedule) -> Vec<RequestId> {
    schedule.dispatch().iter().map(|(id, _)| *id).collect()
}

fn reported_after(
    schedule: &mut Schedule,
    id: RequestId,
    tokens: &[Token],
) -> Vec<(RequestId, bool)> {
    schedule.receive(id, tokens.to_vec(), Duration::ZERO);
    schedule.release().iter().map(|progress| (progress.id, progress.finished)).collect()
}

#[test]
fn a_chunk_that_stops_early_is_reported_only_with_its_peers() {
    let mut schedule = schedule(ROOMY, [thinking(1, 1), thinking(2, 1)]);
    assert_eq!(sent(&mut schedule), [1, 2]);
    schedule.submit(thinking(3, 1));
    assert_eq!(sent(&mut schedule), [3]);

    assert_eq!(reported_after(&mut schedule, 1, &[5, STOP]), []);
    assert_eq!(reported_after(&mut schedule, 2, &[5; 256]), [(1, true), (2, false)]);
}

#[test]
fn a_short_chunk_and_an_answer_do_not_wait_for_a_long_chunk() {
    let requests = [
        thinking(1, 1),
        Request { max_new: 2, ..thinking(2, 1) },
        Request { brief: true, ..thinking(3, 1) },
    ];
    let mut schedule = schedule(ROOMY, requests);
    let lengths: Vec<u32> = schedule.dispatch().iter().map(|(_, chunk)| chunk.max_new).collect();
    assert_eq!(lengths, [8, 256, 2]);
    assert_eq!(reported_after(&mut schedule, 3, &[5; 8]), [(3, false)]);
    assert_eq!(reported_after(&mut schedule, 2, &[5; 2]), [(2, true)]);
}

#[test]
fn when_the_cache_is_short_answers_go_first_and_then_the_longest_traces() {
    let requests = [
        thinking(1, 10),
        thinking(2, 600),
        thinking(3, 500),
        Request { brief: true, ..thinking(4, 100) },
    ];
    let mut schedule = schedule(Limits { cache: Some(1700), ..ROOMY }, requests);
    assert_eq!(sent(&mut schedule), [4, 2, 3]);
    assert!(!schedule.has_room());
    assert_eq!(sent(&mut schedule), [0; 0]);
    schedule.cancel(2);
    assert_eq!(sent(&mut schedule), [1]);
}

#[test]
fn a_request_larger_than_our_share_of_the_cache_runs_alone() {
    let mut schedule =
        schedule(Limits { cache: Some(100), ..ROOMY }, [thinking(1, 90), thinking(2, 80)]);
    assert_eq!(sent(&mut schedule), [1]);
}

#[test]
fn on_a_server_with_slots_a_trace_goes_on_once_its_answer_has_left_the_slot() {
    let answer = Request { id: 9, brief: true, ..thinking(1, 310) };
    let requests = [thinking(1, 300), answer, thinking(2, 10), thinking(3, 5)];
    let mut schedule = schedule(Limits { slots: Some(2), ..ROOMY }, requests);
    assert_eq!(sent(&mut schedule), [9, 2]);
    assert_eq!(reported_after(&mut schedule, 9, &[STOP]), [(9, true)]);
    assert_eq!(sent(&mut schedule), [1]);
}

#[test]
fn slots_that_overflow_a_shared_context_take_turns_and_a_second_overflow_is_final() {
    let mut schedule =
        schedule(Limits { slots: Some(4), ..ROOMY }, [thinking(1, 3000), thinking(2, 2000)]);
    assert_eq!(sent(&mut schedule), [1, 2]);
    assert!(schedule.overflowed(2) && schedule.overflowed(1));
    assert_eq!(sent(&mut schedule), [1]);
    assert!(!schedule.overflowed(1));
}

#[test]
fn answers_take_no_seats_but_are_bounded_too() {
    let admitted = |brief| {
        let mut schedule = Schedule::new(ROOMY);
        (0..).find(|&id| {
            schedule.submit(Request { brief, ..thinking(id, 1) });
            !schedule.has_room()
        })
    };
    assert_eq!((admitted(false), admitted(true)), (Some(31), Some(255)));
}
