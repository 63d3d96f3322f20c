//! Given a spec and all that is known, what next.

use std::collections::BTreeMap;

use itertools::Itertools;
use thinkcap_crds::{CampaignSpec, Packing};

use super::pack::packing;
use super::{Pair, Results, Spend, Task, Work};
use crate::{Design, Evidence, Freeze, Look, Purpose, Summary, Tranche};

/// The most summaries that fit in one termination message.
const BUDGETS_PER_TASK: usize = 5;

/// Where a campaign runs, which decides its default packing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Platform {
    Cluster,
    Machine,
}

/// All that is known of a campaign at one moment.
#[derive(Clone, Copy)]
pub struct Campaign<'a> {
    pub spec: &'a CampaignSpec,
    pub results: &'a Results,
    /// Includes the attempts that are still running.
    pub spend: &'a Spend,
    pub freeze: Option<&'a Freeze>,
    /// The stored status holds `ForecastFrozen` and this freeze's hash. Targets wait for that, and
    /// for the freeze to be in the store.
    pub frozen_in_status: bool,
    pub platform: Platform,
}

/// What to do next.
#[derive(Debug)]
pub enum Plan {
    /// These tasks should run, and no others. There is at most one for each pair. There are none
    /// while targets wait for `ForecastFrozen` to be stored.
    Run(Vec<Task>),
    /// Keep this freeze for good, and plan again with it.
    Freeze(Box<Freeze>),
    /// Nothing should run until a person acts.
    Hold(Hold),
    /// Everything that `purchase` allows is measured.
    Done,
}

/// Why nothing runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Hold {
    Suspended,
    SpendLimit,
    /// No task fits `maxThinkingTokens`. One would, if that were this high.
    TokenLimit {
        needed: u64,
    },
    /// The campaign cannot go on as it is. The message names the cause and the remedy.
    Stalled {
        reason: &'static str,
        message: String,
    },
}

impl Plan {
    /// The tasks that should run.
    pub fn tasks(&self) -> &[Task] {
        match self {
            Plan::Run(tasks) => tasks,
            _ => &[],
        }
    }
}

fn stalled(reason: &'static str, message: String) -> Plan {
    Plan::Hold(Hold::Stalled { reason, message })
}

impl Campaign<'_> {
    pub fn plan(&self) -> Plan {
        if let Err(invalid) = self.spec.validate() {
            return stalled("InvalidSpec", invalid.0.join("; "));
        }
        match self.grade_first(self.next_stage()) {
            Plan::Run(_) if self.spec.execution.suspend => Plan::Hold(Hold::Suspended),
            Plan::Run(tasks) => match self.within_limits(tasks) {
                Plan::Run(tasks) => Plan::Run(self.pack(tasks)),
                held => held,
            },
            plan => plan,
        }
    }

    fn next_stage(&self) -> Plan {
        let unprepared = self.spec.models.iter().filter(|m| self.results.model(&m.name).is_none());
        let prepare = unprepared
            .map(|m| Task::without_gpu(Work::Prepare { model: m.name.clone() }))
            .collect_vec();
        if !prepare.is_empty() {
            return Plan::Run(prepare);
        }
        let pairs = self.evidence();
        if let Some(hold) = self.doubt(&pairs) {
            return Plan::Hold(hold);
        }
        let inputs = self.results.inputs(self.spec);
        let Some(freeze) = self.freeze else {
            let tasks = pairs.iter().filter_map(|pair| self.next_probe(pair)).collect_vec();
            if !tasks.is_empty() {
                return Plan::Run(tasks);
            }
            return match Freeze::make(&Design::of(self.spec), inputs, &pairs) {
                Ok(freeze) => Plan::Freeze(Box::new(freeze)),
                Err(error) => stalled("FreezeFailed", error.to_string()),
            };
        };
        if !freeze.rests_on(&inputs) {
            let message = "the freeze was made from another experiment, model or benchmark; \
                           apply the campaign under a new name, which reuses its records";
            return stalled("FreezeMismatch", message.into());
        }
        if !self.is_published() {
            return Plan::Run(vec![Task::without_gpu(Work::Publish {
                freeze: freeze.sha256().to_owned(),
            })]);
        }
        if !self.frozen_in_status {
            return Plan::Run(Vec::new());
        }
        let next = |pair| {
            (self.next_probe(pair))
                .or_else(|| self.next_regrade(freeze, pair))
                .or_else(|| self.next_purchase(freeze, pair))
        };
        let mut tasks = pairs.iter().filter_map(next).collect_vec();
        self.by_usefulness(freeze, &pairs, &mut tasks);
        if tasks.is_empty() { Plan::Done } else { Plan::Run(tasks) }
    }

    pub(super) fn is_published(&self) -> bool {
        self.freeze.is_some_and(|freeze| self.results.published.as_deref() == Some(freeze.sha256()))
    }

    /// After the freeze there is one only when the probe has to be graded again.
    fn next_probe(&self, known: &Evidence) -> Option<Task> {
        self.next_cells(known, &self.spec.budgets.probe, None)
    }

    /// Reads again, with no GPU, the targets and looks that earlier graders measured, and the looks
    /// that an earlier release reported.
    fn next_regrade(&self, freeze: &Freeze, known: &Evidence) -> Option<Task> {
        let pair = pair_of(known);
        let results = self.results.pair(&pair)?;
        let cells = results.outdated.cells.iter().copied().collect_vec();
        self.next_cells(known, &cells, Some(freeze)).or_else(|| {
            let earlier = results.looks.iter().filter(|look| look.lacks_strata()).map(Look::size);
            let looks = earlier.chain(results.outdated.looks.iter().copied());
            // The largest come first, since they stand for the smaller ones.
            let (purpose, traces, _) = looks.clone().max()?;
            let budgets = looks.filter(|look| (look.0, look.1) == (purpose, traces));
            let budgets = budgets.map(|look| look.2).sorted().dedup().collect();
            Some(Task::without_gpu(tranche_work(
                pair,
                Tranche { purpose, budgets, traces },
                freeze,
            )))
        })
    }

    /// Tasks that sample beyond the probe top are made only here, from a verified freeze.
    fn next_purchase(&self, freeze: &Freeze, known: &Evidence) -> Option<Task> {
        let mut purchases = freeze.purchases(known, self.spec.purchase);
        purchases.buy.retain(|budget| !known.cells.contains_key(budget));
        if self.buys_singly() {
            purchases.buy.truncate(1);
        }
        self.next_cells(known, &purchases.buy, Some(freeze)).or_else(|| {
            let (pair, tranche) = (pair_of(known), purchases.tranche?);
            let samples = !self.results.reads_first(&pair);
            let shards = if samples { self.shards(&pair) } else { 1 };
            Some(Task { work: tranche_work(pair, tranche, freeze), samples, grades: false, shards })
        })
    }

    /// The lowest of the wanted budgets that are not yet measured.
    fn next_cells(
        &self,
        known: &Evidence,
        wanted: &[u32],
        freeze: Option<&Freeze>,
    ) -> Option<Task> {
        let most = budgets_per_task(self.spec, self.platform);
        let open = wanted.iter().copied().filter(|budget| !known.cells.contains_key(budget));
        let mut budgets = open.sorted().collect_vec();
        if budgets.is_empty() {
            return None;
        }
        let pair = pair_of(known);
        // A limit on tokens may cut a task down to its lowest budget, so that one must be new.
        let is_stored = |budget: &&u32| self.results.is_stored(self.spec, &pair, &[**budget]);
        let stored = budgets.iter().take_while(is_stored).count();
        if stored > 0 && self.spec.execution.max_thinking_tokens.is_some() {
            budgets.truncate(stored);
        }
        let samples = !self.results.reads_first(&pair)
            && !self.results.is_stored(self.spec, &pair, &budgets[..most.min(budgets.len())]);
        if !(samples && self.packs(freeze.is_some())) {
            budgets.truncate(most);
        }
        let shards = if samples { self.shards(&pair) } else { 1 };
        let freeze = freeze.map(|freeze| freeze.sha256().to_owned());
        Some(Task { work: Work::Cells { pair, budgets, freeze }, samples, grades: false, shards })
    }

    pub(super) fn shards(&self, pair: &Pair) -> u32 {
        let items = self.results.benchmarks.get(&pair.benchmark).map_or(1, |pin| pin.items);
        u64::from(self.spec.execution.shards).min(items) as u32
    }

    /// All that is known of each pair, in the order of the spec. From the freeze on, the probe's
    /// summaries are the frozen ones, unless the graders have changed since.
    pub fn evidence(&self) -> Vec<Evidence> {
        let design = Design::of(self.spec);
        let highest = if self.freeze.is_some() { u32::MAX } else { self.spec.budgets.probe_top() };
        let of_pair = |pair: Pair| {
            let known = self.results.pair(&pair).cloned().unwrap_or_default();
            let mut cells = known.cells;
            let frozen =
                self.freeze.filter(|freeze| freeze.grader_version() >= self.results.grader);
            let frozen = frozen.and_then(|freeze| freeze.probe(&pair.model, &pair.benchmark));
            cells.extend(frozen.cloned().unwrap_or_default());
            fill_in_ended(&mut cells, &design, highest);
            let mut looks = known.looks;
            looks.retain(|look| !look.lacks_strata());
            // Gains are measured from the probe, so they wait while it is graded again.
            if design.probe.iter().any(|budget| !cells.contains_key(budget)) {
                cells.retain(|&budget, _| budget <= design.probe_top());
                looks.clear();
            }
            Evidence {
                holdout: self.spec.models.iter().any(|m| m.name == pair.model && m.holdout),
                blind: Some(
                    (self.freeze)
                        .map_or(!known.stored.beyond, |f| f.blind(&pair.model, &pair.benchmark)),
                ),
                sampling: Purpose::of(self.spec.purchase).into_iter().collect(),
                approved: self.spec.approved_for(&pair.model, &pair.benchmark),
                options: self.results.benchmarks.get(&pair.benchmark).and_then(|pin| pin.options),
                gpu_hours: BTreeMap::new(),
                cells,
                looks,
                model: pair.model,
                benchmark: pair.benchmark,
            }
        };
        let mut pairs = Pair::all(self.spec).map(of_pair).collect_vec();
        self.spend.share_out(&mut pairs, &design);
        pairs
    }
}

/// Once no trace hits a cell's cap, the cells above it are the same, up to `highest`.
pub(super) fn fill_in_ended(cells: &mut BTreeMap<u32, Summary>, design: &Design, highest: u32) {
    for (&from, &to) in design.probe.iter().chain(&design.targets).tuple_windows() {
        let ended = cells.get(&from).filter(|cell| design.paired && cell.cap_hits() == 0);
        if let Some(ended) = ended.filter(|_| to <= highest && !cells.contains_key(&to)) {
            cells.insert(to, ended.carried(design, from, to));
        }
    }
}

/// The most cells that a task reports.
pub(super) fn budgets_per_task(spec: &CampaignSpec, platform: Platform) -> usize {
    if packing(spec, platform) == Packing::Cell { 1 } else { BUDGETS_PER_TASK }
}

pub(super) fn tranche_work(
    pair: Pair,
    Tranche { purpose, budgets, traces }: Tranche,
    freeze: &Freeze,
) -> Work {
    Work::Scout { pair, purpose, budgets, traces, freeze: freeze.sha256().to_owned() }
}

pub(super) fn pair_of(known: &Evidence) -> Pair {
    Pair { model: known.model.clone(), benchmark: known.benchmark.clone() }
}
