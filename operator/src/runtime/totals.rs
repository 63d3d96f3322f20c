//! Keeps the totals of GPU time in a ConfigMap of the release's own namespace.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use anyhow::Result;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Api, Client};

use crate::observe::Owner;
use crate::settings::Settings;
use crate::totals::{Labels, Totals, labels};

/// It names the format.
const KEY: &str = "totals.v1.json";

pub struct StoredTotals {
    config_maps: Api<ConfigMap>,
    name: String,
    /// The labels and the spend of each campaign that has changed since the last save, by its uid.
    unsaved: Mutex<BTreeMap<String, (Labels, [f64; 2])>>,
    /// Only this is exported, since a counter that fell back after a crash would count twice.
    saved: Mutex<Option<Totals>>,
}

impl StoredTotals {
    pub fn new(client: Client, name: String) -> Self {
        let (unsaved, saved) = Default::default();
        Self { config_maps: Api::default_namespaced(client), name, unsaved, saved }
    }

    pub fn note(&self, owner: &Owner, settings: &Settings, spent: [f64; 2]) {
        let labels = labels(&owner.namespace, settings.chosen_labels(owner));
        lock(&self.unsaved).insert(owner.uid.clone(), (labels, spent));
    }

    pub fn render(&self) -> prometheus::Result<String> {
        lock(&self.saved).as_ref().map_or(Ok(String::new()), Totals::render)
    }

    /// `live` has the uids of all campaigns, once those are known.
    pub async fn save(&self, live: Option<BTreeSet<String>>) -> Result<()> {
        let unsaved = lock(&self.unsaved).clone();
        if unsaved.is_empty() && lock(&self.saved).is_some() {
            return Ok(());
        }
        let mut object = self.config_maps.get_opt(&self.name).await?.unwrap_or_default();
        let text = object.data.get_or_insert_default().entry(KEY.into()).or_default();
        let before = if text.is_empty() { Totals::default() } else { serde_json::from_str(text)? };
        let mut totals = before.clone();
        for (uid, (labels, spent)) in &unsaved {
            totals.add(uid, labels.clone(), *spent);
        }
        let is_gone = |uid: &str| live.as_ref().is_some_and(|live| !live.contains(uid));
        totals.forget_campaigns(|uid| is_gone(uid) && !unsaved.contains_key(uid));
        if totals != before {
            *text = serde_json::to_string(&totals)?;
            let params = Default::default();
            match object.metadata.name.replace(self.name.clone()) {
                Some(_) => self.config_maps.replace(&self.name, &params, &object).await?,
                None => self.config_maps.create(&params, &object).await?,
            };
        }
        lock(&self.unsaved).retain(|uid, now| unsaved.get(uid) != Some(now));
        *lock(&self.saved) = Some(totals);
        Ok(())
    }
}

fn lock<T>(value: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    value.lock().expect("nothing panics while it holds the totals")
}
