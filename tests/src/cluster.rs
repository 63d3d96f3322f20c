//! The one cluster that all tests of a binary share.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use serde_json::json;
use tokio::sync::OnceCell;

use crate::{Run, helm, repo, tool};

/// Where pods reach a server that a test runs on the node.
pub const NODE_IP: &str = "10.244.0.1";
/// BusyBox, which sleeps unless it is given a command.
pub const TOOLBOX_IMAGE: &str = "localhost/thinkcap-toolbox:test";

/// Names the kubeconfig of a kind cluster made from `tests/cluster/kind.yaml`.
const KUBECONFIG_VARIABLE: &str = "THINKCAP_TEST_KUBECONFIG";
const KIND_VOLUMES: &str = "/tmp/thinkcap-volumes";

pub(crate) struct Cluster {
    pub kubeconfig: PathBuf,
    /// A folder that the tests and the node see at the same path.
    pub volumes: PathBuf,
    /// Absent on a cluster that is not ours.
    pub node: Option<Node>,
}

pub(crate) struct Node {
    dir: PathBuf,
    network: File,
    /// The cluster ends when this child's standard input closes, however this process dies.
    _owner: Option<Child>,
}

impl Cluster {
    /// Starts the cluster once, and moves the calling thread into its network. The error says why
    /// this machine cannot have one.
    pub async fn join() -> Result<&'static Self, &'static str> {
        static CLUSTER: OnceCell<Result<Cluster, String>> = OnceCell::const_new();
        let cluster = CLUSTER.get_or_init(Self::start).await.as_ref().map_err(String::as_str)?;
        cluster.node.iter().for_each(Node::enter);
        Ok(cluster)
    }

    async fn start() -> Result<Self, String> {
        let cluster = match std::env::var_os(KUBECONFIG_VARIABLE) {
            Some(path) => {
                Self { kubeconfig: path.into(), volumes: KIND_VOLUMES.into(), node: None }
            }
            None => {
                let node = Node::start().await?;
                node.enter();
                let (kubeconfig, volumes) = (node.dir.join("kubeconfig"), node.dir.join("volumes"));
                Self { kubeconfig, volumes, node: Some(node) }
            }
        };
        cluster.make_up_gpus().await;
        helm::apply_crd(&cluster).await;
        Ok(cluster)
    }

    pub fn kubectl(&self) -> Run {
        let cache = repo("target/kubectl-cache");
        tool("kubectl").env("KUBECONFIG", &self.kubeconfig).env("KUBECACHEDIR", cache)
    }

    /// Pods are scheduled by these GPUs, and compute on the CPU.
    async fn make_up_gpus(&self) {
        let patch = json!({"status": {"capacity": {"nvidia.com/gpu": "64"}}}).to_string();
        for node in self.kubectl().args(["get", "nodes", "-o", "name"]).ok().await.lines() {
            let args = ["patch", node, "--subresource=status", "--type=merge", "-p", &patch];
            self.kubectl().args(args).ok().await;
        }
    }
}

impl Node {
    /// Uses the cluster of `make cluster-up` if it runs, and else starts one for this process.
    async fn start() -> Result<Self, String> {
        let probe = Run::new("sh").args(["-c", "unshare --net --mount --pid --fork true"]);
        if probe.outcome().await.code != Some(0) {
            return Err(format!(
                "a cluster needs root and Linux namespaces, or set {KUBECONFIG_VARIABLE}"
            ));
        }
        Run::new("make").arg("cluster-tools").ok().await;
        if !repo("target/cluster-tools/etcd").exists() {
            return Err(format!("a cluster needs Debian's packages, or set {KUBECONFIG_VARIABLE}"));
        }

        let (mut dir, mut owner) = (repo("target/cluster"), None);
        if script("pid", &dir).outcome().await.code != Some(0) {
            dir = repo(&format!("target/cluster-{}", std::process::id()));
            let mut run = script("run", &dir).into_blocking();
            // In a process group of its own it outlives a Ctrl-C, and so can clean up.
            run.stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0);
            owner = Some(run.spawn().expect("cluster.sh starts"));
        }
        Run::new("make").arg("test-images").ok().await;
        if let Some(owner) = &mut owner {
            let line = BufReader::new(owner.stdout.take().expect("stdout is piped")).lines().next();
            assert!(line.is_some(), "the cluster did not start");
        }
        let images =
            ["toolbox", "operator", "worker", "llamacpp"].map(|n| format!("target/images/{n}.tar"));
        script("load", &dir).args(images).ok().await;

        let pid = script("pid", &dir).ok().await;
        let network = File::open(format!("/proc/{}/ns/net", pid.trim())).expect("the node runs");
        Ok(Self { dir, network, _owner: owner })
    }

    /// Threads and processes that the calling thread starts afterwards follow it.
    fn enter(&self) {
        // SAFETY: the descriptor is open, and the call touches no memory of ours.
        let result = unsafe { libc::setns(self.network.as_raw_fd(), libc::CLONE_NEWNET) };
        assert_eq!(result, 0, "setns: {}", std::io::Error::last_os_error());
    }

    /// Another node, which dies with the process.
    pub fn second(&self) -> Run {
        script("second-node", &self.dir)
    }

    /// Runs a program among the node's mounts.
    pub fn run(&self, program: &str) -> Run {
        script("enter", &self.dir).arg(program)
    }
}

fn script(action: &str, dir: &Path) -> Run {
    Run::new(repo("tests/cluster/cluster.sh")).arg(action).arg(dir)
}
