//! Agreement on real responses. They are public data that is kept outside the project, in `../shared/data`.

use std::collections::BTreeSet;

use serde_json::Value;
use thinkcap_graders::Grader::{self, Integer, Math};
use thinkcap_graders::{check_gold, grade};

const NONE: [&str; 0] = [];

fn rows(file: &str) -> Option<Vec<Value>> {
    let text = std::fs::read_to_string(thinkcap_test_support::shared_data(file)?).unwrap();
    Some(text.lines().map(|line| serde_json::from_str(line).unwrap()).collect())
}

fn text<'a>(row: &'a Value, key: &str) -> &'a str {
    row[key].as_str().unwrap()
}

/// The golds of the rows that get another verdict than their `label`.
fn differences<'a>(
    rows: impl IntoIterator<Item = &'a Value>,
    label: &str,
    kind: impl Fn(&Value) -> Grader,
) -> Vec<&'a str> {
    let differs = |row: &&Value| {
        let gold = row["gold"].as_str().map_or_else(|| row["gold"].to_string(), Into::into);
        grade(kind(row), &gold, text(row, "response")).correct != row[label]
    };
    rows.into_iter().filter(differs).map(|row| text(row, "gold")).collect()
}

#[test]
fn real_responses_get_the_verdict_that_two_other_graders_agree_on() {
    let Some(rows) = rows("grading/agreed.jsonl") else { return };
    // Both of these responses are right: they box `3`, `5` and `7`, and `12^{\mathrm{th}}`.
    assert_eq!(differences(&rows, "expected", |_| Math), ["3, 5, 7", "12"]);
    assert_eq!(
        differences(rows.iter().filter(|row| row["benchmark"] != "math500"), "expected", |_| {
            Integer
        }),
        NONE
    );
}

#[test]
fn mistakes_reported_against_other_harnesses_are_avoided() {
    let files = ["grading/traps.jsonl", "grading/failing.jsonl"].map(rows);
    let [Some(traps), Some(failing)] = files else { return };
    let rows = [traps, failing].concat();
    assert_eq!(
        differences(&rows, "expected", |row| serde_json::from_value(row["grader"].clone())
            .unwrap()),
        NONE
    );
}

#[test]
fn disputed_responses_get_math_verifys_verdict() {
    let Some(rows) = rows("grading/disputed.jsonl") else { return };
    assert_eq!(differences(&rows, "math_verify", |_| Math), NONE);
}

#[test]
fn other_graders_own_cases_differ_only_as_documented() {
    let Some(rows) = rows("grading/peer_cases.jsonl") else { return };
    assert_eq!(differences(&rows, "expected", |_| Math).len(), 39);
}

#[test]
fn math_500s_answers_equal_each_other_only_where_they_mean_the_same() {
    let Some(rows) = rows("benchmarks/math500.jsonl") else { return };
    let golds: BTreeSet<_> = rows.iter().map(|row| text(row, "answer")).collect();
    let mut equal = BTreeSet::new();
    for gold in &golds {
        assert_eq!(check_gold(Math, gold), Ok(()));
        let accepted: Vec<_> = golds
            .iter()
            .filter(|other| grade(Math, gold, &format!("\\boxed{{{other}}}")).correct)
            .collect();
        assert!(accepted.contains(&gold), "{gold}");
        equal.extend(
            accepted.into_iter().filter(|other| *other != gold).map(|other| (*gold, *other)),
        );
    }
    let same = [
        ("-2,1", "1,-2"),
        (r"10,\!080", "10080"),
        ("120", r"120^\circ"),
        ("15", r"15\mbox{ cm}^2"),
        (r"2 \sqrt{5}", r"2\sqrt{5}"),
        ("30", r"30^\circ"),
        ("36", r"36^\circ"),
        ("36", r"\$36"),
        ("5", "x=5"),
        ("90", r"90^\circ"),
        (r"\frac14", r"\frac{1}{4}"),
    ];
    let base_left_out = ("40_9", "40");
    assert_eq!(
        equal,
        same.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]).chain([base_left_out]).collect()
    );
}

#[test]
fn each_published_solution_is_right_by_its_own_answer() {
    let Some(rows) = rows("benchmarks/math500.jsonl") else { return };
    for row in &rows {
        assert!(
            grade(Math, text(row, "answer"), text(row, "solution")).correct,
            "{}",
            row["answer"]
        );
        assert!(
            grade(Math, text(row, "solution"), text(row, "solution")).correct,
            "{}",
            row["answer"]
        );
    }
}
