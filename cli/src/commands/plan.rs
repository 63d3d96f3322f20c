//! `thinkcap plan`

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;
use thinkcap_campaign::CostBound;
use thinkcap_crds::{Benchmark, CampaignSpec, Purchase};
use thinkcap_inputs::{Places, open_benchmark};
use thinkcap_report::terminal::{Table, count, paragraph};

use crate::exit::Exit;
use crate::output::Output;
use crate::target::{Found, Target};

#[derive(clap::Args)]
pub struct Args {
    /// What one GPU samples in a second, to turn tokens into GPU-hours
    #[arg(long, value_name = "N", default_value_t = 1000)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    tokens_per_second: u64,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    target: Target,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Plan<'a> {
    pairs: Vec<PairPlan<'a>>,
    probe: CostBound,
    targets: CostBound,
    /// With the Jobs that need no GPU.
    total: CostBound,
    tokens_per_second: u64,
    /// At that speed, and within the spend limit.
    most_gpu_hours: f64,
}

#[derive(Serialize)]
struct PairPlan<'a> {
    model: &'a str,
    benchmark: &'a str,
    responses: u64,
    probe: CostBound,
    targets: CostBound,
}

pub async fn run(args: Args) -> Result<()> {
    let found = args.target.find().await?;
    let spec = &found.manifest().spec;
    let mut sizes = Vec::new();
    for benchmark in &spec.benchmarks {
        sizes.push((&benchmark.name, responses(benchmark, &found).await?));
    }
    let pairs =
        spec.models.iter().cartesian_product(sizes).map(|(model, (benchmark, responses))| {
            let [probe, targets] = CostBound::of_pair(spec, responses);
            PairPlan { model: &model.name, benchmark, responses, probe, targets }
        });
    let pairs = pairs.collect_vec();
    let probe = pairs.iter().map(|pair| pair.probe).sum();
    let targets = pairs.iter().map(|pair| pair.targets).sum();
    let jobs_without_gpu =
        CostBound { jobs: CostBound::jobs_without_gpu(spec), ..CostBound::default() };
    let total: CostBound = [probe, targets, jobs_without_gpu].into_iter().sum();
    let tokens_per_second = args.tokens_per_second;
    let most_gpu_hours =
        hours(&total, tokens_per_second).min(spec.execution.max_gpu_hours.unwrap_or(f64::MAX));
    let plan = Plan { pairs, probe, targets, total, tokens_per_second, most_gpu_hours };
    args.output.print_either(&plan, || plan.text(spec))
}

/// Items times seeds. A preset's size is known, so planning it needs no network.
async fn responses(benchmark: &Benchmark, found: &Found) -> Result<u64> {
    let is_here = matches!(found, Found::Local(_));
    if let Found::Cluster(remote) = found {
        let cells = remote.campaign.status.iter().flat_map(|status| &status.cells);
        if let Some(measured) =
            cells.filter(|cell| cell.benchmark == benchmark.name).find_map(|cell| cell.responses)
        {
            return Ok(measured);
        }
    }
    let items = match (benchmark.most_items(), benchmark.source.as_deref()) {
        (_, Some(source)) if is_here || source.starts_with("hf://") => {
            let places = Places::local(&found.manifest().folder);
            open_benchmark(benchmark, None, &places)
                .await?
                .items()?
                .process_results(|items| items.count())? as u64
        }
        (Some(most), _) => most.into(),
        (None, _) => {
            let name = &benchmark.name;
            return Err(Exit::Held.error(format!(
                "the size of benchmark {name} shows once one of its cells is measured; until then, \
                 plan the manifest beside a copy of the file"
            )));
        }
    };
    Ok(items * u64::from(benchmark.seeds()))
}

fn hours(work: &CostBound, tokens_per_second: u64) -> f64 {
    work.tokens() as f64 / tokens_per_second as f64 / 3600.0
}

impl Plan<'_> {
    fn text(&self, spec: &CampaignSpec) -> String {
        let mut pairs = Table::new(
            "Pairs: the most tokens, if every trace and every answer runs to its cap",
            ["RESPONSES", "CELLS", "JOBS", "PROBE", "TARGETS"],
        );
        for PairPlan { model, benchmark, responses, probe, targets } in &self.pairs {
            let (cells, jobs) = (probe.cells + targets.cells, probe.jobs + targets.jobs);
            pairs.row(
                &[model, benchmark],
                [*responses, cells, jobs, probe.tokens(), targets.tokens()].map(count),
            );
        }
        let speed = count(self.tokens_per_second);
        let mut stages = Table::new(
            format!("At most, with GPU-hours at {speed} tokens a second (--tokens-per-second)"),
            ["STAGE", "CELLS", "JOBS", "THINKING", "ANSWERS", "GPU-H"],
        );
        for (name, work) in
            [("probe", self.probe), ("targets", self.targets), ("total", self.total)]
        {
            let [cells, jobs, thinking, answers] =
                [work.cells, work.jobs, work.thinking_tokens, work.answer_tokens].map(count);
            let hours = format!("{:.2}", hours(&work, self.tokens_per_second));
            stages.row(&[], [name.into(), cells, jobs, thinking, answers, hours]);
        }
        let purchase = match spec.purchase {
            Purchase::None => "purchase is None, so no target runs until `thinkcap buy`.",
            Purchase::Rule => "purchase is Rule, so only the targets that the rule buys will run.",
            Purchase::Scout => {
                "purchase is Scout, which adds a Job a tranche; only the targets that it confirms \
                 will run."
            }
            Purchase::All => "purchase is All, so every target will run.",
        };
        let limit = match spec.execution.max_gpu_hours {
            Some(most) => format!("execution.maxGpuHours stops the campaign at {most} GPU-hours."),
            None => "Nothing limits the spend; execution.maxGpuHours would.".into(),
        };
        let jobs_without_gpu = CostBound::jobs_without_gpu(spec);
        let notes = format!(
            "{jobs_without_gpu} Jobs need no GPU: one prepares each model, and one stores the freeze.\n\
             {purchase}\n{limit}"
        );
        [pairs.render(), stages.render(), Some(paragraph(&notes))]
            .into_iter()
            .flatten()
            .join("\n\n")
    }
}
