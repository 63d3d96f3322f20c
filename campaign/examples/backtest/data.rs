//! The public records and lengths that the constants are fitted to and tested on.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use thinkcap_campaign::{Response, Summary};

/// One trace's response at each budget.
pub type Trace = BTreeMap<u32, Response>;

/// One model's traces on one benchmark, by item.
#[derive(Clone)]
pub struct Pair {
    pub model: String,
    pub benchmark: String,
    pub items: BTreeMap<String, Vec<Trace>>,
}

impl Pair {
    pub fn traces(&self) -> impl Iterator<Item = &Trace> + Clone {
        self.items.values().flatten()
    }

    pub fn has(&self, budget: u32) -> bool {
        self.traces().all(|trace| trace.contains_key(&budget))
    }

    /// Some records count their budgets in thousands, and the others in powers of two.
    pub fn thousand(&self) -> u32 {
        if self.has(1000) { 1000 } else { 1024 }
    }

    /// A probe top of so many thousands, and the three halvings below it.
    pub fn probe(&self, thousands: u32) -> Vec<u32> {
        let top = thousands * self.thousand();
        [top / 8, top / 4, top / 2, top].into_iter().filter(|&budget| self.has(budget)).collect()
    }

    pub fn summary(&self, budget: u32) -> Summary {
        let mut summary = Summary::default();
        for traces in self.items.values() {
            summary.add_item(&traces.iter().map(|trace| trace[&budget]).collect_vec(), &[]);
        }
        summary
    }

    /// The mean of a figure over the responses at a budget.
    pub fn mean(&self, budget: u32, figure: impl Fn(&Response) -> f64) -> f64 {
        let figures = self.traces().map(|trace| figure(&trace[&budget])).collect_vec();
        figures.iter().sum::<f64>() / figures.len() as f64
    }

    pub fn gain(&self, top: u32, budget: u32) -> f64 {
        let accuracy = |budget| self.mean(budget, |response| response.correct.into());
        accuracy(budget) - accuracy(top)
    }

    /// The thinking tokens of the full continuation from the probe top to a budget.
    pub fn continuation(&self, top: u32, budget: u32) -> f64 {
        let beyond = |trace: &Trace| trace[&budget].thinking_tokens - trace[&top].thinking_tokens;
        self.traces().map(|trace| f64::from(beyond(trace))).sum()
    }
}

/// A response that was never capped, so it has no forced answers.
#[derive(Deserialize)]
pub struct Length {
    pub item: String,
    pub thinking_tokens: u32,
    pub correct: u8,
}

/// One model's uncapped responses on one benchmark.
pub struct Uncapped {
    pub model: String,
    pub benchmark: String,
    pub responses: Vec<Length>,
}

#[derive(Deserialize)]
struct Row {
    item: String,
    sample: u32,
    budget: u32,
    thinking_tokens: u32,
    hit_cap: u8,
    correct: u8,
}

/// The folders `records`, `small-models` and `lengths`, each with a file `MODEL__BENCHMARK.csv` for each pair.
pub struct Data {
    pub records: Vec<Pair>,
    pub lengths: Vec<Uncapped>,
}

fn read<T: DeserializeOwned>(folder: &Path) -> Result<Vec<(String, String, Vec<T>)>> {
    let files = std::fs::read_dir(folder).with_context(|| folder.display().to_string())?;
    let files: BTreeSet<PathBuf> = files.map_ok(|file| file.path()).try_collect()?;
    ensure!(!files.is_empty(), "{} is empty", folder.display());
    let pair = |path: &PathBuf| {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let (model, benchmark) = stem.split_once("__").context("name it MODEL__BENCHMARK.csv")?;
        let rows = csv::Reader::from_path(path)?.deserialize().try_collect()?;
        anyhow::Ok((model.to_owned(), benchmark.to_owned(), rows))
    };
    files.iter().map(|path| pair(path).with_context(|| path.display().to_string())).collect()
}

fn by_item(rows: Vec<Row>) -> BTreeMap<String, Vec<Trace>> {
    let mut items = BTreeMap::<String, BTreeMap<u32, Trace>>::new();
    for Row { item, sample, budget, thinking_tokens, hit_cap, correct } in rows {
        let (hit_cap, correct) = (hit_cap == 1, correct == 1);
        let response =
            Response { sample, thinking_tokens, hit_cap, correct, ..Response::default() };
        items.entry(item).or_default().entry(sample).or_default().insert(budget, response);
    }
    items.into_iter().map(|(item, traces)| (item, traces.into_values().collect())).collect()
}

impl Data {
    pub fn read(folder: &Path) -> Result<Self> {
        let records =
            read(&folder.join("records"))?.into_iter().chain(read(&folder.join("small-models"))?);
        let lengths = read(&folder.join("lengths"))?.into_iter();
        Ok(Self {
            records: records
                .map(|(model, benchmark, rows)| Pair { model, benchmark, items: by_item(rows) })
                .collect(),
            lengths: lengths
                .map(|(model, benchmark, responses)| Uncapped { model, benchmark, responses })
                .collect(),
        })
    }
}
