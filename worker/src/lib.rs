//! The worker's tasks, on any engine. [`main`] adds the real engines, signals and metrics.

mod describe;
mod engines;
mod metrics;
mod program;
mod progress;
pub mod server;
mod spend;
mod tasks;
mod watchdog;

pub use program::main;
pub use tasks::{EngineNeeds, Engines, Started, Worker};
