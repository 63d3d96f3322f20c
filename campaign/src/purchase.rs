//! Which targets a freeze allows to be run.

use thinkcap_crds::{AdviceBasis, AdviceCall, Call, Purchase, Rule};

use crate::advice::Comparisons;
use crate::estimate::Estimator;
use crate::forecast::PairForecast;
use crate::scout::Scout;
use crate::{Evidence, Freeze, Look, Methods, Purpose, Tranche, rule};

/// What may be sampled beyond one pair's probe top.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Purchases {
    /// The next traces to continue as a sample.
    pub tranche: Option<Tranche>,
    /// The targets to run whole, rising.
    pub buy: Vec<u32>,
}

impl Purchases {
    /// Every target at which something is to be sampled or summarised.
    pub(crate) fn budgets(self) -> Vec<u32> {
        [self.buy, self.tranche.map(|tranche| tranche.budgets).unwrap_or_default()].concat()
    }
}

/// The targets whose number passes the test. The lowest is 1.
fn budgets_where(pair: &PairForecast, wanted: impl Fn(usize) -> bool) -> Vec<u32> {
    let numbered = pair.targets.iter().zip(1..);
    numbered.filter(|&(_, number)| wanted(number)).map(|(target, _)| target.budget).collect()
}

impl Freeze {
    /// Follows the first delta.
    pub fn purchases(&self, known: &Evidence, purchase: Purchase) -> Purchases {
        let (Some(pair), design) = (self.regraded(known), self.design()) else {
            return Purchases::default();
        };
        let (pair, delta) = (&*pair, design.delta());
        let bought = |buy| Purchases { tranche: None, buy };
        let Purchases { tranche, buy } = match purchase {
            Purchase::All => bought(budgets_where(pair, |_| true)),
            Purchase::Rule if rule::can_pay(pair.ceiling(), delta) => {
                let calls = |target: usize| pair.targets[target - 1].calls.get(&Rule::Rule);
                bought(budgets_where(pair, |t| {
                    calls(t).and_then(|c| c.first()) == Some(&Call::Buy)
                }))
            }
            Purchase::Scout if pair.paired => self.scouted(pair, known),
            Purchase::Estimate if pair.paired => {
                let tranche = Estimator::new(pair, known).next_tranche(design.precision());
                Purchases { tranche, buy: Vec::new() }
            }
            Purchase::None | Purchase::Rule | Purchase::Scout | Purchase::Estimate => {
                Purchases::default()
            }
        };
        // A sample of every capped trace has paid for its cell, which only has to be summarised.
        let is_census = |look: &&Look| {
            look.traces() == pair.top().1.cap_hits()
                && !(look.purpose.is_scout() && self.predates_advice())
        };
        let paid_for = |budget| known.looks.iter().filter(is_census).any(|l| l.budget == budget);
        let wanted = |target: usize| {
            let budget = pair.targets[target - 1].budget;
            buy.contains(&budget) || known.approved.contains(&budget) || paid_for(budget)
        };
        Purchases { tranche, buy: budgets_where(pair, wanted) }
    }

    /// The next traces that this sample continues, until it is done.
    pub(crate) fn next_tranche(&self, known: &Evidence, purpose: Purpose) -> Option<Tranche> {
        let purchase = if purpose.is_scout() { Purchase::Scout } else { Purchase::Estimate };
        self.purchases(known, purchase).tranche
    }

    /// Its scout then buys by its own calls, and nothing else, as the campaign was approved to.
    fn predates_advice(&self) -> bool {
        self.methods().scout == Methods::FIRST.scout
    }

    /// The scout buys what the advice says to, once that is sure of every target without a forecast.
    fn scouted(&self, pair: &PairForecast, known: &Evidence) -> Purchases {
        let (scout, delta) = (Scout::new(pair, &known.looks), self.design().delta());
        let (open, buy) = if self.predates_advice() {
            let open =
                (1..=pair.targets.len()).rfind(|&target| scout.call(target, delta).is_none());
            (open, budgets_where(pair, |target| scout.call(target, delta) == Some(Call::Buy)))
        } else {
            let (gains, weakest) = (Comparisons::new(pair, known, delta), AdviceBasis::Scout);
            let buy = budgets_where(pair, |target| gains.call(target, weakest) == AdviceCall::Buy);
            // The lowest is the cheapest, and settling it may settle the others.
            (gains.open(weakest).first().copied(), buy)
        };
        match open.and_then(|target| scout.tranche(target)) {
            None => Purchases { tranche: None, buy },
            tranche => Purchases { tranche, buy: Vec::new() },
        }
    }
}
