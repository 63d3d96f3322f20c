//! A decoder whose draws follow scripts.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use thinkcap_engine::Token;
use thinkcap_torch::batch::{Batch, Capacity, Costs, Decoder, PAGE};

/// With nothing computed: about what an H100 holds of Qwen3-8B, and rows that cost nothing.
const DRY_CAPACITY: Capacity = Capacity {
    pages: 400_000 / PAGE,
    rows: 2048,
    sequences: 512,
    context_length: 40_960,
    vocab: 151_936,
};
const DRY_COSTS: Costs = Costs {
    read_weights: 1e6,
    serial_share: 0.0,
    read_token: 0.0,
    attend_token: 0.0,
    rows_in_a_read: usize::MAX,
};

/// By stream, the whole sequence that is to be drawn.
pub type Scripts = Arc<Mutex<HashMap<u64, Vec<Token>>>>;

pub struct Scripted {
    pub model: Option<Box<dyn Decoder>>,
    pub scripts: Scripts,
}

impl Decoder for Scripted {
    fn capacity(&self) -> Capacity {
        self.model.as_ref().map_or(DRY_CAPACITY, |model| model.capacity())
    }

    fn costs(&self) -> Costs {
        self.model.as_ref().map_or(DRY_COSTS, |model| model.costs())
    }

    fn run(&mut self, batch: &Batch, meanwhile: &mut dyn FnMut()) -> Result<Vec<Option<Token>>> {
        let drawn = match &mut self.model {
            Some(model) => model.run(batch, meanwhile)?,
            None => {
                meanwhile();
                vec![Some(0); batch.draws.len()]
            }
        };
        let scripts = self.scripts.lock().expect("only this thread locks it");
        let scripted = batch.draws.iter().map(|draw| scripts.get(&draw.stream)?.get(draw.position));
        Ok(scripted.zip(drawn).map(|(scripted, own)| scripted.copied().or(own)).collect())
    }

    fn logits(&self, draw: usize) -> Result<Vec<f32>> {
        self.model.as_ref().context("nothing was computed")?.logits(draw)
    }
}
