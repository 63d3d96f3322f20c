//! The operator at scale, against a real API server. `make bench-operator` runs it.
//!
//! `JOBS` sets how many Jobs end, and `RATE` how many a second.

mod node;
mod operator;

use std::time::{Duration, Instant};

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use k8s_openapi::api::core::v1::{ConfigMap, Pod, ServiceAccount};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::api::{Patch, PostParams};
use kube::{Api, Client, ResourceExt};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use thinkcap_crds::{BudgetCampaign, Budgets, definition};
use thinkcap_tests::{Pretend, eventually, grid, merged};

use crate::node::Node;
use crate::operator::Operator;

const CAMPAIGNS: usize = 100;
const STRANGERS: usize = 3000;
const IDLE: Duration = Duration::from_secs(20);

fn setting(name: &str, usual: u32) -> u32 {
    std::env::var(name).map_or(usual, |value| value.parse().expect("a whole number"))
}

fn workers() -> Pretend {
    Pretend::new(30, 4)
}

async fn create<K>(api: &Api<K>, object: Value) -> Result<K>
where
    K: Clone + std::fmt::Debug + Serialize + DeserializeOwned,
{
    Ok(api.create(&PostParams::default(), &serde_json::from_value(object)?).await?)
}

/// The study's grid, suspended, at every stage from unprepared to the last target but one.
async fn add_campaigns(client: &Client) -> Result<Vec<BudgetCampaign>> {
    let names = |kind: &str, count| (0..count).map(|i| format!("{kind}-{i}")).collect::<Vec<_>>();
    let Budgets { probe, targets, .. } = Budgets::default();
    let spec = grid(&names("model", 3), &names("benchmark", 4), &probe, &targets);
    let spec = merged(spec, json!({"execution": {"suspend": true}}));
    let api = Api::default_namespaced(client.clone());
    let mut campaigns = Vec::new();
    for index in 0..CAMPAIGNS {
        let campaign =
            BudgetCampaign::new(&format!("c{index}"), serde_json::from_value(spec.clone())?);
        let stored = eventually("the CRD", async || create(&api, json!(campaign)).await.ok()).await;
        workers().run_ahead(client, &stored, index % 10).await;
        campaigns.push(stored);
    }
    Ok(campaigns)
}

async fn add_strangers(client: &Client) -> Result<()> {
    let pods = &Api::<Pod>::default_namespaced(client.clone());
    let config_maps = &Api::<ConfigMap>::default_namespaced(client.clone());
    let add = async |index| {
        let (metadata, filler) = (json!({"name": format!("other-{index}")}), "x".repeat(10_000));
        let containers = json!([{"name": "other", "image": "other", "args": [&filler[..2000]]}]);
        create(pods, json!({"metadata": metadata, "spec": {"containers": containers}})).await?;
        create(config_maps, json!({"metadata": metadata, "data": {"filler": filler}}))
            .await
            .map(drop)
    };
    stream::iter(0..STRANGERS).map(add).buffer_unordered(8).try_collect().await
}

fn row(what: &str, figure: impl std::fmt::Display) {
    println!("| {what} | {figure} |");
}

fn milliseconds(seconds: f64) -> String {
    format!("{:.0} ms", seconds * 1e3)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let (jobs, rate) = (setting("JOBS", 600), setting("RATE", 5));
    let client = Client::try_default().await?;
    create(&Api::<CustomResourceDefinition>::all(client.clone()), definition()).await?;
    let account = json!({"metadata": {"name": "default"}});
    create(&Api::<ServiceAccount>::default_namespaced(client.clone()), account).await?;
    let campaigns = add_campaigns(&client).await?;
    println!("| Figure | Measured |\n|---|---|");

    let operator = Operator::start(CAMPAIGNS).await?;
    let quiet = operator.quiet().await?;
    tokio::time::sleep(IDLE).await;
    let writes = operator.figure("thinkcap_api_writes_total").await? - quiet;
    row(&format!("Writes in {} idle seconds", IDLE.as_secs()), writes);
    let alone = operator.megabytes("VmRSS")?;
    add_strangers(&client).await?;
    let beside = format!("{alone:.1} MB, then {:.1} MB", operator.megabytes("VmRSS")?);
    row(
        &format!("Memory before and after {STRANGERS} unrelated Pods and as many ConfigMaps"),
        beside,
    );

    let node = Node::start(&client, &campaigns);
    let api = Api::<BudgetCampaign>::default_namespaced(client.clone());
    for campaign in &campaigns {
        let resume = Patch::Merge(json!({"spec": {"execution": {"suspend": false}}}));
        api.patch(&campaign.name_any(), &Default::default(), &resume).await?;
    }
    row("Jobs running at once", node.filled().await);

    let (before, start) = (operator.costs().await?, Instant::now());
    let waits = node.end_jobs(jobs, rate).await?;
    let costs = operator.costs().await?.since(&before);
    let seconds = start.elapsed().as_secs_f64();
    let at = |share: f64| milliseconds(waits[((waits.len() - 1) as f64 * share).ceil() as usize]);
    row("Jobs that ended, a second", format!("{:.1}", f64::from(jobs) / seconds));
    let what =
        format!("From a Job's end to the next Job, {} times: median, p99, most", waits.len());
    row(&what, [0.5, 0.99, 1.0].map(at).join(", "));
    let mean = milliseconds(waits.iter().sum::<f64>() / waits.len() as f64);
    let served = milliseconds(costs.state_and_job());
    row(
        "Its mean, and the API server's time for the two writes in it",
        format!("{mean}, {served}"),
    );
    let cores = [costs.operator_cpu, costs.server_cpu].map(|cpu| format!("{:.2}", cpu / seconds));
    row("Cores used by the operator, and by the API server with etcd", cores.join(", "));
    row("Reconciles that failed", operator.figure("thinkcap_reconcile_errors_total").await?);
    row("Peak memory", format!("{:.1} MB", operator.megabytes("VmHWM")?));

    operator.stop().await?;
    let restarted = Operator::start(CAMPAIGNS).await?;
    tokio::time::sleep(Duration::from_secs(5)).await;
    row("Peak memory after a restart", format!("{:.1} MB", restarted.megabytes("VmHWM")?));
    restarted.stop().await
}
