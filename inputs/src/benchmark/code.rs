//! The columns of benchmarks of code: HumanEval's, MBPP's, EvalPlus's, LiveCodeBench's, or a user's own.

use std::borrow::Cow;

use anyhow::Result;
use serde_json::Value;
use thinkcap_graders::aliases;
use thinkcap_graders::code::{Task, Tests};

use crate::table::{Column, Row, Table};

/// Columns whose names alone show a benchmark of code.
const TELLING: [&str; 4] = ["entry_point", "test_list", "base_input", "public_test_cases"];
const TESTS: [&str; 3] = ["test", "tests", "test_cases"];
const REFERENCES: [&str; 3] = ["canonical_solution", "code", "solution"];
const OTHERS: [&str; 9] = [
    "task_id",
    "prompt",
    "plus_input",
    "atol",
    "test_imports",
    "test_setup_code",
    "private_test_cases",
    "starter_code",
    "metadata",
];

/// The columns of one table that a program's tests are made from.
pub struct CodeColumns {
    /// With their usual names.
    found: Vec<(&'static str, Column)>,
}

impl CodeColumns {
    /// Every name that it may read.
    pub fn names() -> impl Iterator<Item = &'static str> {
        TELLING.into_iter().chain(TESTS).chain(REFERENCES).chain(OTHERS)
    }

    /// Whether a table is one of code, given whether it has a column that could hold golds.
    pub(super) fn are_in(table: &Table, has_answers: bool) -> bool {
        let has_any =
            |names: &[&str]| names.iter().any(|name| matches!(table.find(name), Ok(Some(_))));
        has_any(&TELLING) || (has_any(&TESTS) && !has_answers)
    }

    /// `tests` names the column of tests, if it has no usual name.
    pub fn find(table: &mut Table, tests: Option<&str>) -> Result<Self> {
        if tests.is_none() && !Self::are_in(table, false) {
            let columns = table.describe();
            return Err(table.error(format!(
                "no column has a usual name for tests, such as `test` ({columns})"
            )));
        }
        let named = tests.map(|name| table.require(name)).transpose()?;
        let mut found: Vec<_> = named.map(|column| (TESTS[0], column)).into_iter().collect();
        // A file may mix benchmarks, so a column may be missing from its first row.
        for name in Self::names() {
            found.push((name, table.optional(name)?));
        }
        Ok(Self { found })
    }

    /// The first of these cells that is not blank, as it was saved.
    fn cell<'a>(&self, row: &Row<'a>, names: &[&str]) -> Option<Cow<'a, str>> {
        let columns = self.found.iter().filter(|(name, _)| names.contains(name));
        columns.map(|(_, column)| row.verbatim(column)).find(|cell| !cell.trim().is_empty())
    }

    /// The statements of a cell that holds a list of them, or code.
    fn statements(&self, row: &Row, names: &[&str]) -> Vec<String> {
        let cell = self.cell(row, names).filter(|cell| cell.trim() != "[]");
        cell.map(|cell| aliases(&cell).unwrap_or_else(|| vec![cell.into_owned()]))
            .unwrap_or_default()
    }

    pub fn task(&self, row: &Row) -> Result<Task> {
        let cell = |name| self.cell(row, &[name]).map(Cow::into_owned);
        let metadata: Value =
            cell("metadata").and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
        let entry = cell("entry_point").or(metadata["func_name"].as_str().map(Into::into));
        let entry = entry.map(|entry| entry.trim().to_owned());
        let preamble = cell("prompt")
            .map(|prompt| prompt.trim_start().to_owned())
            .filter(|prompt| defines(prompt, entry.as_deref()))
            .unwrap_or_default();
        let reference = self.cell(row, &REFERENCES).map(Cow::into_owned);
        let lists =
            |names: [&'static str; 2]| names.into_iter().filter_map(cell).collect::<Vec<_>>();
        let is_cases = |tests: &Cow<str>| {
            tests
                .trim_start()
                .strip_prefix('[')
                .is_some_and(|rest| rest.trim_start().starts_with('{'))
        };
        let tests = if cell("base_input").is_some() {
            if entry.is_none() || reference.is_none() {
                return Err(row.error(
                    "inputs need an `entry_point` and a `canonical_solution`; fill them in",
                ));
            }
            let atol = cell("atol").map_or(Ok(0.0), |atol| atol.trim().parse());
            Tests::Inputs {
                id: cell("task_id").unwrap_or_default(),
                lists: lists(["base_input", "plus_input"]),
                atol: atol.map_err(|_| row.error("`atol` is no number; mend it"))?,
            }
        } else if cell("public_test_cases").or(cell("private_test_cases")).is_some() {
            Tests::Cases(lists(["public_test_cases", "private_test_cases"]))
        } else if let Some(cases) = self.cell(row, &TESTS).filter(is_cases) {
            Tests::Cases(vec![cases.into_owned()])
        } else {
            Tests::Script(self.script(row, entry.is_some())?)
        };
        Ok(Task { preamble, entry, reference, tests })
    }

    /// MBPP+ keeps MBPP's three assertions beside its own `test`, which holds them too.
    fn script(&self, row: &Row, has_entry: bool) -> Result<String> {
        let tests = Some(self.statements(row, &TESTS)).filter(|tests| !tests.is_empty());
        let tests = tests.unwrap_or_else(|| self.statements(row, &["test_list"]));
        let setup = ["test_imports", "test_setup_code"].map(|name| self.statements(row, &[name]));
        let script = [setup.concat(), tests].concat().join("\n");
        if !script.contains("assert") && !script.contains("raise") {
            return Err(row.error("its tests assert nothing; fill them in, or remove the row"));
        }
        if !has_entry && script.contains("def check(") && script.matches("check(").count() == 1 {
            return Err(row.error("nothing names the function to `check`; add an `entry_point`"));
        }
        Ok(script)
    }

    /// The question, with what a model must know to pass the tests: the function's name or the channel.
    pub(super) fn question(&self, row: &Row, asked: &str, task: &Task) -> String {
        let block = |lead: &str, code: &str| format!("{lead}\n\n```python\n{}\n```", code.trim());
        let example = self.statements(row, &["test_list"]).into_iter().next();
        match (self.cell(row, &["starter_code"]), example, &task.tests) {
            _ if defines(asked, task.entry.as_deref()) => {
                block("Complete this Python function:", asked)
            }
            (Some(starter), ..) => block(&format!("{asked}\n\nComplete this code:"), &starter),
            (_, Some(example), _) => {
                block(&format!("{asked}\n\nIt must pass this test:"), &example)
            }
            (.., Tests::Cases(_)) if task.entry.is_none() => {
                format!("{asked}\n\nRead from standard input, and write to standard output.")
            }
            _ => match task.entry.as_ref().filter(|entry| !asked.contains(*entry)) {
                Some(entry) => format!("{asked}\n\nName the function `{entry}`."),
                None => asked.to_owned(),
            },
        }
    }
}

/// Whether a text is code that has the head of this function.
fn defines(text: &str, entry: Option<&str>) -> bool {
    let is_head = |line: &str| {
        let rest =
            line.strip_prefix("def ").zip(entry).and_then(|(rest, entry)| rest.strip_prefix(entry));
        rest.is_some_and(|rest| rest.trim_start().starts_with('('))
    };
    text.lines().any(is_head) && !text.contains("\n```")
}
