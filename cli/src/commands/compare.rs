//! `thinkcap compare`

use anyhow::Result;
use itertools::Itertools;
use thinkcap_campaign::compare::{Baseline, Compared, compare};
use thinkcap_campaign::records::Records;
use thinkcap_report::{Section, terminal};

use super::analyze::fraction;
use crate::exit::Exit;
use crate::output::Output;
use crate::records::Sources;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    baseline: BaselineArgs,
    /// Exit with 5 if a model is clearly worse than its baseline at any budget
    #[arg(long)]
    fail_on_regression: bool,
    /// A loss up to this fraction is no regression [default: 0]
    #[arg(long, value_parser = |text: &str| if text.parse() == Ok(0.0) { Ok(0.0) } else { fraction(text) })]
    margin: Option<f64>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    sources: Sources,
}

#[derive(clap::Args)]
pub struct BaselineArgs {
    /// The model or the source that the others are held against [default: the first]
    #[arg(long, value_name = "MODEL")]
    baseline: Option<String>,
    /// Hold the other benchmarks against this one, as other prompts for its items
    #[arg(long, value_name = "BENCHMARK")]
    baseline_benchmark: Option<String>,
}

impl BaselineArgs {
    pub fn are_given(&self) -> bool {
        self.baseline.is_some() || self.baseline_benchmark.is_some()
    }

    pub fn compare(&self, records: &Records, margin: f64) -> Result<Compared> {
        let baseline =
            Baseline { model: self.baseline.clone(), benchmark: self.baseline_benchmark.clone() };
        compare(records, &baseline, margin).map_err(|error| Exit::BadInput.error(error))
    }
}

pub async fn run(args: Args) -> Result<()> {
    let found = args.baseline.compare(&args.sources.read().await?, args.margin.unwrap_or(0.0))?;
    args.output.print_either(&found, || terminal::sections(&[Section::of_comparisons(&found)]))?;
    let worse = found.comparisons.iter().filter(|comparison| comparison.regression);
    let worse =
        worse.map(|c| format!("{} on {} at {}", c.names.model, c.names.benchmark, c.budget));
    match (args.fail_on_regression, worse.take(8).join(", ")) {
        (true, _) if found.comparisons.is_empty() => {
            Err(Exit::BadInput
                .error("no budget is on both sides, so a regression cannot be ruled out"))
        }
        (true, worse) if !worse.is_empty() => {
            Err(Exit::Regression.error(format!("a regression: {worse}")))
        }
        _ => Ok(()),
    }
}
