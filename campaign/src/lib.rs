//! The science and the plan of a campaign, as pure functions.

mod advice;
pub mod analysis;
mod budget;
mod curve;
mod defects;
mod design;
mod estimate;
mod findings;
mod flow;
mod forecast;
mod freeze;
mod hash;
mod methods;
mod priority;
mod purchase;
mod rule;
mod sample;
mod scout;
mod stats;
mod summary;
pub mod survival;

pub use budget::{Budget, Effort};
pub use defects::{Breakage, Defect, Defects};
pub use design::{Design, Evidence};
pub use flow::*;
pub use freeze::{Freeze, FreezeError};
pub use hash::{hash_json, sha256_of};
pub use methods::Methods;
pub use priority::{Step, best_purchases};
pub use purchase::Purchases;
pub use sample::{CACHE_TOKENS, CappedTraces, Look, Purpose, Tranche, WEIGHT_TOKENS};
pub use summary::{Response, Summary};
