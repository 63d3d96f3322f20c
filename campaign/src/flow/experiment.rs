//! What defines an experiment, apart from how it is run.

use serde_json::{Value, json};
use thinkcap_crds::{Benchmark, CampaignSpec, FullSampling, Model};

use crate::hash::hash_json;

/// The part of a spec that cannot change. Nothing is left to `..`, so that a new field does not
/// compile until it is classed.
pub fn experiment(spec: &CampaignSpec) -> Value {
    let CampaignSpec {
        models,
        benchmarks,
        budgets,
        seed,
        traces,
        rule,
        purchase: _,
        approved: _,
        store: _,
        execution: _,
    } = spec;
    let models: Vec<Value> = models.iter().map(model).collect();
    let benchmarks: Vec<Value> = benchmarks.iter().map(benchmark).collect();
    json!({
        "models": models, "benchmarks": benchmarks, "budgets": budgets,
        "seed": seed, "traces": traces, "rule": rule,
    })
}

/// Like a model, a judge may move to another endpoint.
fn benchmark(benchmark: &Benchmark) -> Value {
    let mut fixed = json!(benchmark);
    if let Some(judge) = &benchmark.judge {
        fixed["judge"] = json!({"model": judge.model});
    }
    fixed
}

fn model(model: &Model) -> Value {
    let Model {
        name,
        source,
        revision,
        engine,
        gguf,
        tokenizer,
        system,
        template_args,
        thinking,
        sampling,
        holdout,
        endpoint: _,
        api_key: _,
        ca: _,
        gpus: _,
        resources: _,
        context_length: _,
    } = model;
    // A campaign's folder is named by this, so it must stay what the first release made of the same
    // manifest: unset sampling is spelled out, and a later field counts only when it is set. The
    // sampling that is really used is in the model's pin.
    let mut model = json!({
        "name": name, "source": source, "revision": revision, "engine": engine, "gguf": gguf,
        "thinking": thinking, "sampling": sampling.or(FullSampling::USUAL), "holdout": holdout,
    });
    let template_args = Some(template_args).filter(|args| !args.is_empty());
    for (field, value) in [
        ("tokenizer", json!(tokenizer)),
        ("system", json!(system)),
        ("templateArgs", json!(template_args)),
    ] {
        if !value.is_null() {
            model[field] = value;
        }
    }
    model
}

/// Names the campaign's own folder in the store: its name and the hash of its experiment.
pub fn campaign_folder(name: &str, spec: &CampaignSpec) -> String {
    format!("{name}-{}", &hash_json(&experiment(spec))[..16])
}
