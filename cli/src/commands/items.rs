//! `thinkcap items`

use std::io::Write;

use thinkcap_crds::CampaignSpec;
use thinkcap_inputs::{Places, Turn, open_benchmark};

use crate::store_job::{CampaignArgs, Job};

#[derive(clap::Args)]
pub struct Args {
    /// Which sample of each item to show, from 0. Only the order of options differs between them
    #[arg(long, default_value_t = 0)]
    sample: u32,
    #[command(flatten)]
    campaign: CampaignArgs,
}

#[derive(serde::Serialize)]
struct Line<'a> {
    benchmark: &'a str,
    item: &'a str,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    earlier: &'a [Turn],
    prompt: &'a str,
    gold: &'a str,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    args.campaign.run_job(Job::Items { sample: args.sample }, None).await
}

pub async fn print(
    spec: &CampaignSpec,
    sample: u32,
    places: &Places,
    mut out: impl Write,
) -> anyhow::Result<()> {
    for benchmark in &spec.benchmarks {
        for item in open_benchmark(benchmark, None, places).await?.items()? {
            let item = item?;
            let asked = item.ask(spec.seed, sample);
            let (earlier, prompt, gold) = (&asked.earlier, &asked.prompt, &asked.gold);
            let line = Line { benchmark: &benchmark.name, item: &item.id, earlier, prompt, gold };
            writeln!(out, "{}", serde_json::to_string(&line)?)?;
        }
    }
    Ok(())
}
