//! What each purchase spends and advises, and how each rule scores.

use anyhow::Result;
use itertools::Itertools;
use statrs::statistics::Statistics;
use thinkcap_campaign::Purpose;
use thinkcap_crds::{AdviceCall, Call, Decision, Outcome, Purchase, Rule};

use crate::ORDERS;
use crate::campaign::{Campaign, Run};
use crate::table::{head, percent, shown};

/// Each campaign's runs: one, or one for each order of a sample.
fn runs(campaigns: &[Campaign], purchase: Purchase) -> Result<Vec<Vec<Run>>> {
    let orders = Purpose::of(purchase).map_or(1, |_| ORDERS);
    campaigns.iter().map(|c| (0..orders).map(|order| c.run(purchase, order)).collect()).collect()
}

/// Each decision of each run, with the same target measured whole.
fn with_truth<'a>(
    campaigns: &'a [Campaign],
    runs: &'a [Vec<Run>],
) -> Vec<(&'a Decision, &'a Decision)> {
    let runs =
        campaigns.iter().zip(runs).flat_map(|(c, runs)| runs.iter().map(move |run| (c, run)));
    runs.flat_map(|(campaign, run)| run.decisions.iter().zip(&campaign.whole)).collect()
}

/// The share of targets that the advice is sure of, and the share of those on which it is wrong.
fn advice(decisions: &[(&Decision, &Decision)]) -> String {
    let call = |decision: &Decision| decision.advice.map(|advice| advice.call);
    let is_sure = |(found, _): &&(&Decision, &Decision)| call(found) != Some(AdviceCall::Unsure);
    let wrong = decisions.iter().filter(is_sure).map(|(found, whole)| call(found) != call(whole));
    format!("{} | {}", shown(percent(decisions.iter().map(|d| is_sure(&d)))), shown(percent(wrong)))
}

pub fn print_spend(settings: &[(u32, f64, Vec<Campaign>)]) -> Result<()> {
    head(
        "The whole campaign's GPU time against All, probe included, and the advice that it ends with",
        "Probe top | Delta | Purchase | All pairs | Best pair | Worst pair | Worst run | Advice sure | Of that, wrong",
    );
    for (top, delta, campaigns) in settings {
        for purchase in [Purchase::None, Purchase::Rule, Purchase::Scout, Purchase::Estimate] {
            let runs = runs(campaigns, purchase)?;
            let all = campaigns.iter().map(|c| c.probe_time + c.continuation_time).collect_vec();
            let spent = campaigns
                .iter()
                .zip(&runs)
                .map(|(c, runs)| runs.iter().map(|run| c.probe_time + run.time));
            let total = spent.clone().map(Statistics::mean).sum::<f64>() / all.iter().sum::<f64>();
            let each = |of: fn(Vec<f64>) -> f64| {
                spent.clone().zip(&all).map(move |(spent, all)| of(spent.collect()) / all)
            };
            println!(
                "| {top}k | {delta} | {purchase:?} | {total:.2} | {:.2} | {:.3} | {:.3} | {} |",
                Statistics::min(each(Statistics::mean)),
                Statistics::max(each(Statistics::mean)),
                Statistics::max(each(Statistics::max)),
                advice(&with_truth(campaigns, &runs))
            );
        }
    }
    Ok(())
}

pub fn print_rules(settings: &[(u32, f64, Vec<Campaign>)]) -> Result<()> {
    head(
        "Calls on the gain over the probe top: right on all targets (and on the true Skips alone)",
        "Probe top | Delta | Targets | True Skips | Always buy | Rule | CurveOnly | Survival | Scout",
    );
    let is_skip = |whole: &Decision| {
        let outcome = whole.call(Rule::Rule).and_then(|call| call.outcome);
        matches!(outcome, Some(Outcome::CorrectSkip | Outcome::OverPromise))
    };
    for (top, delta, campaigns) in settings {
        let runs = runs(campaigns, Purchase::Scout)?;
        let decisions = with_truth(campaigns, &runs);
        let score = |rule: Option<Rule>| {
            let call = |found: &Decision| {
                rule.map_or(Some(Call::Buy), |rule| Some(found.call(rule)?.call))
            };
            let is_right = |&(found, whole): &(_, _)| {
                call(found) == Some(if is_skip(whole) { Call::Skip } else { Call::Buy })
            };
            let on_skips = decisions.iter().filter(|(_, whole)| is_skip(whole)).map(is_right);
            format!(
                "{} ({})",
                shown(percent(decisions.iter().map(is_right))),
                shown(percent(on_skips))
            )
        };
        let targets = campaigns.iter().flat_map(|campaign| &campaign.whole).collect_vec();
        let skips = targets.iter().filter(|whole| is_skip(whole)).count();
        let rules = [Rule::Rule, Rule::CurveOnly, Rule::Survival, Rule::Scout].map(Some);
        let scores = [None].into_iter().chain(rules).map(score).join(" | ");
        println!("| {top}k | {delta} | {} | {skips} | {scores} |", targets.len());
    }
    Ok(())
}
