//! What the releases stored, as `scripts/release_fixtures.sh` recorded it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::{Run, repo};

/// The folder of each release's fixtures.
pub fn releases() -> Vec<PathBuf> {
    let entries = repo("tests/fixtures/released").read_dir().expect("the fixtures are there");
    let releases: Vec<_> =
        entries.flatten().map(|entry| entry.path()).filter(|path| path.is_dir()).collect();
    assert!(!releases.is_empty());
    releases
}

/// Unpacks one of a release's fixtures into a folder.
pub async fn unpack(release: &Path, name: &str, folder: &Path) {
    let tar = Run::new("tar").args(["--extract", "--no-same-owner", "--file"]);
    tar.arg(release.join(format!("{name}.tar.gz"))).arg("--directory").arg(folder).ok().await;
}

/// The bytes of every file below a folder.
pub fn files_in(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for path in folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
        match std::fs::read(&path) {
            Ok(bytes) => _ = files.insert(path, bytes),
            Err(_) => files.extend(files_in(&path)),
        }
    }
    files
}

/// Checks that each row that the release exported is among these, with all the columns that it had.
pub fn assert_keeps_rows(released: &str, exported: &str) {
    let rows = |text: &str| -> BTreeMap<String, Value> {
        let rows =
            text.lines().map(|line| serde_json::from_str::<Value>(line).expect("a JSON line"));
        let key = |row: &Value| {
            ["model", "benchmark", "item", "sample", "budget"].map(|c| row[c].to_string()).join("/")
        };
        rows.map(|row| (key(&row), row)).collect()
    };
    let (released, exported) = (rows(released), rows(exported));
    assert!(!released.is_empty());
    for (key, old) in &released {
        let new = exported.get(key).unwrap_or_else(|| panic!("{key} is no longer exported"));
        // A cell becomes whole as the campaign goes on.
        let kept = old
            .as_object()
            .expect("a row")
            .iter()
            .filter(|(column, was)| *column != "whole" || **was == 1);
        kept.for_each(|(column, was)| assert_eq!(&new[column], was, "{column} of {key}"));
    }
}
