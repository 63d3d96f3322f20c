//! `thinkcap grade`

use std::collections::HashMap;
use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};
use thinkcap_crds::{GraderKind, Judge as JudgeSpec};
use thinkcap_graders::code::{Sandbox, Task};
use thinkcap_graders::judge::Judge;
use thinkcap_graders::slow::{Problem, SlowGrader};
use thinkcap_graders::{Grade, Grader, check_gold, grade_within};
use thinkcap_inputs::table::{Column, Place, Row, Table};
use thinkcap_inputs::{CodeColumns, grader_of};

/// After this many, golds that can never match are only counted.
const WARNINGS: usize = 5;
const QUESTIONS: [&str; 2] = ["question", "problem"];

#[derive(clap::Args)]
pub struct Args {
    /// How to grade: integer, math, choice, text, code or judge
    #[arg(long, value_parser = grader)]
    grader: GraderKind,
    /// How far a number may be from a gold that is rounded, as a share of it: 0.01 is 1%
    #[arg(long, value_parser = tolerance)]
    tolerance: Option<f64>,
    /// The judge's chat endpoint. Its key is read from THINKCAP_JUDGE_API_KEY
    #[arg(long, required_if_eq("grader", "judge"), requires = "model")]
    endpoint: Option<String>,
    /// The judge's model
    #[arg(long, requires = "endpoint")]
    model: Option<String>,
    /// Rows of `gold` and `response`, as JSON lines, JSON, CSV or Parquet; `-` is standard input. A judge
    /// also reads `question`, and `code` reads a benchmark's own columns instead of `gold`
    file: PathBuf,
}

fn grader(name: &str) -> serde_json::Result<GraderKind> {
    serde_json::from_value(name.to_lowercase().into())
}

fn tolerance(text: &str) -> Result<f64, &'static str> {
    let share = text.parse().ok().filter(|share| (0.0..1.0).contains(share));
    share.ok_or("give a share from 0 to below 1, such as 0.01")
}

pub fn run(args: Args) -> Result<()> {
    let takes_tolerance = args.tolerance.is_none() || args.grader.takes_tolerance();
    ensure!(takes_tolerance, "this grader compares no numbers; remove --tolerance");
    let is_judged = args.grader == GraderKind::Judge;
    ensure!(is_judged == args.endpoint.is_some(), "--endpoint and --grader judge go together");
    let mut out = BufWriter::new(crate::output::Stream);
    let print = |grade: &Grade| Ok(writeln!(out, "{}", serde_json::to_string(grade)?)?);
    match grader_of(args.grader) {
        Some(grader) => compare(&args, grader, print)?,
        None => grade_slowly(&args, print)?,
    }
    Ok(out.flush()?)
}

fn gold_of(row: &Row, column: &Column) -> Result<String> {
    let gold = Some(row.text(column).into_owned()).filter(|gold| !gold.is_empty());
    gold.ok_or_else(|| row.error("it has no `gold`; fill it in, or remove the row"))
}

fn compare(args: &Args, grader: Grader, mut print: impl FnMut(&Grade) -> Result<()>) -> Result<()> {
    let mut table = Table::open(&args.file, &["gold", "response"])?;
    let (gold, response) = (table.require("gold")?, table.require("response")?);
    let mut unmatchable = 0;
    while let Some(row) = table.next_row()? {
        let gold = gold_of(&row, &gold)?;
        let grade = grade_within(grader, args.tolerance, &gold, &row.text(&response));
        if !grade.correct
            && let Err(problem) = check_gold(grader, &gold)
        {
            unmatchable += 1;
            if unmatchable <= WARNINGS {
                eprintln!("warning: {}", row.error(problem));
            }
        }
        print(&grade)?;
    }
    if unmatchable > WARNINGS {
        eprintln!("warning: {unmatchable} rows in all have a gold that this grader cannot match");
    }
    Ok(())
}

/// The rows that answer one problem. They are graded together, so that its tests are prepared once.
struct Group {
    first: Place,
    question: String,
    gold: String,
    task: Option<Task>,
    responses: Vec<String>,
    grades: OnceLock<Vec<Grade>>,
}

/// After an error, the rows before the first that has no verdict are still printed.
fn grade_slowly(args: &Args, print: impl FnMut(&Grade) -> Result<()>) -> Result<()> {
    let grader = match args.endpoint.as_ref().zip(args.model.as_ref()) {
        Some((endpoint, model)) => {
            let judge = Judge::new(endpoint, model, std::env::var(JudgeSpec::KEY_VARIABLE).ok())?;
            SlowGrader::Judge(judge, tokio::runtime::Handle::current())
        }
        None => SlowGrader::Code(Sandbox::open().inspect(Sandbox::warn_of_missing_numpy)?),
    };
    let (groups, order) = read_groups(args)?;
    let graded = grader.for_each(groups.iter().map(Ok), |thread, group| {
        let problem =
            Problem { question: &group.question, gold: &group.gold, task: group.task.as_ref() };
        let responses: Vec<_> = group.responses.iter().map(String::as_str).collect();
        let grades = thread.grade(&problem, &responses);
        let grades = grades.with_context(|| format!("{}: {}", args.file.display(), group.first))?;
        group.grades.get_or_init(|| grades);
        Ok(())
    });
    order
        .iter()
        .map_while(|&(group, at)| Some(&groups[group].grades.get()?[at]))
        .try_for_each(print)?;
    graded
}

/// A row's group, and its place there.
type Position = (usize, usize);

fn read_groups(args: &Args) -> Result<(Vec<Group>, Vec<Position>)> {
    let wanted: Vec<_> =
        CodeColumns::names().chain(QUESTIONS).chain(["gold", "response"]).collect();
    let mut table = Table::open(&args.file, &wanted)?;
    let response = table.require("response")?;
    let (mut code, mut judged) = (None, None);
    if args.grader == GraderKind::Code {
        code = Some(CodeColumns::find(&mut table, None)?);
    } else {
        let question =
            table.require(QUESTIONS[0]).or_else(|error| table.find(QUESTIONS[1])?.ok_or(error));
        judged = Some([question?, table.require("gold")?]);
    }
    let (mut groups, mut order, mut known) = (Vec::<Group>::new(), Vec::new(), HashMap::new());
    while let Some(row) = table.next_row()? {
        let task = code.as_ref().map(|columns| columns.task(&row)).transpose()?;
        let (question, gold) = match &judged {
            Some([question, gold]) => (row.text(question).into_owned(), gold_of(&row, gold)?),
            None => Default::default(),
        };
        let at = *known
            .entry(serde_json::to_string(&(&question, &gold, &task))?)
            .or_insert(groups.len());
        if at == groups.len() {
            let (responses, grades) = Default::default();
            groups.push(Group { first: row.place(), question, gold, task, responses, grades });
        }
        order.push((at, groups[at].responses.len()));
        // A function's body needs its indentation.
        groups[at].responses.push(row.verbatim(&response).into_owned());
    }
    Ok((groups, order))
}
