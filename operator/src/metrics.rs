//! The operator's metrics. Those of campaigns are read off their statuses at each scrape, so they
//! equal the status, are right after a restart, and go when their campaign does. Only the leader
//! has any.
//!
//! Their `namespace` is the campaign's, so a scrape must honor labels.

use std::collections::BTreeMap;

use prometheus::core::Collector;
use prometheus::{
    Gauge, GaugeVec, Histogram, HistogramOpts, HistogramVec, IntCounter, Opts, Registry,
    TextEncoder, exponential_buckets,
};
use thinkcap_crds::{Call, CampaignSpec, CampaignStatus, Cell, Decision, Phase};

/// A gauge's name, its help and its labels after `namespace` and `campaign`.
type Family = (&'static str, &'static str, &'static [&'static str]);

const PAIR: &[&str] = &["model", "benchmark"];
const CELL: &[&str] = &["model", "benchmark", "budget"];
const CALL: &[&str] = &["model", "benchmark", "budget", "rule", "delta"];

const PHASE: Family =
    ("thinkcap_campaign_phase", "1 for the campaign's phase, else 0.", &["phase"]);
const CELLS: Family = ("thinkcap_campaign_cells", "Cells in each state.", &["state"]);
const SPENT: Family =
    ("thinkcap_campaign_gpu_seconds", "GPU time of every attempt, running ones too.", &[]);
const LIMIT: Family =
    ("thinkcap_campaign_gpu_limit_seconds", "execution.maxGpuHours, in seconds.", &[]);
const SAMPLED: Family =
    ("thinkcap_campaign_sampled_thinking_tokens", "Thinking tokens that were sampled.", &[]);
const REUSED: Family =
    ("thinkcap_campaign_reused_thinking_tokens", "Thinking tokens that were reused.", &[]);
const CELL_SPENT: Family = ("thinkcap_cell_gpu_seconds", "GPU time spent on the cell.", CELL);
const RESPONSES: Family = ("thinkcap_cell_responses", "Responses of a measured cell.", CELL);
const CAP_HITS: Family = ("thinkcap_cell_cap_hits", "Responses whose close was forced.", CELL);
const FIDELITY: Family =
    ("thinkcap_cell_cap_fidelity_ratio", "The share of responses whose cap was exact.", CELL);
const ACCURACY: Family =
    ("thinkcap_cell_accuracy_ratio", "The share of responses that are right.", CELL);
const THINKING: Family =
    ("thinkcap_cell_mean_thinking_tokens", "The mean thinking tokens of a response.", CELL);
const SATURATION: Family =
    ("thinkcap_pair_saturation_ratio", "Mean thinking at the probe top, over that budget.", PAIR);
const BUY: Family =
    ("thinkcap_call_buy", "1 if the rule's call is Buy, and 0 if it is Skip.", CALL);
const ADVICE: Family = (
    "thinkcap_advice",
    "1 for the advice on a target, by its call and basis.",
    &["model", "benchmark", "budget", "call", "basis"],
);

const PHASES: [Phase; 6] = [
    Phase::Probing,
    Phase::Scouting,
    Phase::Buying,
    Phase::Complete,
    Phase::Suspended,
    Phase::Stalled,
];

/// One campaign, as a scrape sees it.
pub struct Scraped<'a> {
    pub namespace: &'a str,
    pub name: &'a str,
    pub spec: &'a CampaignSpec,
    pub status: &'a CampaignStatus,
}

/// What the operator counts of itself.
pub struct Metrics {
    pub leader: Gauge,
    pub reconcile_seconds: Histogram,
    pub request_seconds: HistogramVec,
    pub reconcile_errors: IntCounter,
    pub writes: IntCounter,
}

impl Metrics {
    pub fn new() -> prometheus::Result<Self> {
        let buckets = exponential_buckets(0.001, 2.0, 16)?;
        let seconds =
            |name: &str, help: &str| HistogramOpts::new(name, help).buckets(buckets.clone());
        Ok(Self {
            leader: Gauge::new("thinkcap_operator_leader", "1 while this replica leads.")?,
            reconcile_seconds: Histogram::with_opts(seconds(
                "thinkcap_reconcile_duration_seconds",
                "How long a reconcile takes, its requests included.",
            ))?,
            request_seconds: HistogramVec::new(
                seconds(
                    "thinkcap_api_request_duration_seconds",
                    "How long a reconcile waits for one request to the API server.",
                ),
                &["kind"],
            )?,
            reconcile_errors: IntCounter::new(
                "thinkcap_reconcile_errors_total",
                "Reconciles that ended in an error.",
            )?,
            writes: IntCounter::new(
                "thinkcap_api_writes_total",
                "Writes that reconciles sent to the API server.",
            )?,
        })
    }

    /// The answer to one scrape, in pieces. A series takes ten times the memory of its text, so
    /// only one campaign's are held at a time.
    pub fn render<'a>(
        &self,
        campaigns: impl Iterator<Item = Scraped<'a>>,
    ) -> prometheus::Result<Vec<String>> {
        let mut families = BTreeMap::<_, Vec<String>>::new();
        for campaign in campaigns {
            let mut counters = Counters::default();
            counters.campaign(&campaign)?;
            for (name, gauge) in counters.0 {
                let text = TextEncoder::new().encode_to_string(&gauge.collect())?;
                let pieces = families.entry(name).or_default();
                let is_new = |line: &&str| pieces.is_empty() || !line.starts_with('#');
                let piece = text.split_inclusive('\n').filter(is_new).collect::<Vec<_>>().concat();
                pieces.push(piece);
            }
        }
        let registry = Registry::new();
        registry.register(Box::new(self.leader.clone()))?;
        registry.register(Box::new(self.reconcile_seconds.clone()))?;
        registry.register(Box::new(self.request_seconds.clone()))?;
        registry.register(Box::new(self.reconcile_errors.clone()))?;
        registry.register(Box::new(self.writes.clone()))?;
        let own = TextEncoder::new().encode_to_string(&registry.gather())?;
        Ok(families.into_values().flatten().chain([own]).collect())
    }
}

#[derive(Default)]
struct Counters(BTreeMap<&'static str, GaugeVec>);

impl Counters {
    fn campaign(&mut self, campaign: &Scraped) -> prometheus::Result<()> {
        let Scraped { spec, status, .. } = campaign;
        for phase in PHASES {
            let holds = f64::from(phase == status.phase);
            self.set(campaign, PHASE, &[&format!("{phase:?}")], Some(holds))?;
        }
        let mut states = BTreeMap::new();
        for cell in &status.cells {
            *states.entry(format!("{:?}", cell.state)).or_insert(0.0) += 1.0;
            self.cell(campaign, cell)?;
        }
        for (state, count) in states {
            self.set(campaign, CELLS, &[&state], Some(count))?;
        }
        for (family, value) in [
            (SPENT, Some(status.usage.gpu_hours * 3600.0)),
            (LIMIT, spec.execution.max_gpu_hours.map(|hours| hours * 3600.0)),
            (SAMPLED, Some(status.usage.generated_thinking_tokens as f64)),
            (REUSED, Some(status.usage.reused_thinking_tokens as f64)),
        ] {
            self.set(campaign, family, &[], value)?;
        }
        status.findings.decisions.iter().try_for_each(|decision| self.decision(campaign, decision))
    }

    fn cell(&mut self, campaign: &Scraped, cell: &Cell) -> prometheus::Result<()> {
        let labels = [&*cell.model, &cell.benchmark, &cell.budget.to_string()];
        let responses = cell.responses.map(|responses| responses as f64);
        let cap_hits = responses.zip(cell.cap_hit_rate).map(|(all, rate)| (all * rate).round());
        [
            (CELL_SPENT, cell.gpu_hours.map(|hours| hours * 3600.0)),
            (RESPONSES, responses),
            (CAP_HITS, cap_hits),
            (FIDELITY, cell.cap_fidelity),
            (ACCURACY, cell.accuracy),
            (THINKING, cell.mean_thinking_tokens),
        ]
        .into_iter()
        .try_for_each(|(family, value)| self.set(campaign, family, &labels, value))
    }

    fn decision(&mut self, campaign: &Scraped, decision: &Decision) -> prometheus::Result<()> {
        let (model, benchmark) = (&*decision.model, &*decision.benchmark);
        self.set(campaign, SATURATION, &[model, benchmark], Some(decision.saturation))?;
        let budget = decision.budget.to_string();
        if let Some(advice) = decision.advice {
            let (call, basis) = (format!("{:?}", advice.call), format!("{:?}", advice.basis));
            self.set(campaign, ADVICE, &[model, benchmark, &budget, &call, &basis], Some(1.0))?;
        }
        decision.calls.iter().try_for_each(|call| {
            let (rule, delta) = (format!("{:?}", call.rule), call.delta.to_string());
            let buy = f64::from(call.call == Call::Buy);
            self.set(campaign, BUY, &[model, benchmark, &budget, &rule, &delta], Some(buy))
        })
    }

    /// A figure that is not known has no series.
    fn set(
        &mut self,
        campaign: &Scraped,
        (name, help, labels): Family,
        values: &[&str],
        figure: Option<f64>,
    ) -> prometheus::Result<()> {
        let Some(figure) = figure else { return Ok(()) };
        if !self.0.contains_key(name) {
            let labels = [&["namespace", "campaign"], labels].concat();
            self.0.insert(name, GaugeVec::new(Opts::new(name, help), &labels)?);
        }
        let values = [&[campaign.namespace, campaign.name], values].concat();
        self.0[name].get_metric_with_label_values(&values)?.set(figure);
        Ok(())
    }
}
