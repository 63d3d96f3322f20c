//! Installs the chart.

use serde_json::{Value, json};

use crate::cluster::Cluster;
use crate::{Run, Sandbox, eventually, merged, tool};

const CHART: &str = "charts/thinkcap";

/// The releases of all tests share one CRD, so none of them owns it.
pub(crate) async fn apply_crd(cluster: &Cluster) {
    let crd = tool("helm").args(["template", CHART, "--show-only", "templates/crd.yaml"]);
    let apply = ["apply", "--server-side", "--force-conflicts", "-f", "-"];
    cluster.kubectl().args(apply).input(crd.ok().await).ok().await;
    let wait = ["wait", "--for=condition=Established", "crd/budgetcampaigns.thinkcap.dev"];
    // `kubectl wait` fails at once on a CRD that has no conditions yet.
    let established =
        async || cluster.kubectl().args(wait).outcome().await.code.filter(|&c| c == 0);
    eventually("the CRD to be established", established).await;
}

impl Sandbox {
    /// `helm`, in this namespace.
    pub fn helm(&self, args: &[&str]) -> Run {
        let helm = tool("helm").env("KUBECONFIG", self.kubeconfig());
        helm.args(["--namespace", &self.namespace]).args(args)
    }

    /// Installs or upgrades an operator that serves only this namespace, and waits until it is
    /// ready. The release has the namespace's name. `values` are merged over the tests' own.
    pub async fn install(&self, values: Value) {
        self.install_from(CHART, values).await;
    }

    /// The same, from a chart's folder or package.
    pub async fn install_from(&self, chart: &str, values: Value) {
        let worker = "localhost/thinkcap-worker:test";
        let defaults = json!({
            "crd": {"install": false},
            "namespaces": [self.namespace],
            "operator": {"image": "localhost/thinkcap-operator:test", "jobHistory": 32},
            "worker": {
                "image": worker,
                "cudaImage": worker,
                "env": [{"name": "THINKCAP_DEVICE", "value": "cpu"}],
            },
        });
        let upgrade = self.helm(&["upgrade", "--install", &self.namespace, chart, "--values", "-"]);
        let upgrade = upgrade.args(["--take-ownership", "--wait"]);
        upgrade.input(merged(defaults, values)).ok().await;
    }
}
