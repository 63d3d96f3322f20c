use std::path::Path;

use anyhow::Result;
use thinkcap_crds::Model;

use super::assert_permanent;
use super::local_hub::{LocalHub, commit};
use crate::ModelFiles;
use crate::model::fetch_from;

const FILES: [(&str, &str); 8] = [
    ("config.json", "config"),
    ("model-1.safetensors", "the first half of the weights"),
    ("model-2.safetensors", "the second half"),
    (
        "model.safetensors.index.json",
        r#"{"weight_map": {"a": "model-1.safetensors", "b": "model-2.safetensors"}}"#,
    ),
    ("consolidated.safetensors", "another copy"),
    ("q4/model.gguf", "quantized"),
    ("tokenizer.json", "tokenizer"),
    ("generation_config.json", "end of turn"),
];

fn model(source: &str) -> Model {
    Model { name: "m".into(), source: source.into(), ..Model::default() }
}

async fn fetch(local: &LocalHub, source: &str) -> Result<ModelFiles> {
    fetch_from(&local.hub, &model(source), Default::default(), true, &local.places).await
}

fn digests(files: ModelFiles) -> [String; 2] {
    [files.weights_digest, files.tokenizer_digest]
}

fn save(local: &LocalHub, name: &str, text: &str) {
    let file = Path::new(&local.places.base).join("own/copy").join(name);
    crate::cache::write(&file, text).unwrap();
}

#[tokio::test]
async fn digests_follow_content_wherever_it_is_and_whatever_is_fetched() {
    let local = LocalHub::start(&FILES).await;
    let light = fetch_from(&local.hub, &model("a/b"), Default::default(), false, &local.places)
        .await
        .unwrap();
    assert_eq!(local.requests_for("model-"), 0);
    assert_eq!(
        fetch(&local, "a/b").await.unwrap(),
        ModelFiles { weight_bytes: 44, ..light.clone() }
    );
    assert_eq!([local.requests_for("model-"), local.requests_for("consolidated")], [2, 0]);
    assert_eq!(light.revision, Some(commit(0)));

    FILES.iter().for_each(|(name, text)| save(&local, name, text));
    let mut before = digests(light);
    for (name, changes) in [
        ("README.md", [false, false]),
        ("config.json", [true, false]),
        ("model-2.safetensors", [true, false]),
        ("generation_config.json", [false, true]),
        ("chat_template.jinja", [false, true]),
    ] {
        save(&local, name, "changed");
        let after = digests(fetch(&local, "own/copy").await.unwrap());
        assert_eq!([after[0] != before[0], after[1] != before[1]], changes, "{name}");
        before = after;
    }
}

#[tokio::test]
async fn a_named_gguf_stands_for_the_weights() {
    let local = LocalHub::start(&FILES).await;
    let spec = Model { gguf: Some("q4/model.gguf".into()), ..model("a/b") };
    let files =
        fetch_from(&local.hub, &spec, Default::default(), true, &local.places).await.unwrap();
    assert!(files.folder.join("q4/model.gguf").is_file());
    assert_eq!(local.requests_for("model-"), 0);
    assert_ne!(files.weights_digest, fetch(&local, "a/b").await.unwrap().weights_digest);
}

#[tokio::test(flavor = "multi_thread")]
async fn many_at_once_download_each_file_once() {
    let local = LocalHub::start(&FILES).await;
    futures::future::try_join_all((0..8).map(|_| fetch(&local, "a/b"))).await.unwrap();
    assert_eq!(local.requests_for("model-1"), 1);
}

#[tokio::test]
async fn outages_cuts_and_corruption_still_give_the_true_file() {
    for (outages, corruptions, cut_after) in [(4, 0, None), (0, 5, None), (0, 0, Some(2))] {
        let local = LocalHub::start(&FILES).await;
        let set = |script: &mut super::local_hub::Script| {
            (script.outages, script.corruptions, script.cut_after) =
                (outages, corruptions, cut_after);
        };
        set(&mut local.script());
        let folder = fetch(&local, "a/b").await.unwrap().folder;
        for (name, text) in &FILES[..4] {
            assert_eq!(std::fs::read_to_string(folder.join(name)).unwrap(), *text);
        }
    }
}

#[tokio::test]
async fn what_the_hubs_own_client_holds_is_used_if_it_is_sound() {
    let local = LocalHub::start(&FILES).await;
    let blob = |text| {
        let name = hex::encode(<sha2::Sha256 as sha2::Digest>::digest(text));
        local.hub.other_cache.as_ref().unwrap().join("models--a--b/blobs").join(name)
    };
    let ((_, sound), (second, text)) = (FILES[1], FILES[2]);
    crate::cache::write(&blob(sound), sound).unwrap();
    crate::cache::write(&blob(text), &text.to_uppercase()).unwrap();
    let folder = fetch(&local, "a/b").await.unwrap().folder;
    assert_eq!([local.requests_for("model-1"), local.requests_for("model-2")], [0, 1]);
    assert_eq!(std::fs::read_to_string(folder.join(second)).unwrap(), text);
    assert_eq!(std::fs::read_to_string(blob(text)).unwrap(), text.to_uppercase());
}

#[tokio::test]
async fn lasting_trouble_leaves_no_file_and_may_be_retried() {
    let local = LocalHub::start(&FILES).await;
    let light = fetch_from(&local.hub, &model("a/b"), Default::default(), false, &local.places)
        .await
        .unwrap();
    local.script().corruptions = 1000;
    let error = fetch(&local, "a/b").await.unwrap_err();
    assert!(!thinkcap_error::is_permanent(&error), "{error:#}");
    assert!(!light.folder.join("model-1.safetensors").exists());
}

#[tokio::test]
async fn a_full_cache_serves_when_the_hub_does_not() {
    let mut local = LocalHub::start(&FILES).await;
    let files = fetch(&local, "a/b").await.unwrap();
    local.script().outages = 1000;
    assert_eq!(fetch(&local, "a/b").await.unwrap(), files);
    local.hub.offline = true;
    local.script().requests.clear();
    assert_eq!(fetch(&local, "a/b").await.unwrap(), files);
    assert_permanent(fetch(&local, "a/other").await, "HF_HUB_OFFLINE");
    assert_eq!(local.requests_for(""), 0);
}

#[tokio::test]
async fn what_a_model_lacks_is_named() {
    let local = LocalHub::start(&[]).await;
    assert_permanent(fetch(&local, "./absent").await, "absent is no folder");
    save(&local, "config.json", "");
    assert_permanent(fetch(&local, "own/copy").await, "no tokenizer.json");
    save(&local, "tokenizer.json", "");
    assert_permanent(fetch(&local, "own/copy").await, "no .safetensors");
    let served = Model { endpoint: Some("http://server".into()), ..model("own/copy") };
    fetch_from(&local.hub, &served, Default::default(), false, &local.places).await.unwrap();
    save(&local, FILES[3].0, FILES[3].1);
    assert_permanent(fetch(&local, "own/copy").await, "no model-1.safetensors");
}

#[tokio::test]
async fn a_large_file_is_hashed_again_only_when_it_changes() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("large");
    let mut file = std::fs::File::create(&path).unwrap();
    file.set_len(32 << 20).unwrap();
    let digest = async || crate::cache::digest(&path, folder.path()).await.unwrap();
    let (first, time) = (digest().await, file.metadata().unwrap().modified().unwrap());
    std::io::Write::write_all(&mut file, b"changed").unwrap();
    file.set_modified(time).unwrap();
    assert_eq!(digest().await, first);
    file.set_modified(time + std::time::Duration::from_nanos(1000)).unwrap();
    assert_ne!(digest().await, first);
}

#[tokio::test]
async fn a_servers_processor_files_are_fetched_and_change_no_digest() {
    let local = LocalHub::start(&FILES).await;
    let without = digests(fetch(&local, "a/b").await.unwrap());
    let processor =
        ["preprocessor_config.json", "processor_config.json", "video_preprocessor_config.json"];
    local.push(&[&FILES[..], &processor.map(|name| (name, "{}"))].concat());
    let with = fetch(&local, "a/b").await.unwrap();
    assert!(processor.iter().all(|name| with.folder.join(name).exists()));
    assert_eq!(digests(with), without);
}

#[tokio::test]
async fn a_gguf_takes_its_tokenizer_from_another_repository_which_is_pinned_too() {
    let local = LocalHub::start(&FILES).await;
    save(&local, "model.gguf", "quantized");
    let mut spec = Model { gguf: Some("model.gguf".into()), ..model("own/copy") };
    let fetch = async |spec: &Model, tokenizer| {
        fetch_from(
            &local.hub,
            spec,
            crate::Revisions { tokenizer, ..Default::default() },
            true,
            &local.places,
        )
        .await
    };
    assert!(format!("{:#}", fetch(&spec, None).await.unwrap_err()).contains("set `tokenizer`"));
    spec.tokenizer = Some("a/b".into());
    let files = fetch(&spec, None).await.unwrap();
    assert!(
        files.folder.join("model.gguf").exists()
            && files.tokenizer_folder.join("tokenizer.json").exists()
    );
    assert_eq!(local.requests_for("model-"), 0);
    local.push(&[("tokenizer.json", "another")]);
    assert_eq!(fetch(&spec, files.tokenizer_revision.as_deref()).await.unwrap(), files);
}

#[tokio::test]
async fn the_hubs_rate_limit_is_waited_out() {
    let local = LocalHub::start(&FILES).await;
    local.script().limited_until =
        Some(std::time::Instant::now() + std::time::Duration::from_millis(900));
    fetch(&local, "a/b").await.unwrap();
}

#[tokio::test]
async fn a_folder_is_hashed_again_only_once_a_file_has_been_touched() {
    const CLOCK_TICK: std::time::Duration = std::time::Duration::from_millis(20);
    let (local, spec) = (LocalHub::start(&[]).await, model("own/copy"));
    FILES.iter().for_each(|(name, text)| save(&local, name, text));
    let first = fetch(&local, "own/copy").await.unwrap();
    let known = crate::Revisions {
        hashed: first.stamp.as_deref().zip(Some("as noted")),
        ..Default::default()
    };
    let again = || fetch_from(&local.hub, &spec, known, true, &local.places);
    assert_eq!(again().await.unwrap().weights_digest, "as noted");

    // The same size and the same time of modification, as after `cp -p`.
    let file = first.folder.join("config.json");
    let (stat, text) = (file.metadata().unwrap(), std::fs::read_to_string(&file).unwrap());
    tokio::time::sleep(CLOCK_TICK).await;
    save(&local, "config.json", &text);
    std::fs::File::open(&file).unwrap().set_modified(stat.modified().unwrap()).unwrap();
    assert_eq!(again().await.unwrap().weights_digest, first.weights_digest);
}
