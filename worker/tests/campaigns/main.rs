//! The real tasks, runner and store, over an engine whose traces have known lengths.

mod broken;
mod cap;
mod families;
mod faults;
mod formats;
mod identity;
mod losses;
mod packing;
mod replay;
mod reuse;
mod rig;
mod script;
mod speaker;
mod state;
mod text;
