//! Times the engine for the scripts in `bench/`: `speed MODEL cpu|cuda LONGEST DRAFTS`.
//!
//! Each line of standard input is a workload, and gets one line of timings. The model stays loaded,
//! as it does in a server that it is compared with.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Instant;

use anyhow::{Result, bail};
use serde::Deserialize;
use serde_json::{Value, json};
use thinkcap_engine::{Engine, Request, Sampling, Token};
use thinkcap_torch::{Device, Options, TorchEngine};

#[derive(Deserialize)]
struct Workload {
    prompts: Vec<Vec<Token>>,
    new_tokens: u32,
    temperature: f64,
    top_p: f64,
    top_k: u32,
}

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let (model, device, longest, drafts) =
        match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            [model, "cpu", longest, drafts] => (model, Device::Cpu, longest, drafts),
            [model, "cuda", longest, drafts] => (model, Device::Cuda, longest, drafts),
            _ => bail!("usage: speed MODEL cpu|cuda LONGEST DRAFTS"),
        };
    let start = Instant::now();
    let drafts = drafts.parse().map_err(anyhow::Error::msg)?;
    let options = Options { drafts, ..Options::new(device, longest.parse()?) };
    let mut engine = TorchEngine::load(Path::new(model), options)?;
    println!("{}", json!({ "load_seconds": start.elapsed().as_secs_f64() }));
    let mut ids = 0..;
    for line in std::io::stdin().lines() {
        println!("{}", time(&mut engine, serde_json::from_str(&line?)?, &mut ids)?);
    }
    Ok(())
}

fn time(
    engine: &mut TorchEngine,
    workload: Workload,
    ids: impl Iterator<Item = u64>,
) -> Result<Value> {
    let Workload { prompts, new_tokens: max_new, temperature, top_p, top_k } = workload;
    let (sampling, mut open) = (Sampling { temperature, top_p, top_k }, prompts.len());
    let (start, before) = (Instant::now(), engine.work());
    for (context, id) in prompts.into_iter().zip(ids) {
        engine.submit(Request {
            id,
            prompt_length: context.len(),
            context,
            max_new,
            stop: [].into(),
            sampling,
            stream: id,
            brief: false,
        });
    }
    // The sizes and times of the steps that read no prompt.
    let mut steps = Vec::new();
    let mut sampled = BTreeMap::<_, Vec<_>>::new();
    while open > 0 {
        let (start, computed) = (Instant::now(), engine.work().computed);
        let progress = engine.step()?;
        if engine.work().computed - computed == progress.len() as u64 {
            steps.push((progress.len(), start.elapsed()));
        }
        open -= progress.iter().filter(|progress| progress.finished).count();
        progress
            .into_iter()
            .for_each(|progress| sampled.entry(progress.id).or_default().extend(progress.tokens));
    }
    let (seconds, work) = (start.elapsed().as_secs_f64(), engine.work());
    let widest = steps.iter().map(|&(size, _)| size).max();
    steps.retain(|&(size, _)| Some(size) == widest);
    steps.sort();
    Ok(json!({
        "seconds": seconds,
        "sampled": sampled.into_values().collect::<Vec<_>>(),
        "computed": work.computed - before.computed,
        "accepted": work.accepted - before.accepted,
        "preemptions": work.preemptions - before.preemptions,
        "widest_step": widest,
        "widest_step_seconds": steps.get(steps.len() / 2).map(|(_, time)| time.as_secs_f64()),
    }))
}
