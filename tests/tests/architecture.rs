use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use thinkcap_tests::{Run, repo};

fn cargo(args: &str) -> Run {
    Run::new(env!("CARGO")).args(args.split(' ')).args(["--locked", "--offline"])
}

#[tokio::test]
async fn each_crate_uses_the_crates_that_the_architecture_lists() {
    let page = std::fs::read_to_string(repo("ARCHITECTURE.md")).unwrap();
    let rows = page.lines().filter(|line| line.starts_with("| `"));
    let listed: BTreeMap<_, BTreeSet<_>> = rows
        .map(|row| row.split('|').collect::<Vec<_>>())
        .map(|row| {
            (
                repo(row[1].trim_matches([' ', '`'])).join("Cargo.toml"),
                row[3].split('`').skip(1).step_by(2).collect(),
            )
        })
        .collect();

    let workspace: Value = cargo("metadata --no-deps --format-version=1").json().await;
    let found: BTreeMap<_, BTreeSet<_>> = (workspace["packages"].as_array().unwrap().iter())
        .map(|package| {
            let needs =
                package["dependencies"].as_array().unwrap().iter().filter(|d| d["kind"].is_null());
            let ours =
                needs.filter_map(|needed| needed["name"].as_str()?.strip_prefix("thinkcap-"));
            (std::path::PathBuf::from(package["manifest_path"].as_str().unwrap()), ours.collect())
        })
        .filter(|(manifest, _)| !manifest.starts_with(repo("tests")))
        .collect();
    assert_eq!(found, listed);
}

#[tokio::test]
async fn the_graders_pull_in_no_kubernetes() {
    let tree = cargo("tree --package=thinkcap-graders --edges=normal").ok().await;
    assert!(tree.contains("regex") && !tree.contains("kube") && !tree.contains("k8s"), "{tree}");
}
