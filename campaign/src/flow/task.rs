//! The pieces of work that a campaign is made of.

use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use thinkcap_crds::{CampaignSpec, Model};

use super::PairWork;
use crate::Purpose;
use crate::hash::hash_json;

/// One model on one benchmark, by their names.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Pair {
    pub model: String,
    pub benchmark: String,
}

impl Pair {
    /// Every pair of a campaign, in the order of its spec.
    pub fn all(spec: &CampaignSpec) -> impl Iterator<Item = Pair> + '_ {
        (spec.models.iter().cartesian_product(&spec.benchmarks))
            .map(|(m, b)| Pair { model: m.name.clone(), benchmark: b.name.clone() })
    }

    /// This pair's part of a status's list, which has `each` entries for each pair in the order of
    /// the spec. It goes by place, so that an edited name in a status shows as that one difference.
    pub fn share_of<'a, T>(&self, spec: &CampaignSpec, list: &'a [T], each: usize) -> &'a [T] {
        let place = Self::all(spec).position(|pair| pair == *self);
        place.and_then(|place| list.chunks(each).nth(place)).unwrap_or_default()
    }

    /// Names cannot hold a slash, so no two pairs share a key.
    pub(super) fn key(&self) -> String {
        format!("{}/{}", self.model, self.benchmark)
    }
}

/// What one Job does.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Work {
    /// Pins and checks a model and every benchmark, and fills the cache.
    Prepare { model: String },
    /// Measures whole cells. Targets carry the hash of the freeze.
    Cells { pair: Pair, budgets: Vec<u32>, freeze: Option<String> },
    /// Copies the freeze to the store.
    Publish { freeze: String },
    /// Continues the first `traces` capped traces, in the order that the freeze fixes for the purpose.
    Scout {
        pair: Pair,
        #[serde(default, skip_serializing_if = "Purpose::is_scout")]
        purpose: Purpose,
        budgets: Vec<u32>,
        traces: u64,
        freeze: String,
    },
    /// Samples for several pairs of a model at once, and reports no figures.
    Model { model: String, parts: Vec<PairWork> },
}

impl Work {
    /// The pair and the budgets that it measures, if it measures any.
    pub fn cells(&self) -> Option<(&Pair, &[u32])> {
        match self {
            Work::Cells { pair, budgets, .. } | Work::Scout { pair, budgets, .. } => {
                Some((pair, budgets))
            }
            _ => None,
        }
    }

    /// The hash of the freeze that must be stored before this work exists.
    pub fn gate(&self) -> Option<&str> {
        match self {
            Work::Cells { freeze, .. } => freeze.as_deref(),
            Work::Scout { freeze, .. } => Some(freeze),
            Work::Model { parts, .. } => parts.iter().find_map(|part| part.work.gate()),
            Work::Prepare { .. } | Work::Publish { .. } => None,
        }
    }
}

/// Work, and how it is run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Task {
    pub work: Work,
    /// False when only the store is read, so that neither a GPU nor a server is needed.
    pub samples: bool,
    /// True when it runs programs or asks a judge, for answers that an earlier task stored.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub grades: bool,
    /// How many workers share its items.
    pub shards: u32,
}

impl Task {
    /// Work that samples nothing.
    pub fn without_gpu(work: Work) -> Self {
        Self { work, samples: false, grades: false, shards: 1 }
    }

    /// Twelve hex digits that tell the tasks of one campaign apart.
    pub fn id(&self) -> String {
        hash_json(self)[..12].to_owned()
    }

    /// `prepare`, `probe`, `freeze`, `scout`, `estimate`, `target` or `grade`.
    pub fn stage(&self) -> &'static str {
        let tranche = self.parts().find(|work| matches!(work, Work::Scout { .. }));
        match tranche.unwrap_or(&self.work) {
            _ if self.grades => "grade",
            Work::Prepare { .. } => "prepare",
            Work::Publish { .. } => "freeze",
            Work::Scout { purpose: Purpose::Scout, .. } => "scout",
            Work::Scout { purpose: Purpose::Estimate, .. } => "estimate",
            work if work.gate().is_some() => "target",
            _ => "probe",
        }
    }

    /// Its work for each pair, or else its only work.
    pub fn parts(&self) -> impl Iterator<Item = &Work> {
        let parts = if let Work::Model { parts, .. } = &self.work { &parts[..] } else { &[] };
        parts.iter().map(|part| &part.work).chain(parts.is_empty().then_some(&self.work))
    }

    /// Each pair that it works on, with the budgets that it begins with.
    pub fn all_cells(&self) -> impl Iterator<Item = (&Pair, &[u32])> {
        self.parts().filter_map(Work::cells)
    }

    /// The pair and the budgets that it measures, if it reports on one pair.
    pub fn cells(&self) -> Option<(&Pair, &[u32])> {
        self.work.cells()
    }

    /// The model that it reads, if it reads one.
    pub fn model<'a>(&self, spec: &'a CampaignSpec) -> Option<&'a Model> {
        let name = match &self.work {
            Work::Prepare { model } | Work::Model { model, .. } => model,
            Work::Cells { pair, .. } | Work::Scout { pair, .. } => &pair.model,
            Work::Publish { .. } => return None,
        };
        spec.models.iter().find(|model| model.name == *name)
    }

    /// The GPUs that each of its pods asks for.
    pub fn gpus(&self, spec: &CampaignSpec) -> u32 {
        self.model(spec).filter(|_| self.samples).map_or(0, Model::gpus_held)
    }

    /// The hash of the freeze that must be stored before this task exists.
    pub fn gate(&self) -> Option<&str> {
        self.work.gate()
    }
}

impl fmt::Display for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.work, self.cells()) {
            (_, Some((Pair { model, benchmark }, budgets))) => {
                write!(
                    f,
                    "{} {model} on {benchmark} at {}",
                    self.stage(),
                    budgets.iter().join(", ")
                )
            }
            (Work::Model { model, .. }, None) => {
                let benchmarks = self.all_cells().map(|(pair, _)| &pair.benchmark).join(", ");
                write!(f, "{} {model} on {benchmarks}", self.stage())
            }
            (Work::Prepare { model }, None) => write!(f, "prepare {model}"),
            (_, None) => write!(f, "store the freeze"),
        }
    }
}

/// All that a worker is told.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Assignment {
    pub format: u32,
    /// The campaign's name.
    pub name: String,
    pub spec: CampaignSpec,
    pub task: Task,
}

impl Assignment {
    pub const FORMAT: u32 = 1;

    pub fn new(name: &str, spec: &CampaignSpec, task: &Task) -> Self {
        let (approved, execution) = Default::default();
        let spec = CampaignSpec { approved, execution, ..spec.clone() };
        Self { format: Self::FORMAT, name: name.to_owned(), spec, task: task.clone() }
    }
}
