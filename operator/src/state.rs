//! All that the operator remembers of a campaign. It is one ConfigMap, so it changes atomically.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::ConfigMap;
use serde::{Deserialize, Serialize};
use thinkcap_campaign::{Freeze, Pair, Report, Results, Spend, Task, Work};
use thinkcap_crds::{CampaignSpec, CampaignStatus};

use crate::cause::Cause;
use crate::job::owned_by;
use crate::observe::Owner;

/// The key in the ConfigMap, which names the format. A state under any other key is ignored, and
/// rebuilt from the status and the store.
const KEY: &str = "books.v1.json.gz";
/// Far above the largest campaign's state.
const MOST_BYTES: u64 = 16 << 20;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct OperatorState {
    /// The newest generation of the spec that was acted on.
    pub generation: i64,
    /// The serial of the newest attempt.
    pub serial: u64,
    /// The attempts that are not over, by serial. Each is entered before its Job is created.
    pub attempts: BTreeMap<u64, Attempt>,
    #[serde(rename = "setbacks")]
    pub failed: Vec<FailedAttempt>,
    #[serde(rename = "ledger")]
    pub results: Results,
    /// The GPU time of the pods that are counted.
    pub spend: Spend,
    /// The seconds of that which an earlier campaign of this name spent.
    #[serde(default)]
    pub inherited: f64,
    #[serde(rename = "seal")]
    pub freeze_pin: Option<FreezePin>,
}

/// One Job's try at a task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub task: Task,
    /// The uids of the pods that have ended and are counted in this state.
    pub counted: BTreeSet<String>,
    /// By shard.
    pub reports: BTreeMap<u32, Report>,
    /// Pods that failed by themselves. Preemption does not count.
    #[serde(rename = "strikes")]
    pub failures: u32,
    /// Why the last of them failed.
    #[serde(rename = "fault")]
    pub last_failure: Option<Cause>,
    /// One of them said that trying again cannot help.
    #[serde(rename = "hopeless")]
    pub permanent: bool,
    /// Pods in a row that were interrupted before they made progress.
    #[serde(default)]
    pub fruitless: u32,
}

/// An attempt that ended badly.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FailedAttempt {
    pub task: Task,
    pub cause: Cause,
    /// The task is not tried again while its [`config_hash`](crate::job::config_hash) is this one.
    /// When absent, the work goes on.
    #[serde(rename = "barred")]
    pub blocked_config: Option<String>,
}

/// The one freeze that the operator made, and what is needed to make it again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FreezePin {
    pub sha256: String,
    /// The pairs that it calls not blind.
    #[serde(rename = "sighted")]
    pub not_blind: BTreeSet<Pair>,
}

impl FreezePin {
    pub fn of(spec: &CampaignSpec, freeze: &Freeze) -> Self {
        let not_blind = Pair::all(spec).filter(|pair| !freeze.blind(&pair.model, &pair.benchmark));
        Self { sha256: freeze.sha256().to_owned(), not_blind: not_blind.collect() }
    }
}

impl Attempt {
    pub fn new(task: Task) -> Self {
        let (counted, reports, failures, last_failure, permanent, fruitless) = Default::default();
        Self { task, counted, reports, failures, last_failure, permanent, fruitless }
    }
}

impl OperatorState {
    /// The state of a campaign that has none. The status gives back what the store cannot: the GPU
    /// time, and which freeze is the campaign's.
    pub fn from_status(status: &CampaignStatus) -> Self {
        let pair = |model: &str, benchmark: &str| Pair {
            model: model.to_owned(),
            benchmark: benchmark.to_owned(),
        };
        let mut spend = Spend::default();
        for cell in &status.cells {
            let pair = pair(&cell.model, &cell.benchmark);
            let work = Work::Cells { pair, budgets: vec![cell.budget], freeze: None };
            let task = Task { work, samples: true, grades: false, shards: 1 };
            spend.charge(&task, cell.gpu_hours.unwrap_or(0.0) * 3600.0);
        }
        let not_blind =
            status.findings.decisions.iter().filter(|decision| decision.blind == Some(false));
        let freeze_pin = status.freeze.as_ref().map(|freeze| FreezePin {
            sha256: freeze.sha256.clone(),
            not_blind: not_blind
                .map(|decision| pair(&decision.model, &decision.benchmark))
                .collect(),
        });
        Self { spend, freeze_pin, ..Self::default() }
    }

    pub fn tasks(&self) -> Vec<Task> {
        self.attempts.values().map(|attempt| attempt.task.clone()).collect()
    }

    /// Compressed, because 1,000 cells with the scout's looks would not fit a ConfigMap.
    pub fn config_map(&self, owner: &Owner) -> io::Result<ConfigMap> {
        let mut packer = GzEncoder::new(Vec::new(), Compression::fast());
        io::Write::write_all(&mut packer, &serde_json::to_vec(self)?)?;
        Ok(ConfigMap {
            metadata: owned_by(owner, owner.prefix.state()),
            binary_data: Some([(KEY.to_owned(), ByteString(packer.finish()?))].into()),
            ..ConfigMap::default()
        })
    }

    pub fn read(config_map: &ConfigMap) -> Option<Self> {
        let packed = config_map.binary_data.as_ref()?.get(KEY)?.0.as_slice();
        let json = io::read_to_string(io::Read::take(GzDecoder::new(packed), MOST_BYTES)).ok()?;
        serde_json::from_str(&json).ok()
    }
}
