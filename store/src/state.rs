//! What a campaign's folder keeps of its runs: their GPU time, the time of the freeze, and a cache of
//! the status of `thinkcap run`.

use jiff::Timestamp;
use object_store::ObjectStoreExt;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use thinkcap_campaign::{Activity, Campaign, Freeze, Platform, STATUS_VERSION, Spend, hash_json};
use thinkcap_crds::{CampaignSpec, CampaignStatus, condition};

use crate::campaign::FREEZE;
use crate::{CampaignStore, reread};

pub(crate) const STATE: &str = "state.json";
const FROZEN: &str = "frozen.json";

#[derive(Serialize, Deserialize)]
struct Frozen {
    at: Timestamp,
}

/// What `state.json` holds.
pub enum SavedState {
    Absent,
    /// It cannot be read, for this reason.
    Damaged(serde_json::Error),
    /// An earlier release wrote it, whose findings may not be today's.
    Earlier(Box<CampaignStatus>),
    Current {
        /// As it was when the status was written. `purchase` may have been edited since.
        spec: Box<CampaignSpec>,
        status: Box<CampaignStatus>,
        /// It does not match its checksum.
        edited: bool,
    },
}

impl SavedState {
    /// The status, if it is as `thinkcap run` wrote it.
    pub fn status(self) -> Option<CampaignStatus> {
        match self {
            Self::Earlier(status) | Self::Current { status, edited: false, .. } => Some(*status),
            _ => None,
        }
    }

    fn of(mut document: Value) -> serde_json::Result<Self> {
        let (version, spec, status) =
            (&document["version"], &document["spec"], &document["status"]);
        let edited = document["sha256"] != hash_json(&(version, spec, status));
        // The first release wrote neither a version nor a checksum.
        let is_first = version.is_null() && document["ledger"].is_object();
        let is_earlier = is_first || (!edited && *version != STATUS_VERSION);
        let status = serde_json::from_value(document["status"].take())?;
        Ok(match is_earlier {
            true => Self::Earlier(status),
            false => Self::Current {
                spec: serde_json::from_value(document["spec"].take())?,
                status,
                edited,
            },
        })
    }
}

/// The GPU time of one run or pod. Each has its own file, so that two at once both count.
#[derive(Default, Serialize, Deserialize)]
pub struct SpendFile {
    pub spend: Spend,
}

impl CampaignStore {
    pub fn state(&self) -> anyhow::Result<SavedState> {
        let path = self.path(STATE);
        let Some(bytes) = self.bytes(&path)? else { return Ok(SavedState::Absent) };
        let read = serde_json::from_slice::<serde_json::Map<_, _>>(&bytes);
        Ok(read
            .and_then(|fields| SavedState::of(fields.into()))
            .unwrap_or_else(SavedState::Damaged))
    }

    pub fn save_state(&self, spec: &CampaignSpec, status: &CampaignStatus) -> anyhow::Result<()> {
        let sha256 = hash_json(&(STATUS_VERSION, spec, status));
        self.put(
            STATE,
            &json!({"version": STATUS_VERSION, "spec": spec, "status": status, "sha256": sha256}),
        )
    }

    /// The GPU time of all runs.
    pub fn spend(&self) -> anyhow::Result<Spend> {
        let mut spend = Spend::default();
        self.get_all("spend")?.iter().for_each(|file: &SpendFile| spend.merge(&file.spend));
        Ok(spend)
    }

    pub fn save_spend(&self, run: &str, file: &SpendFile) -> anyhow::Result<()> {
        self.put(&format!("spend/{run}.json"), file)
    }

    /// The stored freeze. If the status says that one was stored, it must be that one.
    pub fn freeze_of(&self, status: Option<&CampaignStatus>) -> anyhow::Result<Option<Freeze>> {
        let frozen = status.filter(|status| status.holds(condition::FORECAST_FROZEN));
        match frozen.and_then(|status| status.freeze.as_ref()) {
            Some(frozen) => self.freeze_with_hash(&frozen.sha256).map(Some),
            None => self.freeze(),
        }
    }

    /// Keeps the time of the freeze, unless one is kept.
    pub fn keep_freeze_time(&self, at: Timestamp) -> anyhow::Result<()> {
        self.pin(FROZEN, &Frozen { at }).map(drop)
    }

    /// When the freeze was made, if there is one. The first release kept no time but the file's own.
    pub fn freeze_time(&self) -> Option<Timestamp> {
        let written = Timestamp::from_second(self.written(FREEZE)?.as_second()).ok();
        self.get(FROZEN).ok().flatten().map(|Frozen { at }| at).or(written)
    }

    /// When the status was last saved. `thinkcap run` saves it every few seconds.
    pub fn state_time(&self) -> Option<Timestamp> {
        self.written(STATE)
    }

    fn written(&self, file: &str) -> Option<Timestamp> {
        let head = self.runtime.block_on(self.objects.head(&self.path(file))).ok()?;
        Timestamp::from_millisecond(head.last_modified.timestamp_millis()).ok()
    }

    /// The status that `thinkcap run` saved, or the same from the records if that was damaged,
    /// edited or written by an earlier release. `None` if it saved none.
    pub fn status(&self, spec: &CampaignSpec) -> anyhow::Result<Option<CampaignStatus>> {
        match self.state()? {
            SavedState::Absent => Ok(None),
            SavedState::Current { status, edited: false, .. } => Ok(Some(*status)),
            other => self.status_from_records(spec, other.status().as_ref()).map(Some),
        }
    }

    /// `previous` says how far the campaign came. Without it, all that the store holds counts.
    pub fn status_from_records(
        &self,
        spec: &CampaignSpec,
        previous: Option<&CampaignStatus>,
    ) -> anyhow::Result<CampaignStatus> {
        let spend = &self.spend()?;
        let freeze = self.freeze_of(previous)?;
        let (freeze, platform) = (freeze.as_ref(), Platform::Machine);
        let results = &reread(self, spec, freeze, previous)?;
        let campaign = Campaign { spec, results, spend, freeze, frozen_in_status: true, platform };
        let activity = Activity::idle(self.freeze_time().unwrap_or_else(Timestamp::now));
        Ok(campaign.status(&campaign.plan(), &activity, previous))
    }
}
