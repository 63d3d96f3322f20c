//! What the report says about campaigns whose figures can be checked by hand.

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::{Value, from_value, json};
use thinkcap_crds::*;
use thinkcap_report::{html, markdown};

/// One pair: a probe of 100 responses, and targets that have 3 and 10 GPU-hours left to pay.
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
        let decision = json!({"budget": budget, "saturation": 0.8999, "screen": "Indifferent",
            "curve": {"shape": "Logistic", "accuracy": 0.5, "low": 0.4, "high": 0.6, "gain": 0.2},
            "advice": {"call": call, "basis": "Forecast"},
            "expected": {"accuracy": 0.45, "gain": 0.15, "low": 0.35, "high": 0.55, "basis": "Survival"},
            "remainingCost": amount(hours),
            "calls": [{"rule": "Rule", "delta": 0.02, "call": "Skip"}]});
        status.findings.decisions.push(from_value(with_names(decision)).unwrap());
    }
}

fn amount(hours: u64) -> Amount {
    Amount { thinking_tokens: hours * 10_000, gpu_hours: Some(hours as f64) }
}

fn campaign(pairs: &[(&str, [&str; 2])]) -> CampaignStatus {
    let mut status = CampaignStatus { phase: Phase::Complete, ..Default::default() };
    pairs.iter().for_each(|(model, calls)| add_pair(&mut status, model, *calls));
    let [probe, targets, to_buy, to_settle, saved] = [6, 0, 13, 4, 17].map(amount);
    status.findings.costs.push(Costs { model: None, probe, targets, to_buy, to_settle, saved });
    status
}

#[track_caller]
fn assert_says(status: &CampaignStatus, phrases: &[&str]) {
    let (text, page) = (markdown(status, "test", &[]), html(status, "test", &[]));
    phrases.iter().for_each(|phrase| assert!(text.contains(phrase), "no {phrase:?} in\n{text}"));
    assert!(!page.contains("NaN") && !text.contains("NaN"));
}

#[test]
fn the_headline_is_the_advice_and_not_the_studys_rule() {
    for (calls, headline) in [
        ([["Buy", "Skip"], ["Skip", "Skip"]], "## Buy more thinking for 1 of 2 pairs\n"),
        (
            [["Buy", "Unsure"], ["Buy", "Buy"]],
            "## Buy more thinking for every pair; unsure of 1 budget\n",
        ),
        ([["Unsure", "Unsure"], ["Skip", "Skip"]], "## Unsure of 2 larger thinking budgets\n"),
        ([["Skip", "Skip"], ["Skip", "Skip"]], "## Skip every larger thinking budget\n"),
    ] {
        assert_says(&campaign(&[("a", calls[0]), ("b", calls[1])]), &[headline]);
    }
}

#[test]
fn costs_are_in_hours_with_their_price_or_else_in_thinking_tokens() {
    let mut status = campaign(&[("a", ["Buy", "Skip"])]);
    status.usage.gpu_hour_price = Some(250.0);
    assert_says(
        &status,
        &[
            "The Skips save: **17.0 GPU-hours, priced at 4,250.00**",
            "| `a` on `aime` | 2,000 | **Buy** (by the forecast) | 45.0% (survival forecast, 35.0 to 55.0) \
             | +15.0 | 3.00 (left to pay, priced at 750.00) |",
        ],
    );
    status.findings.costs[0].probe.gpu_hours = None;
    assert_says(&status, &["The Skips save: **170k thinking tokens**", "| 30.0k (left to pay) |"]);
}

#[test]
fn only_a_pair_that_is_known_not_to_be_blind_is_called_that() {
    let mut status = campaign(&[("a", ["Buy", "Skip"])]);
    assert!(!markdown(&status, "test", &[]).contains("Not blind"));
    status.findings.decisions[0].blind = Some(false);
    assert_says(&status, &["Not blind: for 1 pair"]);
}

#[test]
fn a_pair_just_short_of_the_line_is_shown_short_of_it() {
    let mut status = campaign(&[("a", ["Skip", "Skip"])]);
    assert_says(&status, &["| 89.9% | Indifferent |"]);
    status.findings.saturation_line = Some(0.95);
    assert!(html(&status, "test", &[]).contains("left:95%"));
}

#[test]
fn before_the_freeze_there_are_no_calls_and_an_obstacle_is_named() {
    assert_says(&CampaignStatus::default(), &["## No advice yet"]);
    let mut status = campaign(&[("a", ["Buy", "Buy"])]);
    (status.phase, status.findings) = (Phase::Stalled, Findings::default());
    let stalled = json!({"type": "Stalled", "status": "True", "reason": "NoClaim", "message": "create it",
        "lastTransitionTime": "2026-01-01T00:00:00Z"});
    status.conditions.push(from_value(stalled).unwrap());
    assert_says(
        &status,
        &["## No advice yet", "is stalled, with 2 cells measured", "NoClaim: create it"],
    );
}

#[test]
fn only_a_legal_name_and_hex_digits_reach_the_command() {
    let freeze =
        json!({"sha256": "12; rm x", "frozenAt": "2026-01-01T00:00:00Z", "configMap": "freeze"});
    let status = CampaignStatus { freeze: from_value(freeze).unwrap(), ..Default::default() };
    assert!(markdown(&status, "aime", &[]).contains("\nthinkcap verify aime --sha256 12\n"));
    assert!(
        markdown(&status, "$(id)", &[]).contains("\nthinkcap verify MANIFEST.yaml --sha256 12\n")
    );
}

#[test]
fn markup_in_a_name_stays_text_in_markdown() {
    let cost_bound = |name: &str| {
        let text = markdown(&campaign(&[(name, ["Buy", "Skip"])]), name, &[]);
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
    let text = markdown(&status, "large", &[]);
    assert!(text.len() < 65_536 && text.contains("The HTML report has the other"));
}
