//! Servers beside the worker, and models from a hub.

use std::sync::{Arc, Mutex};

use axum::extract::Path;
use axum::routing::get;
use axum::{Json, Router};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use thinkcap_crds::condition::DECIDED;
use thinkcap_tests::{History, NODE_IP, Run, Sandbox, label, merged, repo, shared_data};

use crate::pods::{gpus, pod_spec};
use crate::records::{assert_stored, calls, on_store, only, save, staged, status_of};

#[tokio::test]
async fn a_llamacpp_sidecar_holds_the_gpu_and_gives_the_embedded_engines_accuracies() {
    Run::new("make").arg("mini-gguf").ok().await;
    let Some(sandbox) = Sandbox::open("sidecar").await else { return };
    Run::new("cp").args(["-r", "target/mini-gguf"]).arg(&sandbox.store).ok().await;
    // Small batches keep llama.cpp off BLAS, whose kernels the test image leaves out.
    let env = [("LLAMA_ARG_UBATCH", "16"), ("LLAMA_ARG_THREADS", "1")];
    let env = env.map(|(name, value)| json!({"name": name, "value": value}));
    let server = json!({"image": "localhost/thinkcap-llamacpp:test", "env": env});
    sandbox.install(json!({"engines": {"llamacpp": server}})).await;
    let jobs = History::start(sandbox.api()).await;
    let embedded = staged("sidecar", json!({"benchmarks": only("hungry", 1)}));
    let model =
        json!({"name": "mini", "source": "mini-gguf", "engine": "llamacpp", "gguf": "model.gguf"});
    let campaign = merged(embedded.clone(), json!({"spec": {"models": [model]}}));
    sandbox.apply(&campaign).await;
    let status = sandbox.wait_for("sidecar", DECIDED).await;

    for job in jobs.created() {
        let pod = pod_spec(&job);
        let mut sidecars = pod.init_containers.iter().flatten();
        let sidecar = sidecars.find(|c| c.restart_policy.as_deref() == Some("Always"));
        let samples = ["probe", "target"].contains(&label(&job, "stage"));
        assert_eq!((sidecar.map(gpus), gpus(&pod.containers[0])), (samples.then_some(1), 0));
    }
    assert_stored(&sandbox, &campaign).await;

    let store = tempfile::tempdir().unwrap();
    let local = status_of(on_store("run", &save(&sandbox, &embedded), store.path())).await;
    for (served, local) in status.cells.iter().zip(&local.cells) {
        // Six of the 32 items: what is left to chance is which traces end near a cap.
        let gap = served.accuracy.unwrap() - local.accuracy.unwrap();
        assert!(gap.abs() <= 0.1875, "{served:?}\n{local:?}");
    }
}

/// Serves the miniature reasoner as `test/mini`. Gives its address, and the files that it has sent.
async fn start_hub() -> (String, Arc<Mutex<Vec<String>>>) {
    let read = |name: &str| std::fs::read(repo("tests/fixtures/mini/model").join(name)).unwrap();
    let entry = |file: std::io::Result<std::fs::DirEntry>| {
        let name = file.unwrap().file_name().into_string().unwrap();
        let (size, oid) = (read(&name).len(), hex::encode(Sha256::digest(read(&name))));
        json!({"type": "file", "path": name, "size": size, "oid": "", "lfs": {"oid": oid}})
    };
    let tree: Value = repo("tests/fixtures/mini/model").read_dir().unwrap().map(entry).collect();
    let sent = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&sent);
    let send = async move |Path((_, name)): Path<(String, String)>| {
        log.lock().unwrap().push(name.clone());
        read(&name)
    };
    let hub = Router::new()
        .route("/api/models/test/mini/revision/main", get(Json(json!({"sha": "a".repeat(40)}))))
        .route("/api/models/test/mini/tree/{commit}", get(Json(tree)))
        .route("/test/mini/resolve/{commit}/{name}", get(send));
    let listener = tokio::net::TcpListener::bind((NODE_IP, 0)).await.unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, hub).into_future());
    (address, sent)
}

/// The chart's values for workers that have this setting beside the tests' own.
pub fn worker_env(name: &str, value: &str) -> Value {
    let env = [("THINKCAP_DEVICE", "cpu"), (name, value)];
    json!({"worker": {"env": env.map(|(name, value)| json!({"name": name, "value": value}))}})
}

#[tokio::test]
async fn pods_that_start_at_once_download_a_model_once_into_the_cache() {
    let Some(sandbox) = Sandbox::open_on_node("cache").await else { return };
    let (hub, sent) = start_hub().await;
    sandbox.add_volume("cache").await;
    sandbox.install(worker_env("HF_ENDPOINT", &hub)).await;
    // Each name is prepared by a Job of its own, and these start together.
    let models = ["a", "b", "c"].map(|name| json!({"name": name, "source": "test/mini"}));
    let execution = json!({"cacheClaimName": "cache"});
    let spec =
        json!({"models": models, "benchmarks": only("indifferent", 1), "execution": execution});
    sandbox.apply(&staged("cache", spec)).await;
    sandbox.wait_for("cache", DECIDED).await;

    let mut sent = sent.lock().unwrap().clone();
    sent.sort();
    assert!(sent.contains(&"model.safetensors".into()));
    assert!(sent.is_sorted_by(|a, b| a < b), "a file was sent twice: {sent:?}");
}

#[tokio::test]
async fn a_prompted_model_from_the_hub_is_decided_in_pods_with_no_network() {
    let Some(gsm8k) = shared_data("benchmarks/gsm8k_test.jsonl") else { return };
    let campaign = staged(
        "smollm",
        json!({
            "models": [{"name": "smollm2", "source": "HuggingFaceTB/SmolLM2-135M-Instruct", "thinking": {"style": "Prompted"}}],
            "benchmarks": [{"name": "gsm8k", "preset": "gsm8k", "source": "gsm8k.jsonl", "limit": 24, "seeds": 1}],
            "budgets": {"probe": [0, 8, 16, 32, 64], "targets": [128], "answerTokens": 16},
            "purchase": "All",
            "execution": {"cacheClaimName": "cache"},
        }),
    );
    // The local run comes first: it fills the cache while this thread can still reach the hub.
    let (local, cache) = (tempfile::tempdir().unwrap(), repo("target/hub-cache"));
    let manifest = local.path().join("smollm.yaml");
    std::fs::write(&manifest, campaign.to_string()).unwrap();
    std::fs::copy(&gsm8k, local.path().join("gsm8k.jsonl")).unwrap();
    let expected =
        status_of(on_store("run", &manifest, local.path()).env("THINKCAP_CACHE", &cache)).await;

    let Some(sandbox) = Sandbox::open("smollm").await else { return };
    let volume = sandbox.add_volume("cache").await;
    Run::new("cp").arg("-rT").arg(&cache).arg(&volume).ok().await;
    Run::new("chmod").args(["-R", "a+rwX"]).arg(&volume).ok().await;
    std::fs::copy(&gsm8k, sandbox.store.join("gsm8k.jsonl")).unwrap();
    sandbox.install(worker_env("HF_HUB_OFFLINE", "1")).await;
    sandbox.apply(&campaign).await;
    let status = sandbox.wait_for("smollm", DECIDED).await;

    println!("{}", sandbox.kubectl(&["get", "budgetcampaigns,jobs"]).ok().await);
    println!("{}", serde_saphyr::to_string(&status).unwrap());
    assert!(status.cells.iter().all(|cell| cell.responses == Some(24)));
    assert_eq!(calls(&status), calls(&expected));
    assert_stored(&sandbox, &campaign).await;
}
