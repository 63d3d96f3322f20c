//! The cluster suite: a real API server, kubelet, operator and workers. See docs/testing.md.

mod campaign;
mod chaos;
mod cli;
mod examples;
mod graders;
mod interruptions;
mod models;
mod monitoring;
mod nodes;
mod operator;
mod pods;
mod records;
mod released;
mod sandbox;
mod stores;
