//! Grading Python programs by running their tests in a sandbox.

mod confine;
mod program;
mod python;
mod sandbox;

pub use program::{block_closes, extract};
pub use sandbox::{Sandbox, Session};
use serde::{Deserialize, Serialize};
use thinkcap_error::permanent;

use crate::Grade;

/// Added to a question.
pub const INSTRUCTION: &str =
    "Please reason step by step, and put your whole final program in one ```python code block.";
/// Follows the close of thinking that was cut short, and opens the program's block.
pub const LEAD: &str = "The final program is:\n\n```python\n";

/// All that a program is tested with. Its JSON is part of a stored item, so its form is fixed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Task {
    /// Code that the question shows: imports, helpers and the head of the function to complete.
    pub preamble: String,
    /// The function that the tests call, if the benchmark names it.
    pub entry: Option<String>,
    /// The benchmark's own solution, as a whole program.
    pub reference: Option<String>,
    pub tests: Tests,
}

/// The ways in which benchmarks give their tests.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Tests {
    /// Python that raises if the program is wrong, as in HumanEval and MBPP.
    Script(String),
    /// EvalPlus's form: JSON lists of arguments, on which the reference gives the right results.
    Inputs { id: String, lists: Vec<String>, atol: f64 },
    /// LiveCodeBench's form: JSON lists of `input` and `output`, which may be packed. They are the
    /// entry's arguments and result or, with no entry, standard input and output.
    Cases(Vec<String>),
}

impl Session {
    /// Grades responses to one task. An error means that the tests could not be run, and is no verdict.
    pub fn grade(&mut self, task: &Task, responses: &[&str]) -> anyhow::Result<Vec<Grade>> {
        let programs: Vec<_> = responses.iter().map(|response| extract(task, response)).collect();
        let mut distinct: Vec<&str> = programs.iter().flatten().map(String::as_str).collect();
        distinct.sort_unstable();
        distinct.dedup();
        let passed = self.run_with_control(task, &distinct)?;
        let passes = |program: &str| distinct.binary_search(&program).is_ok_and(|at| passed[at]);
        Ok(programs.iter().map(|program| Grade::of(program.clone(), passes)).collect())
    }

    /// Fails unless the tests can tell right from wrong: they must pass the reference, if there is
    /// one, and fail a program that does nothing.
    pub fn check(&mut self, task: &Task) -> anyhow::Result<()> {
        match self.run_with_control(task, task.reference.as_deref().as_slice())?[..] {
            [false] => Err(permanent!(
                "its own solution fails its tests; mend one of them, and check that they need no \
                 file, network or missing package"
            )),
            _ => Ok(()),
        }
    }

    /// Runs an empty program too, since tests that are never called would pass every program.
    fn run_with_control(&mut self, task: &Task, programs: &[&str]) -> anyhow::Result<Vec<bool>> {
        let mut passed = self.run(task, &[programs, &[""]].concat())?;
        match passed.pop() {
            Some(false) => Ok(passed),
            _ => Err(permanent!("an empty program passes its tests; mend them")),
        }
    }
}
