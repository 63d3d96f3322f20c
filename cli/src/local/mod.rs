//! A campaign on this machine: the operator's plan, with processes in place of Jobs.

mod driver;
mod progress;
mod signals;
mod turn;
mod unsampled;
mod worker;

pub use driver::{BETWEEN_SAVES, Ending, drive};
pub use progress::{Meter, say};
use thinkcap_store::CampaignStore;
pub use unsampled::unsampled;
pub use worker::describe;

use crate::exit::Exit;
use crate::manifest::Manifest;

/// The `--store` option.
#[derive(clap::Args)]
pub struct Store {
    /// Where records are kept: a folder, or an s3://, gs:// or az:// URL [default: .thinkcap]
    #[arg(long, value_hint = clap::ValueHint::DirPath)]
    store: Option<String>,
}

impl Store {
    pub fn at(location: String) -> Self {
        Self { store: Some(location) }
    }

    pub fn is_given(&self) -> bool {
        self.store.is_some()
    }

    pub fn location(&self) -> &str {
        self.store.as_deref().unwrap_or(".thinkcap")
    }

    /// Whether it names a folder that does not exist.
    pub fn is_missing(&self) -> bool {
        !self.location().contains("://") && !std::path::Path::new(self.location()).is_dir()
    }

    /// The campaign's folder, in a store that is created if need be.
    pub fn create(&self, campaign: &Manifest) -> anyhow::Result<CampaignStore> {
        let (store, runtime) =
            (thinkcap_inputs::open_store(self.location())?, tokio::runtime::Handle::current());
        Ok(CampaignStore::new(store, runtime, &campaign.name, &campaign.spec))
    }

    /// The campaign's folder, in a store that must exist.
    pub fn open(&self, campaign: &Manifest) -> anyhow::Result<CampaignStore> {
        if self.is_missing() {
            let location = self.location();
            let remedy = "give the --store that the campaign ran on, or -n for a cluster";
            return Err(Exit::BadInput.error(format!("there is no store at {location}; {remedy}")));
        }
        self.create(campaign)
    }
}
