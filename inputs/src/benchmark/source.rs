//! A benchmark's files, brought to this machine.

use std::path::PathBuf;

use anyhow::Result;

use crate::Places;
use crate::hub::{Entry, Hub, Kind, is_repository};
use crate::places::Location;
use crate::store::Remote;

const TABLES: [&str; 6] = [".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".parquet"];

/// The files, in order, and the hub commit if they came from there.
pub(super) async fn fetch(
    hub: &Hub,
    source: &str,
    pinned: Option<&str>,
    places: &Places,
) -> Result<(Vec<PathBuf>, Option<String>)> {
    let Some(address) = source.strip_prefix("hf://") else {
        let file = match places.locate(source)? {
            Location::Path(file) => file,
            Location::Url(url) => Remote::open(url)?.fetch_file(&places.cache).await?,
        };
        return Ok((vec![file], None));
    };
    let (id, revision, pattern) = split(address).ok_or_else(|| {
        permanent!("write a source on the hub as hf://datasets/OWNER/NAME[@REVISION]/FILE")
    })?;
    let revision = pinned.or(revision.as_deref());
    let snapshot = hub.snapshot(Kind::Dataset, &id, revision, &places.cache).await?;
    let mut files = Vec::new();
    for entry in
        choose(&snapshot.files, pattern).map_err(|fault| permanent!("{source}: {fault}"))?
    {
        files.push(snapshot.fetch(entry).await?);
    }
    Ok((files, Some(snapshot.commit)))
}

fn split(address: &str) -> Option<(String, Option<String>, &str)> {
    let mut parts = address.strip_prefix("datasets/")?.splitn(3, '/');
    let (owner, name, path) = (parts.next()?, parts.next()?, parts.next().unwrap_or(""));
    let (name, revision) = name.split_once('@').map_or((name, None), |(n, r)| (n, Some(r)));
    let id = Some(format!("{owner}/{name}")).filter(|id| is_repository(id))?;
    Some((id, revision.map(|revision| revision.replace("%2F", "/")), path))
}

/// The file of that name, every table that matches a `*`, or a folder's only table.
fn choose<'a>(files: &'a [Entry], pattern: &str) -> Result<Vec<&'a Entry>, String> {
    if let Some(file) = files.iter().find(|file| file.path == pattern) {
        return Ok(vec![file]);
    }
    let tables = files.iter().filter(|file| {
        let name = file.path.trim_end_matches(".gz");
        TABLES.iter().any(|ending| name.ends_with(ending)) && !name.ends_with("dataset_infos.json")
    });
    let is_match = |file: &&Entry| match pattern.split_once('*') {
        Some((start, end)) => file.path.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => std::path::Path::new(&file.path).starts_with(pattern),
    };
    let chosen: Vec<_> = tables.clone().filter(is_match).collect();
    if chosen.len() == 1 || (chosen.len() > 1 && pattern.contains('*')) {
        return Ok(chosen);
    }
    let names: Vec<_> = tables.take(20).map(|file| &file.path).collect();
    Err(format!("it names no one file; end it with one of {names:?}, or join several with *"))
}
