//! Which grader a file's golds get, and which golds are mended or refused.

use serde_json::json;
use thinkcap_crds::GraderKind::{Choice, Code, Integer, Math, Text};
use thinkcap_graders::code::Tests;

use super::{assert_refused, items, load};

/// A file with a question of its own for each gold.
fn file(golds: &[&str]) -> String {
    let row = |(at, gold)| json!({"question": format!("Q{at}?"), "answer": gold}).to_string();
    golds.iter().enumerate().map(row).collect::<Vec<_>>().join("\n")
}

#[test]
fn golds_that_are_words_get_the_text_grader() {
    let grader = |golds: &[&str]| load(file(golds), json!({})).unwrap().0;
    assert_eq!(grader(&["yes", "no"]), Text);
    assert_eq!(grader(&["12", "5 March"]), Text);
    assert_eq!(grader(&["#9", "[]", "1939-1945"]), Text);
    assert_eq!(grader(&[r#"["USA", "United States"]"#, "x^2", "x^3"]), Text);
    assert_eq!(grader(&["12", "45 years"]), Integer);
    assert_eq!(grader(&[r"\text{east}", r"\frac12", "2^n"]), Math);
    assert_eq!(load(file(&["1200"]), json!({"tolerance": 0.01})).unwrap().0, Math);
}

#[test]
fn a_list_from_pandas_reads_as_the_same_list_in_json() {
    let json =
        json!([{"question": "a", "answer": ["4"]}, {"question": "b", "answer": ["it's", "\\pi"]}]);
    let csv = "question,answer\na,['4']\nb,\"[\"\"it's\"\", '\\\\pi']\"";
    assert_eq!(items(csv), items(json.to_string()));
    assert_eq!(items(csv)[0].ask(0, 0).gold, "4");
    assert_refused(&file(&["['2', '3']"]), json!({}), &["line 1", "is not one answer"]);
}

#[test]
fn a_number_that_a_spreadsheet_rounded_is_refused_unless_it_may_be_rounded() {
    assert_refused(&file(&["4", "1.23457E+11"]), json!({}), &["line 2", "tolerance"]);
    assert!(load(file(&["1.23457E+11"]), json!({"tolerance": 0.01})).is_ok());
    assert!(load(file(&["6.022E+23", "1E+12", "1.23457e11"]), json!({})).is_ok());
}

#[test]
fn one_question_with_two_golds_is_refused() {
    let none = || json!({});
    assert_refused(
        "question,answer\nq,4\nq,4\nq,5\n",
        none(),
        &["line 4", "line 2", "same question"],
    );
    assert_refused("question,answer\nq,Paris\nq,Lyon\n", none(), &["same question"]);
    assert_refused("question,A,B,answer\nq,x,y,A\nq,y,x,A\n", none(), &["same question"]);
    assert_eq!(items("question,answer\nq,0.5\nq,\\frac12\n").len(), 2);
    assert_eq!(items("question,A,B,answer\nq,x,y,A\nq,y,x,B\nq,x,z,B\n").len(), 3);
    let told_apart = json!({"prompt": "{context} {question}"});
    assert!(load("context,question,answer\na,q,4\nb,q,5\n", told_apart).is_ok());

    let many = |gold: &str, again: &str| format!("{}\n{}", file(&[gold; 400]), file(&[again]));
    assert_eq!(items(many("yes", "no")).len(), 401);
    assert_refused(&many("4", "5"), none(), &["line 401", "same question"]);
}

#[test]
fn there_may_be_as_many_options_as_letters() {
    let options: Vec<_> = (0..26).map(|at| format!("option {at}")).collect();
    let row = json!({"question": "q", "options": options, "answer": "Z"}).to_string();
    let (grader, loaded) = load(row, json!({})).unwrap();
    assert_eq!((grader, super::right_option(&loaded[0], 3)), (Choice, "option 25".into()));
    assert_eq!(items("question,A,B,x,answer\nq,yes,no,7,A")[0].options(), Some(2));
}

#[test]
fn each_layout_of_code_gives_its_tests_and_says_what_to_write() {
    let cases = r#"[{"input": "1", "output": "1"}]"#;
    let script = |text: &str| Tests::Script(text.into());
    for (row, entry, tests, asked) in [
        (
            json!({"prompt": "def f(x):\n    'One.'\n", "entry_point": "f", "test": "assert f(0)"}),
            Some("f"),
            script("assert f(0)"),
            "```python\ndef f(x):",
        ),
        (
            json!({"text": "Write f.", "test_list": ["assert f(0)", "assert f(1)"], "test_imports": ["import re"]}),
            None,
            script("import re\nassert f(0)\nassert f(1)"),
            "```python\nassert f(0)\n```",
        ),
        (
            json!({"question_content": "Echo.", "starter_code": "", "public_test_cases": cases, "metadata": "{}"}),
            None,
            Tests::Cases(vec![cases.into()]),
            "standard input",
        ),
        (
            json!({"question_content": "Echo.", "starter_code": "class Solution:", "public_test_cases": cases,
                "metadata": r#"{"func_name": "echo"}"#}),
            Some("echo"),
            Tests::Cases(vec![cases.into()]),
            "```python\nclass Solution:",
        ),
    ] {
        let (grader, items) = load(row.to_string(), json!({})).unwrap();
        let task = items[0].task().unwrap();
        assert_eq!((grader, task.entry.as_deref(), &task.tests), (Code, entry, &tests));
        assert!(items[0].ask(0, 0).prompt.contains(asked), "{row}");
    }
    assert_refused("question,test\nWrite f.,f(1)\n", json!({}), &["line 2", "assert nothing"]);
}
