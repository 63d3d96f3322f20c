//! The store's copy of a benchmark's items, so that records can be read without its source.

use std::io::{BufRead, BufReader, BufWriter, Write};

use anyhow::Context;
use futures::TryStreamExt;
use object_store::ObjectStoreExt;
use object_store::path::Path;
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;
use thinkcap_campaign::BenchmarkPin;
use thinkcap_crds::{Benchmark, CampaignSpec};
use thinkcap_inputs::{Item, Places};

use crate::objects::damaged_copy;
use crate::{CampaignStore, PinnedBenchmark, changed};

/// A benchmark's items as JSON lines on the local disk, so that memory does not grow with them.
pub struct Items {
    file: NamedTempFile,
    pub sha256: String,
}

impl Items {
    fn write(items: impl Iterator<Item = anyhow::Result<Item>>) -> anyhow::Result<Self> {
        let (file, mut hash) = (NamedTempFile::new()?, Sha256::new());
        let mut out = BufWriter::new(file.reopen()?);
        for item in items {
            let mut line = serde_json::to_vec(&item?)?;
            line.push(b'\n');
            hash.update(&line);
            out.write_all(&line)?;
        }
        out.flush()?;
        Ok(Self { file, sha256: hex::encode(hash.finalize()) })
    }

    pub fn iter(&self) -> anyhow::Result<impl Iterator<Item = anyhow::Result<Item>> + use<>> {
        Ok(BufReader::new(self.file.reopen()?)
            .lines()
            .map(|line| Ok(serde_json::from_str(&line?)?)))
    }
}

fn items_path(sha256: &str) -> Path {
    Path::from(format!("benchmarks/{sha256}.jsonl"))
}

impl CampaignStore {
    /// Reads a benchmark from its source. It fails if the campaign began with other items.
    pub fn read_benchmark(
        &self,
        spec: &Benchmark,
        places: &Places,
    ) -> anyhow::Result<(PinnedBenchmark, Items)> {
        let before = self.benchmark(&spec.name)?;
        let revision = before.as_ref().and_then(|before| before.revision.as_deref());
        let source =
            self.runtime.block_on(thinkcap_inputs::open_benchmark(spec, revision, places))?;
        let (mut count, mut options) = (0, None);
        let items = Items::write(source.items()?.inspect(|item| {
            count += 1;
            options = options.max(item.as_ref().ok().and_then(|item| item.options()));
        }))?;
        let pin = BenchmarkPin {
            sha256: items.sha256.clone(),
            items: count,
            seeds: source.seeds,
            options,
        };
        if before.is_some_and(|before| before.pin != pin) {
            return Err(changed("benchmark", &spec.name));
        }
        let (revision, grader) = (source.revision.clone(), source.grader);
        Ok((
            PinnedBenchmark { pin, revision, grader, grader_version: thinkcap_graders::VERSION },
            items,
        ))
    }

    /// Copies again from its source each pinned benchmark whose copy is gone.
    pub fn restore_items(&self, spec: &CampaignSpec, places: &Places) -> anyhow::Result<()> {
        for benchmark in &spec.benchmarks {
            let Some(pinned) = self.benchmark(&benchmark.name)? else { continue };
            if self.runtime.block_on(self.objects.head(&items_path(&pinned.pin.sha256))).is_err() {
                self.keep_items(&self.read_benchmark(benchmark, places)?.1)?;
            }
        }
        Ok(())
    }

    /// Stores a benchmark's items under their hash.
    pub(crate) fn keep_items(&self, items: &Items) -> anyhow::Result<()> {
        let path = items_path(&items.sha256);
        let upload = async {
            if self.objects.head(&path).await.is_err() {
                let mut object =
                    object_store::buffered::BufWriter::new(self.objects.clone(), path.clone());
                tokio::io::copy(&mut tokio::fs::File::open(items.file.path()).await?, &mut object)
                    .await?;
                tokio::io::AsyncWriteExt::shutdown(&mut object).await?;
            }
            anyhow::Ok(())
        };
        self.runtime.block_on(upload).with_context(|| format!("cannot write {path} to the store"))
    }

    pub(crate) fn items(&self, sha256: &str) -> anyhow::Result<Items> {
        let path = items_path(sha256);
        let (mut file, mut hash) = (NamedTempFile::new()?, Sha256::new());
        let download = async {
            let mut chunks = self.objects.get(&path).await?.into_stream();
            while let Some(chunk) = chunks.try_next().await? {
                hash.update(&chunk);
                file.write_all(&chunk)?;
            }
            anyhow::Ok(())
        };
        let downloaded = self.runtime.block_on(download);
        if let Err(error) = downloaded
            && !matches!(error.downcast_ref(), Some(object_store::Error::NotFound { .. }))
        {
            return Err(error.context(format!("cannot read {path} from the store")));
        }
        if hex::encode(hash.finalize()) != sha256 {
            return Err(damaged_copy(&path));
        }
        Ok(Items { file, sha256: sha256.to_owned() })
    }
}
