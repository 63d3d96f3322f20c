//! Sampling for all of a model's pairs in one batch, and going on from tranche to tranche.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Context;
use thinkcap_campaign::{Design, Freeze, PairWork, Purchasing, Report, Sampled, Work};
use thinkcap_sampling::{Broken, Chosen, Items, Order};
use thinkcap_store::{OpenItem, PairRecords, Shard, Summaries};

use super::Worker;

/// One pair's part of the task.
struct OpenPart<'a> {
    pair: &'a Arc<PairRecords>,
    /// What is being sampled now.
    work: Work,
    then: Option<Purchasing>,
}

impl Worker<'_> {
    pub(super) fn pack(&self, parts: &[PairWork]) -> anyhow::Result<Report> {
        let open = |part: &PairWork| self.open(part.work.cells().context("a part has no cells")?.0);
        let pairs = parts.iter().map(open).collect::<anyhow::Result<Vec<_>>>()?;
        let parts = parts.iter().cloned().zip(&pairs);
        let mut parts: Vec<_> =
            parts.map(|(PairWork { work, then }, pair)| OpenPart { pair, work, then }).collect();
        let orders = parts.iter().map(|part| self.order_of(part)).collect::<anyhow::Result<_>>()?;
        let freeze = self.store.freeze()?;
        let mut then = |index: usize| {
            let part = &mut parts[index];
            let Some(work) = self.next_purchase(part, freeze.as_ref())? else { return Ok(None) };
            part.work = work;
            self.order_of(part).map(Some)
        };
        let broken = match self.sample_all(&pairs, orders, &mut then) {
            Ok(()) => None,
            Err(error) => {
                error.downcast().map(|Broken { order, breakage }| Some((order, breakage)))?
            }
        };
        let sampled = |OpenPart { pair, then, .. }| {
            let traces = then.map(|then| then.traces(&pair.budgets.targets)).unwrap_or_default();
            Ok(Sampled { stored: self.read_back(pair, self.shard(), |_| {})?, traces })
        };
        let pairs = parts.into_iter().map(sampled).collect::<anyhow::Result<_>>()?;
        Ok(Report::Sampled { pairs, broken })
    }

    /// What the plan would buy next, from what the store now holds.
    fn next_purchase(
        &self,
        part: &mut OpenPart,
        freeze: Option<&Freeze>,
    ) -> anyhow::Result<Option<Work>> {
        let (OpenPart { pair, work, then: Some(then) }, Some(freeze)) = (part, freeze) else {
            return Ok(None);
        };
        then.add(work);
        let spec = &self.assignment.spec;
        let budgets = spec.budgets.probe.iter().chain(&then.cells).copied();
        let mut found = Summaries::new(Design::of(spec), pair.grader_version, budgets);
        let mut capped = pair.capped_traces(spec, freeze.sha256());
        self.read_back(pair, Shard::ALL, |open| {
            found.add(pair, open);
            pair.add_capped(open, &mut capped);
        })?;
        Ok(then.next(spec, freeze, &pair.names, |budget| found.cells[&budget].clone(), &capped))
    }

    fn order_of(
        &self,
        &OpenPart { pair, ref work, .. }: &OpenPart,
    ) -> anyhow::Result<Order<'static>> {
        let (_, budgets) = work.cells().context("a part has no cells")?;
        let Some(freeze) = work.gate() else {
            return self.order(
                pair,
                budgets,
                self.all_samples(pair),
                self.in_order(pair)?,
                Box::new(|_, _| true),
            );
        };
        let (mut capped, mut lengths) =
            (pair.capped_traces(&self.assignment.spec, freeze), Vec::new());
        self.read_back(pair, Shard::ALL, |open| {
            pair.add_capped(open, &mut capped);
            lengths.push((open.position, mean_probe_length(pair, open)));
        })?;
        let pair_mean = lengths.iter().map(|item| item.1).sum::<f64>() / lengths.len() as f64;
        lengths.retain(|&(position, _)| self.shard().holds(position));
        let (count, chosen): (_, Chosen) = match *work {
            Work::Scout { purpose, traces, .. } => {
                let ours = self.our_tranche(&capped, purpose, traces);
                let positions: BTreeSet<_> = ours.iter().map(|&(position, _)| position).collect();
                lengths.retain(|(position, _)| positions.contains(position));
                (
                    ours.len() as u64,
                    Box::new(move |open, sample| ours.contains(&(open.position, sample))),
                )
            }
            _ => (self.all_samples(pair), Box::new(|_, _| true)),
        };
        // Traces go on longest where their item and their benchmark thought longest in the probe.
        let scale = pair_mean * f64::from(budgets.last().copied().unwrap_or(0));
        lengths.sort_by(|left, right| right.1.total_cmp(&left.1));
        let (positions, lengths): (Vec<_>, Vec<_>) = lengths.into_iter().unzip();
        let guesses = lengths.into_iter().map(move |length| length * scale);
        let items: Items = Box::new(guesses.zip(pair.read_at(&positions)?));
        self.order(pair, budgets, count, items, chosen)
    }
}

fn mean_probe_length(pair: &PairRecords, open: &OpenItem) -> f64 {
    let answers =
        pair.samples().filter_map(|sample| pair.answer(open, sample, pair.budgets.probe_top()));
    answers.map(|answer| f64::from(answer.thinking_tokens)).sum::<f64>()
        / pair.samples().len() as f64
}
