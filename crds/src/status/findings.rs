use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AdviceCall, Costs, Decision, ForecastGate, PairFindings, ProbeCost, Score};

/// What follows from the freeze and from what was measured after it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Findings {
    /// One for each pair and target, from the freeze on.
    #[serde(default)]
    pub decisions: Vec<Decision>,
    /// The saturation from which the screen calls a pair Hungry.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub saturation_line: Option<f64>,
    /// Each pair's frozen curve, warnings and best budget.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pairs: Vec<PairFindings>,
    /// What is paid, left to pay and saved: first for all models, then for each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub costs: Vec<Costs>,
    /// How each rule's calls turned out, at each delta.
    #[serde(default)]
    pub scorecard: Vec<Score>,
    /// The scorecard of the holdout models alone. Absent when there are none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub holdout_scorecard: Vec<Score>,
    /// The scorecard without the pairs that were not blind. Absent when all were, or none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub blind_scorecard: Vec<Score>,
    /// How near the frozen forecasts came to the measured targets.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub forecast_gates: Vec<ForecastGate>,
    /// The probe's cost against the targets': first for all models, then for each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub probe_costs: Vec<ProbeCost>,
}

impl Findings {
    /// How many targets have each advice. Unsure is named only if there is one.
    pub fn verdict(&self) -> Option<String> {
        let calls = self.decisions.iter().filter_map(|decision| Some(decision.advice?.call));
        let [buy, skip, unsure] = [AdviceCall::Buy, AdviceCall::Skip, AdviceCall::Unsure]
            .map(|wanted| calls.clone().filter(|&call| call == wanted).count());
        let unsure = if unsure > 0 { format!(", {unsure} Unsure") } else { String::new() };
        self.decisions.first().map(|_| format!("{buy} Buy, {skip} Skip{unsure}"))
    }
}
