//! `purchase: Estimate`, beside simply using fewer seeds.

use anyhow::{Context, Result};
use itertools::Itertools;
use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;
use statrs::statistics::Statistics;
use thinkcap_crds::Purchase;

use crate::campaign::Campaign;
use crate::table::{head, median, percent};
use crate::{ORDERS, gpu};

/// One order's estimate.
struct Outcome {
    time: f64,
    tokens: f64,
    /// At each target.
    covered: Vec<bool>,
    /// At the highest target.
    miss: f64,
}

fn outcome(campaign: &Campaign, order: u32) -> Result<Outcome> {
    let run = campaign.run(Purchase::Estimate, order)?;
    let both = run.decisions.iter().zip(&campaign.whole);
    let both = both.map(|(found, whole)| Some((found.estimate?, whole.expected?.accuracy)));
    let both: Vec<_> = both.collect::<Option<_>>().context("a target has no estimate")?;
    let (highest, truth) = both[both.len() - 1];
    Ok(Outcome {
        time: run.time / campaign.continuation_time,
        tokens: run.tokens / campaign.pair.continuation(campaign.top, campaign.last()),
        // The ends are rounded to four decimals.
        covered: both
            .iter()
            .map(|(e, truth)| (e.low - 5e-5..=e.high + 5e-5).contains(truth))
            .collect(),
        miss: highest.accuracy - truth,
    })
}

/// The time of each of many runs with the fewest seeds whose accuracy misses by no more than this.
fn fewer_seeds(campaign: &Campaign, miss: f64) -> Vec<f64> {
    let (pair, top, last) = (campaign.pair, campaign.top, campaign.last());
    let (truth, mut rng) = (pair.mean(last, |r| r.correct.into()), ChaCha8Rng::seed_from_u64(0));
    let most = pair.items.values().map(Vec::len).max().unwrap_or(1);
    let with = |seeds: usize| {
        let run = |_| {
            let traces =
                pair.items.values().flat_map(|item| item.sample(&mut rng, seeds)).collect_vec();
            let accuracy = traces.iter().map(|trace| f64::from(trace[&last].correct)).mean();
            let time = gpu::time(
                traces.iter().map(|t| (t[&top].thinking_tokens, t[&last].thinking_tokens)),
            );
            (accuracy - truth, time / campaign.continuation_time)
        };
        let (misses, times): (Vec<f64>, Vec<f64>) = (0..ORDERS).map(run).unzip();
        (seeds == most || misses.quadratic_mean() <= miss).then_some(times)
    };
    (1..=most).find_map(with).unwrap_or_default()
}

pub fn print(campaigns: &[Campaign]) -> Result<()> {
    head(
        "Estimate at precision 0.03: median shares of the continuation",
        "Pairs | GPU time | Range of the pairs | Tokens | Covered | Worst pair | Error | Fewer seeds, same error",
    );
    let kind = |campaign: &&Campaign| {
        let items = &campaign.pair.items;
        format!("{} items, {} seeds", items.len(), items.values().map(Vec::len).min().unwrap_or(0))
    };
    for (kind, group) in
        campaigns.iter().into_group_map_by(kind).into_iter().sorted_by_key(|g| g.0.clone())
    {
        let of_pair =
            |campaign: &&Campaign| (0..ORDERS).map(|order| outcome(campaign, order)).collect();
        let pairs: Vec<Vec<Outcome>> = group.iter().map(of_pair).collect::<Result<_>>()?;
        let all = pairs.iter().flatten().collect_vec();
        let miss = |runs: &[Outcome]| runs.iter().map(|run| run.miss).quadratic_mean();
        let covered = |runs: &[Outcome]| percent(runs.iter().flat_map(|run| run.covered.clone()));
        let times =
            pairs.iter().map(|runs| 100.0 * median(runs.iter().map(|run| run.time))).collect_vec();
        let fewer =
            group.iter().zip(&pairs).flat_map(|(campaign, runs)| fewer_seeds(campaign, miss(runs)));
        println!(
            "| {} of {kind} | {:.1}% | {:.0} to {:.0}% | {:.1}% | {:.1}% | {:.1}% | {:.1} | {:.0}% |",
            pairs.len(),
            100.0 * median(all.iter().map(|run| run.time)),
            Statistics::min(&times),
            Statistics::max(&times),
            100.0 * median(all.iter().map(|run| run.tokens)),
            percent(all.iter().flat_map(|run| run.covered.clone())),
            Statistics::min(pairs.iter().map(|runs| covered(runs))),
            100.0 * all.iter().map(|run| run.miss).quadratic_mean(),
            100.0 * median(fewer),
        );
    }
    Ok(())
}
