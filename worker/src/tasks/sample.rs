//! Loading the model, and running it on the traces that a task needs.

use std::sync::Arc;

use thinkcap_crds::FullSampling;
use thinkcap_engine::Sampling;
use thinkcap_sampling::{
    Chosen, Interrupted, Items, ModelText, Order, Runner, Sampler, Then, ThinkingFormat,
};
use thinkcap_store::{OpenItem, PairRecords, Shard};

use super::turns::Unsampled;
use super::{EngineNeeds, Started, Worker, identity};

impl Worker<'_> {
    /// Answers the chosen samples of this worker's items at every budget. `count` is how many are chosen.
    pub(super) fn sample(
        &self,
        pair: &Arc<PairRecords>,
        budgets: &[u32],
        count: u64,
        chosen: &dyn Fn(&OpenItem, u32) -> bool,
    ) -> anyhow::Result<()> {
        let order = self.order(pair, budgets, count, self.in_order(pair)?, Box::new(chosen))?;
        self.sample_all(std::slice::from_ref(pair), vec![order], &mut |_| Ok(None))
    }

    /// How many samples this worker's items have.
    pub(super) fn all_samples(&self, pair: &PairRecords) -> u64 {
        let items = (0..pair.benchmark.pin.items).filter(|&item| self.shard().holds(item));
        (items.count() * pair.samples().len()) as u64
    }

    pub(super) fn in_order(&self, pair: &Arc<PairRecords>) -> anyhow::Result<Items> {
        Ok(Box::new(pair.read(self.shard())?.map(|open| (0.0, open))))
    }

    pub(super) fn order<'a>(
        &self,
        pair: &Arc<PairRecords>,
        budgets: &[u32],
        count: u64,
        items: Items,
        chosen: Chosen<'a>,
    ) -> anyhow::Result<Order<'a>> {
        let each = if pair.shares_traces() { 1 } else { budgets.len() as u64 };
        self.counters.update(|counts| counts.traces += count * each);
        let format = ThinkingFormat::pinned(&self.model()?.thinking, &pair.model);
        let is_watched = self.store.freeze()?.is_none_or(|freeze| freeze.counts_defects());
        Ok(Order::new(pair.clone(), format, budgets.into(), items, chosen).watched(is_watched))
    }

    /// There is an order for each of the pairs.
    pub(super) fn sample_all<'a>(
        &self,
        pairs: &[Arc<PairRecords>],
        orders: Vec<Order<'a>>,
        then: Then<'a, '_>,
    ) -> anyhow::Result<()> {
        let load = |pair: &PairRecords, format: &ThinkingFormat| {
            if !self.assignment.task.samples {
                anyhow::bail!(Unsampled);
            }
            pairs.iter().try_for_each(|pair| self.check_benchmark(pair))?;
            self.sampler(pair, format)
        };
        let ended = Runner::new(orders, self.counters, self.stop, &load).run(then);
        let done = self.counters.read();
        match ended {
            Err(error) if error.is::<Interrupted>() && done.thinking_tokens + done.answers > 0 => {
                let stored = pairs.iter().map(|pair| self.read_back(pair, Shard::ALL, |_| {}));
                let sampled =
                    stored.map(|stored| Ok(stored?.sampled)).collect::<anyhow::Result<_>>()?;
                Err(Interrupted { sampled }.into())
            }
            ended => ended,
        }
    }

    /// Loads the model, once its files are seen to be the pinned ones.
    fn sampler(&self, pair: &PairRecords, format: &ThinkingFormat) -> anyhow::Result<Sampler> {
        let (spec, model) = (&self.assignment.spec, self.model()?);
        let files = self.fetch_model(model, Some(&pair.model))?;
        let text = ModelText::load(&files.tokenizer_folder, model)?;
        let (folder, longest) = (&files.folder, pair.model.longest);
        let needs = EngineNeeds { spec, model, folder, text: &text, format, longest };
        let Started { engine, served } = self.engines.start(&needs)?;
        served.iter().try_for_each(|served| self.store.pin_server(&model.name, served))?;
        let FullSampling { temperature, top_p, top_k } = identity::sampling(model, &pair.model)?;
        Ok(Sampler { engine, text, sampling: Sampling { temperature, top_p, top_k } })
    }
}
