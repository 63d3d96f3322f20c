//! One campaign gives the same figures on every engine, within sampling noise.

use serde_json::{Value, json};
use thinkcap_crds::CampaignStatus;
use thinkcap_tests::{Server, binary, demo, merged, mini_with_gguf, repo, spelled_with_gguf};
use tokio::sync::OnceCell;

/// Over three standard errors of a difference. About a quarter of the 64 responses are left to
/// chance at any one budget, which makes that error 0.044.
const ACCURACY_NOISE: f64 = 0.15;
/// Four standard errors. Sampling at temperature 1 would lengthen the thinking by 0.15.
const LENGTH_NOISE: f64 = 0.04;

/// Runs every cell of the hungry benchmark. `engine` is merged into the model.
async fn campaign(engine: Value) -> CampaignStatus {
    let base = demo("engines");
    let model = json!({"name": "mini", "source": mini_with_gguf()});
    let source = repo("tests/fixtures/mini/hungry.jsonl");
    let benchmark =
        merged(base["spec"]["benchmarks"][0].clone(), json!({"source": source, "seeds": 2}));
    let spec = json!({"models": [merged(model, engine)], "benchmarks": [benchmark], "purchase": "All", "store": null});

    let folder = tempfile::tempdir().unwrap();
    let manifest = folder.path().join("campaign.json");
    std::fs::write(&manifest, merged(base, json!({"spec": spec})).to_string()).unwrap();
    let thinkcap = |command| {
        binary("thinkcap")
            .arg(command)
            .arg(&manifest)
            .arg("--store")
            .arg(folder.path().join("store"))
    };
    let mut output: Value = thinkcap("run").args(["-o", "json"]).json().await;
    thinkcap("verify").ok().await;
    serde_json::from_value(output["status"].take()).unwrap()
}

async fn agrees_with_torch(engine: Value) {
    static TORCH: OnceCell<CampaignStatus> = OnceCell::const_new();
    let expected = TORCH.get_or_init(|| campaign(json!({"gpus": 0}))).await;
    assert_agree(&campaign(engine).await, expected);
}

fn assert_agree(status: &CampaignStatus, expected: &CampaignStatus) {
    assert_eq!((status.cells.len(), expected.cells.len()), (7, 7));
    for (cell, torch) in status.cells.iter().zip(&expected.cells) {
        let cell = serde_json::to_value(cell).unwrap();
        let torch = serde_json::to_value(torch).unwrap();
        let figures = |name: &str| (cell[name].as_f64().unwrap(), torch[name].as_f64().unwrap());
        assert_eq!((figures("responses"), figures("capFidelity")), ((64.0, 64.0), (1.0, 1.0)));
        let (accuracy, length) = (figures("accuracy"), figures("meanThinkingTokens"));
        assert!((accuracy.0 - accuracy.1).abs() <= ACCURACY_NOISE, "{cell}\n{torch}");
        assert!((length.0 - length.1).abs() <= LENGTH_NOISE * length.1, "{cell}\n{torch}");
        assert!(cell["budget"] != 1024 || accuracy.0 > 0.9, "{cell}");
    }
}

#[tokio::test]
async fn llamacpp_agrees_with_torch() {
    let server = Server::llamacpp(&["--ctx-size", "5120", "--parallel", "4"]);
    agrees_with_torch(
        json!({"engine": "llamacpp", "gguf": "model.gguf", "endpoint": server.url()}),
    )
    .await;
}

#[tokio::test]
async fn a_close_of_several_tokens_gives_the_same_figures_on_llamacpp_as_on_torch() {
    let folder = spelled_with_gguf();
    let server = Server::llamacpp_of(&folder, &["--ctx-size", "5120", "--parallel", "4"]);
    let served = json!({"source": folder, "engine": "llamacpp", "gguf": "model.gguf", "endpoint": server.url()});
    assert_agree(&campaign(served).await, &campaign(json!({"source": folder, "gpus": 0})).await);
}

#[tokio::test]
async fn two_real_servers_with_one_tokenizer_folder_share_no_records() {
    let tuned = tempfile::tempdir().unwrap();
    std::fs::copy(mini_with_gguf().join("model.gguf"), tuned.path().join("model.gguf")).unwrap();
    let servers = [&*mini_with_gguf(), tuned.path()]
        .map(|folder| Server::llamacpp_of(folder, &["--ctx-size", "512", "--parallel", "1"]));
    let model = |name, server: &Server| json!({"name": name, "source": repo("tests/fixtures/mini/model"), "engine": "llamacpp", "endpoint": server.url()});
    let benchmark = json!({"name": "b", "source": repo("tests/fixtures/mini/hungry.jsonl"), "prompt": "{question}", "limit": 2, "seeds": 1});
    let budgets = json!({"probe": [4, 8], "targets": [16]});
    let spec = json!({"models": [model("base", &servers[0]), model("tuned", &servers[1])], "benchmarks": [benchmark], "budgets": budgets, "purchase": "None"});
    let manifest = tuned.path().join("campaign.json");
    std::fs::write(&manifest, merged(demo("two"), json!({"spec": spec})).to_string()).unwrap();
    let run =
        binary("thinkcap").arg("run").arg(&manifest).arg("--store").arg(tuned.path().join("store"));
    let printed: Value = run.args(["-o", "json"]).json().await;
    assert_eq!(printed["status"]["usage"]["generatedThinkingTokens"], 2 * 2 * 8);
}

#[tokio::test]
#[ignore = "vLLM is a large install: `make test-vllm`"]
async fn vllm_agrees_with_torch() {
    let server = Server::vllm();
    agrees_with_torch(json!({"engine": "vllm", "endpoint": server.url()})).await;
}
