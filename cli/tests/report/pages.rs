//! The page of `show`, and the report's sections on comparisons, votes and soft budgets.

use itertools::{Itertools, iproduct};
use serde_json::json;
use tempfile::TempDir;
use thinkcap_campaign::records::ItemTable;
use thinkcap_campaign::{Transcript, TranscriptStep};

use crate::{inspect, project, thinkcap};

const MARKUP: &str =
    r#"</div></title>"'><img src=x><script>alert(1)</script><style>*{display:none}</style>&amp;"#;
const BUDGETS: [u32; 8] = [0, 512, 1024, 2048, 4096, 8192, 16384, 32768];

/// Four characters a token, with markup, and with a word that is longer than any line.
fn transcript(item: u32, sample: u32) -> Transcript {
    let step = |(from, to): (u32, u32)| TranscriptStep {
        budgets: vec![to],
        thinking: format!("{MARKUP}\n{}{}", "x".repeat(500), "so, ".repeat((to - from) as usize)),
        thinking_tokens: to,
        hit_cap: true,
        inserted: "</think>".into(),
        answer: format!("{MARKUP}\u{202e}"),
        finished: sample > 0,
        extracted: Some(MARKUP.repeat(3)),
        correct: to > 1000 * item,
    };
    Transcript {
        model: "m".into(),
        benchmark: "b".into(),
        item: format!("{item}{MARKUP}"),
        sample,
        prompt: MARKUP.into(),
        prompt_is_exact: true,
        gold: MARKUP.into(),
        steps: [0].into_iter().chain(BUDGETS).tuple_windows().map(step).collect(),
    }
}

#[test]
fn the_longest_traces_open_with_one_click_and_their_markup_stays_text() {
    let budgets = BUDGETS.map(Into::into).into();
    let table = ItemTable {
        model: MARKUP,
        benchmark: "b",
        budgets,
        total: 10,
        selected: 10,
        items: vec![],
    };
    let items = (0..10).map(|item| (0..4).map(|sample| transcript(item, sample)).collect());
    let folder = TempDir::new().unwrap();
    let page = thinkcap_report::items_page(MARKUP, vec![(table, items.collect())]);
    std::fs::write(folder.path().join("report.html"), page).unwrap();
    let Some(seen) = inspect(&folder) else { return };
    let opened = &seen["opened"];
    assert_eq!(opened["views"], json!([["grids"], ["trace"], ["grids"]]));
    assert_eq!(
        (&opened["inView"], &opened["heading"]),
        (&json!(true), &json!("Budget 32,768: cut here"))
    );
    assert_eq!(opened["answer"], format!(r"</think>{MARKUP}\u{{202e}}"));
    assert!(opened["characters"].as_u64().unwrap() > 4 * 32768);
}

#[test]
fn a_campaigns_items_and_its_frontier_look_right() {
    let (folder, demo) = (TempDir::new().unwrap(), project("examples/demo.yaml"));
    let on_demo =
        |args: &[&str]| thinkcap(&folder, &[args, &[demo.to_str().unwrap()]].concat()).unwrap();
    on_demo(&["run"]);
    on_demo(&["show", "--out", "report.html"]);
    let Some(seen) = inspect(&folder) else { return };
    assert!(seen["opened"]["answer"].as_str().unwrap().contains(r"\boxed{"), "{seen}");
    on_demo(&["report", "--out", "report.html"]);
    assert_eq!(inspect(&folder).unwrap()["blocks"], json!(["hungry", "indifferent"]));
}

#[test]
fn comparisons_votes_and_floors_look_right_whatever_the_names() {
    let models = [MARKUP.replace('"', "\"\""), "w".repeat(63)];
    let cells =
        iproduct!(0..2, [("few", "low"), ("few", "medium"), ("few", "high"), ("one", "uncapped")]);
    let row =
        |((model, (benchmark, budget)), item, sample): ((usize, (&str, &str)), usize, usize)| {
            let answer = (item * sample + item + model) % (9 - budget.len()).max(2);
            let (name, tokens, correct) =
                (&models[model], 30 * budget.len() * (item + 1), answer == 0);
            format!(
                "\"{name}\",{benchmark},<b>{item},{sample},{budget},{tokens},{correct},{answer}\n"
            )
        };
    let header = "model,benchmark,item,sample,budget,thinking_tokens,correct,extracted\n";
    let (folder, rows) =
        (TempDir::new().unwrap(), iproduct!(cells, 0..20, 0..64).map(row).join(""));
    std::fs::write(folder.path().join("a.csv"), format!("{header}{rows}")).unwrap();
    thinkcap(&folder, &["report", "a.csv", "--accuracy", "0.3", "--out", "report.html"]).unwrap();
    let Some(seen) = inspect(&folder) else { return };
    assert_eq!(
        (&seen["charts"], &seen["blocks"][0]),
        (&json!(8), &json!(format!("{MARKUP} on few")))
    );
}
