//! `make backtest` and `make constants`: tests the method on public data with each model left out
//! in turn, and fits the survival forecast's constants to all of it.

mod campaign;
mod corpus;
mod data;
mod estimate;
mod fit;
mod forecasts;
mod gpu;
mod purchases;
mod table;

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use campaign::Campaign;
use data::Data;
use itertools::Itertools;
use thinkcap_campaign::survival::Constants;

/// Probe tops, in thousands of tokens.
const TOPS: [u32; 3] = [2, 4, 8];
const USUAL_TOP: u32 = 4;
const DELTAS: [f64; 2] = [0.02, 0.05];
/// The orders in which each sample is replayed.
const ORDERS: u32 = 300;

/// Each model's constants, fitted to the other models alone.
fn leave_each_out(data: &Data) -> BTreeMap<&str, Constants> {
    let records = data.records.iter().map(|pair| pair.model.as_str());
    let models = records.chain(data.lengths.iter().map(|uncapped| uncapped.model.as_str()));
    let without = |model: &str| fit::fit(&corpus::build(data, |m| m != model, |m| m != model));
    models.unique().map(|model| (model, without(model))).collect()
}

fn print_tables(data: &Data) -> Result<()> {
    let fits = leave_each_out(data);
    let campaigns = |top, delta| {
        let campaigns =
            data.records.iter().map(|pair| Campaign::new(pair, fits[&*pair.model], top, delta));
        campaigns.collect::<Result<Vec<_>>>()
    };
    let settings = TOPS.into_iter().cartesian_product(DELTAS);
    let settings: Vec<_> = settings
        .map(|(top, delta)| anyhow::Ok((top, delta, campaigns(top, delta)?)))
        .try_collect()?;
    forecasts::print(data, &fits);
    estimate::print(&campaigns(USUAL_TOP, DELTAS[0])?)?;
    purchases::print_spend(&settings)?;
    purchases::print_rules(&settings)
}

fn main() -> Result<()> {
    match &std::env::args().skip(1).collect_vec()[..] {
        [task, folder] if task == "constants" => {
            let samples = corpus::build(&Data::read(folder.as_ref())?, |_| true, |_| true);
            println!("{}", serde_json::to_string_pretty(&fit::fit(&samples))?);
        }
        [task, folder] if task == "table" => print_tables(&Data::read(folder.as_ref())?)?,
        _ => bail!(
            "usage: backtest constants|table FOLDER, where FOLDER holds records/, small-models/ and lengths/"
        ),
    }
    Ok(())
}
