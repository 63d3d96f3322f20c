//! The method, tested through the crate's public functions on made-up traces.

mod advice;
mod analysis;
mod compare;
mod curve;
mod estimate;
mod findings;
mod freeze;
mod frontier;
mod played;
mod scout;
mod size;
mod summary;
mod survival;
mod traces;
