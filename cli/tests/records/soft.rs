//! `analyze` and `report` on soft budgets, efforts and uncapped runs.

use itertools::iproduct;
use thinkcap_test_support::shared_data;

use crate::{Desk, fields};

/// A hundred items, of which so many are right at each budget. Every response thinks for 700 tokens.
fn ladder(model: &str, steps: &[(&str, u32)]) -> String {
    let row = |((budget, right), item): (&(&str, u32), u32)| {
        format!("{model},quiz,{item},0,{budget},700,{}\n", u8::from(item < *right))
    };
    let header = "model,benchmark,item,sample,budget,thinking_tokens,correct\n".to_owned();
    header + &iproduct!(steps, 0..100).map(row).collect::<String>()
}

#[test]
fn a_step_pays_if_it_or_a_higher_one_beats_all_below_whatever_the_tokens() {
    let desk = Desk::new();
    desk.write("a.csv", ladder("a", &[("High", 53), ("low", 50), ("medium", 49), ("max", 54)]));
    desk.write("b.csv", ladder("b", &[("0", 20), ("512", 40), ("8192", 41)]));
    let printed = desk.json(&["analyze", "a.csv", "b.csv"]);
    let advice = fields(&printed["status"]["decisions"], "budget,advice/call,gain");
    assert_eq!(
        advice,
        ["medium,Buy,-0.01", "high,Buy,0.03", "max,Skip,0.01", "512,Buy,0.2", "8192,Skip,0.01"]
    );
    assert_eq!(fields(&printed["status"]["pairs"], "advisedBudget"), ["high", "512"]);
    assert!(!printed.to_string().contains("saturation"));

    desk.write("status.json", printed.to_string());
    for report in
        [desk.ok(&["report", "status.json"]).out, desk.ok(&["report", "a.csv", "b.csv"]).out]
    {
        assert!(
            report.contains("Use high effort") && report.contains("Use a budget of 512"),
            "{report}"
        );
    }
    assert!(desk.refusal(&["analyze", "a.csv", "--scout"]).contains("--scout"));
    desk.write("c.csv", ladder("c", &[("lots", 1)]));
    assert!(desk.refusal(&["analyze", "c.csv"]).contains(r#"line 2: budget is "lots""#));
}

#[test]
fn an_uncapped_run_gives_floors_that_never_count_an_unfinished_response() {
    let desk = Desk::new();
    let rows = "0,0,400,1,1\n0,1,1024,1,1\n1,0,3000,1,0\n1,1,900,0,1\n";
    desk.write("m__quiz.csv", format!("item,sample,thinking_tokens,finished,correct\n{rows}"));
    let status = &desk.json(&["analyze", "m__quiz.csv"])["status"];
    assert_eq!(
        fields(&status["cells"], "model,benchmark,budget,accuracy"),
        ["m,quiz,uncapped,0.75"]
    );
    let floors = fields(&status["floors"], "cap,capHitRate,accuracyFloor");
    assert_eq!(floors, ["512,0.75,0.25", "1024,0.5,0.5", "2048,0.5,0.5", "4096,0.25,0.5"]);
    let named = &desk.json(&["analyze", "m__quiz.csv", "--targets", "1000"])["status"];
    assert_eq!(fields(&named["floors"], "cap,meanThinkingTokens"), ["1000,825.0"]);
    assert!(desk.ok(&["analyze", "m__quiz.csv"]).out.contains("ACCURACY FLOOR"));
}

#[test]
fn hosted_models_get_their_known_advice() {
    let Some(folder) = shared_data("hosted") else { return };
    let expected = [
        ("o4-mini__frames", "low"),
        ("gemini-2.5-flash__frames", "1024"),
        ("gemini-2.5-flash__simpleqa", "1024"),
    ];
    for (file, budget) in expected {
        let file = folder.join(format!("{file}.csv"));
        let printed = Desk::new().json(&["analyze", file.to_str().unwrap()]);
        assert_eq!(fields(&printed["status"]["pairs"], "advisedBudget"), [budget]);
    }
}

#[test]
fn every_public_log_can_be_analyzed_and_reported() {
    let Some(logs) = shared_data("logs") else { return };
    let desk = Desk::new();
    desk.write("all.csv", desk.ok(&["import", logs.to_str().unwrap()]).out);
    let cells =
        fields(&desk.json(&["analyze", "all.csv"])["status"]["cells"], "benchmark,accuracy");
    assert!(cells.len() == 10 && cells.contains(&"aime24_chat,0.6".into()), "{cells:?}");
    assert!(desk.ok(&["report", "all.csv"]).out.contains("What to deploy"));
}
