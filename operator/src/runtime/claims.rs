//! Gives each namespace one release. Two would differ in their settings, and undo each other's Jobs.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use kube::{Api, Client};
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout};

use super::api::answer;

/// The Lease in each namespace that has campaigns.
const NAME: &str = "thinkcap-campaigns";
pub const RENEWAL: Duration = Duration::from_secs(10);
const EXPIRY: SignedDuration = SignedDuration::from_secs(40);

/// When a namespace's Lease was last read, and whether it was ours.
type Known = Option<(Instant, bool)>;

pub struct Claims {
    client: Client,
    /// The same for all replicas of a release.
    release: String,
    namespaces: Mutex<BTreeMap<String, Arc<Mutex<Known>>>>,
}

impl Claims {
    pub fn new(client: Client, release: String) -> Self {
        Self { client, release, namespaces: Mutex::default() }
    }

    /// Whether this release runs a namespace's campaigns. Asking often keeps it so.
    pub async fn hold(&self, namespace: &str) -> bool {
        let known = self.namespaces.lock().await.entry(namespace.to_owned()).or_default().clone();
        let mut known = known.lock().await;
        if let Some((_, is_ours)) = known.filter(|(at, _)| at.elapsed() < RENEWAL) {
            return is_ours;
        }
        let was_ours = known.map(|(_, is_ours)| is_ours);
        let is_ours = match timeout(RENEWAL, self.claim(namespace)).await {
            Ok(Ok(None)) => true,
            Ok(Ok(Some(holder))) => {
                if was_ours != Some(false) {
                    tracing::warn!(namespace, holder, "another release runs these campaigns");
                }
                false
            }
            // The Lease only prevents waste, so campaigns do not wait for one that cannot be written.
            _ => was_ours.unwrap_or(true),
        };
        *known = Some((Instant::now(), is_ours));
        is_ours
    }

    /// Takes or renews the Lease, or else names its holder.
    async fn claim(&self, namespace: &str) -> Result<Option<String>> {
        loop {
            match self.try_claim(namespace).await {
                Err(error) if answer(&error).is_some_and(|status| status.code == 409) => {}
                outcome => return outcome,
            }
        }
    }

    async fn try_claim(&self, namespace: &str) -> Result<Option<String>> {
        let (leases, now) = (Api::namespaced(self.client.clone(), namespace), Timestamp::now());
        let mut lease: Lease = leases.get_opt(NAME).await?.unwrap_or_default();
        let LeaseSpec { holder_identity, renew_time, .. } = lease.spec.unwrap_or_default();
        let is_live = renew_time.is_some_and(|at| now.duration_since(at.0) < EXPIRY);
        if let Some(other) = holder_identity.filter(|holder| is_live && *holder != self.release) {
            return Ok(Some(other));
        }
        lease.spec = Some(LeaseSpec {
            holder_identity: Some(self.release.clone()),
            renew_time: Some(MicroTime(now)),
            lease_duration_seconds: Some(EXPIRY.as_secs() as i32),
            ..LeaseSpec::default()
        });
        match lease.metadata.name.replace(NAME.into()) {
            Some(_) => leases.replace(NAME, &Default::default(), &lease).await?,
            None => leases.create(&Default::default(), &lease).await?,
        };
        Ok(None)
    }
}
