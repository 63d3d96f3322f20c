//! The largest campaigns against the size limits of Kubernetes.

use itertools::{Itertools, iproduct};
use thinkcap_campaign::{Design, Evidence, Look, Purpose, Report, Sampled, Stored};
use thinkcap_crds::{CampaignStatus, Cell, CellState, limit};

use crate::played::capped;
use crate::traces::*;

/// A pair with every figure there can be, and about a thousand responses to a cell.
fn full(design: &Design) -> Evidence {
    let items = model(3, 31, 32, 0.6);
    let mut pair = measured(design, "", &items);
    pair.gpu_hours = pair.cells.keys().map(|&budget| (budget, 12.3456)).collect();
    let (capped, traces) =
        (capped(design, &items, "order"), pair.cells[&design.probe_top()].cap_hits() / 3);
    let looks = iproduct!([Purpose::Scout, Purpose::Estimate], &design.targets)
        .map(|(purpose, &budget)| capped.look(purpose, budget, traces, |_| true).unwrap());
    Evidence { holdout: true, looks: looks.collect(), ..pair }
}

fn cells(pair: &Evidence) -> impl Iterator<Item = Cell> {
    pair.cells.iter().map(|(&budget, summary)| {
        let (model, benchmark) = (pair.model.clone(), pair.benchmark.clone());
        let (state, gpu_hours) = (CellState::Complete, Some(pair.gpu_hours[&budget]));
        let mut cell = Cell { model, benchmark, budget, state, gpu_hours, ..Cell::default() };
        summary.fill(&mut cell);
        cell
    })
}

/// The bytes of the freeze and of the status of a thousand cells, with the most deltas that a cluster
/// allows them.
fn sizes(probe: usize, targets: usize, name_chars: usize) -> [usize; 2] {
    let deltas = (limit::CALLS / (limit::CELLS / (probe + targets) * targets)).min(limit::DELTAS);
    let design = Design {
        probe: (1..=probe as u32).map(|step| step * 21).collect(),
        targets: (1..=targets as u32).map(|step| step * 10_000).collect(),
        deltas: [0.02, 0.05, 0.15][..deltas].into(),
        ..design()
    };
    let (pair, name) = (full(&design), |number| format!("{number:0name_chars$}"));
    let named = |(b, m)| Evidence {
        model: name(m),
        benchmark: name(b),
        blind: Some(m > 0),
        ..pair.clone()
    };
    let grid = iproduct!(0..limit::BENCHMARKS, 0..limit::MODELS);
    let pairs = grid.take(limit::CELLS / (probe + targets)).map(named).collect_vec();
    let freeze = freeze(&design, &pairs);
    let findings = freeze.findings(&pairs);
    assert_eq!(findings.decisions[0].calls.len(), 4 * deltas);
    let cells = pairs.iter().flat_map(cells).collect();
    let status = CampaignStatus { cells, findings, ..CampaignStatus::default() };
    [freeze.bytes().len(), serde_json::to_vec(&status).unwrap().len()]
}

#[test]
fn a_thousand_cells_of_any_shape_fit_with_the_longest_names() {
    for (probe, targets) in [(2, 1), (limit::PROBE_BUDGETS, 1), (7, 8), (2, limit::TARGETS)] {
        let [freeze, status] = sizes(probe, targets, limit::NAME_CHARS);
        // The other half of a ConfigMap is for the experiment's definition.
        assert!(freeze < 512 << 10, "{probe} and {targets} budgets freeze to {freeze} bytes");
        assert!(status < 1520 << 10, "{probe} and {targets} budgets take {status} bytes");
    }
}

#[test]
fn a_thousand_cells_on_the_studys_budgets_leave_480_kib_for_the_spec() {
    let [_, status] = sizes(5, 3, limit::NAME_CHARS);
    assert!(status < (1536 - 480) << 10, "{status} bytes");
}

#[test]
fn the_report_of_a_model_on_the_most_benchmarks_fits_a_termination_message() {
    let many = 999_999_999_999;
    let stored = Stored { budgets: u32::MAX, beyond: false, sampled: many, accepted: many };
    let pairs =
        vec![Sampled { stored, traces: vec![9_999_999; limit::TARGETS] }; limit::BENCHMARKS];
    let bytes = serde_json::to_vec(&Report::Sampled { pairs, broken: None }).unwrap().len();
    // The rest is for a breakage.
    assert!(bytes <= 4096 - 512, "{bytes} bytes");
}

#[test]
fn the_first_releases_report_of_a_stop_is_read() {
    let report: Report = serde_json::from_str(r#"{"stopped":{"sampled":7}}"#).unwrap();
    assert_eq!(report, Report::Stopped { sampled: vec![7] });
}

#[test]
fn looks_at_every_target_fit_a_termination_message() {
    let targets = (1..=limit::TARGETS as u32).map(|step| TOP + 100 * step).collect();
    let design = Design { targets, ..design() };
    // Answers that keep changing, in a sample of a quarter of a million traces.
    let flips = |n: u32| Trace::new(9999, n * 37 % 1100..n * 37 % 1100 + 100 + n * 11 % 500);
    let items = (0..250).map(|item| (0..4).map(|n| flips(item * 4 + n)).collect()).collect_vec();
    let capped = capped(&design, &items, "order");
    let look = |&budget: &u32| {
        let mut look: Look = capped.look(Purpose::Estimate, budget, 1000, |_| true).unwrap();
        (0..8).for_each(|_| look.merge(&look.clone()));
        look
    };
    let stored = Stored {
        budgets: u32::MAX,
        beyond: false,
        sampled: 999_999_999_999,
        accepted: 999_999_999_999,
    };
    let report =
        Report::Scouted { looks: design.targets.iter().map(look).collect(), stored, grader: 1000 };
    let bytes = serde_json::to_vec(&report).unwrap().len();
    assert!(bytes <= 4096, "{bytes} bytes");
}
