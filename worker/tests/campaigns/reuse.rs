use thinkcap_crds::{Benchmark, CampaignStatus, CellState, GraderKind, Packing, Purchase, Traces};

use super::rig::{Rig, closes};

/// Twelve items of two seeds each, which end at every budget and beyond.
pub fn rig() -> Rig {
    let items: Vec<_> = (0..12).map(|item| vec![closes(item * 5), closes(70 - item * 3)]).collect();
    Rig::new(&items, &[0, 4, 8, 16], &[32, 64])
}

/// The thinking of `rig` up to a budget.
pub fn thinking_up_to(budget: u64) -> u64 {
    (0..12).map(|item| budget.min(item * 5) + budget.min(70 - item * 3)).sum()
}

fn blind(status: &CampaignStatus) -> bool {
    status.findings.decisions[0].blind == Some(true)
}

#[test]
fn each_thinking_token_is_sampled_once_and_counted() {
    let rig = rig();
    let status = rig.run().unwrap();
    assert_eq!(rig.thinking_sampled(), thinking_up_to(64));
    assert_eq!(status.usage.generated_thinking_tokens, thinking_up_to(64));
    let below: u64 = [4, 8, 16, 32].map(thinking_up_to).iter().sum();
    assert_eq!(status.usage.reused_thinking_tokens, below);
}

#[test]
fn independent_traces_are_sampled_for_every_cell() {
    let mut rig = rig();
    rig.spec.traces = Traces::Independent;
    rig.spec.benchmarks[0].seeds = Some(1);
    rig.script
        .notes
        .lock()
        .unwrap()
        .unassigned
        .values_mut()
        .for_each(|all| *all = vec![closes(40)]);
    rig.run().unwrap();
    assert_eq!(rig.thinking_sampled(), 12 * (4 + 8 + 16 + 32 + 40));
}

#[test]
fn packing_and_sharding_change_neither_the_status_nor_the_freeze() {
    let whole = rig().run().unwrap();
    let mut split = rig();
    (split.spec.execution.packing, split.spec.execution.shards) = (Some(Packing::Cell), 5);
    assert_eq!(split.run().unwrap(), whole);
    assert_eq!(split.thinking_sampled(), thinking_up_to(64));
}

#[test]
fn a_campaign_that_lost_its_results_is_rebuilt_with_no_model_and_the_same_freeze() {
    let rig = rig();
    let first = rig.run().unwrap();
    let starts = rig.script.notes.lock().unwrap().starts;
    assert_eq!(rig.run().unwrap(), first);
    assert!(blind(&first));
    assert_eq!(rig.script.notes.lock().unwrap().starts, starts);
}

#[test]
fn a_second_campaign_pays_nothing_and_is_not_blind() {
    let mut rig = rig();
    let first = rig.run().unwrap();
    rig.name = "second".into();
    let second = rig.run().unwrap();
    assert_eq!(second.cells, first.cells);
    assert_eq!((second.usage.generated_thinking_tokens, blind(&second)), (0, false));
    assert_eq!(rig.thinking_sampled(), thinking_up_to(64));
    assert_eq!(second.findings.decisions[0].curve, first.findings.decisions[0].curve);
}

#[test]
fn other_budgets_and_more_items_continue_the_stored_traces() {
    let mut rig = rig();
    (rig.spec.benchmarks[0].limit, rig.spec.purchase) = (Some(5), Purchase::None);
    rig.run().unwrap();
    (rig.spec.benchmarks[0].limit, rig.spec.purchase) = (None, Purchase::All);
    (rig.spec.budgets.probe, rig.spec.budgets.targets) = (vec![3, 11, 20], vec![50]);
    assert!(blind(&rig.run().unwrap()));
    assert_eq!(rig.thinking_sampled(), thinking_up_to(50));
}

#[test]
fn another_grader_regrades_with_no_model_and_leaves_the_first_freeze_whole() {
    let first = rig();
    let status = first.run().unwrap();
    let starts = first.script.notes.lock().unwrap().starts;
    let mut second = first.clone();
    second.spec.benchmarks[0].grader = Some(GraderKind::Math);
    assert_eq!(second.run().unwrap().cells, status.cells);
    assert_eq!(first.script.notes.lock().unwrap().starts, starts);
    thinkcap_store::verify(&first.folder(), &first.spec, Some(&status)).unwrap();
}

#[test]
fn a_tolerance_regrades_and_a_system_message_samples_anew() {
    let mut rig = rig();
    std::fs::write(rig.dir.path().join("rounded.csv"), "question,answer\n#0#,7.05").unwrap();
    let benchmark = &mut rig.spec.benchmarks[0];
    (benchmark.source, benchmark.grader) = (Some("rounded.csv".into()), None);
    let mut run = |edit: fn(&mut Benchmark)| {
        edit(&mut rig.spec.benchmarks[0]);
        let status = rig.run().unwrap();
        (
            status.cells.iter().any(|cell| cell.accuracy > Some(0.0)),
            status.usage.generated_thinking_tokens > 0,
        )
    };
    assert_eq!(run(|_| {}), (false, true));
    assert_eq!(run(|benchmark| benchmark.tolerance = Some(0.01)), (true, false));
    assert!(run(|benchmark| benchmark.system = Some("Be brief.".into())).1);
}

#[test]
fn a_campaign_that_earlier_graders_began_keeps_its_items_when_they_are_read_otherwise() {
    let rig = rig();
    rig.prepare().unwrap();
    let pin = rig.dir.path().join("store").join(rig.folder().path("benchmarks/b.json").as_ref());
    std::fs::write(rig.dir.path().join("items.jsonl"), r#"{"question": "?", "answer": "['7']"}"#)
        .unwrap();
    assert!(rig.prepare().unwrap_err().to_string().contains("has changed"));
    let mut pinned: serde_json::Value =
        serde_json::from_slice(&std::fs::read(&pin).unwrap()).unwrap();
    pinned["graderVersion"] = 2.into();
    std::fs::write(&pin, pinned.to_string()).unwrap();
    rig.run().unwrap();
    assert_eq!(rig.thinking_sampled(), thinking_up_to(64));
}

#[test]
fn another_forced_close_takes_new_answers_and_no_new_thinking() {
    let mut rig = rig();
    rig.run().unwrap();
    rig.spec.models[0].thinking.forced_close = Some(r"</think>It is \boxed{".into());
    rig.run().unwrap();
    assert_eq!(rig.rows()[0].3, r"It is \boxed{0}");
    assert_eq!(rig.thinking_sampled(), thinking_up_to(64));
}

#[test]
fn another_seed_or_temperature_shares_nothing() {
    let mut rig = rig();
    rig.run().unwrap();
    rig.spec.seed = 1;
    rig.run().unwrap();
    rig.spec.models[0].sampling.temperature = Some(0.7);
    rig.run().unwrap();
    assert_eq!(rig.thinking_sampled(), 3 * thinking_up_to(64));
}

#[test]
fn purchase_none_samples_nothing_beyond_the_probe_top() {
    let mut rig = rig();
    rig.spec.purchase = Purchase::None;
    let status = rig.run().unwrap();
    assert_eq!(rig.script.notes.lock().unwrap().deepest, 16);
    assert_eq!(status.cells[4].state, CellState::Skipped);
}

#[test]
fn the_scouts_traces_are_part_of_the_purchase() {
    let items: Vec<_> = (0..150).map(|item| vec![closes(20 + item % 30); 2]).collect();
    let mut rig = Rig::new(&items, &[0, 4, 8, 16], &[32, 64]);
    (rig.spec.purchase, rig.spec.execution.shards) = (Purchase::Scout, 2);
    let status = rig.run().unwrap();
    let all: u64 = (0..150).map(|item| 2 * (20 + item % 30)).sum();
    let top = &status.findings.decisions[1];
    assert_eq!((top.measured_gain, rig.thinking_sampled()), (Some(1.0), all));
    assert!(top.scout.as_ref().unwrap().thinking_tokens < (all - 300 * 16) / 2);
}

#[test]
fn what_a_scout_samples_for_a_skip_is_generated_and_takes_nothing_from_what_was_reused() {
    let mut rig = Rig::new(&vec![vec![closes(500)]; 60], &[0, 4, 8, 16], &[64]);
    (rig.spec.purchase, rig.spec.rule.deltas) = (Purchase::Scout, vec![0.3]);
    let usage = rig.run().unwrap().usage;
    assert!(rig.thinking_sampled() > 60 * 16);
    assert_eq!(usage.generated_thinking_tokens, rig.thinking_sampled());
    assert_eq!(usage.reused_thinking_tokens, 60 * (4 + 8));
}
