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

fn opened(schedule: &mut Schedule) -> Vec<RequestId> {
    schedule.dispatch().iter().map(|request| request.id).collect()
}

fn answer(id: RequestId, trace: RequestId, context: usize) -> Request {
    Request { id, brief: true, max_new: 16, ..thinking(trace, context) }
}

#[test]
fn answers_go_first_and_then_the_longest_while_the_cache_has_room_for_them_to_grow() {
    let limits = Limits { cache: Some(4000), ..ROOMY };
    let requests = [thinking(1, 100), thinking(2, 900), thinking(3, 500), answer(4, 4, 3000)];
    let schedule = &mut schedule(limits, requests);
    assert_eq!(opened(schedule), [4, 2, 3]);
    assert!(opened(schedule).is_empty() && !schedule.has_room());
    schedule.submit(answer(5, 5, 3000));
    assert_eq!(opened(schedule), [5]);
    schedule.remove(2);
    assert_eq!(opened(schedule), [1]);
}

#[test]
fn the_shortest_stream_pauses_when_the_cache_is_outgrown_and_goes_on_from_its_last_token() {
    let long = |id| Request { max_new: 4000, ..thinking(id, 10) };
    let schedule = &mut schedule(Limits { cache: Some(4000), ..ROOMY }, [long(1), long(2)]);
    assert_eq!(opened(schedule), [1, 2]);
    schedule.receive(1, &[5; 1700]);
    schedule.receive(2, &[5; 1800]);
    assert!(schedule.pause().is_empty());
    schedule.receive(2, &[5; 100]);
    assert_eq!(schedule.pause(), [1]);
    assert!(opened(schedule).is_empty());
    schedule.remove(2);
    let request = schedule.dispatch().remove(0);
    assert_eq!((request.context.len(), request.max_new), (1710, 2300));
}

#[test]
fn in_slots_a_trace_waits_for_its_answer() {
    let limits = Limits { slots: Some(2), ..ROOMY };
    let schedule = &mut schedule(limits, [thinking(1, 300), answer(9, 1, 310)]);
    assert_eq!(opened(schedule), [9]);
    schedule.remove(9);
    assert_eq!(opened(schedule), [1]);
}

#[test]
fn slots_that_overflow_take_turns_and_a_second_overflow_is_final() {
    let limits = Limits { context: 2000, cache: None, slots: Some(2) };
    let schedule = &mut schedule(limits, [thinking(1, 10), thinking(2, 10)]);
    assert_eq!(opened(schedule), [1, 2]);
    assert!(schedule.overflowed(1) && schedule.overflowed(2));
    assert_eq!(opened(schedule), [1]);
    assert!(!schedule.overflowed(1));
}

#[test]
fn no_trace_begins_while_many_wait_for_their_first_token() {
    let schedule = &mut schedule(ROOMY, (0..MOST_UNHEARD as u64).map(|id| thinking(id, 1)));
    assert!(!schedule.has_room());
    schedule.receive(0, &[5]);
    assert!(schedule.has_room());
}
