//! S3, and stores that fail.

use serde_json::json;
use thinkcap_crds::condition::DECIDED;
use thinkcap_tests::{NODE_IP, Outcome, Run, Sandbox, eventually, merged, repo, tool};
use tokio::process::Child;

use crate::interruptions::{sampling_worker, slow};
use crate::operator::long;
use crate::pods::{SAMPLING, failure};
use crate::records::{assert_whole, on_store, save};

const STORE: &str = "s3://evals/team";
const SECRET: &str = "not-for-logs-7f3a9c";
const SETTINGS: [(&str, &str); 5] = [
    ("AWS_ACCESS_KEY_ID", "tester"),
    ("AWS_SECRET_ACCESS_KEY", SECRET),
    ("AWS_ENDPOINT", "http://10.244.0.1:8333"),
    ("AWS_ALLOW_HTTP", "true"),
    ("AWS_REGION", "us-east-1"),
];

fn with_credentials(run: Run) -> Run {
    SETTINGS.iter().fold(run, |run, (key, value)| run.env(key, value))
}

/// SeaweedFS on the node, with the miniature reasoner in [`STORE`].
async fn start_s3() -> Child {
    // It keeps sockets at fixed paths in /tmp, so it gets a /tmp of its own.
    let script = format!(
        "exec 3<target/cluster-tools/weed; mount -t tmpfs tmpfs /tmp; exec /proc/self/fd/3 server \
         -s3 -ip={NODE_IP} -dir=/tmp -master.telemetry=false -master.volumeSizeLimitMB=64"
    );
    let server =
        with_credentials(Run::new("unshare")).args(["--mount", "sh", "-ec", &script]).spawn();
    eventually("SeaweedFS to take the model", async || {
        tokio::net::TcpStream::connect((NODE_IP, 8333)).await.ok()?;
        let to = format!("http://{NODE_IP}:8888/buckets/evals/team/");
        let copy = tool("weed").arg("filer.copy").arg(repo("tests/fixtures/mini")).arg(to);
        // It reports a failure only by what it prints.
        let Outcome { code, stdout, stderr } = copy.outcome().await;
        (code == Some(0) && !(stdout + &stderr).contains("error")).then_some(())
    })
    .await;
    server
}

/// Runs `iptables ACTION` on the rule that cuts pods off from S3.
async fn outage(sandbox: &Sandbox, action: &str) {
    let rule = "INPUT -p tcp --dport 8333 -j REJECT --reject-with tcp-reset";
    sandbox.on_node("iptables").arg(action).args(rule.split(' ')).ok().await;
}

#[tokio::test]
async fn a_campaign_on_s3_takes_its_credentials_from_a_secret_and_outlives_an_outage() {
    let Some(sandbox) = Sandbox::open_on_node("s3").await else { return };
    let (_server, ()) = tokio::join!(start_s3(), sandbox.install(json!({})));
    let literals = SETTINGS.map(|(key, value)| format!("--from-literal={key}={value}"));
    sandbox.kubectl(&["create", "secret", "generic", "s3"]).args(literals).ok().await;
    let store = json!({"claimName": null, "url": STORE, "secretName": "s3"});
    let name = &long("s3");
    let campaign = merged(slow(name), json!({"spec": {"store": store}}));
    sandbox.apply(&campaign).await;

    sampling_worker(&sandbox, SAMPLING).await;
    outage(&sandbox, "--insert").await;
    let message = eventually("a worker to give up", async || failure(&sandbox).await).await;
    outage(&sandbox, "--delete").await;
    assert!(message.contains("store"), "{message}");

    let status = sandbox.wait_for(name, DECIDED).await;
    let manifest = save(&sandbox, &campaign);
    assert_whole(&status, |command| with_credentials(on_store(command, &manifest, STORE.as_ref())))
        .await;

    let logs = ["logs", "--selector", "!none", "--tail=-1", "--ignore-errors"];
    let objects = ["get", "budgetcampaigns,jobs,pods,configmaps,events", "-o", "json"];
    for args in [&logs[..], &objects] {
        assert!(!sandbox.kubectl(args).ok().await.contains(SECRET), "{args:?}");
    }
}

#[tokio::test]
async fn a_full_disk_fails_a_worker_by_name_and_tears_no_record() {
    let Some(sandbox) = Sandbox::open_on_node("full").await else { return };
    let name = &long("full");
    let (store, campaign) = (&sandbox.store, slow(name));
    let mount = async |options: &str| {
        sandbox.on_node("mount").args(["-t", "tmpfs", "-o", options, "tmpfs"]).arg(store).ok().await
    };
    // The model and the first records fit, and the whole probe does not.
    mount("size=1m,mode=777").await;
    let copy = r#"mkdir "$0/mini" && cp -r tests/fixtures/mini/{model,hungry.jsonl} "$0/mini""#;
    sandbox.on_node("bash").args(["-c", copy]).arg(store).ok().await;
    sandbox.install(json!({})).await;
    sandbox.apply(&campaign).await;

    let message = eventually("a worker to fail", async || failure(&sandbox).await).await;
    assert!(message.contains("No space left on device"), "{message}");
    mount("remount,size=256m").await;

    let status = sandbox.wait_for(name, DECIDED).await;
    let copy = tempfile::tempdir().unwrap();
    sandbox.on_node("cp").arg("-rT").arg(store).arg(copy.path()).ok().await;
    let manifest = save(&sandbox, &campaign);
    assert_whole(&status, |command| on_store(command, &manifest, copy.path())).await;
}
