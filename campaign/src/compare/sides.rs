//! Which pair is held against which, and at which budgets.

use std::collections::HashMap;

use itertools::Itertools;

use super::{CompareError, Names, conditions};
use crate::Budget;
use crate::records::{CellRecords, PairRecords, Records};

/// What the others are held against. By default, the first model on each benchmark.
#[derive(Clone, Debug, Default)]
pub struct Baseline {
    /// A model's name, `MODEL@SOURCE`, or a source.
    pub model: Option<String>,
    /// Each other benchmark is held against this one, as another prompt for its items.
    pub benchmark: Option<String>,
}

/// A pair and its baseline.
pub(super) struct Sides<'a> {
    pub model: &'a PairRecords,
    pub baseline: &'a PairRecords,
    /// The id of each item that both have, and its number on each side.
    pub shared: Vec<(&'a str, u32, u32)>,
}

impl<'a> Sides<'a> {
    fn new(model: &'a PairRecords, baseline: &'a PairRecords) -> Self {
        let ids = model.item_ids().into_iter().zip(0..);
        let shared = ids.filter_map(|(id, item)| Some((id, item, baseline.items.get(id)?)));
        Self { model, baseline, shared: shared.collect() }
    }

    pub fn names(&self) -> Names {
        let (benchmark, theirs) = (self.model.benchmark.clone(), &self.baseline.benchmark);
        Names {
            model: self.model.model.clone(),
            baseline: self.baseline.model.clone(),
            baseline_benchmark: (*theirs != benchmark).then(|| theirs.clone()),
            benchmark,
        }
    }

    /// Both sides, for a note.
    pub fn name(&self) -> String {
        match self.model.benchmark == self.baseline.benchmark {
            true => format!("{} and {}", self.model.model, self.baseline.name()),
            false => format!("{} and {}", self.model.name(), self.baseline.name()),
        }
    }

    /// The cells to compare. One that is marked as not whole holds only traces that were picked for
    /// being long, and is left out.
    pub fn cells(&self, notes: &mut Vec<String>) -> Vec<[(Budget, &'a CellRecords); 2]> {
        let usable = |pair: &'a PairRecords| pair.ladder().filter(|(_, cell)| !cell.marked_partial);
        let (ours, theirs) =
            (usable(self.model).collect_vec(), usable(self.baseline).collect_vec());
        if let ([ours], [theirs]) = (&ours[..], &theirs[..]) {
            if ours.0 != theirs.0 {
                notes.push(format!(
                    "{} have different budgets: {} and {}",
                    self.name(),
                    ours.0,
                    theirs.0
                ));
            }
            return vec![[*ours, *theirs]];
        }
        let in_both =
            |ours: (Budget, _)| Some([ours, *theirs.iter().find(|cell| cell.0 == ours.0)?]);
        let cells = ours.into_iter().filter_map(in_both).collect_vec();
        let budgets = self.model.ladder().chain(self.baseline.ladder()).map(|(budget, _)| budget);
        let others = budgets.filter(|budget| cells.iter().all(|cells| cells[0].0 != *budget));
        let others = others.sorted().dedup().join(", ");
        if !others.is_empty() {
            notes.push(format!("{} are not both whole at {others}", self.name()));
        }
        cells
    }
}

/// Every pair that has a baseline, and shares items with it.
pub(super) fn all<'a>(
    records: &'a Records,
    asked: &Baseline,
    notes: &mut Vec<String>,
) -> Result<Vec<Sides<'a>>, CompareError> {
    let pairs = &records.pairs;
    check(&asked.model, pairs, |pair| vec![&pair.model, pair.own_model(), &pair.source])?;
    check(&asked.benchmark, pairs, |pair| vec![&pair.benchmark])?;
    let has_one_model = pairs.iter().map(|pair| &pair.model).all_equal();
    let first = pairs.first().filter(|_| has_one_model).map(|pair| &pair.benchmark);
    let benchmark = asked.benchmark.as_ref().or(first);
    let by_benchmark: HashMap<_, _> = pairs.iter().into_group_map_by(|pair| &pair.benchmark);
    let baseline_of = |pair: &PairRecords| {
        let candidates = by_benchmark[benchmark.unwrap_or(&pair.benchmark)].iter().copied();
        let find = |is_it: &dyn Fn(&PairRecords) -> bool| candidates.clone().find(|c| is_it(c));
        match &asked.model {
            Some(name) => find(&|other| other.model == *name || other.own_model() == name)
                .or_else(|| {
                    find(&|other| other.source == *name && other.own_model() == pair.own_model())
                })
                .or_else(|| find(&|other| other.source == *name && pair.source != *name)),
            None if benchmark.is_some() => find(&|other| other.model == pair.model),
            // A model that was run again is held against its own earlier run.
            None if pair.model != pair.own_model() => {
                find(&|other| other.own_model() == pair.own_model())
            }
            None => find(&|_| true),
        }
    };
    let mut all = Vec::new();
    for pair in pairs {
        let Some(baseline) = baseline_of(pair) else {
            notes.push(format!("{} has no baseline", pair.name()));
            continue;
        };
        if std::ptr::eq(pair, baseline) {
            continue;
        }
        let sides = Sides::new(pair, baseline);
        // Items are often numbered from 0, so equal ids in two benchmarks show nothing.
        let is_another_benchmark = pair.benchmark != baseline.benchmark
            && !conditions::has_same_golds(&sides).unwrap_or(asked.benchmark.is_some());
        if sides.shared.is_empty() || is_another_benchmark {
            notes.push(format!("{} share no items", sides.name()));
        } else {
            all.push(sides);
        }
    }
    Ok(all)
}

/// Fails unless some pair goes by the name. The first of a pair's names is the one to suggest.
fn check(
    asked: &Option<String>,
    pairs: &[PairRecords],
    names: fn(&PairRecords) -> Vec<&str>,
) -> Result<(), CompareError> {
    match asked {
        Some(asked) if !pairs.iter().flat_map(names).any(|name| name == asked) => {
            let known = pairs.iter().map(|pair| names(pair)[0]).unique().take(30).join(", ");
            Err(CompareError::NoSuchBaseline { asked: asked.clone(), known })
        }
        _ => Ok(()),
    }
}
