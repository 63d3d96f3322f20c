//! Reads worker pods and their Jobs, and stops them.

use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::{Container, ContainerStateTerminated, Pod, PodSpec};
use kube::ResourceExt;
use thinkcap_tests::Sandbox;

/// Selects the pods and Jobs that can sample.
pub const SAMPLING: &str = "thinkcap.dev/stage in (probe, scout, estimate, target)";

pub fn pod_spec(job: &Job) -> &PodSpec {
    job.spec.as_ref().and_then(|spec| spec.template.spec.as_ref()).unwrap()
}

/// A container's limit of GPUs.
pub fn gpus(container: &Container) -> u32 {
    let limits = container.resources.as_ref().and_then(|resources| resources.limits.as_ref());
    limits.and_then(|limits| limits.get("nvidia.com/gpu")).map_or(0, |gpus| gpus.0.parse().unwrap())
}

/// The GPUs that each pod of a Job holds.
pub fn job_gpus(job: &Job) -> u32 {
    let spec = pod_spec(job);
    spec.containers.iter().chain(spec.init_containers.iter().flatten()).map(gpus).sum()
}

/// How a pod's worker ended, if it has.
pub fn ending(pod: &Pod) -> Option<ContainerStateTerminated> {
    pod.status.as_ref()?.container_statuses.as_ref()?.first()?.state.clone()?.terminated
}

/// The message of a worker that ended in an error.
pub async fn failure(sandbox: &Sandbox) -> Option<String> {
    let pods = sandbox.pods("thinkcap.dev/campaign").await;
    pods.iter().filter_map(ending).find(|ending| ending.exit_code != 0)?.message
}

/// A running pod's metrics, fetched through the API server.
pub async fn scrape(sandbox: &Sandbox, pod: &Pod) -> Option<String> {
    let mut ports = pod.spec.as_ref()?.containers[0].ports.iter().flatten();
    let port = ports.find(|port| port.name.as_deref() == Some("metrics"))?.container_port;
    let (namespace, pod) = (&sandbox.namespace, pod.name_any());
    let url = format!("/api/v1/namespaces/{namespace}/pods/{pod}:{port}/proxy/metrics");
    let request = axum::http::Request::get(url).body(Vec::new()).unwrap();
    // The client would retry a pod that does not listen for minutes.
    let reply = sandbox.client.request_text(request);
    tokio::time::timeout(std::time::Duration::from_secs(2), reply).await.ok()?.ok()
}

/// The thinking tokens that a running worker says that it has sampled.
pub async fn thinking_tokens(sandbox: &Sandbox, pod: &Pod) -> Option<u64> {
    let metrics = scrape(sandbox, pod).await?;
    let series = metrics.lines().find(|l| l.starts_with("thinkcap_worker_thinking_tokens_total"));
    series?.rsplit(' ').next()?.parse().ok()
}

/// Sends SIGKILL to a pod's main container, and says whether it was still there.
pub async fn kill(sandbox: &Sandbox, pod: &Pod) -> bool {
    signal(sandbox, pod, "SIGKILL").await
}

/// The same with any signal.
pub async fn signal(sandbox: &Sandbox, pod: &Pod, signal: &str) -> bool {
    let status = &pod.status.as_ref().unwrap().container_statuses.as_ref().unwrap()[0];
    let id = status.container_id.as_ref().unwrap().trim_start_matches("containerd://");
    let kill = ["--namespace", "k8s.io", "tasks", "kill", "--signal", signal, id];
    sandbox.on_node("ctr").args(kill).outcome().await.code == Some(0)
}
