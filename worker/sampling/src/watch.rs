//! Watches responses as they come, so that a broken measurement stops before a whole stage is paid for.

use std::collections::BTreeMap;

use thinkcap_campaign::{Breakage, Defects};

/// The run was stopped because the measurement is broken. Its work is saved.
#[derive(Debug, thiserror::Error)]
#[error("the measurement is broken")]
pub struct Broken {
    /// The index of the order whose responses show it.
    pub order: usize,
    pub breakage: Breakage,
}

#[derive(Default)]
pub(crate) struct Watch {
    /// The items and the samples that have begun.
    items: u64,
    samples: u64,
    by_budget: BTreeMap<u32, Defects>,
    /// Responses have come since the last check.
    has_news: bool,
}

impl Watch {
    pub fn begin_item(&mut self, samples: usize) {
        self.items += u64::from(samples > 0);
        self.samples += samples as u64;
    }

    pub fn at(&mut self, budget: u32) -> &mut Defects {
        self.has_news = true;
        self.by_budget.entry(budget).or_default()
    }

    pub fn check(&mut self) -> Option<Breakage> {
        let mut cells = self.by_budget.iter().filter(|_| self.has_news);
        let breakage =
            cells.find_map(|(&budget, cell)| cell.plain_breakage(budget, self.samples, self.items));
        self.has_news = false;
        breakage
    }
}
