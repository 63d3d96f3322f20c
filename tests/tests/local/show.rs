//! `show`, `compare` and `frontier` on campaigns that have really run.

use serde_json::{Value, json};
use thinkcap_tests::{binary, releases, unpack};

use crate::{Desk, benchmark};

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// Holds each step of an item's transcripts to the row that `export` gives for it.
async fn transcripts_as_exported(desk: &Desk) -> Vec<Value> {
    let rows = desk.command("export").arg("--format=jsonl").ok().await;
    let rows: Vec<Value> = rows.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let (item, benchmark) = (text(&rows[0]["item"]), text(&rows[0]["benchmark"]));
    let show = desk.command("show").args(["--item", item, "--benchmark", benchmark, "-o", "json"]);
    let transcripts = list(&show.json::<Value>().await["transcripts"]).to_vec();
    let mut rows = rows.iter().filter(|row| row["item"] == item && row["benchmark"] == benchmark);
    for transcript in &transcripts {
        let mut thinking = String::new();
        for step in list(&transcript["steps"]) {
            thinking += text(&step["thinking"]);
            let said = format!("{}{}", text(&step["inserted"]), text(&step["answer"]));
            for budget in list(&step["budgets"]) {
                let row = rows.next().unwrap();
                assert_eq!((&row["sample"], &row["budget"]), (&transcript["sample"], budget));
                assert_eq!(
                    (text(&row["thinking"]), &row["extracted"]),
                    (&*thinking, &step["extracted"])
                );
                assert_eq!(step["inserted"] != "", row["hit_cap"] == 1);
                assert!(
                    said.contains("</think>") && said.ends_with(text(&row["response"])),
                    "{said}"
                );
            }
        }
    }
    assert_eq!(rows.next(), None);
    transcripts
}

#[tokio::test]
async fn an_item_is_shown_with_its_template_and_no_other_item_is_read() {
    let mut desk =
        Desk::new(json!({"benchmarks": [benchmark("indifferent", 2)], "purchase": "None"}));
    desk.campaign["spec"]["models"][0]["system"] = json!("Hi");
    desk.edit(json!({}));
    desk.run().await;
    let shown = transcripts_as_exported(&desk).await.remove(0);
    let prompt = text(&shown["prompt"]);
    assert!(prompt.contains("system\nHi") && prompt.trim_end().ends_with("<think>"), "{prompt}");

    // With every item's records damaged in turn, only its own damage stops it.
    let sampler = desk.path("store/records").read_dir().unwrap().next().unwrap().unwrap().path();
    let mut needed = 0;
    for folder in sampler.read_dir().unwrap().flatten() {
        let file = folder.path().join("000000.jsonl");
        let whole = std::fs::read(&file).unwrap();
        std::fs::write(&file, "damaged").unwrap();
        if desk.command("show").args(["--item", text(&shown["item"])]).outcome().await.code
            != Some(0)
        {
            needed += 1;
            std::fs::write(&file, whole).unwrap();
        }
    }
    assert_eq!(needed, 1);
    assert!(desk.command("show").args(["--item", "absent"]).refused().await.contains("absent"));
}

#[tokio::test]
async fn two_campaigns_of_one_name_compare_as_their_exports_do() {
    let mut desk =
        Desk::new(json!({"benchmarks": [benchmark("indifferent", 3)], "purchase": "None"}));
    for (week, temperature) in [("last", 0.6), ("this", 1.5)] {
        desk.campaign["spec"]["models"][0]["sampling"] = json!({"temperature": temperature});
        desk.edit(json!({}));
        desk.run().await;
        std::fs::copy(desk.path("campaign.yaml"), desk.path(&format!("{week}.yaml"))).unwrap();
        desk.command("export").arg("--out").arg(desk.path(&format!("{week}.csv"))).ok().await;
    }
    let of = async |args: &[&str], extension: &str| {
        let sources = ["last", "this"].map(|week| desk.path(&format!("{week}.{extension}")));
        let printed = desk.in_store(args).args(sources).ok().await;
        printed.replace(&format!(".{extension}"), "")
    };
    for command in ["compare", "frontier"] {
        assert_eq!(
            of(&[command, "-o", "json"], "yaml").await,
            of(&[command, "-o", "json"], "csv").await
        );
    }
    let report = of(&["report"], "yaml").await;
    let parts = ["Which is better", "temperature is 1.5 against 0.6", "What to deploy", "| 1.5 |"];
    assert!(parts.iter().all(|part| report.contains(part)), "{report}");
    let frontier: Value =
        binary("thinkcap").arg("frontier").arg(desk.path("this.csv")).arg("-ojson").json().await;
    assert_eq!(list(&frontier["settings"]).last().unwrap()["votes"], 3);
}

#[tokio::test]
async fn released_stores_are_shown_and_a_scouted_cell_is_kept_off_the_frontier() {
    for release in releases() {
        let desk = Desk::new(json!({}));
        unpack(&release, "mid-scout", desk.dir.path()).await;
        assert_eq!(transcripts_as_exported(&desk).await[0]["promptIsExact"], false);
        let frontier: Value = desk.command("frontier").args(["-o", "json"]).json().await;
        assert!(
            list(&frontier["settings"])
                .iter()
                .all(|setting| setting["budget"].as_u64() <= Some(32))
        );
        assert!(frontier["notes"].to_string().contains("not whole"), "{frontier}");
    }
}
