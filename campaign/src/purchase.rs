//! Which targets a freeze allows to be run.

use thinkcap_crds::{Call, Purchase, Rule};

use crate::forecast::{PairForecast, TargetForecast};
use crate::scout::Scout;
use crate::{Evidence, Freeze, Tranche, rule};

/// What may be sampled beyond one pair's probe top.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Purchases {
    /// The scout's next tranche. Nothing is bought until it has no more.
    pub tranche: Option<Tranche>,
    /// The targets to run, rising.
    pub buy: Vec<u32>,
}

fn budgets_where(pair: &PairForecast, wanted: impl Fn(&TargetForecast) -> bool) -> Purchases {
    let buy = pair.targets.iter().filter(|target| wanted(target)).map(|target| target.budget);
    Purchases { tranche: None, buy: buy.collect() }
}

impl Freeze {
    /// Follows the first delta. Only `All` runs a target that the ceiling rules out.
    pub fn purchases(&self, pair: &Evidence, purchase: Purchase) -> Purchases {
        let design = self.design();
        let (Some(frozen), Some(&delta)) = (self.regraded(pair), design.deltas.first()) else {
            return Purchases::default();
        };
        let frozen = &*frozen;
        match purchase {
            Purchase::All => budgets_where(frozen, |_| true),
            Purchase::Rule if rule::can_pay(frozen.ceiling(), delta) => {
                budgets_where(frozen, |target| {
                    target.calls.get(&Rule::Rule).and_then(|calls| calls.first())
                        == Some(&Call::Buy)
                })
            }
            Purchase::Scout if frozen.paired => {
                let scout = Scout::new(frozen, &pair.looks);
                match scout.next_tranche(delta) {
                    None => budgets_where(frozen, |target| {
                        scout.verdict(target.budget, delta).call == Some(Call::Buy)
                    }),
                    tranche => Purchases { tranche, buy: Vec::new() },
                }
            }
            Purchase::None | Purchase::Rule | Purchase::Scout => Purchases::default(),
        }
    }
}
