//! The largest campaigns fit the API server's limits.

use kube::ResourceExt;
use serde_json::json;
use thinkcap_crds::{BudgetCampaign, Phase, limit};
use thinkcap_tests::{Pretend, Sandbox, grid, merged};

use super::rig::{long, stall, tiny};

#[tokio::test]
async fn a_campaign_of_a_thousand_cells_fits_its_status_its_state_and_its_freeze() {
    let Some(sandbox) = Sandbox::open("size").await else { return };
    let names = |count| (0..count).map(|i| long(&format!("n{i}"))).collect::<Vec<_>>();
    let budgets: Vec<u32> = (1..=20).map(|step| step * 50_000).collect();
    // The most calls at two deltas and at three, the most pairs, and the most frozen summaries.
    let shapes = [(5, 20, 2, 8, 2), (7, 19, 3, 4, 3), (30, 11, 2, 1, 3), (4, 19, 12, 1, 3)];
    let mut campaigns = Vec::new();
    for (index, (models, benchmarks, probe, targets, deltas)) in shapes.into_iter().enumerate() {
        let (probe, above) = budgets.split_at(probe);
        let spec = grid(&names(models), &names(benchmarks), probe, &above[..targets]);
        let rule = json!({"deltas": &[0.0123, 0.0456, 0.0789][..deltas]});
        let name = long(&format!("size{index}"));
        sandbox.apply(&tiny(&name, merged(spec, json!({"purchase": "Scout", "rule": rule})))).await;
        let campaign = sandbox.api::<BudgetCampaign>().get(&name).await.unwrap();
        assert!(campaign.spec.cell_count() > limit::CELLS * 9 / 10);
        Pretend::new(30, 8).run_ahead(&sandbox.client, &campaign, usize::MAX).await;
        campaigns.push(campaign.name_any());
    }

    sandbox.install(json!({})).await;
    for name in &campaigns {
        let ended = |phase| matches!(phase, Phase::Complete | Phase::Stalled);
        let status = sandbox.wait_until(name, "its end", |status| ended(status.phase)).await;
        assert_eq!(stall(&status), None, "{name}");
        assert!(status.findings.decisions.iter().all(|decision| decision.scout.is_some()));
    }
}
