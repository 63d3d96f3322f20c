//! The survival forecast and the forecast of tokens, on each model that a fit never saw.

use std::collections::BTreeMap;

use statrs::statistics::Statistics;
use thinkcap_campaign::survival::Constants;

use crate::corpus::{self, Kind};
use crate::data::Data;
use crate::table::{head, percent};
use crate::{TOPS, fit};

pub fn print(data: &Data, fits: &BTreeMap<&str, Constants>) {
    head(
        "The survival forecast at probe tops of 2k, 4k and 8k: points missed, and too high by",
        "Model | Forced answers | Targets | Miss | Too high by | Covered | Width | Tokens off by | Tokens covered",
    );
    for (&model, constants) in fits {
        let mut samples = corpus::build(data, |m| m == model, |_| true);
        samples.retain(|sample| sample.kind != Kind::HardestItems);
        let mut cases = fit::cases(&samples, &constants.lengths);
        cases.retain(|case| TOPS.contains(&case.top));
        let both = cases.iter().map(|case| (case.outlook.forecast(&constants.turning), case.gain));
        let off = |case: &fit::Case| (case.forecast_tokens.mean as f64 / case.tokens - 1.0).abs();
        println!(
            "| {model} | {} | {} | {:.1} | {:.1} | {:.0}% | {:.0} | {:.0}% | {:.0}% |",
            if samples.iter().any(|sample| sample.kind == Kind::Records) {
                "real"
            } else {
                "imputed"
            },
            cases.len(),
            100.0 * both.clone().map(|(forecast, gain)| (forecast.gain - gain).abs()).mean(),
            100.0 * both.clone().map(|(forecast, gain)| forecast.gain - gain).mean(),
            percent(
                both.clone().map(|(forecast, gain)| (forecast.low..=forecast.high).contains(&gain))
            ),
            100.0 * both.map(|(forecast, _)| forecast.high - forecast.low).mean(),
            100.0 * cases.iter().map(off).mean(),
            percent(cases.iter().map(fit::Case::tokens_covered)),
        );
    }
}
