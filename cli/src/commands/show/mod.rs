//! `thinkcap show`

mod job;

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
pub use job::{Request, View};
use thinkcap_campaign::Budget;
use thinkcap_campaign::records::{Only, Selection};

use crate::exit::Exit;
use crate::output::{Output, Stream};
use crate::records::{Files, holds_records};
use crate::store_job::{CampaignArgs, Job};

#[derive(clap::Args)]
pub struct Args {
    /// Show this item's transcripts. Without it, items are listed
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    item: Option<String>,
    /// List only the items with such a sample
    #[arg(long, value_enum, conflicts_with = "item")]
    only: Option<Filter>,
    /// Only this model
    #[arg(long)]
    model: Option<String>,
    /// Only this benchmark
    #[arg(long)]
    benchmark: Option<String>,
    /// Only these budgets
    #[arg(long, value_delimiter = ',', value_parser = super::import::budget, value_name = "A,B,…")]
    budget: Vec<Budget>,
    /// Only this sample of each item, from 0
    #[arg(long)]
    sample: Option<u32>,
    /// The most items of each pair [default: 100 in a table, 500 in a page, all in JSON]
    #[arg(long)]
    limit: Option<usize>,
    /// Write a page to browse offline
    #[arg(long, value_name = "FILE.html", conflicts_with = "output", value_parser = page)]
    out: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    campaign: CampaignArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Filter {
    /// Wrong at one budget, and right at the next
    TurnedRight,
    /// Right at one budget, and wrong at the next
    TurnedWrong,
    /// Wrong at its highest budget
    Wrong,
    /// Its thinking was still cut at its highest budget
    Capped,
    /// Its answer ran into its limit
    CutOff,
    /// The grader found no answer
    NoAnswer,
}

fn page(file: &str) -> Result<PathBuf, &'static str> {
    let is_page = [".html", ".htm"].iter().any(|end| file.to_lowercase().ends_with(end));
    if is_page { Ok(file.into()) } else { Err("end the name in .html") }
}

pub async fn run(args: Args) -> Result<()> {
    let Args { item, only, model, benchmark, budget, sample, limit, out, output, campaign } = args;
    let only = only.map(|filter| match filter {
        Filter::TurnedRight => Only::TurnedRight,
        Filter::TurnedWrong => Only::TurnedWrong,
        Filter::Wrong => Only::Wrong,
        Filter::Capped => Only::Capped,
        Filter::CutOff => Only::CutOff,
        Filter::NoAnswer => Only::NoAnswer,
    });
    let (view, usual) = match (&out, output.is_json()) {
        (Some(_), _) => (View::Page, 500),
        (None, true) => (View::Json, usize::MAX),
        (None, false) => (View::Text, 100),
    };
    let selection = Selection { model, benchmark, budgets: budget, sample, only };
    let request = Request { selection, item, limit: limit.unwrap_or(usual), view };
    let source = &campaign.target.campaign;
    if !holds_records(source) {
        return campaign.run_job(Job::Show(request), out.as_deref()).await;
    }
    if request.item.is_some() || out.is_some() {
        let remedy = "list their items, or give the campaign";
        return Err(Exit::BadInput
            .error(format!("{} has records and no transcripts; {remedy}", source.display())));
    }
    let mut out = std::io::BufWriter::new(Stream);
    request.list(&Files::read(std::slice::from_ref(source))?.records, &mut out)?;
    Ok(out.flush()?)
}
