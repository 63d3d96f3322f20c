//! What a pair's targets have cost, and what is left to pay for them.

use itertools::Itertools;
use thinkcap_crds::{AdviceCall, Amount, CostForecast, Costs};

use super::{Pair, cost_forecast};
use crate::forecast::PairForecast;
use crate::stats::{estimated, measured, share};
use crate::{Evidence, Look, Summary};

/// One pair's costs. Targets are numbered from 1. With shared traces each target's entry is the step
/// from the budget below, and a target costs all the steps up to it.
pub struct PairCosts {
    shared: bool,
    probe: Amount,
    forecasts: Vec<CostForecast>,
    paid: Vec<Amount>,
    remaining: Vec<Amount>,
}

fn total(amounts: impl IntoIterator<Item = Amount>) -> Amount {
    let add = |a: Amount, b: Amount| Amount {
        thinking_tokens: a.thinking_tokens + b.thinking_tokens,
        gpu_hours: a.gpu_hours.zip(b.gpu_hours).map(|(a, b)| measured(a + b)),
    };
    amounts.into_iter().reduce(add).unwrap_or_default()
}

/// The thinking tokens that each step has been paid for in, and those that it still needs.
fn step_tokens(frozen: &PairForecast, known: &Evidence, forecast: &[u64]) -> Vec<(u64, u64)> {
    let cells = frozen.whole_cells(known);
    let tokens = |budget: usize| cells[budget].map(Summary::thinking_tokens);
    let top = frozen.top().1;
    let step = |target: usize| {
        if !frozen.paired {
            return tokens(target).map_or((0, forecast[target - 1]), |tokens| (tokens, 0));
        }
        // A whole cell has paid for all the steps since the whole cell below it.
        if (target..cells.len()).any(|higher| cells[higher].is_some()) {
            let below = (0..target).rev().find_map(tokens).unwrap_or(0);
            return (tokens(target).map_or(0, |tokens| tokens.saturating_sub(below)), 0);
        }
        let budget = frozen.targets[target - 1].budget;
        let looks = known.looks.iter().filter(|look| look.budget == budget);
        let Some(look) = looks.max_by_key(|look| look.traces()) else {
            return (0, forecast[target - 1]);
        };
        let unsampled = share(top.cap_hits().saturating_sub(look.traces()), Look::traces(look));
        (look.step_tokens, (look.step_tokens as f64 * unsampled).round() as u64)
    };
    (1..cells.len()).map(step).collect()
}

impl PairCosts {
    pub fn new(frozen: &PairForecast, known: &Evidence) -> Self {
        let shared = frozen.paired;
        let forecasts = frozen.targets.iter().map(|t| cost_forecast::of(frozen, t, known));
        let forecasts = forecasts.collect_vec();
        let has_hours = forecasts.iter().all(|cost| cost.gpu_hours.is_some());
        let amount = |thinking_tokens, hours: f64| Amount {
            thinking_tokens,
            gpu_hours: has_hours.then_some(measured(hours)),
        };
        let spent = |budget: &u32| known.gpu_hours.get(budget).copied().unwrap_or(0.0);

        let whole =
            forecasts.iter().map(|cost| (cost.thinking_tokens, cost.gpu_hours.unwrap_or(0.0)));
        let steps = [(0, 0.0)].into_iter().chain(whole).tuple_windows().map(|(below, own)| {
            if shared { (own.0.saturating_sub(below.0), (own.1 - below.1).max(0.0)) } else { own }
        });
        let (tokens, hours): (Vec<u64>, Vec<f64>) = steps.unzip();
        let steps = step_tokens(frozen, known, &tokens).into_iter().enumerate();
        let (paid, remaining) = steps
            .map(|(at, (paid, left))| {
                let left = amount(left, estimated(hours[at] * share(left, tokens[at])));
                (amount(paid, spent(&frozen.targets[at].budget)), left)
            })
            .unzip();

        let probe_tokens = frozen.probe.values().map(Summary::thinking_tokens);
        let probe_tokens =
            if shared { frozen.top().1.thinking_tokens() } else { probe_tokens.sum() };
        let probe = amount(probe_tokens, frozen.probe.keys().map(spent).sum());
        Self { shared, probe, forecasts, paid, remaining }
    }

    fn of_target(&self, steps: &[Amount], target: usize) -> Amount {
        total(steps[if self.shared { 0 } else { target - 1 }..target].iter().copied())
    }

    /// A whole cell's has no interval, since its cost is known.
    pub fn forecast(&self, target: usize, is_whole: bool) -> CostForecast {
        let forecast = self.forecasts[target - 1];
        if is_whole { CostForecast { low: None, high: None, ..forecast } } else { forecast }
    }

    pub fn paid(&self, target: usize) -> Amount {
        self.of_target(&self.paid, target)
    }

    pub fn remaining(&self, target: usize) -> Amount {
        self.of_target(&self.remaining, target)
    }

    /// What is left to pay for the steps whose advice passes the test.
    fn remaining_where(
        &self,
        advice: &[AdviceCall],
        chosen: impl Fn(AdviceCall) -> bool,
    ) -> Amount {
        let nothing = Amount { thinking_tokens: 0, gpu_hours: self.probe.gpu_hours.map(|_| 0.0) };
        let steps = self.remaining.iter().zip(advice).filter(|(_, call)| chosen(**call));
        total([nothing].into_iter().chain(steps.map(|(step, _)| *step)))
    }

    /// Whole cells always tell, so an Unsure is settled by measuring all that is not a Buy already.
    pub fn to_settle(&self, advice: &[AdviceCall]) -> Amount {
        let is_unsure = advice.contains(&AdviceCall::Unsure);
        self.remaining_where(advice, |call| is_unsure && call != AdviceCall::Buy)
    }

    fn split(&self, advice: &[AdviceCall]) -> [Amount; 5] {
        let is_sure = !advice.contains(&AdviceCall::Unsure);
        [
            self.probe,
            total(self.paid.iter().copied()),
            self.remaining_where(advice, |call| call == AdviceCall::Buy),
            self.to_settle(advice),
            self.remaining_where(advice, |call| is_sure && call == AdviceCall::Skip),
        ]
    }
}

/// All models together, then each.
pub(super) fn of(pairs: &[Pair]) -> Vec<Costs> {
    let split = |pair: &Pair| {
        let advice = pair.decisions.iter().filter_map(|decision| decision.advice);
        pair.costs.split(&advice.map(|advice| advice.call).collect_vec())
    };
    let of_model = |model: Option<&String>| {
        let own = pairs.iter().filter(|pair| model.is_none_or(|model| pair.frozen.model == *model));
        let splits = own.map(split).collect_vec();
        let [probe, targets, to_buy, to_settle, saved] =
            std::array::from_fn(|part| total(splits.iter().map(|split| split[part])));
        Costs { model: model.cloned(), probe, targets, to_buy, to_settle, saved }
    };
    let models = pairs.iter().map(|pair| Some(&pair.frozen.model)).unique();
    pairs.first().map(|_| None).into_iter().chain(models).map(of_model).collect()
}
