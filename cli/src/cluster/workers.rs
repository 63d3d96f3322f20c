//! The live counts of a campaign's workers, read from their metrics through the API server.

use std::time::Duration;

use futures::{StreamExt, stream};
use k8s_openapi::api::core::v1::Pod;
use kube::api::ListParams;
use kube::{Api, Resource, ResourceExt};
use thinkcap_campaign::Counts;
use thinkcap_crds::metadata;

use super::Remote;

/// As many as a screen can show.
const MOST_PODS: u32 = 16;
const PATIENCE: Duration = Duration::from_secs(3);

pub struct Worker {
    pub pod: String,
    pub title: String,
    pub counts: Counts,
}

impl Remote {
    /// Leaves out pods that do not answer, and all of them for a user who may not ask.
    pub async fn workers(&self) -> Vec<Worker> {
        let labels = format!("{}={},{}", metadata::CAMPAIGN, self.name(), metadata::BUDGET);
        let running =
            ListParams::default().labels(&labels).fields("status.phase=Running").limit(MOST_PODS);
        let pods = Api::<Pod>::default_namespaced(self.client.clone()).list(&running).await;
        let workers = stream::iter(pods.into_iter().flatten()).map(|pod| self.worker_in(pod));
        workers.buffered(MOST_PODS as usize).filter_map(std::future::ready).collect().await
    }

    async fn worker_in(&self, pod: Pod) -> Option<Worker> {
        let mut ports =
            pod.spec.iter().flat_map(|spec| &spec.containers).flat_map(|c| &c.ports).flatten();
        let port = ports.find(|port| port.name.as_deref() == Some("metrics"))?.container_port;
        let pods = kube::core::Request::new(Pod::url_path(&(), pod.namespace().as_deref()));
        let request =
            pods.get_subresource("proxy/metrics", &format!("{}:{port}", pod.name_any())).ok()?;
        let page =
            tokio::time::timeout(PATIENCE, self.client.request_text(request)).await.ok()?.ok()?;
        let label = |key| pod.labels().get(key).map_or("", String::as_str);
        let [stage, model, benchmark, budget] =
            [metadata::STAGE, metadata::MODEL, metadata::BENCHMARK, metadata::BUDGET].map(label);
        let title = format!("{stage} {model} on {benchmark} at {budget}");
        Some(Worker { pod: pod.name_any(), title, counts: counts(&page)? })
    }
}

fn counts(page: &str) -> Option<Counts> {
    let value = |name: &str| {
        let series = format!("thinkcap_worker_{name}{{");
        page.lines().find(|line| line.starts_with(&series))?.rsplit(' ').next()?.parse::<u64>().ok()
    };
    let (thinking_tokens, answer_tokens) =
        (value("thinking_tokens_total")?, value("answer_tokens_total")?);
    Some(Counts {
        loaded: thinking_tokens + answer_tokens > 0,
        traces: value("traces")?,
        traces_done: value("traces_done")?,
        thinking_tokens,
        answer_tokens,
        ..Counts::default()
    })
}
