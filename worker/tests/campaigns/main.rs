//! The real tasks, runner and store, over an engine whose traces have known lengths.

mod cap;
mod faults;
mod formats;
mod losses;
mod replay;
mod reuse;
mod rig;
mod script;
mod state;
mod text;
