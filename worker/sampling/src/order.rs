//! What the runner is asked to do for one pair.

use std::iter::Peekable;
use std::sync::Arc;

use thinkcap_store::{OpenItem, PairRecords};

use crate::ThinkingFormat;
use crate::watch::Watch;

/// Items in the order in which to begin them, each with a guess of how long it will think.
pub type Items = Box<dyn Iterator<Item = (f64, anyhow::Result<OpenItem>)>>;

/// Whether a sample of an item is to be answered.
pub type Chosen<'a> = Box<dyn Fn(&OpenItem, u32) -> bool + 'a>;

/// Samples of one pair's items, to be answered at each of some budgets.
pub struct Order<'a> {
    pub(crate) pair: Arc<PairRecords>,
    pub(crate) format: ThinkingFormat,
    pub(crate) budgets: Vec<u32>,
    pub(crate) items: Peekable<Items>,
    pub(crate) chosen: Chosen<'a>,
    pub(crate) watch: Option<Watch>,
    /// How many of its items the runner holds, and how many requests they have under way.
    pub(crate) active: usize,
    pub(crate) pending: usize,
    /// It is all in the store, and no other order follows it.
    pub(crate) is_done: bool,
}

impl<'a> Order<'a> {
    pub fn new(
        pair: Arc<PairRecords>,
        format: ThinkingFormat,
        budgets: Vec<u32>,
        items: Items,
        chosen: Chosen<'a>,
    ) -> Self {
        let items = items.peekable();
        Self {
            pair,
            format,
            budgets,
            items,
            chosen,
            watch: None,
            active: 0,
            pending: 0,
            is_done: false,
        }
    }

    /// Makes the run fail with [`Broken`](crate::Broken) as soon as the measurement is plainly broken.
    pub fn watched(self, watched: bool) -> Self {
        Self { watch: watched.then(Watch::default), ..self }
    }

    /// Nothing more is to be sampled for it, though some may be unsaved.
    pub(crate) fn is_sampled(&mut self) -> bool {
        !self.is_done && self.pending == 0 && self.items.peek().is_none()
    }
}
