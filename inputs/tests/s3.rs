//! A real S3 server. The settings are the process's environment, so this binary has one test.

use std::net::TcpListener;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use object_store::{ObjectStoreExt, PutMode};
use serde_json::json;
use thinkcap_crds::{Benchmark, Model};
use thinkcap_inputs::{ModelFiles, Places, fetch_model, open_benchmark, open_store};
use thinkcap_test_support::{Lack, repo, skip};
use tokio::process::{Child, Command};

fn set(name: &str, value: &str) {
    // SAFETY: the only test of this binary calls it, while nothing else reads the environment.
    unsafe { std::env::set_var(name, value) }
}

fn start(weed: &Path, folder: &Path) -> Child {
    let identity = json!({"identities": [{"name": "test", "actions": ["Admin", "Read", "Write", "List"],
        "credentials": [{"accessKey": "test-id", "secretKey": "test-secret"}]}]});
    std::fs::write(folder.join("s3.json"), identity.to_string()).unwrap();
    let mut command = Command::new(weed);
    command
        .args("server -dir=. -ip=127.0.0.1 -s3 -s3.config=s3.json -s3.port.iceberg=0".split(' '));
    command.args(["-master.volumeSizeLimitMB=64", "-master.telemetry=false"]);
    let mut listeners = Vec::new();
    for flag in ["master", "volume", "filer", "s3"].map(|part| format!("-{part}.port")) {
        for flag in [format!("{flag}.grpc"), flag] {
            listeners.push(TcpListener::bind("127.0.0.1:0").unwrap());
            let address = listeners.last().unwrap().local_addr().unwrap();
            command.arg(format!("{flag}={}", address.port()));
            set("AWS_ENDPOINT", &format!("http://{address}"));
        }
    }
    drop(listeners);
    command.current_dir(folder).stderr(Stdio::null()).kill_on_drop(true).spawn().unwrap()
}

#[tokio::test]
async fn benchmarks_and_models_are_read_from_a_bucket() {
    let weed = repo("target/cluster-tools/weed");
    if !weed.exists() {
        return skip(Lack::Cluster, "`make cluster-tools` installs SeaweedFS");
    }
    let folder = tempfile::tempdir().unwrap();
    set("AWS_ACCESS_KEY_ID", "test-id");
    set("AWS_SECRET_ACCESS_KEY", "test-secret");
    set("AWS_ALLOW_HTTP", "true");
    let _server = start(&weed, folder.path());
    let base = "s3://bucket/team a";
    let store = open_store(base).unwrap();
    let put = async |name: &str, bytes: Vec<u8>| store.put(&name.into(), bytes.into()).await;
    let ready = async {
        while put("set.csv", "question,answer\na,1".into()).await.is_err() {
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(120), ready).await.expect("SeaweedFS starts");
    let again = store.put_opts(&"set.csv".into(), "".into(), PutMode::Create.into()).await;
    assert!(matches!(again, Err(object_store::Error::AlreadyExists { .. })), "{again:?}");

    let places = Places { base: base.into(), cache: folder.path().join("cache"), confined: true };
    let gold = async |source: &str| {
        let spec = Benchmark { source: Some(source.into()), ..Benchmark::default() };
        let first = open_benchmark(&spec, None, &places).await?.items()?.next().unwrap()?;
        anyhow::Ok(first.ask(0, 0).gold)
    };
    assert_eq!(gold("./set.csv").await.unwrap(), "1");
    put("set.csv", "question,answer\na,2".into()).await.unwrap();
    assert_eq!(gold("s3://bucket/team a/set.csv").await.unwrap(), "2");
    assert!(gold("absent.csv").await.unwrap_err().is::<thinkcap_error::Permanent>());

    for (name, size) in [("config.json", 0), ("tokenizer.json", 9), ("model.safetensors", 33 << 20)]
    {
        put(&format!("models/m/{name}"), (0..size).map(|at| (at % 251) as u8).collect())
            .await
            .unwrap();
    }
    let model = |source: &str| Model { source: source.into(), ..Model::default() };
    let light = fetch_model(&model("models/m"), Default::default(), false, &places).await.unwrap();
    assert!(!light.folder.join("model.safetensors").exists());
    assert_eq!(
        fetch_model(&model("models/m"), Default::default(), true, &places).await.unwrap(),
        ModelFiles { weight_bytes: 33 << 20, ..light.clone() }
    );
    let here = Places { cache: places.cache.clone(), ..Places::local(&light.folder) };
    let copy = fetch_model(&model("."), Default::default(), true, &here).await.unwrap();
    assert_eq!(copy.weights_digest, light.weights_digest);

    set("AWS_SECRET_ACCESS_KEY", "wrong-secret");
    let refusals = [
        gold("set.csv").await.err(),
        fetch_model(&model("models/m"), Default::default(), true, &places).await.err(),
    ];
    for refusal in refusals.map(Option::unwrap) {
        let shown = format!("{refusal:?}");
        assert!(
            refusal.is::<thinkcap_error::Permanent>() && shown.contains("credentials"),
            "{shown}"
        );
        assert!(!shown.contains("test-id") && !shown.contains("wrong-secret"), "{shown}");
    }
}
