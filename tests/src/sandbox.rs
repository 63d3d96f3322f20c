//! A namespace and a store for one test.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use k8s_openapi::NamespaceResourceScope;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Api, Client, Config, Resource};
use serde_json::{Value, json};
use tempfile::TempDir;
use thinkcap_crds::BudgetCampaign;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::cluster::Cluster;
use crate::{Lack, Run, binary, eventually, skip};

const SEATS: u32 = 64;
static CLUSTER_SEATS: Semaphore = Semaphore::const_new(SEATS as usize);

/// A namespace that enforces Pod Security `restricted`, with a claim `store` that holds the
/// miniature reasoner in `mini/`. Dropping it deletes both, after printing the namespace's objects
/// and logs if the test has failed. Set `THINKCAP_TEST_KEEP` to keep them.
///
/// Opening one moves the test's thread into the cluster's network, where pods' addresses answer and
/// the internet does not. Use the single-threaded `#[tokio::test]`.
pub struct Sandbox {
    pub namespace: String,
    pub client: Client,
    /// The files of the claim `store`.
    pub store: PathBuf,
    volumes: TempDir,
    cluster: &'static Cluster,
    _seats: SemaphorePermit<'static>,
}

impl Sandbox {
    /// Gives `None`, and says why, on a machine that can have no cluster.
    pub async fn open(name: &str) -> Option<Self> {
        Self::with_seats(name, 1).await
    }

    /// The same for a test that needs the node's network or mounts, which only our own cluster offers.
    pub async fn open_on_node(name: &str) -> Option<Self> {
        Self::open(name).await.filter(Self::is_on_own_cluster)
    }

    /// Says that the test is skipped if it is not.
    pub fn is_on_own_cluster(&self) -> bool {
        if self.cluster.node.is_none() {
            skip(Lack::Cluster, "it needs the suite's own cluster");
        }
        self.cluster.node.is_some()
    }

    /// The same with no other test or campaign in the cluster, for an operator that serves all of it.
    pub async fn open_alone(name: &str) -> Option<Self> {
        let sandbox = Self::with_seats(name, SEATS).await?;
        let campaigns = Api::<BudgetCampaign>::all(sandbox.client.clone());
        eventually("other tests' campaigns to go", async || {
            campaigns.list(&Default::default()).await.ok()?.items.is_empty().then_some(())
        })
        .await;
        Some(sandbox)
    }

    async fn with_seats(name: &str, seats: u32) -> Option<Self> {
        let cluster =
            Cluster::join().await.inspect_err(|reason| skip(Lack::Cluster, reason)).ok()?;
        let seats = CLUSTER_SEATS.acquire_many(seats).await.expect("it is never closed");
        let kubeconfig = Kubeconfig::read_from(&cluster.kubeconfig).expect("a kubeconfig");
        let options = KubeConfigOptions::default();
        let config = Config::from_custom_kubeconfig(kubeconfig, &options);
        let mut config = config.await.expect("a current context");
        config.proxy_url = None;

        fs::create_dir_all(&cluster.volumes).expect("a folder for volumes");
        let volumes = TempDir::with_prefix_in(format!("{name}-"), &cluster.volumes).unwrap();
        let sandbox = Self {
            namespace: volumes.path().file_name()?.to_string_lossy().to_lowercase(),
            client: Client::try_from(config).expect("a client"),
            store: volumes.path().join("store"),
            volumes,
            cluster,
            _seats: seats,
        };
        let labels = json!({"pod-security.kubernetes.io/enforce": "restricted"});
        let metadata = json!({"name": sandbox.namespace, "labels": labels});
        sandbox
            .apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}))
            .await;
        sandbox.add_volume("store").await;
        Run::new("cp").args(["-r", "tests/fixtures/mini"]).arg(&sandbox.store).ok().await;
        Some(sandbox)
    }

    /// Makes an empty claim, and returns the folder that holds its files.
    pub async fn add_volume(&self, claim: &str) -> PathBuf {
        let path = self.volumes.path().join(claim);
        fs::create_dir(&path).expect("a new volume");
        fs::set_permissions(&path, Permissions::from_mode(0o777)).expect("the folder is ours");
        let (volume, modes) = (format!("{}-{claim}", self.namespace), ["ReadWriteMany"]);
        self.apply(&json!({"apiVersion": "v1", "kind": "List", "items": [{
            "apiVersion": "v1",
            "kind": "PersistentVolume",
            "metadata": {"name": volume, "labels": {"sandbox": self.namespace}},
            "spec": {"accessModes": modes, "capacity": {"storage": "1Gi"}, "hostPath": {"path": path}},
        }, {
            "apiVersion": "v1",
            "kind": "PersistentVolumeClaim",
            "metadata": {"name": claim},
            "spec": {
                "accessModes": modes,
                "resources": {"requests": {"storage": "1Gi"}},
                "storageClassName": "",
                "volumeName": volume,
            },
        }]}))
        .await;
        path
    }

    pub fn kubeconfig(&self) -> &Path {
        &self.cluster.kubeconfig
    }

    pub fn api<K>(&self) -> Api<K>
    where
        K: Resource<Scope = NamespaceResourceScope, DynamicType = ()>,
    {
        Api::namespaced(self.client.clone(), &self.namespace)
    }

    /// `kubectl`, in this namespace.
    pub fn kubectl(&self, args: &[&str]) -> Run {
        self.cluster.kubectl().args(["--namespace", &self.namespace]).args(args)
    }

    /// `thinkcap`, with this cluster's kubeconfig. The namespace is the caller's to give.
    pub fn thinkcap(&self, args: &[&str]) -> Run {
        binary("thinkcap").env("KUBECONFIG", self.kubeconfig()).args(args)
    }

    /// Runs a program, such as `mount` or `ctr`, on the node. See [`Self::open_on_node`].
    pub fn on_node(&self, program: &str) -> Run {
        self.cluster.node.as_ref().expect("opened with open_on_node").run(program)
    }

    /// Starts `node2`, which has the taint `test=second`. It dies when the child is dropped.
    pub fn start_second_node(&self) -> tokio::process::Child {
        self.cluster.node.as_ref().expect("opened with open_on_node").second().spawn()
    }

    /// `kubectl apply`, which must succeed.
    pub async fn apply(&self, manifest: &Value) {
        self.kubectl(&["apply", "-f", "-"]).input(manifest).ok().await;
    }

    /// `kubectl apply`, which must fail. Returns the error.
    pub async fn refused(&self, manifest: &Value) -> String {
        self.kubectl(&["apply", "-f", "-"]).input(manifest).refused().await
    }

    /// `kubectl` for `drop`, which can neither await nor fail.
    fn kubectl_now(&self, args: &str) -> String {
        let args: Vec<_> = args.split(' ').collect();
        let output = self.kubectl(&args).into_blocking().output();
        let bytes = output.map(|output| [output.stdout, output.stderr].concat());
        String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()
    }

    fn dump(&self) {
        for args in [
            "get budgetcampaigns,jobs,pods,persistentvolumeclaims",
            r#"get budgetcampaigns -o jsonpath={range.items[*].status.conditions[*]}{@}{"\n"}{end}"#,
            "get events --field-selector type=Warning,reason!=MissingClusterDNS",
            "logs --selector !none --all-containers --prefix --ignore-errors --tail 15",
        ] {
            eprintln!("--- kubectl -n {} {args}\n{}", self.namespace, self.kubectl_now(args));
        }
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.dump();
        }
        if std::env::var_os("THINKCAP_TEST_KEEP").is_some() {
            return self.volumes.disable_cleanup(true);
        }
        let name = &self.namespace;
        self.kubectl_now("delete budgetcampaigns --all --wait=false");
        let uninstall = self.helm(&["uninstall", name, "--timeout=30s"]);
        let _ = uninstall.into_blocking().output();
        self.kubectl_now(&format!("delete namespace {name} --wait=false"));
        self.kubectl_now(&format!("delete persistentvolumes -l sandbox={name} --wait=false"));
    }
}
