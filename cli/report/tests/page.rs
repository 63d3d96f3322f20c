//! What the report says about campaigns whose figures can be checked by hand.

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::{Value, from_value, json};
use thinkcap_crds::*;
use thinkcap_report::{html, markdown};

/// One pair: 100 responses, a probe of 2 GPU-hours, and targets that are forecast to cost 3 and 10.
fn add_pair(status: &mut CampaignStatus, model: &str, calls: [&str; 2]) {
    let with_names = |mut object: Value| {
        (object["model"], object["benchmark"]) = (model.into(), "aime".into());
        object
    };
    for budget in [500, 1000] {
        let cell = json!({"budget": budget, "state": "Complete", "responses": 100, "accuracy": 0.3,
            "meanThinkingTokens": budget, "gpuHours": 1.0});
        status.cells.push(from_value(with_names(cell)).unwrap());
    }
    for ((budget, hours), call) in [(2000, 3), (4000, 10)].into_iter().zip(calls) {
        status
            .cells
            .push(from_value(with_names(json!({"budget": budget, "state": "Skipped"}))).unwrap());
        let decision = json!({"budget": budget, "saturation": 0.8999, "screen": "Indifferent", "blind": true,
            "curve": {"shape": "Logistic", "accuracy": 0.5, "low": 0.4, "high": 0.6, "gain": 0.2}, "ceiling": 0.5,
            "cost": {"thinkingTokens": hours * 10_000, "gpuHours": hours, "low": hours - 1, "high": hours + 1},
            "calls": [{"rule": "Rule", "delta": 0.02, "call": call}]});
        status.findings.decisions.push(from_value(with_names(decision)).unwrap());
    }
}

fn campaign(pairs: &[(&str, [&str; 2])]) -> CampaignStatus {
    let mut status = CampaignStatus { phase: Phase::Complete, ..Default::default() };
    pairs.iter().for_each(|(model, calls)| add_pair(&mut status, model, *calls));
    status
}

/// Measures a target of the first pair.
fn measure(status: &mut CampaignStatus, target: usize, hours: f64, gain: f64, outcome: Outcome) {
    let (cell, decision) = (&mut status.cells[2 + target], &mut status.findings.decisions[target]);
    (cell.responses, cell.accuracy, cell.mean_thinking_tokens) =
        (Some(100), Some(0.3 + gain), Some(1500.0));
    (cell.gpu_hours, decision.measured_gain, decision.calls[0].outcome) =
        (Some(hours), Some(gain), Some(outcome));
}

#[track_caller]
fn assert_says(status: &CampaignStatus, phrases: &[&str]) {
    let (text, page) = (markdown(status, "test"), html(status, "test"));
    phrases.iter().for_each(|phrase| assert!(text.contains(phrase), "no {phrase:?} in\n{text}"));
    assert!(!page.contains("NaN") && !text.contains("NaN"));
}

#[test]
fn shared_traces_cost_as_much_as_their_highest_target() {
    let status =
        campaign(&[("a", ["Buy", "Buy"]), ("b", ["Buy", "Skip"]), ("c", ["Skip", "Skip"])]);
    assert_says(
        &status,
        &[
            "## Buy more thinking for 2 of 3 pairs",
            "The probe cost: **6.00 GPU-hours**",
            "The buys cost: **13.0 GPU-hours**. Forecast, and not yet run",
            "The skips save: **17.0 GPU-hours**",
            "| `b` on `aime` | **Buy** (2,000) | 30.0% → 50.0% (curve forecast at 2,000) |",
            "| +20.0 (10.0 to 30.0) | 3.00 (2.00 to 4.00) |",
        ],
    );
}

#[test]
fn independent_targets_are_each_paid_in_full() {
    let mut status = campaign(&[("a", ["Buy", "Buy"]), ("b", ["Buy", "Skip"])]);
    status.findings.decisions.iter_mut().for_each(|decision| decision.ceiling = None);
    assert_says(
        &status,
        &["The buys cost: **16.0 GPU-hours**", "The skips save: **10.0 GPU-hours**", "| 13.0 |"],
    );
}

#[test]
fn a_measured_cost_replaces_its_forecast() {
    let mut status = campaign(&[("a", ["Buy", "Buy"])]);
    measure(&mut status, 0, 4.0, 0.1, Outcome::CorrectBuy);
    assert_says(&status, &["**10.0 GPU-hours**. About 6.00 of it is still to run"]);
    measure(&mut status, 1, 5.0, 0.01, Outcome::OverPromise);
    assert_says(
        &status,
        &["The buys cost: **9.00 GPU-hours**. Measured", "1 buy gained less than 2 points"],
    );
}

#[test]
fn a_skip_that_was_run_saved_nothing_and_its_missed_gain_is_told() {
    let mut status = campaign(&[("a", ["Skip", "Skip"])]);
    measure(&mut status, 0, 4.0, 0.01, Outcome::CorrectSkip);
    assert_says(&status, &["The skips would have saved: **10.0", "but 4.00 was run anyway"]);
    measure(&mut status, 1, 5.0, 0.19, Outcome::UnderPromise);
    assert_says(
        &status,
        &["The skips would have saved: **9.00", "all run anyway", "up to 19.0 points"],
    );
}

#[test]
fn without_gpus_costs_are_in_thinking_tokens() {
    let mut status = campaign(&[("a", ["Buy", "Skip"])]);
    status.cells.iter_mut().for_each(|cell| cell.gpu_hours = Some(0.0));
    assert_says(
        &status,
        &["The probe cost: **100k thinking", "The buys cost: **30.0k", "The skips save: **70.0k"],
    );
}

#[test]
fn a_buy_that_the_ceiling_rules_out_is_not_advised() {
    let mut status = campaign(&[("a", ["Buy", "Buy"])]);
    status.findings.decisions.iter_mut().for_each(|decision| decision.ceiling = Some(0.01));
    assert_says(&status, &["## Skip every larger", "for any budget to pay"]);
}

#[test]
fn the_scouts_calls_lead_and_what_it_sampled_is_not_saved() {
    let mut status = campaign(&[("a", ["Buy", "Buy"])]);
    let scout =
        ScoutEstimate { gain: 0.0, low: -0.01, high: 0.01, thinking_tokens: 20_000, traces: 16 };
    status.findings.decisions.iter_mut().for_each(|decision| decision.scout = Some(scout));
    assert_says(&status, &["## The scout is still deciding 1 of 1 pair"]);
    let skip = RuleCall { rule: Rule::Scout, delta: 0.02, call: Call::Skip, outcome: None };
    status.findings.decisions.iter_mut().for_each(|decision| decision.calls.push(skip.clone()));
    assert_says(
        &status,
        &["## Skip every larger", "The skips save: **8.00", "Scouting the skips took 2.00"],
    );
}

#[test]
fn a_pair_just_short_of_the_line_is_shown_short_of_it() {
    let mut status = campaign(&[("a", ["Skip", "Skip"])]);
    assert_says(&status, &["| 89.9% | Indifferent |"]);
    status.findings.saturation_line = Some(0.95);
    assert!(html(&status, "test").contains("left:95%"));
}

#[test]
fn before_the_freeze_there_are_no_calls_and_an_obstacle_is_named() {
    assert_says(&CampaignStatus::default(), &["## No calls yet"]);
    let mut status = campaign(&[("a", ["Buy", "Buy"])]);
    (status.phase, status.findings) = (Phase::Stalled, Findings::default());
    let stalled = json!({"type": "Stalled", "status": "True", "reason": "NoClaim", "message": "create it",
        "lastTransitionTime": "2026-01-01T00:00:00Z"});
    status.conditions.push(from_value(stalled).unwrap());
    assert_says(
        &status,
        &["## No calls yet", "is stalled, with 2 cells measured", "NoClaim: create it"],
    );
}

#[test]
fn only_a_legal_name_and_hex_digits_reach_the_command() {
    let freeze =
        json!({"sha256": "12; rm x", "frozenAt": "2026-01-01T00:00:00Z", "configMap": "freeze"});
    let status = CampaignStatus { freeze: from_value(freeze).unwrap(), ..Default::default() };
    assert!(markdown(&status, "aime").contains("\nthinkcap verify aime --sha256 12\n"));
    assert!(markdown(&status, "$(id)").contains("\nthinkcap verify MANIFEST.yaml --sha256 12\n"));
}

#[test]
fn markup_in_a_name_stays_text_in_markdown() {
    let cost_bound = |name: &str| {
        let text = markdown(&campaign(&[(name, ["Buy", "Skip"])]), name);
        let events = Parser::new_ext(&text, Options::all()).map(|event| match event {
            Event::Code(_) => Event::Code("".into()),
            other => other.into_static(),
        });
        events.collect::<Vec<_>>()
    };
    let plain = cost_bound("plain");
    assert!(plain.contains(&Event::Start(Tag::TableCell)));
    for name in [
        "<img src=x>",
        "[a](http://b) @c **d**",
        "a|b",
        r"a\|b\",
        "`a`` <b>",
        "a\n\n# b",
        "</details>",
    ] {
        assert_eq!(cost_bound(name), plain, "{name}");
    }
}

#[test]
fn markdown_fits_a_pull_request_comment_at_any_size() {
    let mut status = campaign(&[]);
    (0..250).for_each(|at| add_pair(&mut status, &format!("{at:063}"), ["Buy", "Skip"]));
    let text = markdown(&status, "large");
    assert!(text.len() < 65_536 && text.contains("The HTML report has the other"));
}
