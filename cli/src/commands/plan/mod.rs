//! `thinkcap plan`

mod allowance;
mod notes;

use std::path::{Path, PathBuf};

use anyhow::Result;
use itertools::{Itertools, izip};
use serde::Serialize;
use thinkcap_campaign::{CostBound, Pair, Platform};
use thinkcap_crds::{Benchmark, CampaignSpec};
use thinkcap_inputs::{Places, open_benchmark};
use thinkcap_report::terminal::{ABSENT, Table, count, money, paragraph};

use crate::exit::Exit;
use crate::local::{Store, unsampled};
use crate::manifest::Manifest;
use crate::output::Output;
use crate::target::{Found, Target};

#[derive(clap::Args)]
pub struct Args {
    /// What one GPU samples in a second, to turn tokens into GPU-hours
    #[arg(long, value_name = "N", default_value_t = 1000)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    tokens_per_second: u64,
    /// List the purchases that gain most within so many GPU-hours, once the campaign has its advice
    #[arg(long, value_name = "HOURS", value_parser = positive)]
    allowance: Option<f64>,
    #[command(flatten)]
    store: Store,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    target: Target,
}

fn positive(text: &str) -> Result<f64, &'static str> {
    let hours = text.parse().ok().filter(|&hours: &f64| hours.is_finite() && hours >= 0.0);
    hours.ok_or("give a number of GPU-hours, such as 12.5")
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Plan {
    pairs: Vec<PairPlan>,
    probe: CostBound,
    targets: CostBound,
    /// With the Jobs that need no GPU.
    total: CostBound,
    /// How often a model is loaded, on a cluster and by `thinkcap run`.
    loads: u64,
    loads_on_one_machine: u64,
    tokens_per_second: u64,
    /// At that speed, and within the limits.
    most_gpu_hours: f64,
    /// The price of the hours on GPUs.
    #[serde(skip_serializing_if = "Option::is_none")]
    most_cost: Option<f64>,
    /// What the store holds is left out.
    given_store: bool,
    warnings: Vec<String>,
}

#[derive(Serialize)]
struct PairPlan {
    model: String,
    benchmark: String,
    responses: u64,
    probe: CostBound,
    targets: CostBound,
}

pub async fn run(args: Args) -> Result<()> {
    let Args { tokens_per_second, allowance, store, output, target } = args;
    if let Some(allowance) = allowance {
        let (status, price) = match target.saved_status()? {
            Some(saved) => (saved.status, None),
            None => {
                let found = target.find().await?;
                (found.status(&store)?.1, found.manifest().spec.execution.gpu_hour_price)
            }
        };
        let price = price.or(status.usage.gpu_hour_price);
        return allowance::print(&status, allowance, tokens_per_second, price, &output);
    }
    let found = target.find().await?;
    let mut campaign = found.manifest();
    let base = base_of_sources(&found, &store);
    campaign.folder = base.clone().unwrap_or(campaign.folder);
    let (spec, mut sizes) = (&campaign.spec, Vec::new());
    for benchmark in &spec.benchmarks {
        sizes.push(responses(benchmark, &found, base.is_some(), &campaign.folder).await?);
    }
    let (mut warnings, sizes) = (notes::warnings(spec), sizes.into_iter().cycle());
    let given_store = store.is_given() && !store.is_missing();
    if store.is_given() && !given_store {
        warnings
            .push(format!("there is no store at {} yet, so nothing is reused", store.location()));
    }
    let bounds = match given_store {
        true => tokio::task::block_in_place(|| unsampled(&campaign, &store))?,
        false => Pair::all(spec)
            .zip(sizes.clone())
            .map(|(p, size)| CostBound::of_pair(spec, &p, size))
            .collect(),
    };
    let pairs =
        izip!(Pair::all(spec), sizes, bounds).map(|(names, responses, [probe, targets])| {
            PairPlan { model: names.model, benchmark: names.benchmark, responses, probe, targets }
        });
    let pairs = pairs.collect_vec();
    let (probes, targets) = pairs.iter().map(|pair| (pair.probe, pair.targets)).unzip();
    let stages: [Vec<_>; 2] = [probes, targets];
    let [probe, targets] = stages.each_ref().map(|stage| CostBound::of_stage(spec, stage));
    let loads = |platform| stages.iter().map(|stage| CostBound::loads(spec, platform, stage)).sum();
    let jobs_without_gpu =
        CostBound { jobs: CostBound::jobs_without_gpu(spec), ..CostBound::default() };
    let total: CostBound = [probe, targets, jobs_without_gpu].into_iter().sum();
    let [on_gpus, elsewhere] = most_hours(spec, &pairs, tokens_per_second);
    let (most_gpu_hours, most_cost) =
        (on_gpus + elsewhere, spec.execution.gpu_hour_price.map(|price| price * on_gpus));
    warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
    let plan = Plan {
        pairs,
        probe,
        targets,
        total,
        loads: loads(Platform::Cluster),
        loads_on_one_machine: loads(Platform::Machine),
        tokens_per_second,
        most_gpu_hours,
        most_cost,
        given_store,
        warnings,
    };
    output.print_either(&plan, || plan.text(spec))
}

/// The most hours on GPUs, which `maxGpuHours` limits, and the most elsewhere, which it does not.
fn most_hours(spec: &CampaignSpec, pairs: &[PairPlan], tokens_per_second: u64) -> [f64; 2] {
    let models = spec.models.iter().zip(pairs.chunks(spec.benchmarks.len()));
    let mut thinking_left = spec.execution.max_thinking_tokens.unwrap_or(u64::MAX);
    let [on_gpus, elsewhere] = [true, false].map(|on_gpus| {
        let models = models.clone().filter(|(model, _)| (model.gpus_held() > 0) == on_gpus);
        let work: CostBound =
            models.flat_map(|(_, pairs)| pairs).flat_map(|p| [p.probe, p.targets]).sum();
        let thinking_tokens = work.thinking_tokens.min(thinking_left);
        thinking_left -= thinking_tokens;
        hours(CostBound { thinking_tokens, ..work }.tokens(), tokens_per_second)
    });
    [on_gpus.min(spec.execution.max_gpu_hours.unwrap_or(f64::MAX)), elsewhere]
}

/// Where relative sources start from, if that can be reached from here. In a manifest for a cluster it
/// is the store, unless the files are also beside the manifest.
fn base_of_sources(found: &Found, store: &Store) -> Option<PathBuf> {
    let Manifest { spec, folder, .. } = found.manifest();
    let mut sources = spec.benchmarks.iter().filter_map(|benchmark| benchmark.source.as_ref());
    let is_beside = |source: &String| source.contains("://") || folder.join(source).exists();
    match (found, &spec.store) {
        (Found::Local(_), None) => Some(folder),
        (Found::Local(_), _) if sources.all(is_beside) => Some(folder),
        _ if store.is_given() => Some(store.location().into()),
        (Found::Local(_), Some(own)) => own.url.as_ref().map(PathBuf::from),
        _ => None,
    }
}

/// Items times seeds. A preset's size is known, so planning it needs no network.
async fn responses(
    benchmark: &Benchmark,
    found: &Found,
    is_here: bool,
    base: &Path,
) -> Result<u64> {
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
            let places = Places::local(base);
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
                 give --store a folder with a copy of the file, or give the benchmark a limit"
            )));
        }
    };
    Ok(items * u64::from(benchmark.seeds()))
}

fn hours(tokens: u64, tokens_per_second: u64) -> f64 {
    tokens as f64 / tokens_per_second as f64 / 3600.0
}

impl Plan {
    fn text(&self, spec: &CampaignSpec) -> String {
        let left = if self.given_store { " that the store lacks" } else { "" };
        let mut pairs = Table::new(
            format!(
                "Pairs: the most tokens{left}, if every trace and every answer runs to its cap"
            ),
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
            ["STAGE", "CELLS", "JOBS", "THINKING", "ANSWERS", "GPU-H", "PRICE"],
        );
        for (name, work) in
            [("probe", self.probe), ("targets", self.targets), ("total", self.total)]
        {
            let [cells, jobs, thinking, answers] =
                [work.cells, work.jobs, work.thinking_tokens, work.answer_tokens].map(count);
            let hours = hours(work.tokens(), self.tokens_per_second);
            let price =
                spec.execution.gpu_hour_price.map_or(ABSENT.into(), |price| money(price * hours));
            stages.row(
                &[],
                [name.into(), cells, jobs, thinking, answers, format!("{hours:.2}"), price],
            );
        }
        let notes = notes::notes(spec, [self.loads, self.loads_on_one_machine]).join("\n");
        [pairs.render(), stages.render(), Some(paragraph(&notes))]
            .into_iter()
            .flatten()
            .join("\n\n")
    }
}
