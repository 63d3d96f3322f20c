//! `thinkcap analyze`, run as users run it.

use std::path::Path;
use std::process::{Command, Output};

use itertools::{Itertools, iproduct};
use serde_json::Value;

const HEADER: &str = "model,benchmark,item,sample,budget,thinking_tokens,hit_cap,correct";

/// Ten traces that end at 1,000, 2,000, … tokens, and are right once they have.
fn rows() -> Vec<String> {
    let row = |(item, budget): (u32, u32)| {
        let (tokens, capped) = (budget.min(1000 * item), u8::from(1000 * item >= budget));
        format!("mini,sums,{item},0,{budget},{tokens},{capped},{}", 1 - capped)
    };
    iproduct!(1..=10, [512, 1024, 2048, 4096, 8192]).map(row).collect()
}

fn analyze(folder: &Path, args: &[&str]) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_thinkcap"));
    command.current_dir(folder).arg("analyze").args(args).args(["-o", "json"]).output().unwrap()
}

fn analyze_rows(rows: &[String], args: &[&str]) -> Output {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.csv"), format!("{HEADER}\n{}\n", rows.join("\n")))
        .unwrap();
    analyze(folder.path(), &[&["a.csv"], args].concat())
}

fn status(output: Output) -> Value {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice::<Value>(&output.stdout).unwrap()["status"].take()
}

fn refusal(output: Output) -> String {
    assert_eq!((output.status.code(), output.stdout.len()), (Some(2), 0));
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn records_give_a_status_with_every_rules_call() {
    let status =
        status(analyze_rows(&rows(), &["--scout", "--deltas", "0.4", "--holdout", "mini"]));
    let decision = &status["decisions"][0];
    assert_eq!([&decision["ceiling"], &decision["measuredGain"]], [0.6, 0.4]);
    assert_eq!(decision["scout"]["thinkingTokens"], 904 + 1904 + 2904 + 3904 + 2 * 4096);
    let rules = status["holdoutScorecard"].as_array().unwrap().iter().map(|score| &score["rule"]);
    assert_eq!(rules.collect_vec(), ["Rule", "CurveOnly", "Survival", "Scout"]);
}

#[test]
fn numbers_and_flags_may_be_spelled_as_spreadsheets_do() {
    let mut spelled = rows();
    spelled[2] = "mini,sums,1,0.0,\"2,048\",1000,FALSE,Yes".into();
    spelled[3] = "mini,sums,\u{ff11},0,4096,\"1,000.0\",0,1".into();
    spelled[45] = "mini,sums,10,0,512.00, 512 ,True,0.0".into();
    assert_eq!(status(analyze_rows(&spelled, &[])), status(analyze_rows(&rows(), &[])));
}

#[test]
fn a_bad_row_is_named_by_file_line_and_column() {
    let errors = [
        ("mini,sums,1,0,1024,1000,0,0.5", r#"correct is "0.5"; give 0 or 1"#),
        ("mini,sums,1,0,1024,1000,0,", "correct is empty"),
        ("mini,sums,,0,1024,1000,0,1", "item is empty"),
        ("MINI,sums,1,0,1024,1000,0,1", r#"model is "MINI", and "mini" in an earlier row"#),
        ("ｍｉｎｉ,sums,1,0,1024,1000,0,1", r#"model is "ｍｉｎｉ", and "mini" in an earlier row"#),
        ("mini,sums.,1,0,1024,1000,0,1", r#"benchmark is "sums.", and "sums" in an earlier row"#),
        ("mini,sums,1,0,1024,-3,0,1", r#"thinking_tokens is "-3""#),
        ("mini,sums,1,0,1024,1.000,0,1", r#"thinking_tokens is "1.000""#),
        ("mini,sums,1,0,4.096,1000,0,1", r#"budget is "4.096""#),
        ("mini,sums,1,0,1024,\"10,00\",0,1", r#"thinking_tokens is "10,00""#),
        ("mini,sums,1,0,1024,1025,0,1", "thinking_tokens is 1025, above its budget"),
    ];
    for (row, fault) in errors {
        let mut rows = rows();
        rows[1] = row.into();
        let message = refusal(analyze_rows(&rows, &[]));
        assert!(message.contains(&format!("a.csv: line 3: {fault}")), "{message}");
    }
}

#[test]
fn a_repeated_response_is_named_with_both_its_lines() {
    let message = refusal(analyze_rows(&[rows(), vec![rows()[7].clone()]].concat(), &[]));
    let places =
        r#"a.csv: line 52 repeats a.csv: line 9: mini on sums, item "2", sample 0, budget 2048"#;
    assert!(message.contains(places), "{message}");
}

#[test]
fn arguments_that_do_not_suit_the_records_are_refused() {
    let errors: [(&[&str], &str); 5] = [
        (&["--probe", "512,999,4096"], "no record has the probe budget 999"),
        (&["--probe", "0,512"], "at least two probe budgets"),
        (&["--probe", "512,1024,2048", "--targets", "2048"], "not above the probe top"),
        (&["--holdout", "maxi"], "no record has the holdout model"),
        (&["--deltas", "2"], "0.02 is two points"),
    ];
    for (args, fault) in errors {
        let message = refusal(analyze_rows(&rows(), args));
        assert!(message.contains(fault), "{message}");
    }
}

#[test]
fn public_records_give_their_known_figures() {
    let Some(folder) = thinkcap_test_support::shared_data("records") else { return };
    let status = status(analyze(&folder, &["qwen3-8b__aime2024.csv", "qwen3-8b__math500.csv"]));
    let figures = |index: usize| {
        let decision = &status["decisions"][index];
        ["budget", "saturation", "measuredGain"].map(|name| decision[name].as_f64().unwrap())
    };
    assert_eq!(figures(2), [32768.0, 0.999159, 0.466667]);
    assert_eq!(figures(4), [16384.0, 0.743032, 0.083333]);
}

#[test]
fn public_records_fit_a_screen_with_their_advice_and_the_scores_come_on_request() {
    let Some(folder) = thinkcap_test_support::shared_data("records") else { return };
    let text = |options: &[&str]| {
        let files = std::fs::read_dir(&folder).unwrap().map(|file| file.unwrap().path());
        let mut command = Command::new(env!("CARGO_BIN_EXE_thinkcap"));
        String::from_utf8(command.arg("analyze").args(files).args(options).output().unwrap().stdout)
            .unwrap()
    };
    let (brief, detailed) = (text(&[]), text(&["--details"]));
    assert!(brief.lines().count() <= 55 && brief.ends_with("for every pair\n"), "{brief}");
    assert!(!brief.contains("Scorecard") && detailed.contains("Scorecard"));
    assert!(detailed.ends_with(&brief) && !detailed.contains("NotBlind"));
}

#[test]
fn a_hosted_model_that_stopped_thinking_is_not_advised_to_think_longer() {
    let Some(folder) = thinkcap_test_support::shared_data("failing") else { return };
    let status = status(analyze(&folder, &["stopped-thinking.csv"]));
    assert_eq!(status["verdict"], "0 Buy, 3 Skip");
    assert!(status["pairs"][0]["bestBudget"].as_u64() <= Some(2048));
}
