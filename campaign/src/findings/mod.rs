//! What was measured after the freeze, set beside what it forecast. Nothing here refits.

mod best_budget;
mod cost;
mod cost_forecast;
mod decision;
mod gates;
mod probe_cost;
mod scorecard;

pub(crate) use best_budget::smallest_near_best;
use cost::PairCosts;
use thinkcap_crds::{Decision, Findings, PairFindings, Scope, Screen};

use crate::forecast::PairForecast;
use crate::{Evidence, Freeze, Purpose};

/// A pair's forecasts, evidence and decisions.
struct Pair<'a> {
    frozen: &'a PairForecast,
    evidence: &'a Evidence,
    costs: PairCosts,
    decisions: Vec<Decision>,
}

impl Pair<'_> {
    fn is_in(&self, scope: Scope) -> bool {
        match scope {
            Scope::All => true,
            Scope::Hungry => self.frozen.screen == Screen::Hungry,
            Scope::Indifferent => self.frozen.screen == Screen::Indifferent,
            Scope::Holdout => self.frozen.holdout,
            Scope::Blind => self.frozen.blind,
        }
    }

    fn findings(&self) -> PairFindings {
        let (best_budget, best_budget_basis) = best_budget::of(self);
        PairFindings {
            model: self.frozen.model.clone(),
            benchmark: self.frozen.benchmark.clone(),
            probe_top: self.frozen.top().0,
            holdout: self.frozen.holdout,
            flags: self.frozen.flags.clone(),
            curve: self.frozen.curve.clone(),
            best_budget,
            best_budget_basis,
        }
    }
}

/// The pairs in a scope. `Blind` is left empty where it would only repeat `All`.
fn within<'a>(pairs: &'a [Pair<'a>], scope: Scope) -> Vec<&'a Pair<'a>> {
    let chosen: Vec<_> = pairs.iter().filter(|pair| pair.is_in(scope)).collect();
    if scope == Scope::Blind && chosen.len() == pairs.len() { Vec::new() } else { chosen }
}

impl Freeze {
    /// Decisions, scores and costs for these pairs, in their order. A pair that was not frozen is
    /// left out.
    pub fn findings(&self, pairs: &[Evidence]) -> Findings {
        let design = self.design();
        let scouted = pairs.iter().any(|pair| {
            pair.sampling.contains(&Purpose::Scout)
                || pair.looks.iter().any(|look| look.purpose.is_scout())
        });
        let frozen: Vec<_> =
            pairs.iter().filter_map(|known| Some((self.regraded(known)?, known))).collect();
        let pairs: Vec<Pair> = frozen
            .iter()
            .map(|(frozen, evidence)| {
                let costs = PairCosts::new(frozen, evidence);
                let decisions = decision::all(design, frozen, evidence, &costs, scouted);
                Pair { frozen, evidence, costs, decisions }
            })
            .collect();
        let scorecard = |scope| scorecard::of(&within(&pairs, scope), &design.deltas);
        Findings {
            saturation_line: Some(design.saturation),
            pairs: pairs.iter().map(Pair::findings).collect(),
            costs: cost::of(&pairs),
            scorecard: scorecard(Scope::All),
            holdout_scorecard: scorecard(Scope::Holdout),
            blind_scorecard: scorecard(Scope::Blind),
            forecast_gates: gates::of(&pairs),
            probe_costs: probe_cost::of(&pairs),
            decisions: pairs.into_iter().flat_map(|pair| pair.decisions).collect(),
        }
    }
}
