//! One pair's purchase, played against made-up traces.

use thinkcap_campaign::{CappedTraces, Design, Evidence, Freeze, Purpose, Tranche};
use thinkcap_crds::{Decision, Purchase};

use crate::traces::*;

pub fn capped(design: &Design, items: &[Item], order: &str) -> CappedTraces {
    let mut capped = CappedTraces::new(design, order, "mini", "sums");
    for (item, position) in items.iter().zip(0..) {
        capped.add_item(position, &position.to_string(), 0..item.len() as u32, |sample, budget| {
            Some(item[sample as usize].at(budget, sample))
        });
    }
    capped
}

pub struct Played<'a> {
    items: &'a [Item],
    freeze: Freeze,
    pub pair: Evidence,
    /// Those of the last run.
    pub tranches: Vec<Tranche>,
}

impl<'a> Played<'a> {
    pub fn new(design: Design, items: &'a [Item], options: Option<u32>) -> Self {
        let pair = Evidence { options, ..probed(&design, "mini", items) };
        let freeze = freeze(&design, std::slice::from_ref(&pair));
        Self { items, freeze, pair, tranches: Vec::new() }
    }

    /// Samples afresh in this order until that is done, and gives the targets to buy.
    pub fn run(&mut self, purchase: Purchase, order: u32) -> Vec<u32> {
        let capped = capped(self.freeze.design(), self.items, &order.to_string());
        (self.pair.looks, self.tranches) = Default::default();
        self.pair.sampling = Purpose::of(purchase).into_iter().collect();
        loop {
            let purchases = self.freeze.purchases(&self.pair, purchase);
            let Some(tranche) = purchases.tranche else { return purchases.buy };
            for &budget in &tranche.budgets {
                let look = capped.look(tranche.purpose, budget, tranche.traces, |_| true);
                look.unwrap().keep_in(&mut self.pair.looks);
            }
            self.tranches.push(tranche);
        }
    }

    pub fn decisions(&self) -> Vec<Decision> {
        self.freeze.findings(std::slice::from_ref(&self.pair)).decisions
    }
}
