//! `thinkcap run`

use thinkcap_crds::{EngineKind, condition};

use crate::exit::Exit;
use crate::local::{Ending, Store, drive};
use crate::manifest::Manifest;
use crate::output::StatusOutput;
use crate::target::{Found, Target};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    store: Store,
    #[command(flatten)]
    output: StatusOutput,
    #[command(flatten)]
    pub target: Target,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let found = args.target.find().await?;
    if let Found::Cluster(remote) = &found {
        eprintln!(
            "Running a copy of {} on this machine; the cluster's is left alone",
            remote.name()
        );
    }
    args.run_here(&found.manifest())
}

impl Args {
    pub fn run_here(&self, campaign: &Manifest) -> anyhow::Result<()> {
        let place = self.target.campaign.display();
        let mut models = campaign.spec.models.iter();
        if let Some(index) =
            models.position(|m| m.engine != EngineKind::Torch && m.endpoint.is_none())
        {
            return Err(Exit::BadInput.error(format!(
                "{place}: spec.models[{index}].endpoint: only a cluster starts a server by itself; \
                 start one and give its address"
            )));
        }
        let Ending { status, interrupted, refused } =
            tokio::task::block_in_place(|| drive(campaign, &self.store))?;
        if status.cells.iter().any(|cell| cell.responses.is_some()) {
            self.output.print(&campaign.name, &status)?;
        }
        match status.conditions.iter().find(|found| found.type_ == condition::DECIDED) {
            _ if status.holds(condition::DECIDED) => Ok(()),
            Some(undecided) if !interrupted => {
                let exit = if refused { Exit::BadInput } else { Exit::Held };
                Err(exit.error(format!("{place}: {}", undecided.message)))
            }
            _ => Err(Exit::Interrupted
                .error("stopped with all work saved; run the same command again to resume")),
        }
    }
}
