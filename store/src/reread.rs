//! A campaign's results from its records alone, as its workers would report them.

use std::collections::BTreeMap;
use std::sync::Arc;

use thinkcap_campaign::{
    Design, Evidence, Freeze, Pair, Purpose, Report, Results, Stored, Task, Work,
};
use thinkcap_crds::{CampaignSpec, CampaignStatus, Decision};
use thinkcap_error::permanent;

use crate::losses::{Losses, REMEDY, is_measured};
use crate::{CampaignStore, OpenItem, PairRecords, Shard, Summaries};

/// A look's purpose, its budget and its number of traces.
type LookSize = (Purpose, u32, u64);

/// Reads every record of the campaign, and fails if one that was counted is gone.
///
/// Other campaigns may share the store and put more in it. So `status` says how far this one came:
/// which cells it measured, and how many traces it sampled. None of its figures is read. Without a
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
                benchmarks.push((
                    pair.benchmark.pin.clone(),
                    self.read(&pair, &mut reports, &mut results)?,
                ));
                prepared = Some((pair.model.pin.clone(), pair.grader_version));
            }
            let Some((pin, grader)) =
                prepared.filter(|_| benchmarks.len() == spec.benchmarks.len())
            else {
                continue;
            };
            let (size, earlier) = Default::default();
            let prepared = Report::Prepared { model: pin, grader, benchmarks, size, earlier };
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

    /// Adds a report for each of the pair's cells and looks. A look that lacks only its grades is
    /// noted in the results.
    fn read(
        &self,
        pair: &Arc<PairRecords>,
        reports: &mut Vec<(Work, Report)>,
        results: &mut Results,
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
        let claimed = self.claimed_looks(names);
        let replayed = Purpose::of(spec.purchase).filter(|_| status.is_none());
        let mut capped = (freeze.filter(|_| replayed.is_some() || !claimed.is_empty()))
            .map(|freeze| pair.capped_traces(spec, freeze.sha256()));
        let mut continued = BTreeMap::new();
        let mut stored = Stored::OF_NO_ITEMS;
        for open in pair.read(Shard::ALL)? {
            let open = open?;
            (self.check)(pair, &open)?;
            losses.add(&open);
            found.add(pair, &open);
            stored.merge(pair.stored(&open));
            if let Some(capped) = &mut capped {
                pair.add_capped(&open, capped);
                count_continued(pair, &open, &mut continued);
            }
        }
        losses.check()?;
        let stored = stored.as_of(freeze, names);

        let (model, benchmark) = (names.model.clone(), names.benchmark.clone());
        let cells = found.cells.into_iter().filter_map(|(budget, cell)| Some((budget, cell?)));
        let known = Evidence { model, benchmark, cells: cells.collect(), ..Evidence::default() };
        for (&budget, cell) in &known.cells {
            let work = Work::Cells { pair: names.clone(), budgets: vec![budget], freeze: None };
            reports
                .push((work, Report::Measured { summaries: vec![cell.clone()], stored, grader }));
        }
        let Some((freeze, capped)) = freeze.zip(capped) else { return Ok(stored) };
        let mut looks = replayed.map(|p| capped.replay(freeze, &known, p)).unwrap_or_default();
        for (purpose, budget, traces) in claimed {
            let found = continued.get(&budget).copied().unwrap_or(0);
            match capped.look(purpose, budget, traces, |_| true) {
                Some(look) => looks.push(look),
                None if found >= traces => results.regrade_look(names, purpose, budget, traces),
                None => {
                    let (Pair { model, benchmark }, field) =
                        (names, format!("{purpose:?}").to_lowercase());
                    return Err(permanent!(
                        "{model} on {benchmark} at {budget}: {field}.traces is {traces}, but the store \
                         has the records of only {found}, under records/{}. {REMEDY}",
                        pair.model.sampler
                    ));
                }
            }
        }
        for look in looks {
            let (purpose, traces, freeze) = (look.purpose, look.traces(), freeze.sha256().into());
            let work = Work::Scout {
                pair: names.clone(),
                purpose,
                budgets: vec![look.budget],
                traces,
                freeze,
            };
            reports.push((work, Report::Scouted { looks: vec![look], stored, grader }));
        }
        Ok(stored)
    }

    /// The looks that the status says were taken.
    fn claimed_looks(&self, names: &Pair) -> Vec<LookSize> {
        let targets = &self.spec.budgets.targets;
        let decisions = self.status.map_or(&[][..], |status| &status.findings.decisions);
        let sizes = |(&budget, Decision { scout, estimate, .. }): (&u32, &Decision)| {
            let scout = scout.map(|scout| (Purpose::Scout, budget, scout.traces));
            scout.into_iter().chain(estimate.map(|found| (Purpose::Estimate, budget, found.traces)))
        };
        let looks = targets.iter().zip(names.share_of(self.spec, decisions, targets.len()));
        looks.flat_map(sizes).filter(|&(.., traces)| traces > 0).collect()
    }
}

/// Counts, at each target, the item's capped traces that have an answer there, graded or not.
fn count_continued(pair: &PairRecords, open: &OpenItem, counts: &mut BTreeMap<u32, u64>) {
    let answer = |sample, budget| pair.answer(open, sample, budget);
    let is_capped =
        |&sample: &u32| answer(sample, pair.budgets.probe_top()).is_some_and(|a| a.hit_cap);
    for (sample, &budget) in
        itertools::iproduct!(pair.samples().filter(is_capped), &pair.budgets.targets)
    {
        *counts.entry(budget).or_default() += u64::from(answer(sample, budget).is_some());
    }
}
