//! Samples a pair's traces on any engine: thinking formats, the cap, and the runner.

mod cap;
mod format;
mod model;
mod progress;
mod runner;
mod trace;

pub use format::ThinkingFormat;
pub use model::ModelText;
pub use progress::Counters;
pub use runner::{Interrupted, Runner};
pub use trace::Sampler;
