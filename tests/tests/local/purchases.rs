//! Estimates, approvals, the token limit, and what `plan` says that they will cost.

use serde_json::{Value, json};
use thinkcap_crds::{CampaignStatus, Phase, condition};
use thinkcap_tests::binary;

use crate::{Desk, benchmark, status};

fn thinking_in_the_highest_cell(status: &CampaignStatus) -> f64 {
    let highest = status.cells.last().unwrap();
    highest.mean_thinking_tokens.unwrap() * highest.responses.unwrap() as f64
}

async fn plan(desk: &Desk, options: &[&str]) -> Value {
    desk.command("plan").args(options).args(["-o", "json"]).json().await
}

#[tokio::test]
async fn an_estimate_samples_a_part_and_a_later_all_samples_only_the_rest() {
    let spec = json!({"purchase": "Estimate", "benchmarks": [benchmark("hungry", 12)]});
    let mut desk = Desk::new(spec);
    desk.edit(json!({"execution": {"shards": 2}}));
    let estimated = desk.run().await;
    desk.command("verify").ok().await;
    let far = estimated.findings.decisions[1].estimate.unwrap();
    let probe = estimated.findings.costs[0].probe.thinking_tokens;
    assert_eq!(estimated.usage.generated_thinking_tokens, probe + far.thinking_tokens);
    assert!(far.high - far.low <= 0.06 && estimated.cells[6].accuracy.is_none(), "{far:?}");

    let saved = |desk: &Desk| thinkcap_tests::files_in(&desk.path("store")).into_keys();
    saved(&desk).filter(|path| path.ends_with("state.json")).for_each(|state| {
        std::fs::remove_file(desk.path("store").join(state)).unwrap();
    });
    let rebuilt = desk.run().await;
    assert_eq!((&rebuilt.findings, &rebuilt.usage), (&estimated.findings, &estimated.usage));

    desk.edit(json!({"purchase": "All"}));
    let all = desk.run().await;
    desk.command("verify").ok().await;
    let whole = &all.findings.decisions[1];
    assert!(2 * far.thinking_tokens < whole.measured_cost.unwrap().thinking_tokens);
    assert!((whole.expected.unwrap().accuracy - far.accuracy).abs() < 0.06);
    let sampled = all.usage.generated_thinking_tokens as f64;
    assert!((sampled - thinking_in_the_highest_cell(&all)).abs() < 1.0);

    let records = desk.path("records.csv");
    desk.command("export").arg("--out").arg(&records).ok().await;
    let replayed = status(binary("thinkcap").arg("analyze").arg(records).arg("--estimate")).await;
    assert_eq!(replayed.findings.decisions[1].estimate, Some(far));
}

#[tokio::test]
async fn the_token_limit_holds_on_a_cpu_and_raising_it_samples_nothing_twice() {
    let mut desk = Desk::new(json!({"purchase": "All", "benchmarks": [benchmark("hungry", 2)]}));
    for most in [5_000, 35_000] {
        desk.edit(json!({"execution": {"maxThinkingTokens": most}}));
        let stopped = desk.command("run").outcome().await;
        assert!(
            stopped.code == Some(3) && stopped.stderr.contains("maxThinkingTokens"),
            "{stopped:?}"
        );
        let sampled = status(desk.command("status")).await.usage.generated_thinking_tokens;
        assert!((most / 2..=most).contains(&sampled), "{sampled} of {most}");
    }
    desk.edit(json!({"execution": {"maxThinkingTokens": 1_000_000}}));
    let all = desk.run().await;
    let sampled = all.usage.generated_thinking_tokens as f64;
    assert!(
        all.phase == Phase::Complete && (sampled - thinking_in_the_highest_cell(&all)).abs() < 1.0
    );
}

#[tokio::test]
async fn what_an_allowance_lists_is_approved_and_bought_alone() {
    let desk = Desk::new(json!({"purchase": "None", "execution": {"gpuHourPrice": 2.0}}));
    assert!(desk.run().await.holds(condition::AWAITING_APPROVAL));
    assert_eq!(plan(&desk, &["--allowance=0"]).await["purchases"], json!([]));
    let listed = plan(&desk, &["--allowance=1", "--tokens-per-second=12"]).await;
    let [first] = &listed["purchases"].as_array().unwrap()[..] else { panic!("{listed}") };
    assert_eq!((&first["benchmark"], &first["budget"]), (&json!("hungry"), &json!(512)));
    assert_eq!(listed["cost"].as_f64(), listed["gpuHours"].as_f64().map(|hours| 2.0 * hours));

    binary("thinkcap")
        .arg("buy")
        .arg(desk.path("campaign.yaml"))
        .arg("--only=mini/hungry@512")
        .ok()
        .await;
    let bought = desk.run().await;
    assert!(bought.cells[5].accuracy.is_some() && bought.cells[6].accuracy.is_none());
    assert!(!bought.holds(condition::AWAITING_APPROVAL));
    desk.command("verify").ok().await;
}

#[tokio::test]
async fn plan_counts_only_what_the_store_lacks_and_writes_nothing() {
    let mut desk = Desk::new(json!({"purchase": "All", "benchmarks": [benchmark("hungry", 1)]}));
    let thinking = async |desk: &Desk| plan(desk, &[]).await["total"]["thinkingTokens"].clone();
    assert_eq!(thinking(&desk).await, 32 * 1024);
    desk.run().await;
    let before = thinkcap_tests::files_in(&desk.path("store"));
    assert_eq!(thinking(&desk).await, 0);
    desk.edit(json!({"rule": {"deltas": [0.1]}}));
    assert_eq!(thinking(&desk).await, 0);
    desk.edit(json!({"benchmarks": [benchmark("hungry", 3)]}));
    assert_eq!(thinking(&desk).await, 2 * 32 * 1024);
    assert_eq!(thinkcap_tests::files_in(&desk.path("store")), before);
}
