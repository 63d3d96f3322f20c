//! `thinkcap frontier`

use anyhow::Result;
use thinkcap_campaign::frontier::{Frontier, frontier};
use thinkcap_campaign::records::Records;
use thinkcap_graders::{Grader, first_equal};
use thinkcap_report::{Section, terminal};

use super::analyze::fraction;
use crate::exit::Exit;
use crate::output::Output;
use crate::records::Sources;

#[derive(clap::Args)]
pub struct Args {
    /// Name the cheapest setting that reaches this accuracy, a fraction
    #[arg(long, value_parser = fraction)]
    accuracy: Option<f64>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    sources: Sources,
}

pub async fn run(args: Args) -> Result<()> {
    let found = of(&args.sources.read().await?, args.accuracy);
    if found.settings.is_empty() {
        return Err(Exit::BadInput.error("no cell is whole yet; run the campaign further"));
    }
    args.output.print_either(&found, || terminal::sections(&[Section::of_frontier(&found)]))
}

pub fn of(records: &Records, accuracy: Option<f64>) -> Frontier {
    frontier(records, accuracy, &|grader, answers| {
        match grader.and_then(|grader| grader.split(' ').next()) {
            Some("text" | "judge") => first_equal(Grader::Text, answers),
            Some("choice" | "code") => (0..answers.len()).collect(),
            // It takes both words and mathematics, so it also suits a grader that is not known.
            _ => first_equal(Grader::Math, answers),
        }
    })
}
