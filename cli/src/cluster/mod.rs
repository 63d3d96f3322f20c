//! A campaign on a cluster.

mod pod;
mod reader;
mod workers;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use kube::api::{Patch, PatchParams};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Api, Client, Config, ResourceExt};
use thinkcap_crds::BudgetCampaign;
use thinkcap_crds::metadata::MANAGER;

use crate::exit::Exit;

/// The options that `kubectl` has for this.
#[derive(Clone, clap::Args)]
pub struct ClusterOptions {
    /// The campaign's namespace
    #[arg(short, long, help_heading = "Cluster")]
    namespace: Option<String>,
    /// The kubeconfig context to use
    #[arg(long, help_heading = "Cluster")]
    context: Option<String>,
    /// The kubeconfig to use
    #[arg(long, value_name = "FILE", help_heading = "Cluster")]
    kubeconfig: Option<PathBuf>,
}

impl ClusterOptions {
    pub fn are_given(&self) -> bool {
        self.namespace.is_some() || self.context.is_some() || self.kubeconfig.is_some()
    }

    async fn config(&self) -> Result<Config> {
        let options = KubeConfigOptions { context: self.context.clone(), ..Default::default() };
        Ok(match (&self.kubeconfig, &self.context) {
            (Some(file), _) => {
                Config::from_custom_kubeconfig(Kubeconfig::read_from(file)?, &options).await?
            }
            (None, Some(_)) => Config::from_kubeconfig(&options).await?,
            (None, None) => Config::infer().await.map_err(|_| {
                anyhow::anyhow!("no cluster is set up; check the path, or give --kubeconfig")
            })?,
        })
    }

    /// `namespace` is a manifest's own, which the option overrides. `instead` says why a cluster is
    /// asked, in case there is none.
    pub async fn client(&self, namespace: Option<&str>, instead: &str) -> Result<Client> {
        thinkcap_inputs::install_tls();
        let config = self.config().await;
        let mut config = config.map_err(|error| {
            Exit::BadInput.error(format!("{instead}, and on a cluster: {error:#}"))
        })?;
        config.connect_timeout = Some(Duration::from_secs(10));
        if let Some(namespace) = self.namespace.as_deref().or(namespace) {
            config.default_namespace = namespace.to_owned();
        }
        Ok(Client::try_from(config)?)
    }

    pub async fn find(&self, name: &str, namespace: Option<&str>) -> Result<Remote> {
        let client = self.client(namespace, &format!("{name} is no file here")).await?;
        let place = format!("campaign {name} in namespace {}", client.default_namespace());
        let campaign = Api::default_namespaced(client.clone()).get_opt(name).await;
        let campaign = campaign.with_context(|| format!("reading {place}"))?.ok_or_else(|| {
            Exit::BadInput.error(format!("there is no {place}; `kubectl get bc -A` lists them"))
        })?;
        Ok(Remote { client, campaign })
    }
}

/// A campaign as it was last read, and a client for its namespace.
pub struct Remote {
    pub client: Client,
    pub campaign: BudgetCampaign,
}

impl Remote {
    pub fn name(&self) -> String {
        self.campaign.name_any()
    }

    pub fn api(&self) -> Api<BudgetCampaign> {
        Api::default_namespaced(self.client.clone())
    }

    /// Applies a merge patch to this campaign, and not to a new one of the same name. It leaves no
    /// claim on the fields, with which a server-side apply would conflict.
    pub async fn patch(&self, mut patch: serde_json::Value) -> Result<()> {
        patch["metadata"]["uid"] = self.campaign.uid().into();
        let params = PatchParams { field_manager: Some(MANAGER.into()), ..Default::default() };
        let (api, name) = (self.api(), self.name());
        let changing = || format!("changing campaign {name}");
        let mut now =
            api.patch(&name, &params, &Patch::Merge(patch)).await.with_context(changing)?;
        loop {
            let mut claims = now.managed_fields().to_vec();
            claims.retain(|claim| claim.manager.as_deref() != Some(MANAGER));
            // An empty list would change nothing, and one empty entry clears it.
            claims.resize(claims.len().max(1), Default::default());
            let patch = serde_json::json!({
                "metadata": {"resourceVersion": now.resource_version(), "managedFields": claims}
            });
            match api.patch(&name, &params, &Patch::Merge(patch)).await {
                Err(kube::Error::Api(status)) if status.code == 409 => now = api.get(&name).await?,
                patched => return patched.map(drop).with_context(changing),
            }
        }
    }
}
