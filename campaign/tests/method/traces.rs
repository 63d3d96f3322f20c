//! Made-up traces, and what a worker would report of them.

use std::ops::Range;

use itertools::Itertools;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use thinkcap_campaign::{Design, Evidence, Freeze, Response, Summary};
use thinkcap_crds::{Decision, Findings};

pub const TOP: u32 = 256;
pub const ALWAYS: Range<u32> = 0..u32::MAX;
pub const NEVER: Range<u32> = 0..0;

/// A trace that ends at `length`, and is right when it has thought a number of tokens in `right`.
#[derive(Clone, Debug)]
pub struct Trace {
    pub length: u32,
    pub right: Range<u32>,
}

impl Trace {
    pub fn new(length: u32, right: Range<u32>) -> Self {
        Self { length, right }
    }

    pub fn right_from(length: u32, tokens: u32) -> Self {
        Self::new(length, tokens..u32::MAX)
    }

    pub fn at(&self, budget: u32, sample: u32) -> Response {
        let thinking_tokens = self.length.min(budget);
        Response {
            sample,
            thinking_tokens,
            hit_cap: self.length >= budget,
            correct: self.right.contains(&thinking_tokens),
            answered: true,
            faithful: true,
            digest: u128::MAX / (u128::from(self.length) + u128::from(sample) + 2),
        }
    }
}

pub type Item = Vec<Trace>;

/// So many items of each kind, with one trace each.
pub fn items(kinds: &[(usize, Trace)]) -> Vec<Item> {
    kinds.iter().flat_map(|(count, trace)| vec![vec![trace.clone()]; *count]).collect()
}

/// Items of mixed difficulty. A harder one thinks longer, and less often turns right.
pub fn model(seed: u64, items: usize, seeds: usize, skill: f64) -> Vec<Item> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let item = |_| {
        let hardness: f64 = rng.random();
        let trace = |_| {
            let length = 90.0 * (2.5 * hardness + rng.random::<f64>()).exp();
            let ready = (length * rng.random_range(0.3..1.0)) as u32;
            let solved = rng.random_bool(skill.powf(3.0 * hardness));
            Trace::new(length as u32, if solved { ready..u32::MAX } else { NEVER })
        };
        (0..seeds).map(trace).collect()
    };
    (0..items).map(item).collect()
}

pub fn design() -> Design {
    Design {
        probe: vec![0, 32, 64, 128, TOP],
        targets: vec![512, 1024],
        paired: true,
        saturation: 0.9,
        deltas: vec![0.02, 0.05],
        precision: None,
    }
}

pub fn responses(item: &[Trace], budget: u32) -> Vec<Response> {
    item.iter().zip(0..).map(|(trace, sample)| trace.at(budget, sample)).collect()
}

pub fn summary(design: &Design, items: &[Item], budget: u32) -> Summary {
    let mut summary = Summary::default();
    for item in items {
        let lower = design.compared_with(budget).iter().map(|&b| responses(item, b)).collect_vec();
        summary.add_item(&responses(item, budget), &lower.iter().map(Vec::as_slice).collect_vec());
    }
    summary
}

/// A pair with every cell measured.
pub fn measured(design: &Design, model: &str, items: &[Item]) -> Evidence {
    let budgets = design.probe.iter().chain(&design.targets);
    Evidence {
        model: model.into(),
        benchmark: "sums".into(),
        blind: Some(true),
        cells: budgets.map(|&budget| (budget, summary(design, items, budget))).collect(),
        ..Evidence::default()
    }
}

/// A pair with its probe measured.
pub fn probed(design: &Design, model: &str, items: &[Item]) -> Evidence {
    measured(&Design { targets: Vec::new(), ..design.clone() }, model, items)
}

pub fn freeze(design: &Design, pairs: &[Evidence]) -> Freeze {
    Freeze::make(design, serde_json::json!({"grader": 1}), pairs).unwrap()
}

pub fn findings(design: &Design, pairs: &[Evidence]) -> Findings {
    freeze(design, pairs).findings(pairs)
}

/// The decisions of one pair with every cell measured.
pub fn decisions(items: &[Item]) -> Vec<Decision> {
    findings(&design(), &[measured(&design(), "mini", items)]).decisions
}

/// The usual design with every budget so many times as large.
pub fn scaled(scale: u32) -> Design {
    let scaled = |budgets: Vec<u32>| budgets.iter().map(|budget| budget * scale).collect();
    Design { probe: scaled(design().probe), targets: scaled(design().targets), ..design() }
}
