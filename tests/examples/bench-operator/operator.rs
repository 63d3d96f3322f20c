//! The operator's process, and what can be measured of it from outside.

use std::fs;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use thinkcap_tests::{Run, binary, eventually, repo};
use tokio::process::Child;

const ADDRESS: &str = "127.0.0.1:18080";

pub struct Operator {
    child: Child,
    pid: u32,
}

/// Running totals.
pub struct Costs {
    pub operator_cpu: f64,
    pub server_cpu: f64,
    /// The seconds and the count of requests for ConfigMaps, and then for Jobs.
    requests: [f64; 4],
}

impl Costs {
    pub fn since(&self, before: &Self) -> Self {
        Self {
            operator_cpu: self.operator_cpu - before.operator_cpu,
            server_cpu: self.server_cpu - before.server_cpu,
            requests: std::array::from_fn(|i| self.requests[i] - before.requests[i]),
        }
    }

    /// The mean seconds of a write of the state plus those of the creation of a Job.
    pub fn state_and_job(&self) -> f64 {
        self.requests.chunks(2).map(|kind| kind[0] / kind[1]).sum()
    }
}

async fn scrape() -> Result<String> {
    let client = reqwest::Client::builder().no_proxy().build()?;
    Ok(client.get(format!("http://{ADDRESS}/metrics")).send().await?.text().await?)
}

fn figure(metrics: &str, series: &str) -> Result<f64> {
    let value = metrics.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' '));
    Ok(value.with_context(|| format!("no series {series}"))?.parse()?)
}

fn cpu_seconds(stat: &str) -> f64 {
    let ticks = stat.split(' ').skip(13).take(2).map(|field| field.parse::<f64>().unwrap_or(0.0));
    ticks.sum::<f64>() / 100.0
}

impl Operator {
    /// Starts it with the chart's values, and waits until it reports on so many campaigns.
    pub async fn start(campaigns: usize) -> Result<Self> {
        let values: Value =
            serde_saphyr::from_str(&fs::read_to_string(repo("charts/thinkcap/values.yaml"))?)?;
        let history = &values["operator"]["jobHistory"];
        let settings = json!({"worker": values["worker"], "engines": values["engines"], "jobHistory": history});
        let file = repo("target/bench-operator.json");
        fs::write(&file, settings.to_string())?;
        let run = binary("thinkcap-operator").env("KUBECONFIG", std::env::var("KUBECONFIG")?);
        let child = run
            .args(["run", "--identity=bench", "--listen", ADDRESS, "--settings"])
            .arg(file)
            .spawn();
        eventually("the operator to report on every campaign", async || {
            let metrics = scrape().await.ok()?;
            (metrics.matches("\nthinkcap_campaign_gpu_seconds{").count() == campaigns).then_some(())
        })
        .await;
        Ok(Self { pid: child.id().context("the operator runs")?, child })
    }

    pub async fn stop(mut self) -> Result<()> {
        Ok(self.child.kill().await?)
    }

    pub async fn figure(&self, series: &str) -> Result<f64> {
        figure(&scrape().await?, series)
    }

    /// Waits until it has caught up, and gives its count of writes.
    pub async fn quiet(&self) -> Result<f64> {
        let mut last = f64::NAN;
        loop {
            let writes = self.figure("thinkcap_api_writes_total").await?;
            if std::mem::replace(&mut last, writes) == writes {
                return Ok(writes);
            }
            tokio::time::sleep(Duration::from_secs(2)).await;
        }
    }

    /// A field of its memory, such as `VmRSS`.
    pub fn megabytes(&self, field: &str) -> Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.pid))?;
        let line =
            status.lines().find_map(|line| line.strip_prefix(field)).context("no such field")?;
        Ok(line.trim_matches(|c: char| !c.is_ascii_digit()).parse::<f64>()? * 1024.0 / 1e6)
    }

    pub async fn costs(&self) -> Result<Costs> {
        let metrics = scrape().await?;
        let series = |part, kind| {
            figure(
                &metrics,
                &format!("thinkcap_api_request_duration_seconds_{part}{{kind=\"{kind}\"}}"),
            )
        };
        let stat = |pid: &str| fs::read_to_string(format!("/proc/{pid}/stat"));
        let node = std::env::var("CLUSTER_PID")?;
        let servers = Run::new("pgrep").args(["--parent", &node, "etcd|kube-apiserver"]).ok().await;
        Ok(Costs {
            operator_cpu: cpu_seconds(&stat(&self.pid.to_string())?),
            server_cpu: servers.lines().flat_map(stat).map(|stat| cpu_seconds(&stat)).sum(),
            requests: [
                series("sum", "ConfigMap")?,
                series("count", "ConfigMap")?,
                series("sum", "Job")?,
                series("count", "Job")?,
            ],
        })
    }
}
