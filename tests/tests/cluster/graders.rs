//! Programs and judges in pods, under Pod Security `restricted`.

use k8s_openapi::api::core::v1::Pod;
use serde_json::json;
use thinkcap_crds::condition::DECIDED;
use thinkcap_tests::{
    History, NODE_IP, Run, Sandbox, SimpleJudge, assert_code_and_text_are_graded, code_and_text,
    eventually, label, merged, repo,
};

use crate::models::worker_env;
use crate::pods::job_gpus;
use crate::records::{on_store, staged};

#[tokio::test]
async fn each_limit_of_the_code_sandbox_holds_in_a_restricted_pod() {
    let Some(sandbox) = Sandbox::open("limits").await else { return };
    sandbox.kubectl(&["wait", "--for=create", "serviceaccount/default"]).ok().await;
    let programs = include_str!("../../../graders/tests/sandbox.txt");
    let spec = json!({
        "restartPolicy": "Never",
        "securityContext": {
            "runAsNonRoot": true, "runAsUser": 65532, "fsGroup": 65532, "seccompProfile": {"type": "RuntimeDefault"},
        },
        "containers": [{
            "name": "limits",
            "image": "localhost/thinkcap-worker:test",
            "command": ["/opt/python/bin/python3", "-c", include_str!("sandbox_limits.py"), programs],
            "volumeMounts": [{"name": "store", "mountPath": "/store"}],
            "securityContext": {
                "allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true, "capabilities": {"drop": ["ALL"]},
            },
        }],
        "volumes": [{"name": "store", "persistentVolumeClaim": {"claimName": "store"}}],
    });
    sandbox.apply(&json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "limits"}, "spec": spec})).await;
    eventually("the pod's end", async || {
        let phase = sandbox.api::<Pod>().get("limits").await.ok()?.status?.phase?;
        ["Succeeded", "Failed"].contains(&&*phase).then_some(())
    })
    .await;
    let said = sandbox.kubectl(&["logs", "limits"]).ok().await;
    assert!(said.contains("programs got their verdicts"), "{said}");
}

#[tokio::test]
async fn programs_are_run_and_a_judge_is_asked_in_jobs_that_hold_no_gpu() {
    let cached = json!({"execution": {"cacheClaimName": "cache"}});
    let mut campaign = staged("graded", merged(code_and_text(), cached));
    // The shortest of runs, whatever its end, fills the cache while this thread can still reach the hub.
    let (cache, local) = (repo("target/hub-cache"), tempfile::tempdir().unwrap());
    let shortest = merged(
        campaign.clone(),
        json!({"spec": {"purchase": "None", "budgets": {"answerTokens": 1}}}),
    );
    let manifest = local.path().join("fetch.yaml");
    std::fs::write(&manifest, shortest.to_string()).unwrap();
    Run::new("cp").args(["-r", "tests/fixtures/tasks"]).arg(local.path()).ok().await;
    on_store("run", &manifest, local.path()).env("THINKCAP_CACHE", &cache).outcome().await;

    let Some(sandbox) = Sandbox::open_on_node("graded").await else { return };
    let volume = sandbox.add_volume("cache").await;
    Run::new("cp").arg("-rT").arg(&cache).arg(&volume).ok().await;
    Run::new("chmod").args(["-R", "a+rwX"]).arg(&volume).ok().await;
    Run::new("cp").args(["-r", "tests/fixtures/tasks"]).arg(&sandbox.store).ok().await;
    sandbox
        .kubectl(&["create", "secret", "generic", "judge", "--from-literal=key=judge-key"])
        .ok()
        .await;
    sandbox.install(worker_env("HF_HUB_OFFLINE", "1")).await;
    let endpoint = SimpleJudge::start(NODE_IP.parse().unwrap(), usize::MAX).await.endpoint;
    let judge =
        json!({"endpoint": endpoint, "model": "judge", "apiKey": {"name": "judge", "key": "key"}});
    let benchmarks = campaign["spec"]["benchmarks"].as_array_mut().unwrap();
    benchmarks.push(merged(benchmarks[1].clone(), json!({"name": "judged", "judge": judge})));
    let jobs = History::start(sandbox.api()).await;
    sandbox.apply(&campaign).await;
    let status = sandbox.wait_for("graded", DECIDED).await;

    assert_code_and_text_are_graded(&status);
    let mut graded = std::collections::BTreeSet::new();
    for job in jobs.created() {
        let (stage, benchmark) = (label(&job, "stage"), label(&job, "benchmark"));
        assert_eq!(job_gpus(&job), u32::from(["probe", "target"].contains(&stage)), "{stage}");
        let has_key = json!(job).to_string().contains("THINKCAP_JUDGE_API_KEY");
        assert_eq!(has_key, stage == "prepare" || (stage, benchmark) == ("grade", "judged"));
        graded.extend((stage == "grade").then(|| benchmark.to_owned()));
    }
    assert_eq!(Vec::from_iter(graded), ["functions", "judged"]);
    sandbox.thinkcap(&["verify", "graded", "-n", &sandbox.namespace]).ok().await;

    // A judge may move, but may not become another.
    let mut edit = |field: &str, value: &str| {
        campaign["spec"]["benchmarks"][2]["judge"][field] = json!(value);
        campaign.clone()
    };
    sandbox.apply(&edit("endpoint", "http://127.0.0.1:1")).await;
    assert!(sandbox.refused(&edit("model", "another")).await.contains("cannot change"));
}
