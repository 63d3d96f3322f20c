//! The science and the plan of a campaign, as pure functions.

pub mod analysis;
mod budget;
mod curve;
mod defects;
mod design;
mod findings;
mod flow;
mod forecast;
mod freeze;
mod hash;
mod methods;
mod purchase;
mod rule;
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
pub use purchase::Purchases;
pub use scout::{Look, Tranche, scout_rank};
pub use summary::{Response, Summary};
