//! Samples a model's traces on any engine: thinking formats, the cap, and the runner.

mod cap;
mod format;
mod model;
mod order;
mod progress;
mod reply;
mod runner;
mod trace;
mod watch;

pub use format::ThinkingFormat;
pub use model::{ModelText, Settings};
pub use order::{Chosen, Items, Order};
pub use progress::Counters;
pub use runner::{Interrupted, Runner, Then};
pub use trace::Sampler;
pub use watch::Broken;
