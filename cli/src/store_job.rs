//! Commands that read a campaign's store. For a campaign on a cluster they run in a pod beside it.

use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use thinkcap_campaign::records::Records;
use thinkcap_crds::{BudgetCampaign, CampaignStatus};
use thinkcap_inputs::Places;
use thinkcap_store::Rows;
use tokio::task::block_in_place;

use crate::commands::{export, items, show, verify};
use crate::exit::Exit;
use crate::local::Store;
use crate::manifest::Manifest;
use crate::output::Stream;
use crate::records::{Files, of_campaign};
use crate::target::{Found, Target};

/// Which campaign, and how to reach its store.
#[derive(clap::Args)]
pub struct CampaignArgs {
    #[command(flatten)]
    pub target: Target,
    #[command(flatten)]
    reach: Reach,
}

/// How to reach a campaign's store.
#[derive(clap::Args)]
pub struct Reach {
    #[command(flatten)]
    pub store: Store,
    /// The worker image for the pod that reads the store [default: that of the campaign's Jobs]
    #[arg(long, help_heading = "Cluster")]
    image: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub enum Job {
    Export(export::Format),
    Verify { sha256: Option<String> },
    Items { sample: u32 },
    Show(show::Request),
}

/// All that the pod is told. It cannot ask the API server.
#[derive(Serialize, Deserialize)]
struct Request {
    campaign: BudgetCampaign,
    store: String,
    job: Job,
}

impl CampaignArgs {
    /// Writes the job's output to the file, which appears only when it is whole, or else prints it.
    pub async fn run_job(self, job: Job, file: Option<&Path>) -> Result<()> {
        let found = match job {
            // Only a manifest says where the benchmarks' files are.
            Job::Items { .. } => self.target.find().await?,
            _ => self.target.open(&self.reach.store).await?,
        };
        let Some(file) = file else { return self.reach.run(found, job, Stream).await };
        let error_at = |error| Exit::BadInput.error(format!("{}: {error}", file.display()));
        if file.symlink_metadata().is_ok_and(|stat| !stat.is_file()) {
            return self
                .reach
                .run(found, job, std::fs::File::create(file).map_err(error_at)?)
                .await;
        }
        let beside = std::path::absolute(file)?.with_file_name("");
        let partial =
            tempfile::Builder::new().make_in(beside, |path| std::fs::File::create_new(path));
        let partial = partial.map_err(error_at)?;
        self.reach.run(found, job, partial.as_file()).await?;
        partial.persist(file).map(drop).map_err(|error| error_at(error.error))
    }
}

impl Reach {
    /// A campaign's responses. From a pod they come as an export.
    pub async fn records(&self, found: Found) -> Result<Records> {
        let status = match &found {
            Found::Local(_) => None,
            Found::Cluster(remote) if self.store.is_given() => remote.campaign.status.clone(),
            Found::Cluster(_) => {
                let file = tempfile::NamedTempFile::new()?;
                self.run(found, Job::Export(export::Format::Csv), file.as_file()).await?;
                return Ok(Files::read(&[file.path().to_owned()])?.records);
            }
        };
        with_rows(&found.manifest(), status, &self.store, |rows| {
            of_campaign(rows, &Default::default())
        })
    }

    async fn run(&self, found: Found, job: Job, out: impl Write + Send) -> Result<()> {
        let manifest = found.manifest();
        let Found::Cluster(remote) = found else {
            return job
                .run(&manifest, None, &self.store, &Places::local(&manifest.folder), out)
                .await;
        };
        let BudgetCampaign { metadata, status, .. } = &remote.campaign;
        let is_stale =
            status.as_ref().is_some_and(|status| status.observed_generation != metadata.generation);
        anyhow::ensure!(
            !(is_stale && matches!(job, Job::Verify { .. })),
            "the status is from before the last edit of the spec; try again once the operator has seen it"
        );
        let on_hub =
            |source: Option<&str>| source.is_some_and(|source| source.starts_with("hf://"));
        let needs_no_store = matches!(job, Job::Items { .. })
            && manifest.spec.benchmarks.iter().all(|b| on_hub(b.source()));
        if self.store.is_given() || needs_no_store {
            let places = Places::local(self.store.location().as_ref());
            return job.run(&manifest, remote.campaign.status, &self.store, &places, out).await;
        }
        let request =
            Request { campaign: remote.campaign.clone(), store: remote.store_in_pod(), job };
        remote.in_pod(self.image.as_deref(), &serde_json::to_string(&request)?, out).await
    }
}

/// `thinkcap serve-order`, which the pod runs.
pub async fn serve() -> Result<()> {
    let line = std::io::stdin().lines().next().context("no request came")??;
    let Request { mut campaign, store, job } =
        serde_json::from_str(&line).context("use a thinkcap of the worker image's version")?;
    let places = Places { base: store.clone(), cache: std::env::temp_dir(), confined: true };
    let status = campaign.status.take();
    let manifest = Manifest::of(campaign, store.clone().into());
    job.run(&manifest, status, &Store::at(store), &places, std::io::stdout()).await
}

impl Job {
    async fn run(
        self,
        campaign: &Manifest,
        status: Option<CampaignStatus>,
        store: &Store,
        places: &Places,
        out: impl Write + Send,
    ) -> Result<()> {
        let (spec, mut out) = (&campaign.spec, BufWriter::with_capacity(1 << 16, out));
        match self {
            Self::Items { sample } => items::print(spec, sample, places, &mut out).await?,
            Self::Export(format) => {
                with_rows(campaign, status, store, |rows| export::export(rows, format, &mut out))?
            }
            Self::Show(request) => with_rows(campaign, status, store, |rows| {
                request.run(&campaign.name, rows, &mut out)
            })?,
            Self::Verify { sha256 } => block_in_place(|| {
                verify::check(&campaign.open(store)?, spec, status, sha256, &mut out)
            })?,
        }
        Ok(out.flush()?)
    }
}

/// `status` is a cluster's. Without it, the one that `thinkcap run` saved says what must be there.
fn with_rows<T>(
    campaign: &Manifest,
    status: Option<CampaignStatus>,
    store: &Store,
    read: impl FnOnce(&Rows) -> Result<T>,
) -> Result<T> {
    block_in_place(|| {
        let store = campaign.open(store)?;
        let status = if status.is_some() { status } else { store.state()?.status() };
        read(&Rows::open(&store, &campaign.spec, status.as_ref())?)
    })
}
