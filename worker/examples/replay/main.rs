//! The worker of `make bench-replay`: the real one, but for the thinking that it draws.
//!
//! The embedded engine does all of its computation, and then each drawn token is replaced
//! by that of a recorded trace. So random weights take the time of trained ones, and drafts
//! meet real text. An answer is a box with three random digits.
//!
//! - `REPLAY_TRACES` names the traces, as JSON lines in gzip.
//! - `REPLAY_LOG` names a file, to which each engine adds a line of what it did.
//! - With `REPLAY_DRY` nothing is computed, which counts steps quickly.

mod decoder;
mod engine;
mod traces;

use std::path::Path;

use anyhow::Context;
use thinkcap_torch::load_decoder;

use crate::engine::Replay;

fn main() -> std::process::ExitCode {
    thinkcap_worker::main(|folder, options| {
        let variable = |name| std::env::var_os(name).with_context(|| format!("set {name}"));
        let traces = traces::read(Path::new(&variable("REPLAY_TRACES")?))?;
        let log = Some(variable("REPLAY_LOG")?.into());
        let computes = variable("REPLAY_DRY").is_err();
        let load = || computes.then(|| load_decoder(folder, &options)).transpose();
        Ok(Box::new(Replay::new(traces, load, options.drafts, log)?))
    })
}

#[cfg(test)]
mod tests {
    use thinkcap_engine::{Engine, Request, Sampling};
    use thinkcap_torch::Drafts;

    use super::*;

    #[test]
    fn drafts_of_four_give_over_two_tokens_a_step_on_real_traces() {
        let file = thinkcap_test_support::shared_data("traces/qwen3-8b__aime2024.jsonl.gz");
        let Some(traces) = file.map(|file| traces::read(&file).unwrap()) else { return };
        let mut engine = Replay::new(traces.clone(), || Ok(None), Drafts::Fixed(4), None).unwrap();
        let (mut waiting, mut sampled) = (traces.iter().zip(0..), vec![Vec::new(); traces.len()]);
        let mut unfinished = traces.len();
        while unfinished > 0 {
            while engine.has_room()
                && let Some((trace, id)) = waiting.next()
            {
                engine.submit(Request {
                    id,
                    context: trace.prompt.clone(),
                    prompt_length: trace.prompt.len(),
                    max_new: 32_768,
                    stop: [traces::CLOSE].into(),
                    sampling: Sampling { temperature: 1.0, top_p: 1.0, top_k: 0 },
                    stream: id,
                    brief: false,
                });
            }
            for progress in engine.step().unwrap() {
                sampled[progress.id as usize].extend(progress.tokens);
                unfinished -= usize::from(progress.finished);
            }
        }
        assert!(traces.iter().map(|trace| &trace.thinking).eq(&sampled));
        let each_step = engine.tokens as f64 / engine.steps as f64;
        println!("{each_step:.3} tokens a step");
        assert!(each_step >= 2.1, "{each_step}");
    }
}
