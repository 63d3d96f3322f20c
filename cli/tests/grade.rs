//! `thinkcap grade`, run as users run it.

use std::io::Write;
use std::process::{Command, Stdio};

/// Whether it succeeded, its output and its errors.
fn grade(grader: &str, input: &str) -> (bool, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_thinkcap"));
    command.args(["grade", "--grader", grader, "-"]);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.success(), text(output.stdout), text(output.stderr))
}

#[test]
fn each_row_gets_one_verdict_in_order() {
    let rows = r#"{"gold": 27.0, "response": "\\boxed{27}", "id": 1}
        {"gold": "025", "response": "Answer: 24"}
        {"gold": 3, "response": null}"#;
    let verdicts = concat!(
        r#"{"extracted":"27","correct":true}"#,
        "\n",
        r#"{"extracted":"24","correct":false}"#,
        "\n",
        r#"{"extracted":null,"correct":false}"#,
        "\n",
    );
    assert_eq!(grade("integer", rows), (true, verdicts.into(), String::new()));
    let sheet = "Gold;Response\r\n27;\\boxed{27}\r\n025;Answer: 24\r\n3;\r\n";
    assert_eq!(grade("integer", sheet).1, verdicts);
}

#[test]
fn a_bad_row_is_an_error_that_names_its_line() {
    for bad in [r#"{"response": "2"}"#, r#"{"gold": 2, "response": "\sqrt4"}"#] {
        let (succeeded, _, errors) =
            grade("math", &format!("{{\"gold\": 1, \"response\": \"1\"}}\n{bad}\n"));
        assert!(!succeeded && errors.contains("line 2"), "{errors}");
    }
}

#[test]
fn a_gold_that_the_grader_cannot_match_is_named() {
    let (_, verdicts, errors) = grade("integer", r#"{"gold": "1/2", "response": "\\boxed{1/2}"}"#);
    assert!(verdicts.contains("false"));
    assert!(errors.contains("line 1") && errors.contains("use the `math` grader"), "{errors}");
}

#[test]
fn a_gold_may_be_a_list_of_aliases() {
    let (_, verdicts, _) =
        grade("text", r#"{"gold": ["USA", "United States"], "response": "the united states"}"#);
    assert_eq!(verdicts, "{\"extracted\":\"the united states\",\"correct\":true}\n");
}

#[test]
fn programs_get_their_verdicts_in_the_order_of_their_rows() {
    let row = |n: u32, response: &str| {
        let (prompt, test) =
            ("def f():\n    'A number.'\n", format!("def check(f): assert f() == {n}"));
        serde_json::json!({"prompt": prompt, "entry_point": "f", "test": test, "response": response}).to_string()
    };
    let rows =
        [row(1, "    return 1"), row(2, "    return 1"), row(1, "No idea"), row(2, "    return 2")];
    let (_, verdicts, errors) = grade("code", &rows.join("\n"));
    let correct: Vec<_> = verdicts.lines().map(|line| line.ends_with("true}")).collect();
    assert_eq!(correct, [true, false, false, true], "{errors}");

    let (succeeded, verdicts, errors) =
        grade("code", r#"{"test": "import nothing\nassert f()", "response": "f = 1"}"#);
    assert!(
        !succeeded && verdicts.is_empty() && errors.contains("line 1: its tests cannot"),
        "{errors}"
    );
}
