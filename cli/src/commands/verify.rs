//! `thinkcap verify`

use std::io::Write;

use thinkcap_crds::{CampaignSpec, CampaignStatus};
use thinkcap_store::{CampaignStore, Verified, verify};

use crate::exit::Exit;
use crate::store_job::{CampaignArgs, Job};

#[derive(clap::Args)]
pub struct Args {
    /// The hash that the freeze must have, as it was announced
    #[arg(long)]
    sha256: Option<String>,
    #[command(flatten)]
    campaign: CampaignArgs,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    args.campaign.run_job(Job::Verify { sha256: args.sha256 }, None).await
}

/// `status` is a cluster's. Without it, the one that `thinkcap run` stored is checked.
pub fn check(
    store: &CampaignStore,
    spec: &CampaignSpec,
    status: Option<CampaignStatus>,
    announced: Option<String>,
    mut out: impl Write,
) -> anyhow::Result<()> {
    let Verified { sha256, cells, responses, limits } =
        verify(store, spec, status.as_ref()).map_err(as_difference)?;
    if let Some(announced) = announced.filter(|announced| !announced.eq_ignore_ascii_case(&sha256))
    {
        return Err(
            Exit::Differs.error(format!("the freeze has the hash {sha256}, not {announced}"))
        );
    }
    writeln!(out, "verified {responses} responses in {cells} cells, and the freeze {sha256}")?;
    Ok(limits.iter().try_for_each(|limit| writeln!(out, "note: {limit}"))?)
}

/// A store that cannot be read shows nothing either way.
fn as_difference(error: anyhow::Error) -> anyhow::Error {
    match error.downcast_ref() {
        None | Some(object_store::Error::NotFound { .. }) => {
            Exit::Differs.error(format!("{error:#}"))
        }
        Some(_) => error,
    }
}
