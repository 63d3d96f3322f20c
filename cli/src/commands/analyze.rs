//! `thinkcap analyze`: forecasts, calls and scores from records that any harness made.

use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;
use thinkcap_campaign::Purpose;
use thinkcap_campaign::analysis::{Settings, analyze};
use thinkcap_crds::{RuleSettings, limit};
use thinkcap_report::terminal::harmless;

use crate::exit::Exit;
use crate::output::StatusOutput;
use crate::records::Files;

#[derive(clap::Args)]
pub struct Args {
    /// CSV, TSV, JSON or Parquet files with the columns model, benchmark, item, sample, budget,
    /// thinking_tokens, correct and, unless the budgets are soft, hit_cap
    #[arg(required = true)]
    records: Vec<PathBuf>,
    /// The cheap budgets to forecast from [default: the records' stages, else 0 to 4096 in doublings]
    #[arg(long, value_delimiter = ',', value_parser = budget(), value_name = "A,B,…")]
    probe: Vec<u32>,
    /// The budgets to forecast [default: the records' stages, else the probe top's doublings]
    #[arg(long, value_delimiter = ',', value_parser = budget(), value_name = "A,B,…")]
    targets: Vec<u32>,
    /// The gains worth paying for, as fractions
    #[arg(long, value_delimiter = ',', value_parser = fraction, value_name = "A,B",
          default_values_t = RuleSettings::default().deltas)]
    deltas: Vec<f64>,
    /// The share of the probe top that a Hungry pair uses
    #[arg(long, value_parser = fraction, default_value_t = RuleSettings::default().saturation)]
    saturation: f64,
    /// Models to score apart as well
    #[arg(long, value_delimiter = ',', value_name = "MODEL,…")]
    holdout: Vec<String>,
    /// Replay `purchase: Scout` on the records
    #[arg(long)]
    scout: bool,
    /// Replay `purchase: Estimate` on the records
    #[arg(long)]
    estimate: bool,
    /// Half the width of the 90% interval that --estimate aims for [default: 0.03]
    #[arg(long, value_parser = fraction)]
    precision: Option<f64>,
    #[command(flatten)]
    output: StatusOutput,
}

fn budget() -> clap::builder::RangedI64ValueParser<u32> {
    clap::value_parser!(u32).range(..=i64::from(limit::TOKENS))
}

pub fn fraction(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().parse().ok().filter(|&number| number > 0.0 && number <= 1.0);
    number.ok_or("give a fraction above 0 and up to 1: 0.02 is two points")
}

pub fn run(args: Args) -> Result<()> {
    let Args {
        records: files,
        probe,
        targets,
        deltas,
        saturation,
        holdout,
        scout,
        estimate,
        precision,
        output,
    } = args;
    let mut read = Files::read(&files)?;
    let rule = RuleSettings {
        saturation,
        precision,
        deltas: deltas.into_iter().unique_by(|d| d.to_bits()).collect(),
    };
    let settings = Settings {
        probe,
        targets,
        rule,
        holdout,
        sampling: [(scout, Purpose::Scout), (estimate, Purpose::Estimate)]
            .into_iter()
            .filter_map(|(asked, purpose)| asked.then_some(purpose))
            .collect(),
        order: read.freeze.take(),
    };
    let analysis =
        analyze(&mut read.records, &settings).map_err(|error| Exit::BadInput.error(error))?;
    analysis.notes.iter().for_each(|note| eprintln!("note: {}", harmless(note)));
    output.print_with("analysis", &analysis.status, &analysis.soft)
}
