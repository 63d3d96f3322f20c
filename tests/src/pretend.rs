//! Workers that are only arithmetic, for the simulation, the size limits and the scale benchmark.

use std::collections::BTreeSet;

use kube::{Api, Client};
use serde_json::{Value, json};
use thinkcap_campaign::{
    BenchmarkPin, Campaign, CappedTraces, Design, Earlier, ModelPin, ModelSize, Pair, PairWork,
    Plan, Platform, Report, Response, Sampled, Spend, Stored, Summary, Task, Work,
};
use thinkcap_crds::{BudgetCampaign, CampaignSpec};
use thinkcap_operator::observe::{Observed, RawCampaign};
use thinkcap_operator::state::{FreezePin, OperatorState};

/// A campaign's spec, with every model on every benchmark.
pub fn grid(models: &[String], benchmarks: &[String], probe: &[u32], targets: &[u32]) -> Value {
    let entries = |names: &[String]| -> Vec<Value> {
        names.iter().map(|name| json!({"name": name, "source": format!("org/{name}")})).collect()
    };
    json!({
        "models": entries(models),
        "benchmarks": entries(benchmarks),
        "budgets": {"probe": probe, "targets": targets},
        "purchase": "All",
        "store": {"claimName": "store"},
    })
}

/// A store, and the workers that fill it. Traces' lengths are spread evenly up to beyond the last
/// target, or on a benchmark named `short` to below the probe top. Most traces that end are right.
#[derive(Clone, Debug)]
pub struct Pretend {
    /// The size of every model.
    pub weight_bytes: u64,
    items: u32,
    seeds: u32,
    /// The cells of which some shard is stored, with that shard and the number of shards.
    stored: BTreeSet<(Pair, u32, u32, u32)>,
    /// The same for tranches, with how many traces each has.
    tranches: BTreeSet<(Pair, u32, u32, u64)>,
    pub published: Option<String>,
    pub frozen_at: Option<jiff::Timestamp>,
    /// What pods have noted of their GPU time.
    pub spend: Spend,
    /// Another campaign is sampling the probe.
    pub has_rival: bool,
}

impl Pretend {
    pub fn new(items: u32, seeds: u32) -> Self {
        Self {
            weight_bytes: 1 << 20,
            items,
            seeds,
            stored: BTreeSet::new(),
            tranches: BTreeSet::new(),
            published: None,
            frozen_at: None,
            spend: Spend::default(),
            has_rival: false,
        }
    }

    /// Does one shard of a task.
    pub fn work(&mut self, spec: &CampaignSpec, task: &Task, shard: u32) -> Report {
        let items = (shard..self.items).step_by(task.shards as usize);
        if self.has_rival && task.all_cells().next().is_some() {
            if task.samples {
                return Report::Busy { campaign: "rival".into() };
            }
            self.let_rival_finish(spec);
        }
        if !task.samples && !self.holds(spec, &task.work) {
            return Report::Unsampled;
        }
        match &task.work {
            Work::Prepare { model } => self.prepare(spec, model),
            Work::Model { parts, .. } => {
                let pairs = parts.iter().map(|part| self.part(spec, task, part, shard)).collect();
                Report::Sampled { pairs, broken: None }
            }
            Work::Publish { freeze } => {
                self.published = Some(freeze.clone());
                Report::Published
            }
            Work::Cells { pair, budgets, .. } => {
                self.stored.extend(budgets.iter().map(|&b| (pair.clone(), b, shard, task.shards)));
                let summary = |&budget: &u32| self.summary(spec, pair, budget, items.clone());
                let summaries = budgets.iter().map(summary).collect();
                Report::Measured { summaries, stored: self.stored(spec, pair), grader: 1 }
            }
            Work::Scout { pair, purpose, budgets, traces, freeze } => {
                self.tranches.extend(budgets.iter().map(|&b| (pair.clone(), b, shard, *traces)));
                let capped = self.capped(spec, pair, freeze);
                let is_ours = |item| item % u64::from(task.shards) == u64::from(shard);
                let look = |&budget: &u32| capped.look(*purpose, budget, *traces, is_ours);
                let looks = budgets.iter().map(look).collect::<Option<_>>().expect("all are known");
                Report::Scouted { looks, stored: self.stored(spec, pair), grader: 1 }
            }
        }
    }

    fn let_rival_finish(&mut self, spec: &CampaignSpec) {
        let shards = spec.execution.shards;
        for pair in Pair::all(spec) {
            let cells = spec.budgets.probe.iter().flat_map(|&b| (0..shards).map(move |at| (b, at)));
            self.stored.extend(cells.map(|(budget, shard)| (pair.clone(), budget, shard, shards)));
        }
        self.has_rival = false;
    }

    /// Whether the work needs no sampling.
    pub fn holds(&self, spec: &CampaignSpec, work: &Work) -> bool {
        let Some((pair, budgets)) = work.cells() else { return true };
        let shards = spec.execution.shards;
        let has = |budget, shard| {
            let from = |traces| (pair.clone(), budget, shard, traces);
            self.stored.contains(&(pair.clone(), budget, shard, shards))
                || matches!(work, Work::Scout { traces, .. }
                    if self.tranches.range(from(*traces)..from(u64::MAX)).next().is_some())
        };
        budgets.iter().all(|&budget| (0..shards).all(|shard| has(budget, shard)))
    }

    /// Unlike a real worker it stops after the first tranche, which leaves the rest to the plan.
    fn part(&mut self, spec: &CampaignSpec, task: &Task, part: &PairWork, shard: u32) -> Sampled {
        self.work(spec, &Task { work: part.work.clone(), ..task.clone() }, shard);
        let mut then = part.then.clone();
        then.iter_mut().for_each(|then| then.add(&part.work));
        let traces = then.map(|then| then.traces(&spec.budgets.targets)).unwrap_or_default();
        Sampled {
            stored: self.stored(spec, part.work.cells().expect("a part has cells").0),
            traces,
        }
    }

    /// Gives a campaign that no operator has seen the state of one that has run so many rounds,
    /// each with a task for every pair.
    pub async fn run_ahead(&mut self, client: &Client, campaign: &BudgetCampaign, rounds: usize) {
        let raw: RawCampaign = serde_json::from_value(json!(campaign)).expect("a campaign");
        let owner = raw.digest().expect("it is stored");
        let mut running = campaign.spec.clone();
        running.execution.suspend = false;
        let (mut state, mut freeze) = (OperatorState::default(), None);
        for _ in 0..rounds {
            let OperatorState { results, spend, .. } = &state;
            let (spec, platform) = (&running, Platform::Cluster);
            let freeze_now = freeze.as_deref();
            let plan = Campaign {
                spec,
                results,
                spend,
                freeze: freeze_now,
                frozen_in_status: true,
                platform,
            }
            .plan();
            for task in plan.tasks() {
                let reports: Vec<_> =
                    (0..task.shards).map(|shard| self.work(spec, task, shard)).collect();
                state.results.record(spec, task, &reports).expect("the reports fit the task");
                state.spend.charge(task, f64::from(task.gpus(spec)) * 1234.0);
            }
            match plan {
                Plan::Freeze(made) => {
                    (state.freeze_pin, freeze) = (Some(FreezePin::of(spec, &made)), Some(made))
                }
                Plan::Run(_) => {}
                Plan::Hold(_) | Plan::Done => break,
            }
        }
        let config_map = state.config_map(&owner).expect("the state is JSON");
        let config_maps = Api::namespaced(client.clone(), &owner.namespace);
        config_maps.create(&Default::default(), &config_map).await.expect("the state fits");
    }

    fn prepare(&self, spec: &CampaignSpec, model: &str) -> Report {
        let (items, seeds) = (self.items.into(), self.seeds);
        let pin = BenchmarkPin { sha256: "3".repeat(64), items, seeds, options: None };
        let pairs = Pair::all(spec).filter(|pair| pair.model == model);
        Report::Prepared {
            earlier: Earlier { frozen: self.frozen_at, spent: self.spend.of_model(spec, model) },
            size: Some(ModelSize { context: 7000, weight_bytes: self.weight_bytes }),
            model: ModelPin {
                revision: Some("0".repeat(40)),
                weights: "1".repeat(64),
                tokenizer: "2".repeat(64),
                ..ModelPin::default()
            },
            grader: 1,
            benchmarks: pairs.map(|pair| (pin.clone(), self.stored(spec, &pair))).collect(),
        }
    }

    fn stored(&self, spec: &CampaignSpec, pair: &Pair) -> Stored {
        let is_stored = |budget| {
            let has = |shard, shards| self.stored.contains(&(pair.clone(), budget, shard, shards));
            let shards = spec.execution.shards;
            (0..shards).all(|shard| has(shard, shards))
        };
        let budgets = Stored::mask(&spec.budgets, is_stored);
        Stored { budgets, ..Stored::default() }
    }

    fn item(&self, spec: &CampaignSpec, pair: &Pair, item: u32, budget: u32) -> Vec<Response> {
        let longest = match &*pair.benchmark {
            "short" => spec.budgets.probe_top() * 3 / 4,
            _ => spec.budgets.all().max().unwrap_or(0) * 5 / 4,
        };
        let respond = |sample| {
            let trace = u64::from(sample * self.items + item);
            let length = u64::from(longest) * (trace + 1) / u64::from(self.items * self.seeds);
            let (hit_cap, thinking_tokens) = (length >= budget.into(), budget.min(length as u32));
            let mixed = u128::from(trace << 32 | u64::from(thinking_tokens));
            let digest = mixed.wrapping_mul(u128::MAX / 0x9e37 * (pair.model.len() as u128 | 1));
            let correct = !hit_cap && trace % 7 != 6;
            Response {
                sample,
                thinking_tokens,
                hit_cap,
                correct,
                answered: true,
                faithful: true,
                digest,
            }
        };
        (0..self.seeds).map(respond).collect()
    }

    fn summary(
        &self,
        spec: &CampaignSpec,
        pair: &Pair,
        budget: u32,
        items: impl Iterator<Item = u32>,
    ) -> Summary {
        let compared = Design::of(spec).compared_with(budget);
        let mut summary = Summary::default();
        for item in items {
            let lower: Vec<_> =
                compared.iter().map(|&at| self.item(spec, pair, item, at)).collect();
            let lower: Vec<_> = lower.iter().map(Vec::as_slice).collect();
            summary.add_item(&self.item(spec, pair, item, budget), &lower);
        }
        summary
    }

    fn capped(&self, spec: &CampaignSpec, pair: &Pair, freeze: &str) -> CappedTraces {
        let mut capped = CappedTraces::new(&Design::of(spec), freeze, &pair.model, &pair.benchmark);
        for item in 0..self.items {
            let cells: Vec<_> =
                spec.budgets.all().map(|b| (b, self.item(spec, pair, item, b))).collect();
            capped.add_item(item.into(), &item.to_string(), 0..self.seeds, |sample, budget| {
                Some(cells.iter().find(|cell| cell.0 == budget)?.1[sample as usize])
            });
        }
        capped
    }
}
