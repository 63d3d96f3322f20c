//! A campaign that is opened from its folder in a store, with no manifest.

use std::path::Path;

use anyhow::Result;
use itertools::Itertools;
use thinkcap_store::CampaignStore;

use crate::exit::Exit;
use crate::local::Store;
use crate::manifest::Manifest;

/// The store's campaigns. A store that does not exist has none.
pub fn campaigns(store: &Store) -> Result<Vec<CampaignStore>> {
    if store.is_missing() {
        return Ok(Vec::new());
    }
    let objects = thinkcap_inputs::open_store(store.location())?;
    CampaignStore::all(objects, tokio::runtime::Handle::current())
}

/// `STORE/campaigns/NAME-HASH`, as its store and its folder's name.
pub fn split_path(path: &Path) -> Option<(Store, &str)> {
    let (store, folder) = path.to_str()?.trim_end_matches('/').rsplit_once("campaigns/")?;
    let is_whole = (store.is_empty() || store.ends_with('/')) && !folder.contains('/');
    let store = if store.is_empty() { "." } else { store };
    (is_whole && (path.is_dir() || store.contains("://")))
        .then(|| (Store::at(store.into()), folder))
}

/// Whether a name ends in the hash of an experiment.
pub fn is_folder(name: &str) -> bool {
    let is_hash = |hash: &str| hash.len() == 16 && hash.bytes().all(|b| b.is_ascii_hexdigit());
    name.rsplit_once('-').is_some_and(|(_, hash)| is_hash(hash))
}

/// The campaign in the folder of this name, or the only one that has this name.
pub fn find(store: &Store, name: &str) -> Result<Option<Manifest>> {
    let location = store.location();
    let mut found = tokio::task::block_in_place(|| campaigns(store))?;
    found.retain(|campaign| campaign.name == name || campaign.campaign() == name);
    let campaign = match &found[..] {
        [] => return Ok(None),
        [campaign] => campaign,
        several => {
            let folders = several.iter().map(|campaign| &campaign.name).join(", ");
            return Err(Exit::BadInput.error(format!(
                "{location} has several campaigns named {name}; give one of {folders}. `thinkcap list` tells them apart"
            )));
        }
    };
    let spec = tokio::task::block_in_place(|| campaign.spec())?.ok_or_else(|| {
        let folder = &campaign.name;
        Exit::BadInput.error(format!("{location} has no spec of {folder}; give its manifest"))
    })?;
    Ok(Some(Manifest {
        name: campaign.campaign().to_owned(),
        namespace: None,
        spec,
        folder: ".".into(),
        store: Some(location.to_owned()),
    }))
}
