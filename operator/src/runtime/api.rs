//! The requests of a reconcile.

use std::time::Duration;

use anyhow::{Context as _, Result};
use jiff::Timestamp;
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::{ConfigMap, Event, EventSource, ObjectReference, Pod};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time};
use kube::api::{DeleteParams, ListParams, Patch, PostParams, Preconditions};
use kube::core::{Request, Status};
use kube::{Api, Client, Resource};
use serde::Serialize;
use serde_json::json;
use thinkcap_campaign::{Freeze, ModelSize, Task};
use thinkcap_crds::{BudgetCampaign, CampaignStatus, metadata};

use super::Context;
use super::cache::{Key, ours};
use crate::decide::{NewEvent, StateWrite};
use crate::job::{JobBuilder, owned_by};
use crate::names;
use crate::observe::{Objects, Observed, Owner, RawCampaign};

const TIMEOUT: Duration = Duration::from_secs(30);
const NOTE_BYTES: usize = 1024;

/// The API server's answer, if it gave one.
pub fn answer(error: &anyhow::Error) -> Option<&Status> {
    match error.downcast_ref()? {
        kube::Error::Api(status) => Some(status),
        _ => None,
    }
}

/// Takes our finalizer off a pod, and leaves any other.
pub async fn release(client: &Client, namespace: &str, pod: &str) -> kube::Result<()> {
    let patch = json!({"metadata": {"$deleteFromPrimitiveList/finalizers": [names::FINALIZER]}});
    let pods = Api::<Pod>::namespaced(client.clone(), namespace);
    match pods.patch_metadata(pod, &Default::default(), &Patch::Strategic(patch)).await {
        Err(kube::Error::Api(status)) if status.is_not_found() => Ok(()),
        patched => patched.map(drop),
    }
}

/// The API server, for one campaign.
pub struct Requests<'a> {
    pub context: &'a Context,
    pub campaign: &'a Key,
}

impl Requests<'_> {
    /// Reads past the cache. Pods are read after Jobs, so a Job that has ended shows all of its.
    pub async fn look(&self, cached: &Objects) -> Result<Objects> {
        let mut objects = Objects { events: cached.events.clone(), ..Objects::default() };
        self.get::<RawCampaign>(&self.campaign.1, &mut objects).await?;
        if let Some(prefix) = objects.owner().map(|owner| owner.prefix.clone()) {
            self.get::<ConfigMap>(&prefix.state(), &mut objects).await?;
            self.get::<ConfigMap>(&prefix.freeze(), &mut objects).await?;
        }
        self.list::<Job>(&mut objects).await?;
        self.list::<Pod>(&mut objects).await?;
        Ok(objects)
    }

    pub async fn write_state(&self, owner: &Owner, write: &StateWrite) -> Result<()> {
        let name = owner.prefix.state();
        let mut object = write.state.config_map(owner)?;
        object.metadata.resource_version = write.over.clone();
        if write.over.is_none() {
            return self.create(&object).await;
        }
        let body = serde_json::to_vec(&object)?;
        let request = self.url::<ConfigMap>().replace(&name, &PostParams::default(), body)?;
        self.write::<ConfigMap, _>(self.context.client.request_text(request)).await
    }

    pub async fn create_freeze(&self, owner: &Owner, freeze: &Freeze, at: Timestamp) -> Result<()> {
        let document = String::from_utf8(freeze.bytes().to_vec())?;
        let data = [(metadata::FREEZE_KEY, document), (metadata::FROZEN_AT_KEY, at.to_string())];
        self.create(&ConfigMap {
            metadata: ObjectMeta {
                annotations: Some([(names::SHA256.to_owned(), freeze.sha256().to_owned())].into()),
                ..owned_by(owner, owner.prefix.freeze())
            },
            data: Some(data.map(|(key, value)| (key.to_owned(), value)).into()),
            immutable: Some(true),
            ..ConfigMap::default()
        })
        .await
    }

    pub async fn create_job(
        &self,
        owner: &Owner,
        task: &Task,
        serial: u64,
        size: Option<ModelSize>,
        deadline: Option<i64>,
    ) -> Result<()> {
        let spec = owner.spec.as_ref().ok().context("the spec cannot be read")?;
        self.create(
            &JobBuilder { owner, spec, settings: &self.context.settings, task, size }
                .job(serial, deadline)?,
        )
        .await
    }

    pub async fn write_status(&self, owner: &Owner, status: &CampaignStatus) -> Result<()> {
        let body = serde_json::to_vec(&json!({
            "apiVersion": BudgetCampaign::api_version(&()),
            "kind": BudgetCampaign::kind(&()),
            "metadata": {"name": owner.name, "uid": owner.uid, "resourceVersion": owner.version},
            "status": status,
        }))?;
        let url = self.url::<RawCampaign>();
        let request =
            url.replace_subresource("status", &owner.name, &PostParams::default(), body)?;
        self.write::<RawCampaign, _>(self.context.client.request_text(request)).await
    }

    /// Deletes exactly this object, and then what it owns.
    pub async fn delete<K: Observed>(&self, name: &str, uid: &str) -> Result<()> {
        let exactly = Preconditions { uid: Some(uid.to_owned()), resource_version: None };
        let params = DeleteParams::background().preconditions(exactly);
        self.write::<K, _>(self.context.client.request_text(self.url::<K>().delete(name, &params)?))
            .await
    }

    /// The condition goes first, so that the Job does not take the pod's end for an interruption.
    pub async fn give_up(&self, pod: &str) -> Result<()> {
        let (pods, params) = (self.api::<Pod>(), Default::default());
        let dead =
            json!({"status": {"conditions": [{"type": names::SERVER_DEAD, "status": "True"}]}});
        self.write::<Pod, _>(pods.patch_status(pod, &params, &Patch::Strategic(dead))).await?;
        let overdue = json!({"spec": {"activeDeadlineSeconds": 1}});
        self.write::<Pod, _>(pods.patch(pod, &params, &Patch::Strategic(overdue))).await
    }

    pub async fn release(&self, pod: &str) -> Result<()> {
        self.write::<Pod, _>(release(&self.context.client, &self.campaign.0, pod)).await
    }

    pub async fn announce(&self, owner: &Owner, event: &NewEvent, now: Time) -> Result<()> {
        let NewEvent { warning, reason, message, .. } = event;
        self.create(&Event {
            metadata: ObjectMeta {
                generate_name: Some(format!("{}-", owner.name)),
                ..ObjectMeta::default()
            },
            involved_object: ObjectReference {
                api_version: Some(BudgetCampaign::api_version(&()).into()),
                kind: Some(BudgetCampaign::kind(&()).into()),
                namespace: Some(owner.namespace.clone()),
                name: Some(owner.name.clone()),
                uid: Some(owner.uid.clone()),
                ..ObjectReference::default()
            },
            type_: Some(if *warning { "Warning" } else { "Normal" }.into()),
            reason: Some(reason.clone()),
            message: Some(message[..message.floor_char_boundary(NOTE_BYTES)].to_owned()),
            source: Some(EventSource { component: Some("thinkcap-operator".into()), host: None }),
            reporting_instance: Some(self.context.identity.clone()),
            count: Some(1),
            first_timestamp: Some(now.clone()),
            last_timestamp: Some(now),
            ..Event::default()
        })
        .await
    }

    fn url<K: Observed>(&self) -> Request {
        Request::new(K::url_path(&(), Some(&self.campaign.0)))
    }

    fn api<K: Observed>(&self) -> Api<K> {
        Api::namespaced(self.context.client.clone(), &self.campaign.0)
    }

    async fn get<K: Observed>(&self, name: &str, objects: &mut Objects) -> Result<()> {
        let found = self.timed::<K, _>(self.api::<K>().get_opt(name)).await?;
        found.into_iter().for_each(|object| objects.insert(object));
        Ok(())
    }

    async fn list<K: Observed>(&self, objects: &mut Objects) -> Result<()> {
        let params = ListParams::default().labels(&format!("{}={}", ours(), self.campaign.1));
        let found = self.timed::<K, _>(self.api::<K>().list(&params)).await?;
        found.into_iter().for_each(|object| objects.insert(object));
        Ok(())
    }

    async fn create<K: Observed + Serialize>(&self, object: &K) -> Result<()> {
        let request =
            self.url::<K>().create(&PostParams::default(), serde_json::to_vec(object)?)?;
        self.write::<K, _>(self.context.client.request_text(request)).await
    }

    async fn write<K: Observed, T>(
        &self,
        request: impl Future<Output = kube::Result<T>>,
    ) -> Result<()> {
        self.context.metrics.writes.inc();
        self.timed::<K, _>(request).await.map(drop)
    }

    async fn timed<K: Observed, T>(
        &self,
        request: impl Future<Output = kube::Result<T>>,
    ) -> Result<T> {
        let _timer =
            self.context.metrics.request_seconds.with_label_values(&[K::kind(&())]).start_timer();
        Ok(tokio::time::timeout(TIMEOUT, request).await.context("the API server is silent")??)
    }
}
