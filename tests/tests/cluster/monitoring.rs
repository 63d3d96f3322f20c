//! A real Prometheus, with the chart's monitors, alerts and dashboard.

use std::path::Path;

use itertools::Itertools;
use serde_json::{Value, json};
use thinkcap_crds::condition::DECIDED;
use thinkcap_tests::{Lack, Run, Sandbox, eventually, merged, repo, skip, tool};
use tokio::process::Child;

use crate::interruptions::{sampling_worker, slow};
use crate::pods::scrape;
use crate::records::{only, staged};

const PROMETHEUS: &str = "127.0.0.1:9090";

/// One of the chart's monitoring objects, as the sandbox's release would have it.
async fn rendered(sandbox: &Sandbox, template: &str) -> Value {
    let parts = ["serviceMonitor", "podMonitor", "prometheusRule", "dashboard"];
    let render = sandbox.helm(&["template", &sandbox.namespace, "charts/thinkcap"]);
    let render = render.args(parts.map(|part| format!("--set=monitoring.{part}.enabled=true")));
    let render = render.arg(format!("--set=namespaces={{{}}}", sandbox.namespace));
    let render = render.arg(format!("--show-only=templates/monitoring/{template}.yaml"));
    serde_saphyr::from_str(&render.ok().await).unwrap()
}

/// The scrape job that the Prometheus Operator makes of a ServiceMonitor or a PodMonitor.
fn scrape_job(monitor: &Value, kubeconfig: &Path) -> Value {
    let spec = &monitor["spec"];
    let (role, owner, endpoint, port) = match monitor["kind"].as_str().unwrap() {
        "ServiceMonitor" => ("endpoints", "service", &spec["endpoints"][0], "endpoint"),
        _ => ("pod", "pod", &spec["podMetricsEndpoints"][0], "pod_container"),
    };
    let meta = |name: &str| format!("__meta_kubernetes_{}", name.replace(['.', '/', '-'], "_"));
    let keep = |name: String, value: &Value| json!({"action": "keep", "source_labels": [meta(&name)], "regex": value});
    let mut rules = vec![keep(format!("{port}_port_name"), &endpoint["port"])];
    for (key, value) in spec["selector"]["matchLabels"].as_object().into_iter().flatten() {
        rules.push(keep(format!("{owner}_label_{key}"), value));
    }
    for exists in spec["selector"]["matchExpressions"].as_array().into_iter().flatten() {
        let key = exists["key"].as_str().unwrap();
        rules.push(keep(format!("{owner}_labelpresent_{key}"), &json!("true")));
    }
    for (source, target) in [("namespace", "namespace"), ("pod_name", "pod")] {
        rules.push(json!({"source_labels": [meta(source)], "target_label": target}));
    }
    let own = json!([monitor["metadata"]["namespace"]]);
    let names = spec.pointer("/namespaceSelector/matchNames").unwrap_or(&own);
    json!({
        "job_name": role,
        "honor_labels": endpoint["honorLabels"] == true,
        "kubernetes_sd_configs": [{"role": role, "kubeconfig_file": kubeconfig, "namespaces": {"names": names}}],
        "relabel_configs": rules,
    })
}

async fn start_prometheus(sandbox: &Sandbox, dir: &Path) -> Child {
    let mut jobs = Vec::new();
    for monitor in ["service-monitor", "pod-monitor"] {
        jobs.push(scrape_job(&rendered(sandbox, monitor).await, sandbox.kubeconfig()));
    }
    let rules = rendered(sandbox, "prometheus-rule").await;
    let global = json!({"scrape_interval": "1s", "evaluation_interval": "1s"});
    let config = json!({"global": global, "rule_files": ["rules.yaml"], "scrape_configs": jobs});
    std::fs::write(dir.join("rules.yaml"), rules["spec"].to_string()).unwrap();
    std::fs::write(dir.join("config.yaml"), config.to_string()).unwrap();
    tool("promtool").args(["check", "rules"]).arg(dir.join("rules.yaml")).ok().await;
    let server = tool("prometheus").arg("--config.file").arg(dir.join("config.yaml"));
    server.arg("--storage.tsdb.path").arg(dir).args(["--web.listen-address", PROMETHEUS]).spawn()
}

/// The values of a query, with the dashboard's variables filled in for these campaigns.
async fn query(expression: &str, campaigns: &str) -> Vec<f64> {
    let expression = expression.replace("$namespace", ".+").replace("$campaign", campaigns);
    let query = tool("promtool").args(["query", "-o", "json", "instant"]);
    let query = query.arg(format!("http://{PROMETHEUS}"));
    let expression = expression.replace("$__rate_interval", "1m").replace("$__range", "1h");
    let reply = query.arg(expression).outcome().await.stdout;
    let series: Vec<Value> = serde_json::from_str(&reply).unwrap_or_default();
    let values = series.iter().map(|one| one["value"][1].as_str().unwrap().parse().unwrap());
    values.filter(|value: &f64| value.is_finite()).collect()
}

#[tokio::test]
async fn every_dashboard_query_has_data_and_spend_and_cap_hits_equal_the_status() {
    let Some(sandbox) = Sandbox::open_on_node("monitoring").await else { return };
    let dir = tempfile::tempdir().unwrap();
    let _prometheus = start_prometheus(&sandbox, dir.path()).await;
    sandbox.install(json!({"operator": {"replicas": 2}})).await;
    let config_map = rendered(&sandbox, "dashboard").await;
    let dashboard: Value =
        serde_json::from_str(config_map["data"]["thinkcap.json"].as_str().unwrap()).unwrap();
    let panels = dashboard["panels"].as_array().unwrap();
    let targets = panels.iter().filter_map(|panel| panel["targets"].as_array()).flatten();
    let queries = targets.map(|target| target["expr"].as_str().unwrap()).collect_vec();
    assert_eq!([&panels[1]["title"], &panels[2]["title"]], ["GPU-hours", "Cap hits"]);
    let (gpu_hours, cap_hits) = (queries[0], queries[1]);

    let spec = json!({"benchmarks": only("hungry", 1), "execution": {"maxGpuHours": 5}});
    sandbox.apply(&staged("done", spec)).await;
    let status = sandbox.wait_for("done", DECIDED).await;
    // Its first worker is still at work when Prometheus has found it.
    let endless = json!({"spec": {"benchmarks": only("hungry", 512), "seed": 1}});
    sandbox.apply(&merged(slow("endless"), endless)).await;
    let (worker, _) = sampling_worker(&sandbox, "thinkcap.dev/campaign=endless").await;
    for expression in &queries {
        eventually(expression, async || query(expression, ".+").await.pop()).await;
    }

    let hits =
        status.cells.iter().filter_map(|cell| Some(cell.responses? as f64 * cell.cap_hit_rate?));
    assert_eq!(query(cap_hits, "done").await, [hits.map(f64::round).sum::<f64>()]);
    assert!((query(gpu_hours, "done").await[0] - status.usage.gpu_hours).abs() < 1e-9);
    let advice = status.findings.decisions.iter().map(|decision| decision.advice.unwrap().call);
    for (call, targets) in advice.map(|call| format!("{call:?}")).counts() {
        let series = format!(r#"sum(thinkcap_advice{{campaign="done", call="{call}"}})"#);
        assert_eq!(query(&series, "").await, [targets as f64]);
    }
    let both = "count(thinkcap_operator_leader) == 2";
    eventually("both replicas", async || query(both, "").await.pop()).await;
    assert_eq!(query("count(thinkcap_campaign_gpu_seconds)", "").await, [2.0], "one for each");
    let early = query(gpu_hours, "endless").await[0];
    let grown = async || query(gpu_hours, "endless").await.pop().filter(|&now| now > early);
    eventually("GPU-hours to grow while a pod runs", grown).await;
    assert_eq!(query(r#"ALERTS{alertstate="firing"}"#, "").await, [0.0; 0]);

    let operators = sandbox.running_pods("app.kubernetes.io/component=operator").await;
    for pod in operators.iter().chain([&worker]) {
        let metrics = eventually("a scrape", async || scrape(&sandbox, pod).await).await;
        tool("promtool").args(["check", "metrics"]).input(metrics).ok().await;
        let logs = ["logs", pod.metadata.name.as_deref().unwrap()];
        for line in sandbox.kubectl(&logs).ok().await.lines() {
            assert!(serde_json::from_str::<Value>(line).is_ok(), "not structured: {line}");
        }
    }

    sandbox.kubectl(&["delete", "budgetcampaign", "endless"]).ok().await;
    let gone = async || query(r#"{campaign="endless"}"#, "").await.is_empty().then_some(());
    eventually("a deleted campaign's series to go", gone).await;
}

#[tokio::test]
async fn each_alert_fires_when_it_should_and_only_then() {
    Run::new("make").arg("cluster-tools").ok().await;
    if !repo("target/cluster-tools/promtool").exists() {
        return skip(Lack::Cluster, "it needs Debian's promtool");
    }
    tool("promtool").args(["test", "rules", "tests/monitoring/alerts.yaml"]).ok().await;
}
