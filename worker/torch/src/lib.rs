//! The embedded engine: Qwen3, Qwen2 and Llama checkpoints on the CPU or one CUDA GPU.
//!
//! The scheduler turns requests into batches over a paged KV cache, and knows no tensors. A
//! device's decoder runs a batch, and knows no requests.
//!
//! # How libtorch is found
//!
//! `worker/build.rs` gives binaries two places to look: `../lib/torch/lib` beside the binary's own
//! folder, for archives and images, and then `$LIBTORCH/lib` as it was at build time.
//! `LD_LIBRARY_PATH` comes before both. libtorch finds NVIDIA's libraries in `nvidia`, beside
//! `torch`, as PyTorch's wheels lay them out. Only libtorch's CPU half is linked. Its CUDA half is
//! opened from the same places when a GPU is first asked about, so one binary serves machines with
//! and without one.

pub mod batch;
mod cpu;
mod cuda;
mod draft;
mod engine;
mod memory;
mod model;
mod pages;
mod random;
mod scheduler;
mod sequence;

use std::fmt;
use std::path::Path;

use anyhow::Result;
use thinkcap_error::Permanent;

pub use crate::draft::Drafts;
pub use crate::engine::{TorchEngine, load_decoder};
use crate::model::{Checkpoint, Config, Weights};
pub use crate::scheduler::Work;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Device {
    Cpu,
    /// The first GPU that CUDA shows.
    Cuda,
}

impl fmt::Display for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Cpu => "CPU",
            Self::Cuda => "GPU",
        })
    }
}

#[derive(Clone, Debug)]
pub struct Options {
    pub device: Device,
    /// The longest sequence that will be asked for, new tokens included.
    pub longest: usize,
    /// The size of the KV cache. By default it follows the device's free memory.
    pub cache_tokens: Option<usize>,
    /// How many threads compute on the CPU. By default, as many as this process may run at once.
    pub threads: Option<usize>,
    pub drafts: Drafts,
}

impl Options {
    pub fn new(device: Device, longest: usize) -> Self {
        // Drafts have not yet run on a GPU.
        let drafts = if device == Device::Cpu { Drafts::Auto } else { Drafts::OFF };
        Self { device, longest, cache_tokens: None, threads: None, drafts }
    }

    /// The most tokens that a batch draws: one for each sequence, and one for each drafted token.
    fn most_draws(&self, sequences: usize, rows: usize) -> usize {
        if self.drafts == Drafts::OFF { sequences } else { rows }
    }
}

/// What is known of a checkpoint that the engine can load.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Checked {
    pub context_length: usize,
    /// The number of ids that can be sampled, which may be more than the tokenizer has.
    pub vocab_size: usize,
}

/// Whether [`Device::Cuda`] can be used.
pub fn gpu_seen() -> bool {
    cuda::seen()
}

/// Checks `config.json` against the headers of the weights in `folder`, and loads nothing.
pub fn check(folder: &Path) -> Result<Checked> {
    let (config, _) = open(folder)?;
    Ok(Checked { context_length: config.context_length, vocab_size: config.vocab })
}

/// Checks `config.json` alone, for a folder that has no weights yet.
pub fn check_config(folder: &Path) -> Result<()> {
    Config::read(folder).map(drop)
}

fn open(folder: &Path) -> Result<(Config, Checkpoint), Permanent> {
    let open = || {
        let (mut config, files) = (Config::read(folder)?, Checkpoint::open(folder)?);
        // Fine-tuning can part the two tables and leave the config as it was.
        config.tied_head &=
            !(files.has("model.embed_tokens.weight") && files.has("lm_head.weight"));
        Weights::read(&config, &files, &())?;
        anyhow::Ok((config, files))
    };
    open().map_err(|error| Permanent(format!("{error:#}")))
}
