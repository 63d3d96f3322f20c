//! The campaigns and the files of records that a command is given.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Result;
use thinkcap_campaign::records::{Records, Source};

use super::Files;
use crate::exit::Exit;
use crate::store_job::Reach;
use crate::target::{Found, Target};

#[derive(clap::Args)]
pub struct Sources {
    /// Campaigns, or files of records
    #[arg(required = true, value_name = "SOURCE", value_hint = clap::ValueHint::FilePath)]
    pub sources: Vec<PathBuf>,
    #[command(flatten)]
    pub reach: Reach,
    #[command(flatten)]
    cluster: crate::cluster::ClusterOptions,
}

/// A source that has been found, and not yet read.
enum Opened {
    Records(PathBuf),
    Campaign(Found),
}

impl Sources {
    pub fn target(&self, source: &Path) -> Target {
        Target { campaign: source.to_owned(), cluster: self.cluster.clone() }
    }

    async fn open(&self, source: &Path) -> Result<Opened> {
        // A pipe can be read only once, so it cannot be looked into.
        if holds_records(source)
            || source.metadata().is_ok_and(|stat| !stat.is_file() && !stat.is_dir())
        {
            return Ok(Opened::Records(source.to_owned()));
        }
        let target = self.target(source);
        if !source.is_dir() && target.saved_status()?.is_some() {
            let remedy = "give the campaign, or the records that `export` wrote";
            return Err(Exit::BadInput.error(format!(
                "{} is a status, which has no responses; {remedy}",
                source.display()
            )));
        }
        target.open(&self.reach.store).await.map(Opened::Campaign)
    }

    /// The records of them all. A source that is named twice is read once.
    pub async fn read(&self) -> Result<Records> {
        let mut read: Vec<Source> = Vec::new();
        for source in &self.sources {
            let name = source.display().to_string();
            if read.iter().any(|earlier| earlier.name == name) {
                continue;
            }
            let (records, is_campaign) = match self.open(source).await? {
                Opened::Records(file) => (Files::read(&[file])?.records, false),
                Opened::Campaign(found) => (self.reach.records(found).await?, true),
            };
            read.push(Source { name, records, is_campaign });
        }
        Ok(Records::join(read))
    }
}

/// Tells records from a manifest, a status or a name: by the extension, or else by how the file starts.
pub fn holds_records(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    if path == "-"
        || ["csv", "tsv", "jsonl", "ndjson", "parquet", "pq", "gz"].contains(&&*extension)
    {
        return true;
    }
    let mut start = Vec::new();
    let file = path.is_file().then(|| std::fs::File::open(path).ok()).flatten();
    let text = file.map(encoding_rs_io::DecodeReaderBytes::new);
    text.map(|text| text.take(1 << 12).read_to_end(&mut start));
    let start = String::from_utf8_lossy(&start).to_lowercase();
    let is_campaign =
        ["budgetcampaign", "\"phase\"", "phase:"].iter().any(|word| start.contains(word));
    !is_campaign
        && (start.starts_with("par1") || start.contains("correct") && start.contains("item"))
}
