//! `thinkcap grade`

use std::io::{BufWriter, Write};
use std::path::PathBuf;

use thinkcap_graders::{Grader, check_gold, grade};
use thinkcap_inputs::table::Table;

/// After this many, golds that can never match are only counted.
const WARNINGS: usize = 5;

#[derive(clap::Args)]
pub struct Args {
    /// How to compare answers: integer, math or choice
    #[arg(long, value_parser = grader)]
    grader: Grader,
    /// Rows of `gold` and `response`, as JSON lines, JSON, CSV or Parquet; `-` is standard input
    file: PathBuf,
}

fn grader(name: &str) -> serde_json::Result<Grader> {
    serde_json::from_value(name.to_lowercase().into())
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let mut table = Table::open(&args.file, &["gold", "response"])?;
    let (gold, response) = (table.require("gold")?, table.require("response")?);
    let mut out = BufWriter::new(crate::output::Stream);
    let mut unmatchable = 0;
    while let Some(row) = table.next_row()? {
        let gold = row.text(&gold);
        if gold.is_empty() {
            return Err(row.error("it has no `gold`; fill it in, or remove the row"));
        }
        let grade = grade(args.grader, &gold, &row.text(&response));
        if !grade.correct
            && let Err(problem) = check_gold(args.grader, &gold)
        {
            unmatchable += 1;
            if unmatchable <= WARNINGS {
                eprintln!("warning: {}", row.error(problem));
            }
        }
        writeln!(out, "{}", serde_json::to_string(&grade)?)?;
    }
    if unmatchable > WARNINGS {
        eprintln!("warning: {unmatchable} rows in all have a gold that this grader cannot match");
    }
    Ok(out.flush()?)
}
