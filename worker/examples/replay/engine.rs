//! Gives each trace of a campaign a recorded one to follow, and counts its steps.

use std::collections::HashSet;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;
use serde_json::json;
use thinkcap_engine::{Engine, Progress, Request, RequestId};
use thinkcap_torch::batch::Decoder;
use thinkcap_torch::{Drafts, TorchEngine};

use crate::decoder::{Scripted, Scripts};
use crate::traces::{CLOSE, Trace, answer};

pub struct Replay {
    engine: TorchEngine,
    scripts: Scripts,
    /// Those that no stream follows yet.
    traces: Vec<Trace>,
    thinking: HashSet<RequestId>,
    /// Of thinking alone. A step counts once for each trace in it.
    pub tokens: u64,
    pub steps: u64,
    /// How many tokens of context those tokens had, all told.
    contexts: u64,
    /// Before the model was loaded.
    start: f64,
    log: Option<PathBuf>,
}

fn now() -> f64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64()
}

impl Replay {
    pub fn new(
        traces: Vec<Trace>,
        load: impl Fn() -> Result<Option<Box<dyn Decoder>>>,
        drafts: Drafts,
        log: Option<PathBuf>,
    ) -> Result<Self> {
        let (start, scripts) = (now(), Scripts::default());
        let decoder = Box::new(Scripted { model: load()?, scripts: scripts.clone() });
        let (engine, thinking) = (TorchEngine::new(decoder, drafts)?, HashSet::new());
        Ok(Self { engine, scripts, traces, thinking, tokens: 0, steps: 0, contexts: 0, start, log })
    }

    /// A trace that an earlier worker began is known by its thinking so far.
    fn script(&mut self, request: &Request) {
        let (prompt, so_far) = request.context.split_at(request.prompt_length);
        let mut scripts = self.scripts.lock().expect("only this thread locks it");
        let script = scripts.entry(request.stream).or_insert_with(|| {
            let fits =
                |trace: &Trace| trace.thinking.starts_with(so_far) && trace.is_asked_by(prompt);
            let index = self.traces.iter().position(fits).expect("a recorded trace fits");
            [prompt, &self.traces.remove(index).thinking].concat()
        });
        let end = script.len().min(request.context.len() + request.max_new as usize);
        self.contexts += (request.context.len()..end).sum::<usize>() as u64;
    }
}

impl Engine for Replay {
    fn context_length(&self) -> usize {
        self.engine.context_length()
    }

    fn has_room(&self) -> bool {
        self.engine.has_room()
    }

    fn submit(&mut self, request: Request) {
        if request.stop.contains(&CLOSE) {
            self.script(&request);
            self.thinking.insert(request.id);
        } else {
            let script = [&request.context[..], &answer(&request.context, request.stream)].concat();
            self.scripts.lock().expect("only this thread locks it").insert(request.stream, script);
        }
        self.engine.submit(request);
    }

    fn cancel(&mut self, id: RequestId) {
        self.engine.cancel(id);
    }

    fn step(&mut self) -> Result<Vec<Progress>> {
        let all = self.engine.step()?;
        for progress in all.iter().filter(|progress| self.thinking.contains(&progress.id)) {
            self.tokens += progress.tokens.len() as u64;
            self.steps += 1;
        }
        Ok(all)
    }

    fn accepted_draft_tokens(&self) -> u64 {
        self.engine.accepted_draft_tokens()
    }
}

impl Drop for Replay {
    fn drop(&mut self) {
        let Self { start, tokens, steps, contexts, .. } = *self;
        let line = json!({"start": start, "end": now(), "tokens": tokens, "steps": steps, "contexts": contexts});
        if let Some(log) = &self.log {
            let file = File::options().create(true).append(true).open(log);
            file.and_then(|mut file| writeln!(file, "{line}")).expect("the log can be written");
        }
    }
}
