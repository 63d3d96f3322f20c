//! Which files are logs, and whose.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;
use walkdir::WalkDir;

use super::{Log, evalscope, lm_eval, nemo, stem};
use crate::file_error;
use crate::table::Objects;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Harness {
    LmEval,
    Inspect,
    Lighteval,
    NemoSkills,
    Evalscope,
}

impl Harness {
    pub fn name(self) -> &'static str {
        match self {
            Self::LmEval => "lm-evaluation-harness",
            Self::Inspect => "Inspect",
            Self::Lighteval => "lighteval",
            Self::NemoSkills => "NeMo-Skills",
            Self::Evalscope => "evalscope",
        }
    }
}

const EXPECTED: &str = "give the samples_*.jsonl of lm-evaluation-harness, an .eval or .json of \
    Inspect, the details_*.parquet of lighteval, the output*.jsonl of NeMo-Skills, or the reviews/ \
    of evalscope";

/// The logs in these files and folders. Each comes once, whichever of its files are named.
pub fn find(paths: &[PathBuf]) -> Result<Vec<Log>> {
    let (mut logs, mut seen) = (Vec::new(), HashSet::new());
    for path in paths {
        let found = if path.is_dir() { in_folder(path)? } else { in_file(path)? };
        if found.is_empty() {
            return Err(permanent!("{} holds no log of responses; {EXPECTED}", path.display()));
        }
        for (file, harness) in found {
            if seen.insert(file.canonicalize().map_err(|error| file_error(&file, error))?) {
                logs.push(Log::open(&file, harness)?);
            }
        }
    }
    Ok(logs)
}

/// Only files that are named as a harness names its logs are opened, and those must be readable.
fn in_folder(folder: &Path) -> Result<Vec<(PathBuf, Harness)>> {
    // The shorter name first, so that `rs2` comes before `rs10`.
    let order = |entry: &walkdir::DirEntry| (entry.file_name().len(), entry.file_name().to_owned());
    let mut found = Vec::new();
    for entry in WalkDir::new(folder).follow_links(true).sort_by_key(order) {
        let path = entry.map_err(|error| file_error(folder, error.into()))?.into_path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let (stem, is_review) = (stem(&path), evalscope::is_review(&path));
        let is_named = match name.trim_end_matches(".gz").rsplit('.').next() {
            _ if !path.is_file() || name.starts_with('.') => false,
            Some("eval") => true,
            Some("parquet") => stem.starts_with("details_"),
            Some("jsonl") => {
                stem.starts_with("samples_") || stem.starts_with("output") || is_review
            }
            Some("json") => starts_like_inspect(&path)?,
            _ => false,
        };
        if is_named {
            found.extend(in_file(&path)?);
        }
    }
    Ok(found)
}

fn start(path: &Path, bytes: u64) -> Result<Vec<u8>> {
    let mut start = Vec::new();
    let read = File::open(path).and_then(|file| file.take(bytes).read_to_end(&mut start));
    read.map(|_| start).map_err(|error| file_error(path, error))
}

/// Inspect also keeps an index of its logs, `logs.json`, whose keys are the names of files.
fn starts_like_inspect(path: &Path) -> Result<bool> {
    let start = String::from_utf8_lossy(&start(path, 200)?).into_owned();
    Ok(start.split('"').nth(1) == Some("version") && start.contains("\"eval\""))
}

pub(super) fn is_zip(path: &Path) -> Result<bool> {
    Ok(start(path, 2)? == b"PK")
}

fn in_file(path: &Path) -> Result<Vec<(PathBuf, Harness)>> {
    let itself = |harness| Ok(vec![(path.to_owned(), harness)]);
    if path.exists() && !path.is_file() {
        return Err(permanent!("{} is no file, and a log is read twice; save it", path.display()));
    } else if is_zip(path)? {
        return itself(Harness::Inspect);
    } else if start(path, 4)? == b"PAR1" {
        return itself(Harness::Lighteval);
    }
    let first: Value = (Objects::open(path)?.head("samples"))
        .map_err(|error| permanent!("{error:#}\nTo import a log, {EXPECTED}"))?;
    let has = |key: &str| first.get(key).is_some();
    if has("eval") {
        itself(Harness::Inspect)
    } else if has("doc_id") {
        itself(Harness::LmEval)
    } else if has("results") && has("configs") {
        Ok(lm_eval::samples_of(path)?.into_iter().map(|file| (file, Harness::LmEval)).collect())
    } else if has("sample_score") {
        itself(Harness::Evalscope)
    } else if has("model_output") {
        Ok(vec![(evalscope::reviews_of(path)?, Harness::Evalscope)])
    } else if nemo::KEYS.into_iter().any(has) {
        itself(Harness::NemoSkills)
    } else {
        Ok(Vec::new())
    }
}
