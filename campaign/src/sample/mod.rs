//! Continuing a sample of the capped traces, in tranches. The scout and `purchase: Estimate` share
//! all of this, and differ in the order of the traces and in when they stop.

mod capped;
mod look;
mod time;

pub use capped::CappedTraces;
pub use look::Look;
pub(crate) use look::{Stratum, StratumLook};
use serde::{Deserialize, Serialize};
use thinkcap_crds::Purchase;
pub(crate) use time::TimeModel;
pub use time::{CACHE_TOKENS, WEIGHT_TOKENS};

/// What a sample is taken for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Purpose {
    #[default]
    Scout,
    Estimate,
}

impl Purpose {
    /// The sample that a purchase takes, if it takes one.
    pub fn of(purchase: Purchase) -> Option<Self> {
        match purchase {
            Purchase::Scout => Some(Self::Scout),
            Purchase::Estimate => Some(Self::Estimate),
            Purchase::None | Purchase::Rule | Purchase::All => None,
        }
    }

    pub(crate) fn is_scout(&self) -> bool {
        *self == Self::Scout
    }
}

/// The next traces to continue for one pair.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tranche {
    pub purpose: Purpose,
    /// Every target up to the one above which there is nothing to learn. The traces stop there.
    pub budgets: Vec<u32>,
    /// Continue the first so many capped traces. It counts the earlier tranches too.
    pub traces: u64,
}
