use serde_json::json;
use thinkcap_crds::Call::{Buy, Skip};
use thinkcap_crds::{CellState, Phase, Rule, Screen, condition};
use thinkcap_tests::{Outcome, shared_data};

use crate::{Desk, benchmark, calls};

#[tokio::test]
async fn the_demo_buys_the_hungry_pair_and_skips_the_indifferent_one() {
    let desk = Desk::new(json!({}));
    let status = desk.run().await;
    assert_eq!(
        (status.phase, calls(&status, Rule::Rule)),
        (Phase::Complete, vec![Buy, Buy, Skip, Skip])
    );
    assert!(status.findings.decisions[1].measured_gain.unwrap() > 0.5);
    assert!(status.cells.iter().filter_map(|cell| cell.cap_fidelity).all(|exact| exact == 1.0));

    let again = desk.command("run").args(["-o", "json"]).outcome().await;
    assert!(!again.stderr.contains("tokens at"), "{}", again.stderr);
    let again = desk.run().await;
    assert_eq!(
        (again.freeze, again.cells, again.usage),
        (status.freeze, status.cells, status.usage)
    );
}

#[tokio::test]
async fn drafts_are_counted_and_change_no_stored_text() {
    let run = async |drafts: &str| {
        let desk = Desk::new(json!({"benchmarks": [benchmark("hungry", 1)], "purchase": "All"}));
        let status = crate::status(desk.command("run").env("THINKCAP_DRAFT_TOKENS", drafts)).await;
        let text = desk.command("export").args(["--format", "jsonl"]).ok().await;
        desk.command("verify").ok().await;
        (status.usage.accepted_draft_tokens, text)
    };
    let (off, auto, four) = tokio::join!(run("0"), run("auto"), run("4"));
    assert!(off.0 == 0 && auto.0 > 0 && four.0 > 1000, "{:?}", [off.0, auto.0, four.0]);
    assert!(off.1.contains("Now 0") && auto.1 == off.1 && four.1 == off.1);
}

#[tokio::test]
async fn none_then_rule_is_an_approval_step_and_narrowing_keeps_what_was_measured() {
    let mut desk = Desk::new(json!({"purchase": "None"}));
    let approved = desk.run().await;
    assert!(approved.holds(condition::DECIDED));
    assert_eq!(approved.cells[6].state, CellState::Skipped);
    desk.edit(json!({"purchase": "Rule", "execution": {"packing": "Cell", "shards": 2}}));
    let bought = desk.run().await;
    assert_eq!((&bought.freeze, bought.cells[6].state), (&approved.freeze, CellState::Complete));
    assert!(bought.findings.decisions.iter().all(|decision| decision.blind == Some(true)));
    desk.edit(json!({"purchase": "None"}));
    assert_eq!(desk.run().await.cells, bought.cells);
}

#[tokio::test]
async fn independent_traces_make_the_same_calls_and_reuse_nothing() {
    let status = Desk::new(json!({"traces": "Independent"})).run().await;
    assert_eq!(calls(&status, Rule::Rule), [Buy, Buy, Skip, Skip]);
    assert_eq!(status.usage.reused_thinking_tokens, 0);
    assert!(status.findings.decisions.iter().all(|decision| decision.ceiling.is_none()));
}

#[tokio::test]
async fn the_scout_buys_a_gain_that_the_screen_misses() {
    let status =
        Desk::new(json!({"purchase": "Scout", "benchmarks": [benchmark("mixed", 4)]})).run().await;
    let top = &status.findings.decisions[1];
    assert_eq!((top.screen, calls(&status, Rule::Scout)[1]), (Screen::Indifferent, Buy));
    assert!(top.measured_gain.unwrap() > 0.15);
}

#[tokio::test]
async fn bad_input_is_named_before_any_sampling_and_can_be_mended_in_place() {
    let mut broken = benchmark("hungry", 1);
    broken["source"] = json!("late.jsonl");
    let mut desk = Desk::new(json!({"benchmarks": [benchmark("indifferent", 1), broken]}));
    let good = "{\"question\": \"1?\", \"answer\": 1}\n";
    std::fs::write(desk.path("late.jsonl"), format!("{good}{{\"question\": \"2?\"\n")).unwrap();
    let Outcome { code, stderr: refusal, .. } = desk.command("run").outcome().await;
    assert_eq!(code, Some(2));
    assert!(refusal.contains("late.jsonl") && refusal.contains("line 2"), "{refusal}");
    assert!(!desk.path("store/records").exists());
    std::fs::write(desk.path("late.jsonl"), good).unwrap();
    assert_eq!(desk.run().await.phase, Phase::Complete);

    desk.edit(json!({"budgets": {"targets": [500_000]}}));
    let refusal = desk.command("run").refused().await;
    assert!(refusal.contains("model mini: its context holds"), "{refusal}");
}

#[tokio::test]
async fn a_gpu_that_was_asked_for_and_is_not_there_is_an_error() {
    let desk = Desk::new(json!({"models": [{"name": "mini", "source": "mini/model", "gpus": 1}]}));
    let refusal = desk.command("run").env("CUDA_VISIBLE_DEVICES", "").refused().await;
    assert!(refusal.contains("model mini") && refusal.contains("GPU"), "{refusal}");
}

#[tokio::test]
async fn a_hub_model_with_no_markers_is_decided_on_real_questions() {
    let Some(gsm8k) = shared_data("benchmarks/gsm8k_test.jsonl") else { return };
    let source = "HuggingFaceTB/SmolLM2-135M-Instruct";
    let desk = Desk::new(json!({
        "models": [{"name": "smollm2", "source": source, "thinking": {"style": "Prompted"}}],
        "benchmarks": [{"name": "gsm8k", "source": gsm8k, "seeds": 1, "limit": 24}],
        "budgets": {"probe": [0, 8, 16, 32, 64], "targets": [128]},
        "purchase": "All",
    }));
    let status = desk.run().await;
    assert!(status.holds(condition::DECIDED));
    for cell in &status.cells {
        assert_eq!((cell.responses, cell.cap_fidelity), (Some(24), Some(1.0)));
        assert!(cell.no_answer_rate.unwrap() < 0.6, "{cell:?}");
    }
    desk.command("verify").ok().await;
}
