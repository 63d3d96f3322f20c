//! One pair's campaign, played against its records through the product's own plan.

use anyhow::{Context, Result};
use itertools::Itertools;
use thinkcap_campaign::survival::Constants;
use thinkcap_campaign::{CappedTraces, Design, Evidence, Freeze, Purchases, Purpose};
use thinkcap_crds::{Decision, Purchase, RuleSettings};

use crate::data::{Pair, Trace};
use crate::gpu;

/// A frozen pair, and what measuring all of it gives.
pub struct Campaign<'a> {
    pub pair: &'a Pair,
    pub top: u32,
    freeze: Freeze,
    probed: Evidence,
    pub whole: Vec<Decision>,
    pub probe_time: f64,
    /// Of continuing every trace in one run, which is the least that `All` can take.
    pub continuation_time: f64,
}

/// What one purchase found and spent beyond the probe.
pub struct Run {
    pub decisions: Vec<Decision>,
    pub time: f64,
    pub tokens: f64,
}

impl<'a> Campaign<'a> {
    /// `top` counts thousands of tokens. The targets are the doublings that the records have, up to three.
    pub fn new(pair: &'a Pair, constants: Constants, top: u32, delta: f64) -> Result<Self> {
        let (probe, top) = (pair.probe(top), top * pair.thousand());
        let targets =
            [2, 4, 8].into_iter().map(|times| times * top).filter(|&b| pair.has(b)).collect_vec();
        let last = *targets.last().context("the records end at the probe top")?;
        let saturation = RuleSettings::default().saturation;
        let design = Design {
            probe,
            targets,
            paired: true,
            saturation,
            deltas: vec![delta],
            precision: None,
        };
        let with = |budgets: &[u32]| Evidence {
            model: pair.model.clone(),
            benchmark: pair.benchmark.clone(),
            cells: budgets.iter().map(|&budget| (budget, pair.summary(budget))).collect(),
            ..Evidence::default()
        };
        let (probed, all) =
            (with(&design.probe), with(&[&design.probe[..], &design.targets].concat()));
        let freeze =
            Freeze::with_constants(&design, constants, ().into(), std::slice::from_ref(&probed))?;
        let length = |trace: &Trace, budget| trace[&budget].thinking_tokens;
        Ok(Self {
            whole: freeze.findings(&[all]).decisions,
            probe_time: gpu::time(pair.traces().map(|trace| (0, length(trace, top)))),
            continuation_time: gpu::time(pair.traces().map(|t| (length(t, top), length(t, last)))),
            pair,
            top,
            freeze,
            probed,
        })
    }

    pub fn last(&self) -> u32 {
        self.whole[self.whole.len() - 1].budget
    }

    /// `order` takes the place of the freeze's hash.
    pub fn run(&self, purchase: Purchase, order: u32) -> Result<Run> {
        let Pair { model, benchmark, items } = self.pair;
        let mut capped =
            CappedTraces::new(self.freeze.design(), &order.to_string(), model, benchmark);
        let mut traces = Vec::new();
        for ((id, item), position) in items.iter().zip(0..) {
            let samples = 0..item.len() as u32;
            capped.add_item(position, id, samples.clone(), |at, budget| {
                item[at as usize].get(&budget).copied()
            });
            traces.extend(
                samples.zip(item).map(|(at, t)| ((position, at), t, t[&self.top].thinking_tokens)),
            );
        }
        let sampling = Purpose::of(purchase).into_iter().collect();
        let mut known = Evidence { sampling, ..self.probed.clone() };
        let (mut time, mut tokens) = (0.0, 0.0);
        loop {
            let Purchases { tranche, mut buy } = self.freeze.purchases(&known, purchase);
            buy.retain(|budget| !known.cells.contains_key(budget));
            let (budgets, chosen) = match tranche {
                _ if !buy.is_empty() => {
                    known
                        .cells
                        .extend(buy.iter().map(|&budget| (budget, self.pair.summary(budget))));
                    (buy, None)
                }
                Some(next) => {
                    for &budget in &next.budgets {
                        let look = capped.look(next.purpose, budget, next.traces, |_| true);
                        look.context("a trace is missing")?.keep_in(&mut known.looks);
                    }
                    (next.budgets, Some(capped.first(next.purpose, next.traces)))
                }
                None => {
                    return Ok(Run {
                        decisions: self.freeze.findings(&[known]).decisions,
                        time,
                        tokens,
                    });
                }
            };
            let chosen =
                traces.iter_mut().filter(|t| chosen.as_ref().is_none_or(|c| c.contains(&t.0)));
            let stretches = chosen.map(|(_, trace, length)| {
                let end = trace[&budgets[budgets.len() - 1]].thinking_tokens.max(*length);
                (std::mem::replace(length, end), end)
            });
            let stretches = stretches.collect_vec();
            tokens += stretches.iter().map(|(from, to)| f64::from(to - from)).sum::<f64>();
            time += gpu::time(stretches);
        }
    }
}
