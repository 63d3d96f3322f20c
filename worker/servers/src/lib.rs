//! Engines that are servers: vLLM, SGLang and llama.cpp.
//!
//! A request is one streamed call, so its context is sent once and its tokens are reported as they
//! are sampled.

mod call;
mod engine;
mod events;
mod http;
mod llamacpp;
mod models;
mod protocol;
mod schedule;
mod sglang;
mod vllm;

use std::time::Duration;

use thinkcap_engine::Token;

pub use engine::ServerEngine;

/// The protocol that a server speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Vllm,
    Sglang,
    Llamacpp,
}

/// Where a server is, and what it must be able to do. It holds a key, so it is not `Debug`.
#[derive(Clone)]
pub struct Options {
    pub kind: Kind,
    /// The server's address, with or without `/v1`.
    pub url: String,
    /// The model's `source`, which picks among the models that the server offers.
    pub model: String,
    pub api_key: Option<String>,
    /// Certificates to trust instead of the system's.
    pub ca_pem: Option<Vec<u8>>,
    /// The longest sequence that will be asked for, new tokens included.
    pub longest: usize,
    /// A prompt with which to check that the server returns token ids.
    pub sample_ids: Vec<Token>,
    /// How long the server may take to come up, at first and after each outage.
    pub start_deadline: Duration,
    /// How long a stream may send nothing before it is opened again.
    pub quiet: Duration,
}
