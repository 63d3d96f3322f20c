use serde_json::json;
use thinkcap_crds::CampaignStatus;
use thinkcap_tests::{Run, eventually, repo};
use tokio::process::Child;

use crate::{Desk, benchmark, status};

fn objects(desk: &Desk) -> usize {
    let inside = |folder: std::path::PathBuf| folder.read_dir().into_iter().flatten().flatten();
    let items = inside(desk.path("store/records")).flat_map(|sampler| inside(sampler.path()));
    items.flat_map(|item| inside(item.path())).count()
}

/// The pid of the worker that a run has started.
fn worker_of(run: u32) -> Option<i32> {
    let threads = std::fs::read_dir(format!("/proc/{run}/task")).ok()?.flatten();
    let mut children =
        threads.flat_map(|thread| std::fs::read_to_string(thread.path().join("children")));
    children.find_map(|pids| pids.split(' ').next()?.parse().ok())
}

fn signal(pid: i32, signal: i32) {
    // SAFETY: `kill` takes no pointers.
    unsafe { libc::kill(pid, signal) };
}

#[tokio::test]
async fn ctrl_c_and_kills_leave_every_response_once_and_no_token_counted_twice() {
    let desk = Desk::new(json!({"benchmarks": [benchmark("hungry", 48)]}));
    for (kill, the_worker_too) in
        [(libc::SIGINT, false), (libc::SIGKILL, true), (libc::SIGKILL, false)]
    {
        let before = objects(&desk);
        let mut run = desk.command("run").spawn();
        let pid = run.id().unwrap();
        let sampling = async || worker_of(pid).filter(|_| objects(&desk) > before);
        let worker = eventually("new records", sampling).await;
        signal(pid as i32, kill);
        if the_worker_too {
            signal(worker, kill);
        }
        assert!(!run.wait().await.unwrap().success());
        let gone =
            || std::fs::read(format!("/proc/{worker}/cmdline")).unwrap_or_default().is_empty();
        eventually("the worker to end", async || gone().then_some(())).await;
    }
    let status = desk.run().await;
    let top = status.cells.last().unwrap();
    assert!(status.cells.iter().all(|cell| cell.responses == Some(32 * 48)));
    let thinking = top.mean_thinking_tokens.unwrap() * f64::from(32 * 48);
    assert!((status.usage.generated_thinking_tokens as f64 - thinking).abs() < 32.0 * 48.0 * 0.05);
    desk.command("verify").ok().await;
}

#[tokio::test]
async fn two_runs_at_once_agree_on_one_freeze() {
    let desk = Desk::new(json!({}));
    let (first, second) = tokio::join!(desk.run(), desk.run());
    assert_eq!(first.freeze.unwrap().sha256, second.freeze.unwrap().sha256);
    assert_eq!((first.cells, first.findings), (second.cells, second.findings));
    desk.command("verify").ok().await;
}

/// Starts a run, and gives it with its worker once that has stored something.
async fn sampling(desk: &Desk, run: Run) -> (Child, i32) {
    let run = run.spawn();
    let worker = async || worker_of(run.id()?).filter(|_| objects(desk) > 0);
    let worker = eventually("records", worker).await;
    (run, worker)
}

fn long_desk() -> Desk {
    Desk::new(json!({"benchmarks": [benchmark("hungry", 48)], "purchase": "All"}))
}

#[tokio::test]
async fn a_closed_terminal_stops_a_run_with_its_work_saved() {
    let desk = long_desk();
    let (mut run, worker) = sampling(&desk, desk.command("run")).await;
    signal(worker, libc::SIGHUP);
    signal(run.id().unwrap() as i32, libc::SIGHUP);
    assert_eq!(run.wait().await.unwrap().code(), Some(130));
    assert!(status(desk.command("status")).await.usage.generated_thinking_tokens > 0);
}

#[tokio::test]
async fn a_run_goes_on_with_its_standard_error_closed() {
    let desk = Desk::new(json!({}));
    let script = r#"set -o pipefail; "$0" run "$1" --store "$2" 2>&1 >/dev/null | true"#;
    let run = Run::new("bash").args(["-c", script]).arg(repo("target/release/thinkcap"));
    run.args([desk.path("campaign.yaml"), desk.path("store")]).env("RUST_LOG", "info").ok().await;
    desk.command("verify").ok().await;
}

#[tokio::test]
async fn a_frozen_worker_is_replaced_and_a_killed_run_is_not_watched_for_ever() {
    let desk = long_desk();
    let run = desk.command("run").env("THINKCAP_HANG_SECONDS", "5");
    let (mut run, frozen) = sampling(&desk, run).await;
    signal(frozen, libc::SIGSTOP);
    eventually("another worker", async || worker_of(run.id()?).filter(|&pid| pid != frozen)).await;
    run.kill().await.unwrap();
    let said = desk.command("status").args(["--watch", "--patience=1"]).refused().await;
    assert!(said.contains("No run is working on it"), "{said}");
}

/// Starts the long campaign twice on one store, whose path is spelt in two ways. One run must say `waiting`.
async fn two_runs_sample_each_token_once(second_name: Option<&str>, waiting: &str) {
    let (alone, mut desk) = (long_desk(), long_desk());
    std::fs::copy(desk.path("campaign.yaml"), desk.path("first.yaml")).unwrap();
    if let Some(name) = second_name {
        desk.campaign["metadata"]["name"] = json!(name);
        desk.edit(json!({}));
    }
    let first = thinkcap_tests::binary("thinkcap").arg("run").arg(desk.path("first.yaml"));
    let first = first.arg("--store").arg(desk.path("store/../store"));
    std::fs::create_dir_all(desk.path("store")).unwrap();
    let both = tokio::join!(first.outcome(), desk.command("run").outcome());
    let said = [both.0, both.1].map(|run| {
        assert_eq!(run.code, Some(0), "{}", run.stderr);
        run.stderr
    });
    assert!(said.concat().contains(waiting), "{said:?}");

    // Each run says how many tokens its workers sampled, whether or not they were stored.
    let sampled = |said: &str| -> u64 {
        let counts =
            said.lines().filter_map(|line| line.split(" tokens at ").next()?.rsplit(' ').next());
        counts.filter_map(|count| count.replace(',', "").parse::<u64>().ok()).sum()
    };
    let once = sampled(&alone.command("run").outcome().await.stderr);
    assert!(once > 0 && sampled(&said.concat()).abs_diff(once) * 50 < once, "{once} {said:?}");
}

#[tokio::test]
async fn two_campaigns_of_one_pair_sample_each_token_once_between_them() {
    two_runs_sample_each_token_once(Some("second"), "which samples the same traces").await;
}

#[tokio::test]
async fn a_campaign_that_is_started_twice_samples_each_token_once() {
    two_runs_sample_each_token_once(None, "Waiting for another run").await;
}

#[tokio::test]
async fn a_pair_is_not_blind_if_another_campaign_bought_it_between_its_probe_and_the_freeze() {
    let both = json!([benchmark("hungry", 2), benchmark("mixed", 48)]);
    let execution = json!({"packing": "Stage", "parallelism": 1});
    let desk = Desk::new(json!({"benchmarks": both, "purchase": "None", "execution": execution}));
    let mut run = desk.command("run").spawn();
    let is_probed = |status: &CampaignStatus| status.cells[0].responses.is_some();
    eventually("the first pair's probe", async || {
        let printed = desk.command("status").args(["-o", "json"]).outcome().await.stdout;
        let printed: serde_json::Value = serde_json::from_str(&printed).ok()?;
        serde_json::from_value(printed["status"].clone()).ok().filter(is_probed)
    })
    .await;
    signal(run.id().unwrap() as i32, libc::SIGSTOP);

    let buyer = Desk::new(json!({"benchmarks": [benchmark("hungry", 2)], "purchase": "All"}));
    std::os::unix::fs::symlink(desk.path("store"), buyer.path("store")).unwrap();
    buyer.run().await;
    signal(run.id().unwrap() as i32, libc::SIGCONT);
    assert!(run.wait().await.unwrap().success());
    let decisions = status(desk.command("status")).await.findings.decisions;
    assert!(decisions.iter().all(|target| target.blind == Some(target.benchmark == "mixed")));
}
