use anyhow::Result;
use serde_json::{Value, json};

use super::assert_permanent;
use super::local_hub::{LocalHub, commit};
use crate::benchmark::open_from;

/// The commit, and the golds.
async fn open(local: &LocalHub, mut spec: Value, pinned: Option<&str>) -> Result<(String, String)> {
    spec["name"] = json!("b");
    let open = open_from(&local.hub, &serde_json::from_value(spec)?, pinned, &local.places).await?;
    let golds = open.items()?.map(|item| Ok(item?.ask(0, 0).gold)).collect::<Result<_>>()?;
    Ok((open.revision.unwrap_or_default(), golds))
}

fn source(rest: &str) -> Value {
    json!({"source": format!("hf://datasets/owner/set{rest}")})
}

#[tokio::test]
async fn a_pinned_revision_stays_put_and_needs_no_network() {
    let local = LocalHub::start(&[("test.csv", "question,answer\na,1"), ("README.md", "")]).await;
    let first = open(&local, source(""), None).await.unwrap();
    assert_eq!(first, (commit(0), "1".into()));
    local.push(&[("test.csv", "question,answer\na,2")]);
    assert_eq!(open(&local, source("/test.csv"), None).await.unwrap(), (commit(1), "2".into()));
    assert_eq!(open(&local, source("@refs%2Fpr%2F1/test.csv"), None).await.unwrap(), first);
    local.script().requests.clear();
    assert_eq!(open(&local, source("/test.csv"), Some(&commit(0))).await.unwrap(), first);
    assert_eq!(local.requests_for(""), 0);
}

#[tokio::test]
async fn a_star_joins_shards_and_splits_are_never_joined_unasked() {
    let rows = |gold| format!("question,answer\nq{gold},{gold}");
    let files =
        [("d/test-0.csv", &*rows(1)), ("d/test-1.csv", &rows(2)), ("d/train.csv", &rows(3))];
    let local = LocalHub::start(&files).await;
    assert_eq!(open(&local, source("/d/test-*"), None).await.unwrap().1, "12");
    assert_permanent(open(&local, source("/d"), None).await, "d/train.csv");
    assert_permanent(open(&local, source("/tset.csv"), None).await, "d/test-0.csv");
    assert_permanent(open(&local, source("@gone/d/train.csv"), None).await, "check the name");
    assert_permanent(
        open(&local, json!({"source": "hf://datasets/../x"}), None).await,
        "OWNER/NAME",
    );
}

#[tokio::test]
async fn a_gated_preset_needs_its_token() {
    let gpqa = "Question,Correct Answer,Incorrect Answer 1,Record ID\nq,x,y,rec1";
    let mut local = LocalHub::start(&[("gpqa_diamond.csv", gpqa), ("gpqa_main.csv", "")]).await;
    local.script().token = Some("hf_right");
    let preset = || json!({"preset": "gpqa-diamond"});
    for wrong in ["hf_wrong", "hf_two\nlines"] {
        local.hub.token = Some(wrong.into());
        assert_permanent(open(&local, preset(), None).await, "HF_TOKEN");
    }
    assert_eq!(local.requests_for(""), 1);
    local.hub.token = Some("hf_right".into());
    assert_eq!(open(&local, preset(), None).await.unwrap().1.len(), 1);
    assert_eq!(local.requests_for("/datasets/Idavidrein/gpqa/resolve/"), 1);
}

#[tokio::test]
async fn a_confined_source_cannot_leave_its_base() {
    let mut local = LocalHub::start(&[]).await;
    let base = std::path::PathBuf::from(&local.places.base);
    let outside = base.with_file_name("outside.csv");
    std::fs::write(&outside, "question,answer\na,1").unwrap();
    std::os::unix::fs::symlink(&outside, base.join("link.csv")).unwrap();
    for source in ["../outside.csv", outside.to_str().unwrap(), "link.csv"] {
        local.places.confined = false;
        assert_eq!(open(&local, json!({"source": source}), None).await.unwrap().1, "1");
        local.places.confined = true;
        assert_permanent(open(&local, json!({"source": source}), None).await, "outside the store");
    }
    for url in [format!("file://{}", outside.display()), "s3://id:hf_key@bucket/a.csv".into()] {
        assert_permanent(open(&local, json!({"source": url}), None).await, "URL");
    }
}
