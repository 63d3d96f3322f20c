use itertools::Itertools;
use thinkcap_campaign::Purpose;
use thinkcap_campaign::analysis::{Analysis, AnalysisError, Settings, analyze};
use thinkcap_campaign::records::{Record, Records, Stage};
use thinkcap_crds::{CellState, Decision};

use crate::traces::*;

const BUDGETS: [u32; 7] = [0, 32, 64, 128, 256, 512, 1024];

/// Rows of one model, with the items at each budget given by a function.
fn rows(
    model: &'static str,
    budgets: &[u32],
    items: impl Fn(u32) -> Vec<Item>,
) -> Vec<Record<'static>> {
    let mut rows = Vec::new();
    for &budget in budgets {
        for (number, item) in items(budget).iter().enumerate() {
            let id: &str = number.to_string().leak();
            rows.extend(responses(item, budget).iter().map(|response| Record {
                model,
                benchmark: "sums",
                item: id,
                sample: response.sample,
                budget: budget.into(),
                thinking_tokens: Some(response.thinking_tokens),
                hit_cap: Some(response.hit_cap),
                correct: response.correct,
                ..Record::default()
            }));
        }
    }
    rows
}

fn paired(budgets: &[u32]) -> Vec<Record<'static>> {
    rows("mini", budgets, |_| model(1, 40, 3, 0.6))
}

fn run(rows: &[Record], settings: &Settings) -> Result<Analysis, AnalysisError> {
    let mut records = Records::default();
    rows.iter().for_each(|row| records.add(row));
    analyze(&mut records, settings)
}

fn decided(rows: &[Record]) -> Vec<Decision> {
    run(rows, &Settings::default()).unwrap().status.findings.decisions
}

#[test]
fn rows_in_any_order_give_a_campaigns_decisions() {
    let rows = paired(&BUDGETS).into_iter().map(|row| Record { blind: Some(true), ..row });
    let shuffled =
        rows.sorted_by_key(|row| (row.sample, row.thinking_tokens.map(|n| n % 7))).collect_vec();
    assert_eq!(decided(&shuffled), decisions(&model(1, 40, 3, 0.6)));
}

#[test]
fn no_row_above_the_probe_top_reaches_a_forecast() {
    let freeze = |rows: &[Record]| {
        let settings =
            Settings { probe: design().probe, targets: design().targets, ..Settings::default() };
        run(rows, &settings).unwrap().status.freeze
    };
    let spoil = |row: Record<'static>| match row.budget > TOP.into() {
        true => {
            Record { correct: !row.correct, thinking_tokens: Some(7), hit_cap: Some(false), ..row }
        }
        false => row,
    };
    let spoiled = paired(&BUDGETS).into_iter().map(spoil).collect_vec();
    assert_eq!(freeze(&spoiled), freeze(&paired(&BUDGETS[..5])));
    let notes = run(&spoiled, &Settings::default()).unwrap().notes;
    assert!(notes[1].contains("do not continue its probe's traces"), "{notes:?}");
}

#[test]
fn independent_cells_with_uneven_samples_get_no_ceiling_and_no_scout() {
    let rows = rows("mini", &BUDGETS, |budget| {
        model(budget.into(), 40, if budget > TOP { 2 } else { 5 }, 0.6)
    });
    for decision in decided(&rows) {
        assert!(decision.ceiling.is_none() && decision.survival.is_none());
        assert!(decision.measured_low < decision.measured_gain && decision.measured_low.is_some());
    }
    let scouted = run(&rows, &Settings { sampling: vec![Purpose::Scout], ..Settings::default() });
    assert!(matches!(scouted, Err(AnalysisError::Unpaired)));
}

#[test]
fn a_probe_that_is_capped_throughout_is_judged_by_the_lengths_above_it() {
    let is_paired = |length: fn(u32) -> u32| {
        let rows =
            rows("mini", &BUDGETS, |budget| items(&[(9, Trace::new(length(budget), NEVER))]));
        decided(&rows)[0].ceiling.is_some()
    };
    assert!(is_paired(|_| 400));
    assert!(!is_paired(|budget| 400 + budget / 100));
}

#[test]
fn a_cell_that_is_marked_or_lacks_many_items_is_not_scored() {
    let marked = paired(&BUDGETS)
        .into_iter()
        .map(|row| Record { whole: Some(row.budget != 512.into()), ..row });
    let halved =
        paired(&BUDGETS).into_iter().filter(|row| row.budget != 512.into() || row.item < "3");
    for rows in [marked.collect_vec(), halved.collect_vec()] {
        let status = run(&rows, &Settings::default()).unwrap().status;
        assert_eq!((status.cells[5].state, status.cells[5].accuracy), (CellState::Partial, None));
        let scored = status.findings.decisions.iter().map(|d| d.measured_gain.is_some());
        assert_eq!(scored.collect_vec(), [false, true]);
    }
}

#[test]
fn budgets_are_chosen_to_suit_the_records() {
    let chosen =
        |budgets: &[u32]| run(&paired(budgets), &Settings::default()).unwrap().notes.remove(0);
    let study = "using --probe 512,1024,2048,4096 --targets 8192,16384";
    assert_eq!(chosen(&[256, 512, 1024, 1536, 2048, 4096, 6144, 8192, 16384]), study);
    assert_eq!(chosen(&[512, 1024, 2048, 4096]), format!("{study},32768"));
    assert_eq!(chosen(&BUDGETS), "using --probe 0,32,64,128,256 --targets 512,1024");
    assert_eq!(chosen(&[10, 20, 30, 40, 80, 90]), "using --probe 10,20,30,40 --targets 80,90");
}

#[test]
fn stages_name_the_budgets_and_every_pair_is_asked_about_every_target() {
    let staged = |row: Record<'static>| Record {
        stage: Some(if row.budget > 128.into() { Stage::Target } else { Stage::Probe }),
        ..row
    };
    let skipped = rows("other", &BUDGETS[..5], |_| model(2, 10, 2, 0.6));
    let both = [paired(&BUDGETS), skipped].concat();
    let budgets = |rows: &[Record]| decided(rows).iter().map(|d| d.budget).collect_vec();
    assert_eq!(
        budgets(&both.iter().copied().map(staged).collect_vec()),
        [256, 512, 1024].repeat(2)
    );
}

#[test]
fn a_pair_without_the_probe_top_is_left_out_by_name() {
    let short = rows("short", &BUDGETS[..4], |_| model(2, 10, 2, 0.6));
    let analysis = run(&[paired(&BUDGETS), short].concat(), &Settings::default()).unwrap();
    assert_eq!(analysis.status.findings.pairs.len(), 1);
    assert!(analysis.notes[1].starts_with("short on sums is left out"), "{:?}", analysis.notes);
}

#[test]
fn records_that_do_not_say_whether_they_were_blind_are_neither() {
    assert!(decided(&paired(&BUDGETS)).iter().all(|decision| decision.blind.is_none()));
}
