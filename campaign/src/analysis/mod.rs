//! The whole method on records that already exist, through the code that a campaign runs.

mod budgets;
mod floors;
mod pairing;
mod replay;
mod soft;

pub use floors::Floor;
use itertools::Itertools;
pub use soft::{SoftCell, SoftDecision, SoftFindings, SoftPair};
use thinkcap_crds::{CampaignStatus, Cell, CellState, FreezeRef, Phase, RuleSettings};

use crate::forecast::PairForecast;
use crate::records::{Duplicate, PairRecords, Records, Stages};
use crate::survival::Constants;
use crate::{Design, Evidence, Freeze, FreezeError, Purpose};

/// What to make of the records.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// Chosen from the records when empty.
    pub probe: Vec<u32>,
    /// Chosen from the records when empty.
    pub targets: Vec<u32>,
    pub rule: RuleSettings,
    /// Models to count as holdouts, beside those that the records mark.
    pub holdout: Vec<String>,
    /// The samples to replay.
    pub sampling: Vec<Purpose>,
    /// Takes the place of the freeze's hash in fixing the order of their traces.
    pub order: Option<String>,
}

/// Why records cannot be analyzed.
#[derive(Debug, thiserror::Error)]
pub enum AnalysisError {
    #[error(transparent)]
    Duplicate(#[from] Duplicate),
    #[error("no record has the probe budget {budget}; choose --probe from {present}")]
    NoSuchBudget { budget: u32, present: String },
    #[error(
        "a curve needs at least two probe budgets above 0 and below the targets; the records have {present}"
    )]
    ShortProbe { present: String },
    #[error("the target {target} is not above the probe top {top}; change --targets or --probe")]
    LowTarget { target: u32, top: u32 },
    #[error("no record has the holdout model {0:?}; check its spelling")]
    NoSuchModel(String),
    #[error("no pair can be forecast:\n{}", .0.join("\n"))]
    NoPair(Vec<String>),
    #[error(
        "--scout and --estimate continue the probe's traces, and these records' cells are independent"
    )]
    Unpaired,
    #[error(transparent)]
    Freeze(#[from] FreezeError),
}

/// A status like a campaign's.
#[derive(Debug, Default)]
pub struct Analysis {
    pub status: CampaignStatus,
    /// The pairs that the status leaves out, because their thinking was not cut at each budget.
    pub soft: SoftFindings,
    /// What was chosen, assumed or left out, for the user to read.
    pub notes: Vec<String>,
}

/// A pair that can be forecast, with the budgets that it has.
struct Pair<'a> {
    records: &'a PairRecords,
    design: Design,
    evidence: Evidence,
}

impl<'a> Pair<'a> {
    /// Summarises the pair's whole cells. The error says why it cannot be forecast.
    fn new(records: &'a PairRecords, mut design: Design) -> Result<Self, String> {
        let top = design.probe_top();
        let items = records.cells.get(&top).map_or(0, |cell| cell.items());
        let whole = |budget: &u32| records.cells.get(budget).filter(|cell| cell.is_whole(items));
        design.probe.retain(|budget| whole(budget).is_some());
        if design.probe_top() != top || budgets::above_zero(&design.probe) < budgets::FEWEST {
            let name = records.name();
            return Err(format!(
                "{name} is left out: it needs whole cells at the probe top {top} and at a lower probe budget above 0"
            ));
        }
        let summary = |&budget: &u32| {
            let lower = design.compared_with(budget).last().and_then(whole);
            Some((budget, whole(&budget)?.summary(budget, lower)))
        };
        let evidence = Evidence {
            model: records.model.clone(),
            benchmark: records.benchmark.clone(),
            holdout: records.holdout,
            blind: records.blind,
            options: records.options,
            cells: design.probe.iter().chain(&design.targets).filter_map(summary).collect(),
            ..Evidence::default()
        };
        Ok(Self { records, design, evidence })
    }

    fn cell(&self, budget: u32) -> Cell {
        let (model, benchmark) = (self.records.model.clone(), self.records.benchmark.clone());
        let mut cell = Cell { model, benchmark, budget, ..Cell::default() };
        cell.state = match (self.records.cells.get(&budget), self.evidence.cells.get(&budget)) {
            (Some(rows), Some(summary)) => {
                summary.fill(&mut cell);
                cell.no_answer_rate.take_if(|_| rows.answers_unknown);
                CellState::Complete
            }
            (Some(_), None) => CellState::Partial,
            (None, _) => CellState::Skipped,
        };
        cell
    }

    fn cells(&self) -> impl Iterator<Item = Cell> {
        self.design.probe.iter().chain(&self.design.targets).map(|&budget| self.cell(budget))
    }

    fn notes(&self, asked: &Design) -> Vec<String> {
        let (name, top) = (self.records.name(), self.design.probe_top());
        let mut notes = Vec::new();
        if !self.design.paired {
            notes.push(format!("{name} has independent cells, so no ceiling, survival or sample"));
        } else if pairing::broken_above(self.records, top) {
            notes.push(format!(
                "{name} has rows above {top} that do not continue its probe's traces, so its ceiling may not hold"
            ));
        }
        let at_top = &self.evidence.cells[&top];
        for budget in asked.probe.iter().chain(&asked.targets) {
            let Some(rows) = self.records.cells.get(budget) else { continue };
            let (items, all) = (rows.items() as u64, at_top.items());
            if !self.evidence.cells.contains_key(budget) {
                notes.push(format!("{name} at {budget} is not whole, so it is not scored"));
            } else if items != all {
                notes.push(format!("{name} has {items} items at {budget}, but {all} at {top}"));
            }
        }
        notes
    }
}

/// Forecasts, calls and scores. No grade above the probe top reaches a forecast.
pub fn analyze(records: &mut Records, settings: &Settings) -> Result<Analysis, AnalysisError> {
    records.sort()?;
    let is_known = |model: &&String| records.pairs.iter().any(|pair| pair.model == **model);
    if let Some(model) = settings.holdout.iter().find(|model| !is_known(model)) {
        return Err(AnalysisError::NoSuchModel(model.clone()));
    }
    let (capped, others): (Vec<_>, Vec<_>) =
        records.pairs.iter().partition(|pair| pair.is_capped());
    let mut analysis = match (capped.is_empty(), settings.sampling.is_empty()) {
        (false, _) => forecast(&capped, &records.stages, settings)?,
        (true, false) => return Err(AnalysisError::Unpaired),
        (true, true) => Analysis::default(),
    };
    let caps =
        settings.probe.iter().chain(&settings.targets).copied().sorted().dedup().collect_vec();
    let delta = settings.rule.deltas[0];
    others.into_iter().for_each(|pair| analysis.soft.add(pair, delta, &caps, &mut analysis.notes));
    analysis.status.phase = Phase::Complete;
    Ok(analysis)
}

fn forecast(
    records: &[&PairRecords],
    stages: &Stages,
    settings: &Settings,
) -> Result<Analysis, AnalysisError> {
    let (probe, targets) = budgets::choose(records, stages, settings)?;
    let RuleSettings { saturation, deltas, precision } = settings.rule.clone();
    let design = Design { probe, targets, paired: true, saturation, deltas, precision };
    let (mut pairs, mut notes) = pairs(records, stages, &design, settings);
    if pairs.is_empty() {
        return Err(AnalysisError::NoPair(notes));
    }
    let design = Design { paired: pairs.iter().any(|pair| pair.design.paired), ..design };
    if !settings.sampling.is_empty() && !design.paired {
        return Err(AnalysisError::Unpaired);
    }
    notes.extend(pairs.iter().flat_map(|pair| pair.notes(&design)));
    if settings.probe.is_empty() || settings.targets.is_empty() {
        let (probe, targets) = (design.probe.iter().join(","), design.targets.iter().join(","));
        notes.insert(0, format!("using --probe {probe} --targets {targets}"));
    }

    let constants = Constants::default();
    let forecasts =
        pairs.iter().map(|pair| PairForecast::make(&pair.design, &pair.evidence, &constants));
    let freeze =
        Freeze::seal(&design, constants, serde_json::Value::Null, forecasts.try_collect()?)?;
    let order = settings.order.as_deref().unwrap_or(freeze.sha256());
    for pair in pairs.iter_mut().filter(|pair| !settings.sampling.is_empty() && pair.design.paired)
    {
        pair.evidence.looks = replay::looks(pair, &freeze, order, &settings.sampling);
        pair.evidence.sampling.clone_from(&settings.sampling);
    }
    Ok(Analysis { status: status(&freeze, pairs), notes, ..Analysis::default() })
}

/// The pairs that can be forecast, and why the others cannot.
fn pairs<'a>(
    records: &[&'a PairRecords],
    stages: &Stages,
    design: &Design,
    settings: &Settings,
) -> (Vec<Pair<'a>>, Vec<String>) {
    // Where nobody named the targets, a pair is not asked about budgets that only others reached.
    let named = !settings.targets.is_empty() || !stages.is_empty();
    let paired = pairing::paired(records, design.probe_top());
    let pair = |(records, paired): (&'a PairRecords, bool)| {
        let mut own = Design { paired, ..design.clone() };
        if !named && own.targets.iter().any(|budget| records.cells.contains_key(budget)) {
            own.targets.retain(|budget| records.cells.contains_key(budget));
        }
        let mut pair = Pair::new(records, own)?;
        pair.evidence.holdout |= settings.holdout.contains(&records.model);
        Ok(pair)
    };
    records.iter().copied().zip(paired).map(pair).partition_result()
}

fn status(freeze: &Freeze, pairs: Vec<Pair>) -> CampaignStatus {
    let cells = pairs.iter().flat_map(Pair::cells).collect_vec();
    let measured = cells.iter().filter(|cell| cell.state == CellState::Complete).count();
    let sha256 = freeze.sha256().to_owned();
    let findings = freeze.findings(&pairs.into_iter().map(|pair| pair.evidence).collect_vec());
    CampaignStatus {
        verdict: findings.verdict(),
        progress: format!("{measured}/{}", cells.len()),
        freeze: Some(FreezeRef { sha256, frozen_at: None, config_map: None }),
        cells,
        findings,
        ..CampaignStatus::default()
    }
}
