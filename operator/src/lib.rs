//! The Kubernetes operator. A reconcile observes a campaign's objects, decides from them with no
//! I/O, and sends the writes that it decided on.
//!
//! Any write may be the last, and any read may be stale. So all that the operator remembers is in
//! the campaign's [`state`], which changes only by compare-and-swap, and nothing is concluded from
//! an object's absence until the API server itself has been asked.

pub mod cause;
pub mod decide;
pub mod job;
pub mod metrics;
pub mod names;
pub mod observe;
pub mod runtime;
pub mod settings;
pub mod state;
pub mod totals;
