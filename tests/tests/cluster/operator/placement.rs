//! It fits real clusters, and gives a worker only what it needs.

use serde_json::{Value, json};
use thinkcap_crds::condition::DECIDED;
use thinkcap_tests::merged;

use super::rig::{EVERYTHING, Rig, benchmark, long, model, stage, tiny};
use crate::records::{on_store, save};

const TOKEN: &str = "hf_not-for-logs-4711";
const PROMPT: &str = "$(HOME) $$ `id` \"${1}\" '; exit 1 # \\n {{ .Values }} é\n{question}";

#[tokio::test]
async fn a_pod_gets_its_placement_its_settings_and_its_text_unchanged_and_no_token() {
    let env = json!([
        {"name": "THINKCAP_DEVICE", "value": "cpu"},
        {"name": "HF_HUB_OFFLINE", "value": "1"},
        {"name": "HTTPS_PROXY", "value": "http://127.0.0.1:1"},
    ]);
    let values = json!({"worker": {"env": env, "imagePullSecrets": [{"name": "chart"}]}});
    let Some(rig) = Rig::open("fit", values).await else { return };
    let (name, class) = (&long("fit"), &rig.namespace);
    let capacity = json!({"status": {"capacity": {"example.com/card": "1"}}}).to_string();
    rig.kubectl(&["patch", "node", "node1", "--subresource=status", "-p", &capacity]).ok().await;
    rig.apply(&json!({"apiVersion": "v1", "kind": "List", "items": [
        {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": class}, "value": -1},
        {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": class}, "handler": "runc"},
        {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "keys"},
         "stringData": {"token": TOKEN, "AWS_SECRET_ACCESS_KEY": TOKEN, "LD_PRELOAD": "/store/mine.so"}},
    ]}))
    .await;
    let linux = json!({"key": "kubernetes.io/os", "operator": "In", "values": ["linux"]});
    let terms = json!({"nodeSelectorTerms": [{"matchExpressions": [linux]}]});
    let placement = json!({
        "nodeSelector": {"kubernetes.io/hostname": "node1"},
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}},
        "priorityClassName": class,
        "runtimeClassName": class,
    });
    let toleration = json!({"key": "spot", "operator": "Exists"});
    let execution = json!({
        "tolerations": [toleration],
        "podLabels": {"team": "evals"},
        "podAnnotations": {"cost-centre": "7"},
        "gpuResource": "example.com/card",
        "imagePullSecrets": [{"name": "campaign"}],
        "hubToken": {"name": "keys", "key": "token"},
    });
    let campaign = tiny(
        name,
        json!({
            "models": [model(json!({"resources": {"limits": {"memory": "3Gi"}, "requests": {"memory": "64Mi"}}}))],
            "benchmarks": [merged(benchmark("text", "mini/hungry.jsonl"), json!({"prompt": PROMPT}))],
            "store": {"secretName": "keys"},
            "execution": merged(placement.clone(), execution),
            "purchase": "None",
        }),
    );
    rig.hold(EVERYTHING);
    rig.apply(&campaign).await;

    let pod = json!(rig.running_pod(&stage(name, "probe")).await);
    let (metadata, spec) = (&pod["metadata"], &pod["spec"]);
    assert_eq!(&merged(spec.clone(), placement), spec);
    assert_eq!(spec["tolerations"][0], toleration);
    assert_eq!(
        [&metadata["labels"]["team"], &metadata["annotations"]["cost-centre"]],
        ["evals", "7"]
    );
    assert_eq!(spec["imagePullSecrets"], json!([{"name": "chart"}, {"name": "campaign"}]));
    let limits = &spec["containers"][0]["resources"]["limits"];
    assert_eq!(limits, &json!({"memory": "3Gi", "example.com/card": "1"}));

    let inside = |args: &[&str]| {
        rig.kubectl(&["exec", metadata["name"].as_str().unwrap(), "--", "busybox"]).args(args)
    };
    let env = inside(&["env"]).ok().await;
    for line in [
        &format!("HF_TOKEN={TOKEN}"),
        &format!("AWS_SECRET_ACCESS_KEY={TOKEN}"),
        "HF_HUB_OFFLINE=1",
        "HTTPS_PROXY=http://127.0.0.1:1",
    ] {
        assert!(env.lines().any(|set| set == line), "{line}");
    }
    assert!(!env.lines().any(|set| set.starts_with("LD_PRELOAD")));
    let error = inside(&["ls", "/var/run/secrets/kubernetes.io"]).refused().await;
    assert!(error.contains("No such file"), "{error}");

    rig.let_go();
    rig.wait_for(name, DECIDED).await;
    let export = on_store("export", &save(&rig, &campaign), &rig.store).args(["--format", "jsonl"]);
    let records = export.ok().await;
    let first: Value = serde_json::from_str(records.lines().next().unwrap()).unwrap();
    assert!(
        first["prompt"].as_str().unwrap().contains(&PROMPT.replace("{question}", "A jar")),
        "{first}"
    );
    let logs = rig.kubectl(&["logs", "-l", "!none", "--tail=-1", "--ignore-errors"]).ok().await;
    let objects = rig.kubectl(&["get", "bc,jobs,pods,configmaps,events", "-o", "json"]).ok().await;
    assert!(![records, logs, objects].concat().contains(TOKEN));
}
