//! `thinkcap list`

use anyhow::{Context, Result};
use kube::{Api, ResourceExt};
use thinkcap_crds::{BudgetCampaign, CampaignSpec, CampaignStatus};
use thinkcap_report::terminal::Listed;

use crate::cluster::ClusterOptions;
use crate::exit::Exit;
use crate::local::Store;
use crate::output::Output;
use crate::stored;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    store: Store,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    cluster: ClusterOptions,
}

/// Lists the store if it is named or `.thinkcap` is here, and otherwise the cluster's namespace.
pub async fn run(Args { store, output, cluster }: Args) -> Result<()> {
    let absent = format!("there is no store at {}", store.location());
    let (place, mut campaigns) = match (store.is_given(), store.is_missing()) {
        (true, true) => return Err(Exit::BadInput.error(format!("{absent}; check the path"))),
        (false, is_missing) if is_missing || cluster.are_given() => {
            let instead = if cluster.are_given() { "no store is given" } else { &absent };
            in_namespace(cluster.client(None, instead).await?).await?
        }
        _ => (store.location().to_owned(), tokio::task::block_in_place(|| in_store(&store))?),
    };
    campaigns.sort_by_key(|campaign| campaign.time.clone());
    let object = serde_json::json!({"campaigns": campaigns});
    output.print_either(&object, || thinkcap_report::terminal::campaigns(&place, &campaigns))
}

async fn in_namespace(client: kube::Client) -> Result<(String, Vec<Listed>)> {
    let place = format!("namespace {}", client.default_namespace());
    let found = Api::<BudgetCampaign>::default_namespaced(client).list(&Default::default()).await;
    let listed = found.with_context(|| format!("listing {place}"))?.into_iter().map(|campaign| {
        let time = campaign.creation_timestamp().map(|time| time.0.to_string());
        let (name, status) = (campaign.name_any(), campaign.status.as_ref());
        Listed { id: name.clone(), name, time, ..listed(Some(&campaign.spec), status) }
    });
    Ok((place, listed.collect()))
}

/// A campaign that is damaged is listed with its problem, and hides no other.
fn in_store(store: &Store) -> Result<Vec<Listed>> {
    let list = |campaign: &thinkcap_store::CampaignStore| {
        let (spec, status) = (campaign.spec(), campaign.state()?.status());
        let problem = match &spec {
            Ok(Some(_)) => None,
            Ok(None) => Some("only its manifest opens it".to_owned()),
            Err(error) => Some(format!("{error:#}")),
        };
        Ok(Listed {
            id: campaign.name.clone(),
            name: campaign.campaign().to_owned(),
            time: campaign.changed_at()?.map(|time| time.to_string()),
            problem,
            ..listed(spec.ok().flatten().as_ref(), status.as_ref())
        })
    };
    stored::campaigns(store)?.iter().map(list).collect()
}

fn listed(spec: Option<&CampaignSpec>, status: Option<&CampaignStatus>) -> Listed {
    Listed {
        models: spec.iter().flat_map(|spec| &spec.models).map(|m| m.name.clone()).collect(),
        benchmarks: spec.iter().flat_map(|spec| &spec.benchmarks).map(|b| b.name.clone()).collect(),
        phase: status.map(|status| status.phase),
        progress: status.map(|status| status.progress.clone()),
        verdict: status.and_then(|status| status.verdict.clone()),
        ..Listed::default()
    }
}
