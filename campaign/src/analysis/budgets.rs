//! Which of the records' budgets are the probe and which are the targets.

use std::collections::BTreeSet;

use itertools::Itertools;
use thinkcap_crds::Budgets;

use super::{AnalysisError, Settings};
use crate::records::{PairRecords, Stage, Stages};

/// A curve needs this many probe budgets above 0.
pub const FEWEST: usize = 2;
/// A probe that we choose has this many budgets above 0 before any is left for a target.
const USUAL: usize = 4;

pub fn above_zero(probe: &[u32]) -> usize {
    probe.iter().filter(|&&budget| budget > 0).count()
}

/// The study's probe if the records have it, else all but their three highest budgets.
fn default_probe(present: &BTreeSet<u32>, first_target: Option<u32>) -> Vec<u32> {
    let usable = present.iter().copied().filter(|&b| first_target.is_none_or(|first| b < first));
    let usable = usable.collect_vec();
    let study = Budgets::default();
    let shared = usable.iter().copied().filter(|b| study.probe.contains(b)).collect_vec();
    if shared.last() == Some(&study.probe_top()) && above_zero(&shared) > FEWEST {
        return shared;
    }
    let spare = above_zero(&usable).saturating_sub(USUAL);
    let held_back = if first_target.is_some() { 0 } else { spare.min(study.targets.len()) };
    usable[..usable.len() - held_back].to_vec()
}

/// The probe top's doublings if the records have several, else all that they have above it. With
/// nothing above it, three doublings that are only forecast.
fn default_targets(present: &BTreeSet<u32>, top: u32) -> Vec<u32> {
    let usual = Budgets::default().targets.len();
    let doublings = std::iter::successors(Some(top), |budget| budget.checked_mul(2)).skip(1);
    let measured = doublings.clone().filter(|budget| present.contains(budget)).collect_vec();
    let above = present.iter().copied().filter(|&budget| budget > top).collect_vec();
    match (above.len(), measured.len()) {
        (0, _) => doublings.take(usual).collect(),
        (_, 0 | 1) => above,
        _ => measured,
    }
}

/// The probe and the targets: as asked, else as the records' stages say, else by default.
pub fn choose(
    pairs: &[&PairRecords],
    stages: &Stages,
    asked: &Settings,
) -> Result<(Vec<u32>, Vec<u32>), AnalysisError> {
    let present: BTreeSet<u32> = pairs.iter().flat_map(|pair| pair.cells.keys().copied()).collect();
    let rising = |budgets: &[u32]| budgets.iter().copied().sorted().dedup().collect_vec();
    let given = |budgets: Vec<u32>| Some(budgets).filter(|budgets| !budgets.is_empty());
    let staged = |stage| stages.iter().filter(move |s| s.0 == stage).map(|s| s.1);

    let first_target = asked.targets.iter().copied().min();
    let below_targets = |&budget: &u32| first_target.is_none_or(|first| budget < first);
    let probe = given(rising(&asked.probe))
        .or_else(|| given(staged(Stage::Probe).filter(below_targets).collect()))
        .unwrap_or_else(|| default_probe(&present, first_target));
    let present_list = || present.iter().join(", ");
    // Budget 0 is never fitted, so records without it lose nothing.
    if let Some(&budget) = probe.iter().find(|&&budget| budget > 0 && !present.contains(&budget)) {
        return Err(AnalysisError::NoSuchBudget { budget, present: present_list() });
    }
    if above_zero(&probe) < FEWEST {
        return Err(AnalysisError::ShortProbe { present: present_list() });
    }
    let top = probe[probe.len() - 1];
    let targets = given(rising(&asked.targets))
        .or_else(|| given(staged(Stage::Target).filter(|&budget| budget > top).collect()))
        .unwrap_or_else(|| default_targets(&present, top));
    match targets.first() {
        Some(&target) if target <= top => Err(AnalysisError::LowTarget { target, top }),
        _ => Ok((probe, targets)),
    }
}
