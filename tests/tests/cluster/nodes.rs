//! A campaign on two nodes.

use serde_json::json;
use thinkcap_crds::condition::DECIDED;
use thinkcap_tests::{Sandbox, eventually, merged};

use crate::interruptions::slow;
use crate::records::{assert_as_undisturbed, only};

#[tokio::test]
async fn a_sharded_campaign_outlives_the_death_of_one_of_its_two_nodes() {
    // Another node changes what the scheduler says of other tests' pods.
    let alone = Sandbox::open_alone("nodes").await;
    let Some(sandbox) = alone.filter(Sandbox::is_on_own_cluster) else { return };
    let mut second = sandbox.start_second_node();
    sandbox.install(json!({})).await;
    let capacity = json!({"status": {"capacity": {"test.example/gpu": "1"}}}).to_string();
    for node in ["node1", "node2"] {
        let patch =
            ["patch", "node", node, "--subresource=status", "--type=merge", "-p", &capacity];
        let patched =
            async || sandbox.kubectl(&patch).outcome().await.code.filter(|&code| code == 0);
        eventually("the node to join", patched).await;
    }
    let execution = json!({
        "shards": 2,
        "gpuResource": "test.example/gpu",
        "tolerations": [{"key": "test", "operator": "Exists"}],
    });
    let spec = json!({"benchmarks": only("hungry", 8), "execution": execution});
    let campaign = merged(slow("nodes"), json!({"spec": spec}));
    sandbox.apply(&campaign).await;

    eventually("a shard that samples on each node", async || {
        let pods = sandbox.running_pods("thinkcap.dev/stage=probe").await;
        let items = sandbox.store.join("records").read_dir().ok()?.next()?.ok()?.path().read_dir();
        (pods.len() == 2 && items.ok()?.count() > 16).then_some(())
    })
    .await;
    second.kill().await.unwrap();
    // A cloud deletes the Node of a machine that is gone.
    sandbox.kubectl(&["delete", "node", "node2"]).ok().await;

    sandbox.wait_for("nodes", DECIDED).await;
    assert_as_undisturbed(&sandbox, &campaign).await;
    let events =
        sandbox.kubectl(&["get", "events", "--field-selector=reason=Interrupted", "-oname"]);
    assert_eq!(events.ok().await.lines().count(), 1);
}
