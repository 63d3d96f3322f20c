//! The operator's promises. Every campaign, model and benchmark here has the longest legal name,
//! with dots in it.

mod access;
mod admission;
mod freeze;
mod gitops;
mod hangs;
mod placement;
mod replicas;
mod rig;
mod sharing;
mod size;
mod spend;
mod stalls;

pub use rig::long;
