//! Tables for a terminal.

use serde_json::json;
use thinkcap_report::terminal;

/// A stalled campaign with every column filled, and as wide as its figures get.
fn shown(model: &str, benchmark: &str) -> String {
    let gain = json!({"gain": -1.0, "low": -1.0, "high": -1.0, "thinkingTokens": 1, "traces": 1});
    let call =
        |rule| json!({"rule": rule, "delta": 0.02, "call": "Skip", "outcome": "UnderPromise"});
    let status = json!({
        "phase": "Stalled",
        "conditions": [{
            "type": "Stalled", "status": "True", "reason": "WorkerFailed",
            "message": format!("{model} failed\n{}", "word ".repeat(60)),
            "lastTransitionTime": "2026-01-01T00:00:00Z",
        }],
        "cells": [{
            "model": model, "benchmark": benchmark, "budget": 1_048_576, "state": "Complete",
            "accuracy": 0.2917, "stderr": 0.07, "meanThinkingTokens": 4080.4, "capHitRate": 1.0,
            "noAnswerRate": 0.5, "gpuHours": 1234.5,
        }],
        "decisions": [{
            "model": model, "benchmark": benchmark, "budget": 1_048_576, "saturation": 1.0,
            "screen": "Indifferent", "blind": false, "ceiling": 1.0, "survival": gain, "scout": gain,
            "curve": {"shape": "Flat", "accuracy": 0.5, "low": 0.4, "high": 0.7, "gain": 0.2},
            "cost": {"thinkingTokens": 99_999_999_999_u64, "gpuHours": 12345.6},
            "measuredGain": -0.0001, "measuredLow": -1.0, "measuredHigh": -1.0,
            "advice": {"call": "Unsure", "basis": "Estimate"},
            "expected": {"accuracy": 1.0, "gain": -1.0, "low": 1.0, "high": 1.0, "basis": "Curve"},
            "remainingCost": {"thinkingTokens": 99_999_999_999_u64},
            "calls": [call("Rule"), call("Survival"), call("Scout")],
        }],
    });
    terminal::with_details(&serde_json::from_value(status).unwrap())
}

fn has_row(text: &str, fields: &str) -> bool {
    text.lines().any(|line| line.split_whitespace().collect::<Vec<_>>().join(" ").contains(fields))
}

#[test]
fn fractions_are_shown_as_points() {
    let text = shown("m", "b");
    for fields in ["m b 1048576 Complete 29.2 7.0 4080 100.0 50.0", "+20.0 10.0..40.0", "Skip +0.0"]
    {
        assert!(has_row(&text, fields), "{fields} not in:\n{text}");
    }
}

#[test]
fn the_longest_names_fit_100_columns_whole() {
    let (model, benchmark) = ("m".repeat(63), "b".repeat(63));
    let text = shown(&model, &benchmark);
    assert!(text.lines().all(|line| line.len() <= 100 && line == line.trim_end()), "{text}");
    assert!(text.contains(&model) && text.contains(&benchmark), "{text}");
    assert!(has_row(&text, "1048576 Complete 29.2"), "{text}");
}

#[test]
fn control_characters_stay_text() {
    let text = shown("a\u{1b}[2J\r\u{202e}z", "one\ntwo\u{9b}");
    assert!(text.is_ascii() && !text.contains(['\u{1b}', '\r']), "{text:?}");
    assert!(text.contains(r"a\u{1b}[2J\r\u{202e}z") && text.contains(r"one\ntwo"), "{text}");
}
