//! What a plan's figures leave unsaid: the purchase, the limits, and likely mistakes.

use itertools::Itertools;
use thinkcap_campaign::CostBound;
use thinkcap_crds::{CampaignSpec, Packing, Purchase};
use thinkcap_report::terminal::count;

/// `loads` are those on a cluster and on one machine.
pub fn notes(spec: &CampaignSpec, loads: [u64; 2]) -> Vec<String> {
    let without_gpu = CostBound::jobs_without_gpu(spec);
    let mut jobs = format!(
        "{without_gpu} Jobs need no GPU: one prepares each model, and one stores the freeze."
    );
    let [on_cluster, on_machine] = loads.map(count);
    let mut loads =
        format!("Model loads: {on_cluster} on a cluster and {on_machine} on one machine.");
    let execution = &spec.execution;
    let is_packed = execution.packing == Some(Packing::Model);
    if is_packed {
        jobs += " Nor do each pair's own Jobs, which read its results.";
    } else {
        loads += " `packing: Model` loads each model twice.";
    }
    let in_one_load = is_packed && execution.shards == 1 && execution.max_thinking_tokens.is_none();
    if matches!(spec.purchase, Purchase::Scout | Purchase::Estimate) && !in_one_load {
        loads += " Tranches may add more.";
    }
    let purchase = match spec.purchase {
        Purchase::None if spec.approved.is_empty() => "no target runs until `thinkcap buy`",
        Purchase::None => "only the approved targets will run",
        Purchase::Rule => "only the targets that the rule buys will run",
        Purchase::Scout => "tranches come first, and only the targets that pay will run",
        Purchase::Estimate => "only a sample of the targets' traces will run, in tranches",
        Purchase::All => "every target will run",
    };
    let purchase = format!("purchase is {:?}, so {purchase}.", spec.purchase);
    [vec![jobs, loads, purchase], limits(spec)].concat()
}

fn limits(spec: &CampaignSpec) -> Vec<String> {
    let execution = &spec.execution;
    let off_gpu = spec.models.iter().filter(|model| model.gpus_held() == 0);
    let off_gpu = off_gpu.map(|model| &model.name).collect_vec();
    let hours = execution.max_gpu_hours.filter(|_| off_gpu.len() < spec.models.len());
    let hours =
        hours.map(|most| format!("execution.maxGpuHours stops work on GPUs at {most} GPU-hours."));
    let tokens = match execution.max_thinking_tokens {
        Some(most) => format!(
            "execution.maxThinkingTokens stops the campaign within {} thinking tokens.",
            count(most)
        ),
        None if !off_gpu.is_empty() => format!(
            "Nothing limits {}, since GPU-hours are not counted on a CPU or behind an endpoint; \
             execution.maxThinkingTokens would.",
            off_gpu.iter().join(", ")
        ),
        None if hours.is_some() => {
            "A run on a CPU has no limit; execution.maxThinkingTokens would be one.".into()
        }
        None => {
            "Nothing limits the spend; execution.maxGpuHours or maxThinkingTokens would.".into()
        }
    };
    hours.into_iter().chain([tokens]).collect()
}

/// Greedy sampling gives every seed of a prompt the same trace, and each is paid for.
pub fn warnings(spec: &CampaignSpec) -> Vec<String> {
    let greedy = spec.models.iter().filter(|model| model.sampling.temperature == Some(0.0));
    let repeated = spec.benchmarks.iter().filter(|benchmark| benchmark.seeds() > 1);
    let repeated = repeated.map(|benchmark| &benchmark.name).join(", ");
    let warning = |model: &thinkcap_crds::Model| {
        format!(
            "{} has temperature 0, so the several seeds of {repeated} repeat one trace for each prompt; \
             set seeds: 1, or raise sampling.temperature",
            model.name
        )
    };
    greedy.filter(|_| !repeated.is_empty()).map(warning).collect()
}
