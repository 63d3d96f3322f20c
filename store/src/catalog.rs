//! The campaigns in a store, and their specs as the store remembers them.

use std::sync::Arc;

use anyhow::Context;
use object_store::ObjectStore;
use object_store::path::Path;
use thinkcap_campaign::campaign_folder;
use thinkcap_crds::{CampaignSpec, CampaignStatus, Purchase};
use tokio::runtime::Handle;

use crate::{CampaignStore, SavedState};

impl CampaignStore {
    /// Every campaign's folder, in the order of their names.
    pub fn all(objects: Arc<dyn ObjectStore>, runtime: Handle) -> anyhow::Result<Vec<Self>> {
        let listing = runtime.block_on(objects.list_with_delimiter(Some(&Path::from("campaigns"))));
        let mut folders = listing.context("cannot list the store")?.common_prefixes;
        folders.sort();
        let open = |name: &str| Self {
            objects: objects.clone(),
            runtime: runtime.clone(),
            name: name.to_owned(),
        };
        Ok(folders.iter().filter_map(Path::filename).map(open).collect())
    }

    /// The campaign's name, without the hash of its experiment.
    pub fn campaign(&self) -> &str {
        self.name.rsplit_once('-').map_or(&self.name, |(name, _)| name)
    }

    /// When one of its documents was last written.
    pub fn changed_at(&self) -> anyhow::Result<Option<jiff::Timestamp>> {
        let listing = self.runtime.block_on(self.objects.list_with_delimiter(Some(&self.path(""))));
        let files = listing.context("cannot list the store")?.objects;
        let latest = files.iter().map(|file| file.last_modified.timestamp()).max();
        Ok(latest.and_then(|second| jiff::Timestamp::from_second(second).ok()))
    }

    /// The spec that `thinkcap run` last saved, or else the experiment in the freeze. `None` if the
    /// store has neither, and only the manifest can open the campaign.
    pub fn spec(&self) -> anyhow::Result<Option<CampaignSpec>> {
        let spec = match self.state()? {
            SavedState::Current { spec, edited: false, .. } => Some(*spec),
            other => self.freeze()?.and_then(|freeze| {
                let mut experiment = freeze.inputs()["experiment"].as_object()?.clone();
                experiment.insert("purchase".into(), serde_json::json!(Purchase::None));
                let spec = serde_json::from_value(experiment.into()).ok()?;
                let purchase = other.status().map_or(Purchase::None, |s| purchase_of(&spec, &s));
                Some(CampaignSpec { purchase, ..spec })
            }),
        };
        Ok(spec.filter(|spec| campaign_folder(self.campaign(), spec) == self.name))
    }
}

/// The first release did not save `purchase`, but its status shows which cells it wanted.
fn purchase_of(spec: &CampaignSpec, status: &CampaignStatus) -> Purchase {
    let wanted = status.progress.split_once('/').and_then(|(_, all)| all.parse::<usize>().ok());
    let probe = status.cells.iter().filter(|cell| cell.budget <= spec.budgets.probe_top()).count();
    match wanted {
        _ if status.findings.decisions.iter().any(|d| d.scout.is_some()) => Purchase::Scout,
        Some(cells) if cells == status.cells.len() => Purchase::All,
        Some(cells) if cells > probe => Purchase::Rule,
        _ => Purchase::None,
    }
}
