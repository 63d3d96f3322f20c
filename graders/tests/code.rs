//! Each form of tests, on small programs.

use serde_json::json;
use thinkcap_graders::code::{LEAD, Sandbox, Session, Task, Tests, block_closes, extract};

fn session() -> Session {
    Sandbox::open().unwrap().session().unwrap()
}

fn task(entry: Option<&str>, tests: Tests) -> Task {
    Task { preamble: String::new(), entry: entry.map(Into::into), reference: None, tests }
}

fn verdicts<const N: usize>(task: &Task, responses: [&str; N]) -> Vec<bool> {
    session().grade(task, &responses).unwrap().iter().map(|grade| grade.correct).collect()
}

fn doubling() -> Task {
    let tests = Tests::Script("def check(candidate):\n    assert candidate(2) == 4".into());
    let preamble = "import math\n\ndef double(x):\n    \"\"\"Twice x.\"\"\"\n".into();
    Task { preamble, ..task(Some("double"), tests) }
}

#[test]
fn a_program_may_be_a_whole_function_or_its_body() {
    let responses = [
        "\n    return 2 * x",
        "```python\nfrom __future__ import annotations\ndef double(x): return math.floor(2 * x)\n```",
        "```python\ndef double(x): return x\n```",
        "```python\ndef other(x): return 2 * x\n```",
        "```python\ndef double(x): return (\n",
    ];
    assert_eq!(verdicts(&doubling(), responses), [true, true, false, false, false]);
}

#[test]
fn the_program_is_the_last_block_that_defines_the_function() {
    let program = |response: &str| extract(&doubling(), response);
    let (draft, last) = ("def double(x): return x\n", "def double(x): return 2 * x\n");
    let response = format!(
        "```py\n{draft}```\nNo: ```python\n{last}```\nUse:\n```python\ndouble(2)\n```\n```\n4\n```"
    );
    assert_eq!(program(&response).unwrap(), last);
    assert_eq!(program(&format!("1. So:\n   ```python\n   {last}   ```")).unwrap(), last);
    assert_eq!(program(&format!("{LEAD}{last}")).unwrap(), last);
    for none in [&format!("<think>```python\n{last}```</think>I cannot."), "```sh\nls(\n```", LEAD]
    {
        assert_eq!(program(none), None, "{none}");
    }
    assert!(
        !block_closes(&format!("{LEAD}s = (\n    ```\n"))
            && block_closes(&format!("{LEAD}{last}```"))
    );
}

#[test]
fn tests_that_a_script_only_defines_are_run() {
    for script in [
        "def test_it():\n    assert f() == 1",
        "def check(a, b):\n    assert a == b\nfor _ in 'ab':\n    check(f(), 1)",
        "if __name__ == '__main__':\n    assert f() == 1",
        "import unittest\nclass It(unittest.TestCase):\n    def test(self): self.assertEqual(f(), 1)\nunittest.main()",
    ] {
        let task = task(None, Tests::Script(script.into()));
        assert_eq!(verdicts(&task, ["f = lambda: 1", "f = lambda: 2"]), [true, false], "{script}");
    }
}

#[test]
fn results_are_compared_with_the_references_on_inputs_of_their_own() {
    let lists = vec!["[[[1, 2]]]".into(), "[[[0.1, 0.2, 0.3]], [[]]]".into()];
    let task = Task {
        reference: Some("def total(xs):\n    s = sum(xs)\n    xs.clear()\n    return s".into()),
        ..task(Some("total"), Tests::Inputs { id: "ours/1".into(), lists, atol: 0.0 })
    };
    let responses = [
        "total = lambda xs: sum(reversed(xs))",
        "total = lambda xs: xs[0] + sum(xs[1:])",
        "total = lambda xs: sum(xs) * 1.001",
    ];
    assert_eq!(verdicts(&task, responses), [true, false, false]);
}

#[test]
fn standard_output_is_compared_line_by_line() {
    let public = json!([{"input": "1 2\n", "output": "3\n"}]).to_string();
    // `[{"input": "5 5", "output": "10"}]`, pickled, compressed and in base 64 as LiveCodeBench has it.
    let private = "eJxrYJmqxgABPUrR1UqZeQWlJUpWCkqmCqZKOgpK+aUlUAFDA6Xa2Cl6ABdpDDw=".into();
    let responses = [
        "print(sum(map(int, input().split())) * 1.0, '')",
        "def main():\n    print(sum(map(int, open(0).read().split())))\n    exit()\nif __name__ == '__main__': main()",
        "import threading\nthreading.Thread(target=lambda: print(sum(map(int, sys.stdin.buffer.read().split())))).start()",
        "print(3)",
        "exit()",
        "print(sum(map(int, input().split())))\nprint(1 / 0)",
    ];
    let task = task(None, Tests::Cases(vec![public, private]));
    assert_eq!(verdicts(&task, responses), [true, true, true, false, false, false]);
}

#[test]
fn a_method_is_called_with_an_argument_for_each_line() {
    let cases = json!([{"input": "[1, 2]\n3", "output": "[1, 2, 3]"}]).to_string();
    let right = "class Solution:\n    def push(self, xs: List[int], x: int): return (*xs, x)";
    let task = task(Some("push"), Tests::Cases(vec![cases]));
    assert_eq!(verdicts(&task, [right, &right.replace("*xs, x", "x, *xs")]), [true, false]);
}

#[test]
fn tests_that_cannot_tell_right_from_wrong_are_an_error_and_no_verdict() {
    let error = |task: &Task| format!("{:#}", session().check(task).unwrap_err());
    let script = |text: &str| task(None, Tests::Script(text.into()));
    assert!(error(&script("import no_such_package\nassert f()")).contains("no_such_package"));
    assert!(error(&script("assert f(")).contains("SyntaxError"));
    let never_called = session().grade(&script("def test_it(fixture): assert f()"), &["f = 1"]);
    assert!(never_called.unwrap_err().to_string().contains("an empty program passes"));
    assert!(error(&task(None, Tests::Cases(vec!["[]".into()]))).contains("there are none"));
    let wrong = Task { reference: Some("def double(x): return x".into()), ..doubling() };
    assert!(error(&wrong).contains("its own solution fails"));
    session().check(&doubling()).unwrap();
}
