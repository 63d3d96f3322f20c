mod spending;

use serde_json::json;
use thinkcap_crds::{
    CampaignSpec, CampaignStatus, CellState, Packing, Phase, Purchase, condition, limit,
};

use super::*;
use crate::{Design, Freeze, Response, Summary};

const ITEMS: u32 = 50;

/// A campaign whose workers are arithmetic. Item `i` of `hungry` thinks for `10 + 20 i` tokens, and
/// of `short` for `i`. A trace is right once it has ended.
struct World {
    spec: CampaignSpec,
    results: Results,
    spend: Spend,
    freeze: Option<Freeze>,
    status: Option<CampaignStatus>,
    ran: Vec<Task>,
    /// Version 2 of the graders also takes every tenth item for right.
    grader: u32,
}

fn response(benchmark: &str, item: u32, budget: u32) -> Response {
    let length = if benchmark == "hungry" { 10 + 20 * item } else { item };
    let (thinking_tokens, hit_cap) = (length.min(budget), length >= budget);
    let digest = u128::from(item * 10_000 + thinking_tokens);
    Response {
        sample: 0,
        thinking_tokens,
        hit_cap,
        correct: !hit_cap,
        answered: true,
        faithful: true,
        digest,
    }
}

fn model_pin() -> ModelPin {
    ModelPin {
        revision: Some("0".repeat(40)),
        weights: "1".repeat(64),
        tokenizer: "2".repeat(64),
        ..ModelPin::default()
    }
}

fn benchmark_pin() -> BenchmarkPin {
    BenchmarkPin { sha256: "3".repeat(64), items: ITEMS.into(), seeds: 1, options: None }
}

impl World {
    fn new(purchase: Purchase) -> Self {
        let spec = json!({
            "models": [{"name": "m", "source": "org/m"}],
            "benchmarks": [{"name": "hungry", "source": "h"}, {"name": "short", "source": "s"}],
            "budgets": {"probe": [0, 16, 32, 64, 128], "targets": [256, 512]},
            "purchase": purchase,
        });
        let (results, spend, ran) = Default::default();
        Self {
            spec: serde_json::from_value(spec).unwrap(),
            results,
            spend,
            freeze: None,
            status: None,
            ran,
            grader: 1,
        }
    }

    fn campaign(&self) -> Campaign<'_> {
        Campaign {
            spec: &self.spec,
            results: &self.results,
            spend: &self.spend,
            freeze: self.freeze.as_ref(),
            frozen_in_status: self
                .status
                .as_ref()
                .is_some_and(|s| s.holds(condition::FORECAST_FROZEN)),
            platform: Platform::Cluster,
        }
    }

    fn report(&self, task: &Task, shard: u32) -> Report {
        let stored = Stored::default();
        match &task.work {
            Work::Prepare { .. } => Report::Prepared {
                earlier: Earlier::default(),
                size: None,
                model: model_pin(),
                grader: self.grader,
                benchmarks: vec![(benchmark_pin(), stored); 2],
            },
            Work::Cells { pair, budgets, .. } => {
                let is_stored = |budget| budgets.contains(&budget);
                let stored =
                    Stored { budgets: Stored::mask(&self.spec.budgets, is_stored), ..stored };
                let summary = |&budget: &u32| {
                    let mut summary = Summary::default();
                    for item in (shard..ITEMS).step_by(task.shards as usize) {
                        let at = |budget| {
                            let response = response(&pair.benchmark, item, budget);
                            let correct = response.correct || (self.grader == 2 && item % 10 == 9);
                            [Response { correct, ..response }]
                        };
                        let lower: Vec<_> = Design::of(&self.spec)
                            .compared_with(budget)
                            .into_iter()
                            .map(at)
                            .collect();
                        summary.add_item(
                            &at(budget),
                            &lower.iter().map(|one| &one[..]).collect::<Vec<_>>(),
                        );
                    }
                    summary
                };
                Report::Measured {
                    summaries: budgets.iter().map(summary).collect(),
                    stored,
                    grader: self.grader,
                }
            }
            Work::Publish { .. } => Report::Published,
            Work::Scout { .. } | Work::Model { .. } => {
                unreachable!("these campaigns neither scout nor pack")
            }
        }
    }

    fn finish(&mut self, task: &Task) {
        let reports: Vec<_> = (0..task.shards).map(|shard| self.report(task, shard)).collect();
        self.results.record(&self.spec, task, &reports).unwrap();
        self.spend.charge(task, 3600.0 * f64::from(task.gpus(&self.spec)));
        self.ran.push(task.clone());
    }

    /// Runs until nothing is left to do, or until the next task passes the test.
    fn run_until(&mut self, stops: impl Fn(&Task) -> bool) -> Plan {
        loop {
            let plan = self.campaign().plan();
            let now = jiff::Timestamp::from_second(self.ran.len() as i64).unwrap();
            self.status =
                Some(self.campaign().status(&plan, &Activity::idle(now), self.status.as_ref()));
            match plan {
                Plan::Freeze(freeze) => self.freeze = Some(*freeze),
                Plan::Run(ref tasks) if !tasks.iter().any(&stops) => {
                    tasks.iter().for_each(|t| self.finish(t))
                }
                plan => return plan,
            }
        }
    }

    fn run(&mut self) -> CampaignStatus {
        self.run_until(|_| false);
        self.status.clone().unwrap()
    }

    fn budgets_run(&self, benchmark: &str) -> Vec<&[u32]> {
        let cells = self.ran.iter().filter_map(Task::cells);
        cells.filter(|(pair, _)| pair.benchmark == benchmark).map(|(_, budgets)| budgets).collect()
    }
}

#[test]
fn cells_run_in_budget_order_and_those_above_one_with_no_cap_hits_are_filled_in() {
    let mut world = World::new(Purchase::Rule);
    let status = world.run();
    assert_eq!(world.budgets_run("hungry"), [[0], [16], [32], [64], [128], [256], [512]]);
    assert_eq!(world.budgets_run("short"), [[0], [16], [32], [64]]);
    assert_eq!((status.phase, &*status.progress), (Phase::Complete, "14/14"));
    assert_eq!(status.verdict.as_deref(), Some("2 Buy, 2 Skip"));
    assert_eq!((status.usage.gpu_hours, status.cells[13].gpu_hours), (11.0, Some(0.0)));
}

#[test]
fn stage_packing_and_shards_give_the_same_freeze_in_fewer_tasks() {
    let (mut cells, mut stages) = (World::new(Purchase::Rule), World::new(Purchase::Rule));
    (stages.spec.execution.packing, stages.spec.execution.shards) = (Some(Packing::Stage), 3);
    let (by_cell, by_stage) = (cells.run(), stages.run());
    assert_eq!(stages.budgets_run("hungry"), [&[0, 16, 32, 64, 128][..], &[256, 512]]);
    assert_eq!(by_cell.freeze.unwrap().sha256, by_stage.freeze.unwrap().sha256);
    let hours: f64 = by_stage.cells.iter().filter_map(|cell| cell.gpu_hours).sum();
    assert!((hours - by_stage.usage.gpu_hours).abs() < 1e-4);
}

#[test]
fn the_gate_needs_both_the_stored_copy_and_the_stored_condition() {
    let mut world = World::new(Purchase::All);
    let publish = world.run_until(|task| task.stage() == "freeze").tasks()[0].clone();
    let forged = Campaign { frozen_in_status: true, ..world.campaign() };
    assert_eq!(forged.plan().tasks(), std::slice::from_ref(&publish));
    world.finish(&publish);
    assert!(matches!(world.campaign().plan(), Plan::Run(tasks) if tasks.is_empty()));
    let target = world.run_until(|task| task.stage() == "target").tasks()[0].clone();
    assert_eq!(target.gate(), Some(world.freeze.unwrap().sha256()));
}

#[test]
fn a_status_in_which_nothing_changed_equals_the_one_before() {
    let mut world = World::new(Purchase::Rule);
    let before = world.run();
    let later = Activity::idle(jiff::Timestamp::MAX);
    assert_eq!(world.campaign().status(&Plan::Done, &later, Some(&before)), before);
}

#[test]
fn a_cell_whose_cap_was_not_exact_stops_the_campaign() {
    let mut world = World::new(Purchase::All);
    let task = world.run_until(|task| task.stage() == "probe").tasks()[0].clone();
    let mut summary = Summary::default();
    for item in 0..ITEMS {
        summary.add_item(&[Response { faithful: item > 0, ..response("hungry", item, 0) }], &[]);
    }
    let report =
        Report::Measured { summaries: vec![summary], stored: Stored::default(), grader: 1 };
    world.results.record(&world.spec, &task, &[report]).unwrap();
    let status = world.run();
    assert_eq!((status.phase, status.cells[0].cap_fidelity), (Phase::Stalled, Some(0.98)));
    assert!(status.conditions[5].message.starts_with("m on hungry at 0:"));
}

#[test]
fn reports_that_miss_items_or_shards_are_refused_and_repeats_change_nothing() {
    let mut world = World::new(Purchase::All);
    world.spec.execution.shards = 2;
    let task = world.run_until(|task| task.stage() == "probe").tasks()[0].clone();
    let half = [world.report(&task, 0)];
    assert_eq!(world.results.record(&world.spec, &task, &half), Err(ReportError::Mismatch));
    let alone = world.results.record(&world.spec, &Task { shards: 1, ..task }, &half);
    assert_eq!(alone, Err(ReportError::NotWhole { budget: 0, found: 25, expected: 50 }));

    world.run();
    let settled = world.results.clone();
    world.ran.clone().iter().rev().for_each(|task| world.finish(task));
    assert_eq!(world.results, settled);
}

#[test]
fn a_lost_report_is_read_back_with_no_gpu() {
    let mut world = World::new(Purchase::All);
    let task = world.run_until(|task| task.stage() == "probe").tasks()[0].clone();
    world.results.presume_stored(&world.spec, &task);
    let again = world.campaign().plan().tasks()[0].clone();
    assert_eq!((&again.work, again.gpus(&world.spec), task.gpus(&world.spec)), (&task.work, 0, 1));
}

#[test]
fn a_freeze_of_another_experiment_opens_nothing() {
    let mut world = World::new(Purchase::None);
    world.run();
    (world.spec.seed, world.spec.purchase) = (1, Purchase::All);
    assert!(matches!(
        world.campaign().plan(),
        Plan::Hold(Hold::Stalled { reason: "FreezeMismatch", .. })
    ));
}

#[test]
fn the_schedule_keeps_to_its_places_and_to_one_task_for_each_pair() {
    let mut world = World::new(Purchase::All);
    let plan = world.run_until(|task| task.stage() == "probe");
    let (first, second) = plan.tasks().split_at(1);
    assert_eq!(schedule(&plan, &[], &[], 1).start, first);
    assert_eq!(schedule(&plan, &[], first, 1).start, second);
    let outdated = vec![Task { shards: 9, ..first[0].clone() }];
    assert_eq!(
        schedule(&plan, &outdated, &[], 8),
        Schedule { start: second.into(), stop: outdated }
    );
}

#[test]
fn ungraded_answers_get_a_task_that_takes_no_gpu_and_no_place_and_is_never_sampled_again() {
    let mut world = World::new(Purchase::All);
    let sampling = world.run_until(|task| task.stage() == "probe").tasks().to_vec();
    let reports = vec![Report::Ungraded { stored: Stored::default() }; sampling[0].shards as usize];
    world.results.record(&world.spec, &sampling[0], &reports).unwrap();
    let plan = world.campaign().plan();
    let grading = plan.tasks()[0].clone();
    assert_eq!(
        (grading.stage(), grading.gpus(&world.spec), &grading.work),
        ("grade", 0, &sampling[0].work)
    );
    assert_eq!(schedule(&plan, &[], &[], 1).start, [sampling[1].clone(), grading.clone()]);
    let gone = world.results.record(
        &world.spec,
        &Task { shards: 1, ..grading.clone() },
        &[Report::Unsampled],
    );
    assert_eq!(gone, Err(ReportError::Gone));
    assert_eq!(world.campaign().plan().tasks()[0], grading);
}

#[test]
fn the_largest_prepare_report_fits_a_termination_message() {
    let pin = BenchmarkPin {
        items: 10_000_000,
        seeds: limit::SEEDS,
        options: Some(26),
        ..benchmark_pin()
    };
    let stored = Stored {
        budgets: u32::MAX,
        beyond: false,
        sampled: 999_999_999_999,
        accepted: 999_999_999_999,
    };
    let benchmarks = vec![(pin, stored); limit::BENCHMARKS];
    let earlier = Earlier { frozen: Some(jiff::Timestamp::UNIX_EPOCH), spent: [u32::MAX; 2] };
    let size = Some(ModelSize { context: 1 << 20, weight_bytes: 1 << 40 });
    let report = Report::Prepared { size, model: model_pin(), grader: 1000, benchmarks, earlier };
    let bytes = serde_json::to_vec(&report).unwrap().len();
    assert!(bytes <= 4096, "{bytes}");
}

#[test]
fn a_campaigns_folder_follows_its_experiment_and_nothing_else() {
    let mut spec = World::new(Purchase::None).spec;
    assert_eq!(campaign_folder("c", &spec), "c-8f1c8d5bb59cafe1");
    (spec.purchase, spec.execution.shards, spec.models[0].gpus) = (Purchase::All, 4, Some(0));
    assert_eq!(campaign_folder("c", &spec), "c-8f1c8d5bb59cafe1");
    spec.rule.saturation = 0.8;
    assert_ne!(campaign_folder("c", &spec), "c-8f1c8d5bb59cafe1");
}

#[test]
fn newer_graders_regrade_every_cell_with_no_gpu_and_leave_the_freeze_as_it_was() {
    let mut world = World::new(Purchase::All);
    let last = world.run_until(|task| task.cells().is_some_and(|(_, budgets)| budgets == [512]));
    let before = world.status.clone().unwrap();
    world.grader = 2;
    world.finish(&last.tasks()[0]);
    world.ran.clear();
    let after = world.run();
    assert!(world.ran.iter().all(|task| !task.samples), "{:?}", world.ran);

    let mut fresh = World { grader: 2, ..World::new(Purchase::All) };
    let fresh = fresh.run();
    assert_eq!(after.clone().without_spend().cells, fresh.clone().without_spend().cells);
    assert_ne!(after.cells[4].accuracy, before.cells[4].accuracy);
    assert_eq!((after.phase, &after.freeze), (Phase::Complete, &before.freeze));
    let [after, before, fresh] =
        [after, before, fresh].map(|status| status.findings.decisions[0].clone());
    assert_eq!((after.measured_gain, after.ceiling), (fresh.measured_gain, fresh.ceiling));
    assert_eq!((after.curve, after.survival), (before.curve, before.survival));
    assert_ne!(after.curve, fresh.curve);
}

#[test]
fn a_late_report_from_earlier_graders_is_graded_again() {
    let mut world = World { grader: 2, ..World::new(Purchase::All) };
    let target = world.run_until(|task| task.stage() == "target").tasks()[0].clone();
    world.grader = 1;
    world.finish(&target);
    assert_eq!(world.campaign().plan().tasks(), [Task::without_gpu(target.work)]);
}

#[test]
fn a_failure_is_retried_three_times_a_shard_and_a_permanent_one_never() {
    let mut world = World::new(Purchase::All);
    world.spec.execution.shards = 2;
    let task = world.run_until(|task| task.samples).tasks()[0].clone();
    let cases = [(6, false), (7, false), (1, true)];
    assert_eq!(cases.map(|(n, permanent)| is_given_up(&task, n, permanent)), [false, true, true]);

    world.results.presume_stored(&world.spec, &task);
    let read = world.campaign().plan().tasks()[0].clone();
    world.results.record(&world.spec, &read, &[Report::Unsampled]).unwrap();
    assert_eq!((read.samples, &world.campaign().plan().tasks()[0]), (false, &task));
}
