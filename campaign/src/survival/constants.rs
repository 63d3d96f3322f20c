//! The figures that were fitted to data, and not chosen.

use serde::{Deserialize, Serialize};

/// `make constants` fits these and writes `constants.json`, which is their default.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Constants {
    pub lengths: LengthConstants,
    pub turning: TurningConstants,
}

/// What thinking lengths are like before a probe is seen.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LengthConstants {
    /// The mean, over pairs, of the logarithm of the log-normal's sigma.
    pub log_sigma: f64,
    /// Its standard deviation.
    pub log_sigma_spread: f64,
    /// How far real token counts stray from a log-normal's, in log-odds of the most there can be.
    pub token_misfit: f64,
}

/// How many of the capped, wrong traces turn right, and how soon.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TurningConstants {
    /// The log-odds of ever turning right, before the two terms below.
    pub base: f64,
    /// What is added for each unit of the logarithm of the probe's rate of turning right.
    pub per_turned: f64,
    /// What is added for each unit of the root of the probe's rate of ending wrong.
    pub per_ended_wrong: f64,
    /// The scale, in doublings of the budget, and the shape of a Weibull law of when they turn.
    pub doublings: f64,
    pub shape: f64,
    /// How far the 90% interval reaches below and above those log-odds.
    pub below: f64,
    pub above: f64,
    /// How much further below it reaches when the probe leaves every trace open.
    pub below_unresolved: f64,
}

impl Default for Constants {
    fn default() -> Self {
        serde_json::from_str(include_str!("constants.json")).expect("constants.json is valid")
    }
}
