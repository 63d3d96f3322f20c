//! Campaigns whose answers are programs or text, or go before a judge.

use std::net::Ipv4Addr;
use std::sync::atomic::Ordering::SeqCst;

use serde_json::{Value, json};
use thinkcap_crds::condition::DECIDED;
use thinkcap_tests::{
    Run, Server, SimpleJudge, assert_code_and_text_are_graded, code_and_text, merged, repo,
};

use crate::{Desk, benchmark, status};

fn judged(endpoint: &str, items: u32) -> Value {
    let judge = json!({"endpoint": endpoint, "model": "judge"});
    let judged =
        merged(benchmark("hungry", 2), json!({"grader": null, "judge": judge, "limit": items}));
    json!({"benchmarks": [judged], "purchase": "Scout"})
}

fn with_tasks(spec: Value) -> Desk {
    let desk = Desk::new(spec);
    std::os::unix::fs::symlink(repo("tests/fixtures/tasks"), desk.path("tasks")).unwrap();
    desk
}

#[tokio::test]
async fn a_hub_model_is_decided_on_code_and_on_text() {
    let desk = with_tasks(code_and_text());
    assert_code_and_text_are_graded(&desk.run().await);
    // The verdicts are records, so checking them takes no Python.
    desk.command("verify").env("THINKCAP_CODE_PYTHON", "/absent").ok().await;
    let rows = desk.command("export").args(["--format", "jsonl"]).ok().await;
    let rows = rows.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let programs = rows.filter(|row| row["benchmark"] == "functions");
    let after_blocks = programs.map(|row| {
        let block =
            row["response"].as_str().unwrap().strip_prefix("The final program is:\n\n```python\n");
        block.unwrap().split_once("\n```").map(|(_, after)| after.trim().to_owned())
    });
    assert_eq!(after_blocks.flatten().max().as_deref(), Some(""));
}

#[tokio::test]
async fn what_cannot_be_graded_is_refused_before_any_sampling() {
    let refusal = async |desk: &Desk, run: Run| {
        let refusal = run.refused().await;
        assert!(!desk.path("store/records").exists(), "{refusal}");
        refusal
    };
    let desk =
        with_tasks(json!({"benchmarks": [{"name": "b", "source": "tasks/functions.jsonl"}]}));
    let no_python = desk.command("run").env("THINKCAP_CODE_PYTHON", "/absent");
    assert!(refusal(&desk, no_python).await.contains("no sandbox can be had"));

    let desk = Desk::new(json!({"benchmarks": [{"name": "b", "source": "b.csv"}]}));
    std::fs::write(
        desk.path("b.csv"),
        "question,test,code\nWrite f.,assert f() == 1,f = lambda: 2",
    )
    .unwrap();
    assert!(refusal(&desk, desk.command("run")).await.contains("its own solution fails"));

    let judge = SimpleJudge::start(Ipv4Addr::LOCALHOST.into(), 1).await;
    let desk = Desk::new(judged(&judge.endpoint, 2));
    let models_key = desk.command("run").env("THINKCAP_API_KEY", "judge-key");
    assert!(refusal(&desk, models_key).await.contains("API key"));
}

#[tokio::test]
async fn a_judge_that_fails_stalls_a_campaign_and_no_verdict_is_lost_or_made_up() {
    let start = |verdicts| SimpleJudge::start(Ipv4Addr::LOCALHOST.into(), verdicts);
    let run = |desk: &Desk| desk.command("run").env("THINKCAP_JUDGE_API_KEY", "judge-key");
    let steady = start(usize::MAX).await;
    let mut undisturbed = Desk::new(judged(&steady.endpoint, 12));
    // Packing changes no result, and cannot decide by verdicts that it does not have yet.
    undisturbed.edit(json!({"execution": {"packing": "Model"}}));
    let expected = status(run(&undisturbed)).await;
    let accuracies: Vec<_> = expected.cells.iter().filter_map(|cell| cell.accuracy).collect();
    assert!(
        expected.holds(DECIDED) && accuracies[0] < 0.3 && accuracies[accuracies.len() - 1] > 0.7
    );
    let verdicts = usize::MAX - steady.verdicts_left.load(SeqCst);

    let mut desk = Desk::new(judged(&start(verdicts / 2).await.endpoint, 12));
    assert!(run(&desk).refused().await.contains("is no verdict"));
    let mended = start(verdicts).await;
    desk.edit(judged(&mended.endpoint, 12));
    let resumed = status(run(&desk)).await;
    assert_eq!((&resumed.cells, &resumed.usage), (&expected.cells, &expected.usage));
    assert!(mended.verdicts_left.swap(0, SeqCst) > 0, "every answer was judged again");
    desk.command("verify").ok().await;
}

/// The miniature reasoner is no judge, but the server holds it to the form of a verdict.
#[tokio::test]
async fn a_campaign_is_judged_by_a_real_llamacpp_server() {
    let server = Server::llamacpp(&["--reasoning-format", "none"]);
    let desk = Desk::new(judged(&server.url(), 2));
    assert!(desk.run().await.holds(DECIDED));
}
