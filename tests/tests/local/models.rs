//! Real models in other formats, and with settings that break the measurement.

use serde_json::json;
use thinkcap_crds::{ThinkingStyle, condition, parse_manifest};
use thinkcap_tests::{binary, repo};

use crate::{Desk, benchmark, status};

#[tokio::test]
async fn each_broken_measurement_of_a_real_model_stalls_before_the_freeze_with_its_cause() {
    let model = |thinking| json!({"models": [{"name": "mini", "source": "mini/model", "gpus": 0, "thinking": thinking}]});
    for (patch, cause) in [
        (json!({"budgets": {"answerTokens": 1}}), "answerTokens"),
        (json!({"budgets": {"answerTokens": 4}}), "answerTokens"),
        (model(json!({"open": "<think>\n", "close": "<|endoftext|>"})), "thinking.close"),
    ] {
        let desk = Desk::new(patch);
        let outcome = desk.command("run").outcome().await;
        assert!(outcome.code == Some(3) && outcome.stderr.contains(cause), "{outcome:?}");
        let status = status(desk.command("status")).await;
        assert!(
            status.holds(condition::STALLED) && status.freeze.is_none() && status.verdict.is_none()
        );
    }
}

#[tokio::test]
async fn init_fits_a_manifest_to_the_models_files_and_it_runs() {
    let desk = Desk::new(json!({}));
    std::fs::remove_file(desk.path("campaign.yaml")).unwrap();
    let init = binary("thinkcap")
        .arg("init")
        .arg(desk.path("campaign.yaml"))
        .arg("-m")
        .arg(desk.path("mini/model"));
    init.arg("-b").arg(desk.path("mini/indifferent.jsonl")).ok().await;
    // The miniature reasoner knows its questions only with no instruction after them.
    let text = std::fs::read_to_string(desk.path("campaign.yaml"))
        .unwrap()
        .replace("# limit: 100", "prompt: \"{question}\"");
    assert_eq!(parse_manifest(&text).unwrap().spec.budgets.targets, [512, 1024, 2048]);
    std::fs::write(desk.path("campaign.yaml"), text).unwrap();
    assert!(desk.run().await.cells.last().unwrap().accuracy > Some(0.9));

    let folder = desk.path("other");
    std::fs::create_dir(&folder).unwrap();
    std::fs::copy(
        repo("tests/fixtures/mini/spelled/tokenizer.json"),
        folder.join("tokenizer.json"),
    )
    .unwrap();
    std::fs::copy(
        repo("tests/fixtures/mini/model/tokenizer_config.json"),
        folder.join("tokenizer_config.json"),
    )
    .unwrap();
    std::fs::write(folder.join("config.json"), r#"{"model_type": "mamba"}"#).unwrap();
    let written = binary("thinkcap").args(["init", "-m"]).arg(&folder).ok().await;
    let model = &parse_manifest(&written).unwrap().spec.models[0];
    assert_eq!(
        (model.thinking.style, model.engine),
        (ThinkingStyle::Prompted, thinkcap_crds::EngineKind::Vllm)
    );
}

#[tokio::test]
async fn a_model_that_spells_its_close_out_is_measured_as_the_one_with_a_token_for_it() {
    let model = |name| json!({"name": name, "source": format!("mini/{name}"), "gpus": 0});
    let desk = Desk::new(
        json!({"models": [model("model"), model("spelled")], "benchmarks": [benchmark("mixed", 2)], "purchase": "All"}),
    );
    let cells = desk.run().await.cells;
    for (token, spelled) in cells[..7].iter().zip(&cells[7..]) {
        assert_eq!((spelled.cap_fidelity, spelled.unclosed_rate), (Some(1.0), Some(0.0)));
        assert!(
            (token.accuracy.unwrap() - spelled.accuracy.unwrap()).abs() < 0.15,
            "{token:?} {spelled:?}"
        );
    }
    desk.command("verify").ok().await;
}
