//! The worker's tasks, on any engine. The binary adds the real engines, signals and metrics.

pub mod server;
mod tasks;

pub use tasks::{EngineNeeds, Engines, Started, Worker};
