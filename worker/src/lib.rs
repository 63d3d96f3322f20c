//! The worker's tasks, on any engine. The binary adds the real engines, signals and metrics.

mod tasks;

pub use tasks::{EngineNeeds, Engines, Worker};
