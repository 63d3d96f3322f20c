//! The engine through its public interface, on the CPU and on a GPU if one is seen.

mod batching;
mod drafts;
mod loading;
mod parity;
mod sampling;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use thinkcap_engine::{Engine, Request, RequestId, Sampling, Token};
use thinkcap_test_support::{Lack, skip};
use thinkcap_torch::{Device, Drafts, Options, TorchEngine, gpu_seen};

const PLAIN: Sampling = Sampling { temperature: 1.0, top_p: 1.0, top_k: 0 };
/// The smallest vocabulary of the reference models.
const VOCAB: Token = 83;

fn devices() -> impl Iterator<Item = Device> {
    if !gpu_seen() {
        skip(Lack::Gpu, "its CUDA half, since no GPU is seen");
    }
    [Device::Cpu].into_iter().chain(gpu_seen().then_some(Device::Cuda))
}

/// One of the folders that `references.py` writes.
fn reference(name: &str) -> PathBuf {
    Path::new("tests/references").join(name)
}

/// The committed reference, and its wide form if `make check-gpu` has made one.
fn references(name: &str) -> impl Iterator<Item = PathBuf> {
    let wide =
        std::env::var_os("THINKCAP_WIDE_REFERENCES").map(|folder| Path::new(&folder).join(name));
    [reference(name)].into_iter().chain(wide)
}

/// With no drafts, so that a step's work can be counted.
fn plain(device: Device, longest: usize) -> Options {
    Options { drafts: Drafts::OFF, ..Options::new(device, longest) }
}

fn load(name: &str, options: Options) -> TorchEngine {
    TorchEngine::load(&reference(name), options).unwrap()
}

fn request(id: RequestId, context: &[Token], max_new: u32) -> Request {
    Request {
        id,
        context: context.to_vec(),
        prompt_length: context.len(),
        max_new,
        stop: [].into(),
        sampling: PLAIN,
        stream: id,
        brief: false,
    }
}

/// Some tokens that differ from those of any other seed.
fn text(seed: u64, length: usize) -> Vec<Token> {
    let next = |state: &u64| Some(state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1));
    std::iter::successors(Some(seed), next)
        .skip(2)
        .take(length)
        .map(|state| (state >> 33) as Token % VOCAB)
        .collect()
}

/// Submits the requests together, and steps until all have finished.
fn run(
    engine: &mut TorchEngine,
    requests: impl IntoIterator<Item = Request>,
) -> BTreeMap<RequestId, Vec<Token>> {
    let mut open = requests.into_iter().map(|request| engine.submit(request)).count();
    let mut sampled = BTreeMap::<_, Vec<_>>::new();
    while open > 0 {
        for progress in engine.step().unwrap() {
            sampled.entry(progress.id).or_default().extend(progress.tokens);
            open -= usize::from(progress.finished);
        }
    }
    sampled
}

fn run_one(engine: &mut TorchEngine, request: Request) -> Vec<Token> {
    run(engine, [request]).into_values().next().unwrap()
}
