//! The command line against campaigns on a cluster.

use std::process::Stdio;

use serde_json::{Value, json};
use thinkcap_crds::CampaignStatus;
use thinkcap_crds::condition::{DECIDED, STALLED};
use thinkcap_tests::{Run, Sandbox, binary, demo, merged, repo};
use tokio::io::{AsyncBufReadExt, BufReader};

/// One pair, in few Jobs.
fn small(name: &str, purchase: &str) -> Value {
    let mut campaign = demo(name);
    campaign["spec"]["benchmarks"].as_array_mut().unwrap().truncate(1);
    merged(campaign, json!({"spec": {"purchase": purchase, "execution": {"packing": "Stage"}}}))
}

fn thinkcap(sandbox: &Sandbox, args: &str) -> Run {
    sandbox.thinkcap(&args.split(' ').collect::<Vec<_>>()).args(["-n", &sandbox.namespace])
}

#[tokio::test]
async fn a_campaign_is_followed_bought_exported_and_verified_by_name() {
    let Some(sandbox) = Sandbox::open("cli").await else { return };
    sandbox.install(json!({})).await;
    sandbox.apply(&small("demo", "None")).await;
    let watch = async || {
        let mut printed: Value = thinkcap(&sandbox, "status demo --watch -o json").json().await;
        serde_json::from_value::<CampaignStatus>(printed["status"].take()).unwrap()
    };
    let frozen = watch().await;
    assert_eq!((&*frozen.progress, frozen.holds(DECIDED)), ("5/5", true));
    thinkcap(&sandbox, "buy demo").ok().await;
    let bought = watch().await;
    assert_eq!(bought.progress, "7/7", "the status from before the purchase is not taken");
    let responses: u64 = bought.cells.iter().filter_map(|cell| cell.responses).sum();
    let plan: Value = thinkcap(&sandbox, "plan bc/demo -o json").json().await;
    assert_eq!(plan["total"]["jobs"], sandbox.jobs("thinkcap.dev/campaign=demo").await.len());
    assert_eq!(plan["pairs"][0]["responses"], responses / 7);

    let export = "export demo --format jsonl";
    let through_pod = thinkcap(&sandbox, export).ok().await;
    assert_eq!(through_pod.lines().count() as u64, responses);
    assert!(
        through_pod == thinkcap(&sandbox, export).arg("--store").arg(&sandbox.store).ok().await
    );
    let copy = sandbox.store.join("copy.jsonl");
    std::fs::write(&copy, &through_pod).unwrap();
    let compare = &format!("compare demo {} -o json", copy.display());
    for command in
        ["show demo --item 0", "show demo", "frontier demo -o json", "report demo", compare]
    {
        let direct = thinkcap(&sandbox, command).arg("--store").arg(&sandbox.store).ok().await;
        assert!(
            direct.contains("hungry") && direct == thinkcap(&sandbox, command).ok().await,
            "{command}"
        );
    }
    let listed: Value = thinkcap(&sandbox, "list -o json").json().await;
    assert_eq!(listed["campaigns"][0]["progress"], "7/7");
    let items = thinkcap(&sandbox, "items demo").ok().await;
    assert_eq!(items.lines().count() as u64 * 4, responses / 7);
    let sha256 = bought.freeze.unwrap().sha256;
    assert!(thinkcap(&sandbox, "verify demo").ok().await.contains(&sha256));

    let mut folders = sandbox.store.join("campaigns").read_dir().unwrap();
    let freeze = folders.next().unwrap().unwrap().path().join("freeze.json");
    std::fs::write(&freeze, std::fs::read_to_string(&freeze).unwrap().replacen("Buy", "Buz", 1))
        .unwrap();
    let image =
        sandbox.pods("thinkcap.dev/stage=prepare").await[0].spec.clone().unwrap().containers[0]
            .image
            .clone();
    sandbox
        .kubectl(&["delete", "jobs", "-l", "thinkcap.dev/campaign=demo", "--wait=false"])
        .ok()
        .await;
    assert!(thinkcap(&sandbox, "verify demo").refused().await.contains("--image"));
    let differs = thinkcap(&sandbox, "verify demo").arg("--image").args(image).outcome().await;
    assert!(differs.code == Some(4) && differs.stderr.contains("freeze.json"), "{differs:?}");
    let pods = sandbox.kubectl(&["get", "pods", "-o", "name"]).ok().await;
    assert!(!pods.contains("thinkcap-reader"), "{pods}");
}

#[tokio::test]
async fn a_stalled_campaign_fails_the_watch_and_retry_resumes_it() {
    let Some(sandbox) = Sandbox::open("retry").await else { return };
    sandbox.install(json!({})).await;
    let mut campaign = small("late", "None");
    campaign["spec"]["benchmarks"][0]["source"] = json!("late.jsonl");
    sandbox.apply(&campaign).await;
    let stalled = thinkcap(&sandbox, "status late --watch --patience 0").outcome().await;
    assert!(stalled.code == Some(3) && stalled.stdout.contains("late.jsonl"), "{stalled:?}");
    assert!(sandbox.status("late").await.holds(STALLED));

    std::fs::copy(sandbox.store.join("mini/indifferent.jsonl"), sandbox.store.join("late.jsonl"))
        .unwrap();
    thinkcap(&sandbox, "retry late").ok().await;
    sandbox.wait_for("late", DECIDED).await;
}

#[tokio::test]
async fn the_watch_shows_a_running_workers_speed_and_time_left() {
    let Some(sandbox) = Sandbox::open("watch").await else { return };
    sandbox.install(json!({})).await;
    let mut campaign = small("long", "None");
    campaign["spec"]["benchmarks"][0]["seeds"] = json!(1024);
    sandbox.apply(&campaign).await;
    let mut command = tokio::process::Command::new(repo("target/release/thinkcap"));
    command.args(["status", "long", "--watch", "-n", &sandbox.namespace, "--kubeconfig"]);
    let mut watch = command
        .arg(sandbox.kubeconfig())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(watch.stderr.take().unwrap()).lines();
    while !(lines.next_line().await.unwrap().expect("a line with the speed and the time left"))
        .split_once("tokens/s")
        .is_some_and(|(before, after)| before.contains("mini on hungry") && after.contains("left"))
    {
    }
    sandbox.kubectl(&["delete", "bc", "long"]).ok().await;
    assert_eq!(watch.wait().await.unwrap().code(), Some(3));
}

#[tokio::test]
async fn kubectl_finds_the_plugin_and_its_options_find_the_campaign() {
    let Some(sandbox) = Sandbox::open("plugin").await else { return };
    let campaign =
        merged(small("demo", "None"), json!({"metadata": {"namespace": sandbox.namespace}}));
    sandbox.apply(&campaign).await;
    let folder = tempfile::tempdir().unwrap();
    let manifest = folder.path().join("campaign.json");
    std::fs::write(&manifest, campaign.to_string()).unwrap();
    let built = repo("target/release/thinkcap");
    std::os::unix::fs::symlink(built, folder.path().join("kubectl-thinkcap")).unwrap();
    let purchase = async || {
        sandbox.kubectl(&["get", "bc", "demo", "-o", "jsonpath={.spec.purchase}"]).ok().await
    };

    let kubectl = thinkcap_tests::tool("kubectl")
        .env("PATH", folder.path())
        .env("KUBECONFIG", sandbox.kubeconfig());
    kubectl.args(["thinkcap", "buy", "demo", "all", "-n", &sandbox.namespace]).ok().await;
    assert_eq!(purchase().await, "All");

    let context = sandbox.kubectl(&["config", "current-context"]).ok().await;
    let by_manifest = |context: &str| {
        let run =
            binary("thinkcap").arg("buy").arg(&manifest).args(["scout", "--context", context]);
        run.arg("--kubeconfig").arg(sandbox.kubeconfig())
    };
    assert!(by_manifest("absent").refused().await.contains("absent"));
    by_manifest(context.trim()).ok().await;
    assert_eq!(purchase().await, "Scout");
    assert_eq!(std::fs::read_to_string(&manifest).unwrap(), campaign.to_string());

    let missing = thinkcap(&sandbox, "status other").outcome().await;
    assert!(missing.code == Some(2) && missing.stderr.contains(&sandbox.namespace), "{missing:?}");
}
