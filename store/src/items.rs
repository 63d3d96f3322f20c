//! The store's copy of a benchmark's items, so that records can be read without its source.

use std::io::{BufWriter, Write};

use object_store::ObjectStoreExt;
use object_store::path::Path;
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;
use thinkcap_campaign::BenchmarkPin;
use thinkcap_crds::{Benchmark, CampaignSpec};
use thinkcap_inputs::{Item, Places};

use crate::objects::{damaged_copy, json_lines};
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
        json_lines(&self.file)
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
        let Some(before) = self.benchmark(&spec.name)? else {
            return self.read_source(spec, None, places);
        };
        let spec = Benchmark { grader: Some(before.grader), ..spec.clone() };
        let error = match self.read_source(&spec, before.revision.as_deref(), places) {
            Ok(read) if read.0.pin == before.pin => return Ok(read),
            Ok(_) => changed("benchmark", &spec.name),
            Err(error) => error,
        };
        // Earlier graders came with a reader that took other items from the same file.
        let began_earlier = before.grader_version < thinkcap_graders::VERSION;
        let Some(Ok(items)) = began_earlier.then(|| self.items(&before.pin.sha256)) else {
            return Err(error);
        };
        tracing::warn!(
            "benchmark {} keeps the items that the campaign began with: {error:#}",
            spec.name
        );
        Ok((before, items))
    }

    fn read_source(
        &self,
        spec: &Benchmark,
        revision: Option<&str>,
        places: &Places,
    ) -> anyhow::Result<(PinnedBenchmark, Items)> {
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
        self.upload(&items_path(&items.sha256), &items.file)
    }

    pub(crate) fn items(&self, sha256: &str) -> anyhow::Result<Items> {
        let path = items_path(sha256);
        match self.download(&path)? {
            Some((file, found)) if found == sha256 => Ok(Items { file, sha256: found }),
            _ => Err(damaged_copy(&path)),
        }
    }
}
