use serde_json::{Value, json};
use thinkcap_tests::binary;

use crate::{Desk, benchmark, status};

#[tokio::test]
async fn export_then_analyze_gives_the_campaigns_own_decisions_in_every_format() {
    for patch in
        [json!({"purchase": "All"}), json!({"traces": "Independent"}), json!({"purchase": "None"})]
    {
        let desk = Desk::new(patch);
        let own = desk.run().await.findings;
        for format in ["csv", "jsonl", "parquet"] {
            let file = desk.path(&format!("records.{format}"));
            desk.command("export").args(["--format", format, "--out"]).arg(&file).ok().await;
            let analyze = binary("thinkcap").arg("analyze").arg(&file).arg("--targets=512,1024");
            let again = status(analyze).await.findings;
            assert_eq!((&again.decisions, &again.scorecard), (&own.decisions, &own.scorecard));
        }
    }
}

#[tokio::test]
async fn the_rows_of_a_cell_that_is_not_whole_are_marked_and_never_scored() {
    let desk = Desk::new(json!({"purchase": "None", "benchmarks": [benchmark("mixed", 2)]}));
    desk.run().await;
    let csv = desk.command("export").ok().await;
    assert!(csv.starts_with("model,benchmark,item,sample,budget,thinking_tokens,hit_cap,correct,"));
    let lines = desk.command("export").arg("--format=jsonl").ok().await;
    let rows: Vec<Value> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(rows.iter().all(|row| (row["whole"] == 1) == (row["stage"] == "probe")));
    let ended = rows.iter().find(|row| row["budget"] == 1024 && row["correct"] == 1).unwrap();
    assert_eq!(ended["extracted"], ended["gold"]);
    assert!(ended["thinking"].as_str().unwrap().len() > ended["response"].as_str().unwrap().len());

    std::fs::write(desk.path("records.csv"), csv).unwrap();
    let again = status(binary("thinkcap").arg("analyze").arg(desk.path("records.csv"))).await;
    let gains: Vec<_> =
        again.findings.decisions.iter().map(|decision| decision.measured_gain).collect();
    assert_eq!(gains, [None, None]);
}

#[tokio::test]
async fn an_id_that_looks_like_a_formula_stays_text_in_a_spreadsheet() {
    let items = json!({"name": "b", "source": "b.jsonl", "grader": "integer", "seeds": 1});
    let desk = Desk::new(json!({"benchmarks": [items], "purchase": "None"}));
    std::fs::write(desk.path("b.jsonl"), r#"{"id": "=1+1", "question": "1?", "answer": 1}"#)
        .unwrap();
    desk.run().await;
    assert!(desk.command("export").ok().await.contains("\nmini,b,'=1+1,0,"));
}

#[tokio::test]
async fn verify_passes_and_then_fails_by_name_on_one_changed_byte() {
    let desk = Desk::new(json!({}));
    let sha256 = desk.run().await.freeze.unwrap().sha256;
    assert!(desk.command("verify").args(["--sha256", &sha256]).ok().await.contains(&sha256));
    desk.command("verify").args(["--sha256", &"0".repeat(64)]).refused().await;

    let first =
        |folder: std::path::PathBuf| folder.read_dir().unwrap().next().unwrap().unwrap().path();
    let freeze = first(desk.path("store/campaigns")).join("freeze.json");
    let records = first(first(desk.path("store/records"))).join("000000.jsonl");
    for (file, text) in [(freeze, "Hungry"), (records, "final answer")] {
        let original = std::fs::read_to_string(&file).unwrap();
        std::fs::write(&file, original.replacen(text, &format!("X{}", &text[1..]), 1)).unwrap();
        let name = file.strip_prefix(desk.path("store")).unwrap().to_str().unwrap();
        let refusal = desk.command("verify").refused().await;
        assert!(refusal.contains(name), "{refusal}");
        std::fs::write(&file, original).unwrap();
    }
}

/// The most memory, in kB, that a run or any of its workers held.
fn peak_memory(items: usize) -> u64 {
    let source = json!({"name": "b", "source": "b.jsonl", "grader": "integer", "prompt": "{question}", "seeds": 1});
    let budgets = json!({"probe": [2, 4], "targets": [8], "answerTokens": 16});
    let desk = Desk::new(json!({"benchmarks": [source], "budgets": budgets, "purchase": "None"}));
    let line = |item| {
        let sweets = 10 + item % 90;
        let question = format!(
            "A jar holds {sweets} sweets. One is eaten each day. How many are left after 1 days?"
        );
        format!("{}\n", json!({"id": item, "question": question, "answer": sweets - 1}))
    };
    std::fs::write(desk.path("b.jsonl"), (0..items).map(line).collect::<String>()).unwrap();
    let child = desk.command("run").env("THINKCAP_KV_TOKENS", "4096").spawn();
    // SAFETY: all zeros is a valid `rusage`, and `wait4` writes only to what it is given.
    let (status, usage) = unsafe {
        let (mut status, mut usage) = (0, std::mem::zeroed::<libc::rusage>());
        libc::wait4(child.id().unwrap() as i32, &mut status, 0, &mut usage);
        (status, usage)
    };
    assert_eq!(status, 0);
    usage.ru_maxrss as u64
}

#[tokio::test]
async fn a_workers_memory_stays_flat_at_ten_times_the_items() {
    let (few, many) = (peak_memory(1000), peak_memory(10_000));
    println!("{few} kB for 1,000 items, and {many} kB for 10,000");
    assert!(many < few + 8000, "{few} kB, then {many} kB");
}
