//! A campaign's results from its records alone, as its workers would report them.

use std::sync::Arc;

use thinkcap_campaign::{Design, Evidence, Freeze, Pair, Report, Results, Stored, Task, Work};
use thinkcap_crds::{CampaignSpec, CampaignStatus, Purchase};
use thinkcap_error::permanent;

use crate::losses::{Losses, REMEDY, is_measured};
use crate::{CampaignStore, CappedTraces, OpenItem, PairRecords, Shard, Summaries};

/// Reads every record of the campaign, and fails if one that was counted is gone.
///
/// Other campaigns may share the store and put more in it. So `status` says how far this one came:
/// which cells it measured, and how many traces it scouted. None of its figures is read. Without a
/// status, all that the store holds counts.
pub fn reread(
    store: &CampaignStore,
    spec: &CampaignSpec,
    freeze: Option<&Freeze>,
    status: Option<&CampaignStatus>,
) -> anyhow::Result<Results> {
    Reread { store, spec, freeze, status, check: &|_, _| Ok(()) }.results()
}

/// The arguments of [`reread`], and a further check on each item.
pub(crate) struct Reread<'a> {
    pub store: &'a CampaignStore,
    pub spec: &'a CampaignSpec,
    pub freeze: Option<&'a Freeze>,
    pub status: Option<&'a CampaignStatus>,
    pub check: &'a dyn Fn(&PairRecords, &OpenItem) -> anyhow::Result<()>,
}

impl Reread<'_> {
    pub fn results(&self) -> anyhow::Result<Results> {
        let Self { store, spec, .. } = *self;
        let mut results = Results::default();
        for model in &spec.models {
            let (mut prepared, mut benchmarks, mut reports) = (None, Vec::new(), Vec::new());
            for names in Pair::all(spec).filter(|names| names.model == model.name) {
                let Some(pair) = self.open(&names)? else { continue };
                benchmarks.push((pair.benchmark.pin.clone(), self.read(&pair, &mut reports)?));
                prepared = Some((pair.model.pin.clone(), pair.grader_version));
            }
            let Some((pin, grader)) =
                prepared.filter(|_| benchmarks.len() == spec.benchmarks.len())
            else {
                continue;
            };
            let prepared = Report::Prepared { model: pin, grader, benchmarks, size: None };
            reports.insert(0, (Work::Prepare { model: model.name.clone() }, prepared));
            for (work, report) in reports {
                results.record(spec, &Task::without_gpu(work), &[report])?;
            }
        }
        if let Some(freeze) = store.published()? {
            results.record(
                spec,
                &Task::without_gpu(Work::Publish { freeze }),
                &[Report::Published],
            )?;
        }
        Ok(results)
    }

    /// Once anything is measured, every pair has been prepared.
    fn open(&self, names: &Pair) -> anyhow::Result<Option<Arc<PairRecords>>> {
        let mut cells = self.status.into_iter().flat_map(|status| &status.cells);
        if self.freeze.is_some() || cells.any(|cell| cell.responses.is_some()) {
            return PairRecords::open(self.store, self.spec, names).map(Some);
        }
        Ok(PairRecords::find(self.store, self.spec, names)?.map(Arc::new))
    }

    /// Adds a report for each of the pair's cells and looks.
    fn read(
        &self,
        pair: &Arc<PairRecords>,
        reports: &mut Vec<(Work, Report)>,
    ) -> anyhow::Result<Stored> {
        let Self { spec, freeze, status, .. } = *self;
        let (names, grader) = (&pair.names, pair.grader_version);
        let counts = |&budget: &u32| {
            budget <= spec.budgets.probe_top() && status.is_none()
                || status
                    .map_or(freeze.is_some(), |status| is_measured(status, spec, names, budget))
        };
        let mut found = Summaries::new(Design::of(spec), grader, spec.budgets.all().filter(counts));
        let mut losses = Losses::new(pair, spec, freeze, status);
        let scouted = self.scouted(names);
        let mut capped = freeze
            .filter(|_| !scouted.is_empty())
            .map(|freeze| CappedTraces::new(pair, freeze.sha256()));
        let mut stored = Stored::OF_NO_ITEMS;
        for open in pair.read(Shard::ALL)? {
            let open = open?;
            (self.check)(pair, &open)?;
            losses.add(&open);
            found.add(pair, &open);
            stored.merge(pair.stored(&open));
            capped.iter_mut().for_each(|capped| capped.add(&open));
        }
        losses.check()?;
        let stored = stored.as_of(freeze, names);

        let (model, benchmark) = (names.model.clone(), names.benchmark.clone());
        let cells = found.cells.into_iter().filter_map(|(budget, cell)| Some((budget, cell?)));
        let mut known =
            Evidence { model, benchmark, cells: cells.collect(), ..Evidence::default() };
        for (&budget, cell) in &known.cells {
            let work = Work::Cells { pair: names.clone(), budgets: vec![budget], freeze: None };
            reports
                .push((work, Report::Measured { summaries: vec![cell.clone()], stored, grader }));
        }
        let Some((freeze, capped)) = freeze.zip(capped) else { return Ok(stored) };
        self.check_scouted(pair, &capped, &scouted)?;
        let most = scouted.iter().map(|&(_, traces)| traces).max();
        while let Some(tranche) = freeze.purchases(&known, Purchase::Scout).tranche
            && Some(tranche.traces) <= most
            && let Some(looks) = (tranche.budgets.iter())
                .map(|&budget| capped.look(budget, tranche.traces, |_| true))
                .collect::<Option<Vec<_>>>()
        {
            known.looks.extend(looks.iter().cloned());
            let (budgets, traces, freeze) =
                (tranche.budgets, tranche.traces, freeze.sha256().into());
            let work = Work::Scout { pair: names.clone(), budgets, traces, freeze };
            reports.push((work, Report::Scouted { looks, stored, grader }));
        }
        Ok(stored)
    }

    /// Each target that was scouted, with how many traces. Without a status, there is no limit.
    fn scouted(&self, names: &Pair) -> Vec<(u32, u64)> {
        let targets = self.spec.budgets.targets.iter().copied();
        let Some(status) = self.status else {
            let scouts = self.spec.purchase == Purchase::Scout;
            return targets.filter(|_| scouts).map(|budget| (budget, u64::MAX)).collect();
        };
        let decisions = names.share_of(self.spec, &status.findings.decisions, targets.len());
        targets
            .zip(decisions)
            .filter_map(|(budget, decision)| Some((budget, decision.scout?.traces)))
            .collect()
    }

    fn check_scouted(
        &self,
        pair: &PairRecords,
        capped: &CappedTraces,
        scouted: &[(u32, u64)],
    ) -> anyhow::Result<()> {
        let Pair { model, benchmark } = &pair.names;
        for &(budget, traces) in scouted.iter().filter(|_| self.status.is_some()) {
            let found = capped.continued_to(budget);
            if found < traces {
                return Err(permanent!(
                    "{model} on {benchmark} at {budget}: scout.traces is {traces}, but the store has \
                     the records of only {found}, under records/{}. {REMEDY}",
                    pair.model.sampler
                ));
            }
        }
        Ok(())
    }
}
