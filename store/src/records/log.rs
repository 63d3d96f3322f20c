//! An item's records in the store: numbered objects that are only ever created.
//!
//! Whoever creates object `n` has read all before it, so the records of an item cannot fork,
//! however many workers write at once.

use std::sync::Arc;

use anyhow::Context;
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use object_store::ObjectStore;
use object_store::path::Path;

use super::segment::{self, Segment};
use super::{Key, Record};
use crate::objects::{create, read};
use thinkcap_error::permanent;

/// How many of one item's objects are fetched at once.
const FETCHES: usize = 8;

/// The end of an item's log, as last seen.
pub struct Log {
    folder: Path,
    length: usize,
    sum: Key,
}

/// An object that is ready to be written.
pub struct Append {
    path: Path,
    bytes: Bytes,
}

impl Log {
    /// Reads the whole log, checking every line, and passes on each segment in turn.
    pub async fn read(
        store: &dyn ObjectStore,
        folder: Path,
        mut take: impl FnMut(Segment) -> Result<(), String>,
    ) -> anyhow::Result<Self> {
        let listed: Vec<_> = (store.list(Some(&folder)).try_collect().await)
            .with_context(|| format!("cannot list {folder} in the store"))?;
        let numbers = listed.iter().filter_map(|object| {
            object.location.filename()?.strip_suffix(".jsonl")?.parse::<usize>().ok()
        });
        let length = numbers.max().map_or(0, |last| last.saturating_add(1));
        let sum = Key::of(&[folder.as_ref().as_bytes()]);
        let mut log = Self { folder: folder.clone(), length, sum };
        let fetch = |number| {
            let path = object_path(&folder, number);
            async move { anyhow::Ok((read(store, &path).await?, path)) }
        };
        let mut objects = stream::iter(0..length).map(fetch).buffered(FETCHES);
        while let Some((bytes, path)) = objects.try_next().await? {
            let taken = bytes.ok_or_else(|| "it is missing".to_owned()).and_then(|bytes| {
                let segment = segment::decode(log.sum, &bytes)?;
                log.sum = segment.sum;
                take(segment)
            });
            taken.map_err(|why| {
                permanent!(
                    "{path} in the store is damaged: {why}. Restore it, or delete {folder} to \
                     sample the item again in a campaign of another name"
                )
            })?;
        }
        Ok(log)
    }

    /// The item's folder in the store.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Moves the end on. If the write then loses, the log has to be read again.
    pub fn append(&mut self, by: &str, records: &[Record]) -> anyhow::Result<Append> {
        self.append_drafted(by, 0, records)
    }

    /// The same, with a count of accepted draft tokens.
    pub fn append_drafted(
        &mut self,
        by: &str,
        accepted: u64,
        records: &[Record],
    ) -> anyhow::Result<Append> {
        let (bytes, sum) = segment::encode(self.sum, by, accepted, records)?;
        let path = object_path(&self.folder, self.length);
        (self.length, self.sum) = (self.length + 1, sum);
        Ok(Append { path, bytes: bytes.into() })
    }
}

impl Append {
    /// False when another writer got there first.
    pub async fn write(self, store: Arc<dyn ObjectStore>) -> anyhow::Result<bool> {
        Ok(create(&*store, &self.path, self.bytes.clone()).await? == self.bytes)
    }
}

fn object_path(folder: &Path, number: usize) -> Path {
    folder.clone().join(format!("{number:06}.jsonl"))
}
