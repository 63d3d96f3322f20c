//! What the CRD's own rules refuse.

use kube::Api;
use kube::api::{DynamicObject, Patch, PatchParams, PostParams};
use kube::core::ApiResource;
use serde_json::{Value, json};
use thinkcap_crds::{BudgetCampaign, CampaignSpec};
use thinkcap_tests::{Sandbox, grid, merged};

use super::rig::{benchmark, forge, long, model, tiny};

fn campaigns(sandbox: &Sandbox) -> Api<DynamicObject> {
    let resource = ApiResource::erase::<BudgetCampaign>(&());
    Api::namespaced_with(sandbox.client.clone(), &sandbox.namespace, &resource)
}

async fn try_create(sandbox: &Sandbox, campaign: &Value) -> Result<(), String> {
    let params = PostParams { dry_run: true, ..PostParams::default() };
    let object = serde_json::from_value(campaign.clone()).unwrap();
    campaigns(sandbox).create(&params, &object).await.map(drop).map_err(|error| error.to_string())
}

fn names(count: usize) -> Vec<String> {
    (0..count).map(|index| long(&format!("n{index}"))).collect()
}

#[tokio::test]
async fn the_api_server_refuses_each_spec_that_a_local_run_refuses() {
    let Some(sandbox) = Sandbox::open("invalid").await else { return };
    let with_model = |fields| json!({"models": [model(fields)]});
    let with_benchmark =
        |fields| json!({"benchmarks": [merged(benchmark("b", "b.jsonl"), fields)]});
    let cases = [
        (json!({"budgets": {"probe": [32, 16]}}), "rising order"),
        (json!({"budgets": {"probe": [16, 16, 32]}}), "each budget once"),
        (json!({"budgets": {"probe": [0, 16]}}), "at least two budgets above 0"),
        (json!({"budgets": {"targets": [32]}}), "above the probe top"),
        (json!({"budgets": {"targets": []}}), "spec.budgets.targets"),
        (json!({"budgets": {"targets": [2_000_000]}}), "spec.budgets.targets[0]"),
        (json!({"budgets": {"answerTokens": 0}}), "spec.budgets.answerTokens"),
        (json!({"purchase": "Scout", "traces": "Independent"}), "needs traces: Shared"),
        (json!({"rule": {"deltas": [2]}}), "spec.rule.deltas[0]"),
        (json!({"rule": {"deltas": [0.1, 0.1]}}), "each delta once"),
        (json!({"rule": {"saturation": 0}}), "spec.rule.saturation"),
        (json!({"store": {"url": "s3://bucket"}}), "either claimName or url"),
        (json!({"execution": {"shards": 0}}), "spec.execution.shards"),
        (json!({"execution": {"parallelism": 0}}), "spec.execution.parallelism"),
        (json!({"execution": {"maxGpuHours": -1}}), "spec.execution.maxGpuHours"),
        (json!({"models": []}), "spec.models"),
        (json!({"models": [model(json!({})), model(json!({}))]}), "Duplicate value"),
        (with_model(json!({"name": "a/b"})), "spec.models[0].name"),
        (with_model(json!({"name": long("m") + "x"})), "spec.models[0].name"),
        (with_model(json!({"source": ""})), "spec.models[0].source"),
        (with_model(json!({"gpus": 2})), "uses one GPU"),
        (with_model(json!({"gguf": "m.gguf"})), "only llamacpp"),
        (with_model(json!({"endpoint": "http://server"})), "has no endpoint"),
        (with_model(json!({"engine": "vllm", "endpoint": "server"})), "http://"),
        (with_model(json!({"engine": "vllm", "endpoint": "http://a:b@server"})), "use apiKey"),
        (with_model(json!({"sampling": {"topP": 0}})), "sampling.topP"),
        (with_model(json!({"thinking": {"style": "Prompted", "close": "x"}})), "remove close"),
        (with_benchmark(json!({"source": null})), "a source or a preset"),
        (with_benchmark(json!({"prompt": "Solve it"})), "put {question}"),
        (with_benchmark(json!({"seeds": 0})), "seeds"),
        (with_benchmark(json!({"tolerance": 1})), "tolerance"),
        (with_benchmark(json!({"grader": "judge"})), "needs a judge"),
        (
            with_benchmark(json!({"grader": "judge", "judge": {"endpoint": "j", "model": "m"}})),
            "http://",
        ),
        (
            grid(&names(13), &names(7), &[1, 2, 3, 4, 5, 6], &[7, 8, 9, 10, 11]),
            "at most 1000 cells",
        ),
    ];
    for (spec, remedy) in cases {
        let campaign = tiny("invalid", spec.clone());
        let parsed: CampaignSpec = serde_json::from_value(campaign["spec"].clone()).unwrap();
        assert!(parsed.validate().is_err(), "{spec}");
        let error = try_create(&sandbox, &campaign).await.expect_err(&spec.to_string());
        assert!(error.contains(remedy), "{spec}: {error}");
    }

    let most = grid(&names(10), &names(10), &[1, 2, 3, 4, 5], &[6, 7, 8, 9, 10]);
    try_create(&sandbox, &tiny(&long("most"), most)).await.unwrap();
    for (campaign, remedy) in [
        (tiny(&(long("name") + "x"), json!({})), "shorten the name"),
        (tiny("storeless", json!({"store": null})), "spec.store"),
        (tiny("unapproved", json!({"purchase": null})), "spec.purchase"),
        (tiny("fileless", with_model(json!({"engine": "llamacpp"}))), "needs gguf"),
        (
            tiny(
                "calls",
                merged(
                    grid(&names(10), &names(10), &[1, 2], &[3, 4, 5, 6, 7, 8]),
                    json!({"rule": {"deltas": [0.1, 0.2, 0.3]}}),
                ),
            ),
            "fewer deltas",
        ),
        (tiny("typo", json!({"budget": {}})), "unknown field"),
        (tiny("image", with_model(json!({"image": "mine"}))), "unknown field"),
        (tiny("account", json!({"execution": {"serviceAccountName": "admin"}})), "unknown field"),
    ] {
        let error = sandbox.refused(&campaign).await;
        assert!(error.contains(remedy), "{error}");
    }
}

#[tokio::test]
async fn the_api_server_refuses_edits_to_the_experiment_and_to_the_freeze() {
    let Some(sandbox) = Sandbox::open("edits").await else { return };
    let name = &long("edits");
    let served = json!({"engine": "vllm", "revision": "v1"});
    let first = |fields| model(merged(served.clone(), fields));
    let second = model(json!({"name": "second"}));
    let with_model = |fields| json!({"models": [first(fields), second]});
    let with_benchmark =
        |fields| json!({"benchmarks": [merged(benchmark("hungry", "mini/hungry.jsonl"), fields)]});
    sandbox.apply(&tiny(name, with_model(json!({})))).await;
    let edit = async |spec: &Value| {
        let (params, patch) =
            (PatchParams::default().dry_run(), Patch::Merge(json!({"spec": spec})));
        campaigns(&sandbox).patch(name, &params, &patch).await.map_err(|error| error.to_string())
    };

    for spec in [
        json!({"seed": 1}),
        json!({"traces": "Independent"}),
        json!({"rule": {"saturation": 0.5}}),
        json!({"budgets": {"targets": [64, 128]}}),
        json!({"budgets": null}),
        json!({"store": {"claimName": "other"}}),
        json!({"models": [first(json!({}))]}),
        json!({"models": [second, first(json!({}))]}),
        with_model(json!({"name": "renamed"})),
        with_model(json!({"source": "other"})),
        with_model(json!({"revision": null})),
        with_model(json!({"engine": "sglang"})),
        with_model(json!({"holdout": true})),
        with_model(json!({"thinking": {"open": "<t>"}})),
        with_model(json!({"sampling": {"topK": 1}})),
        with_benchmark(json!({"limit": null})),
        with_benchmark(json!({"preset": "gsm8k"})),
    ] {
        let error = edit(&spec).await.expect_err(&spec.to_string());
        assert!(error.contains("cannot change"), "{spec}: {error}");
    }
    for spec in [
        json!({"purchase": "None", "store": {"secretName": "s3"}}),
        json!({"execution": {"shards": 2, "maxGpuHours": 1.5, "nodeSelector": {"pool": "a"}}}),
        with_model(json!({"gpus": 4, "contextLength": 9000, "resources": {"limits": {"cpu": 2}}})),
        with_model(json!({"endpoint": "https://server", "apiKey": {"name": "a", "key": "b"}})),
    ] {
        edit(&spec).await.unwrap();
    }

    forge(&sandbox, name, json!({"phase": "Buying", "freeze": {"sha256": "a"}})).await.unwrap();
    forge(&sandbox, name, json!({"phase": "Complete"})).await.unwrap();
    for status in [
        json!({"freeze": {"sha256": "b"}}),
        json!({"freeze": {"configMap": "other"}}),
        json!({"freeze": null}),
        json!(null),
    ] {
        let error = forge(&sandbox, name, status.clone()).await.expect_err(&status.to_string());
        assert!(error.to_string().contains("written once"), "{status}: {error}");
    }
}
