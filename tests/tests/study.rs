//! examples/study.yaml with one item of each benchmark, on Qwen3's real tokenizer and tiny weights.

use std::path::{Path, PathBuf};
use std::process::Command;

use safetensors::tensor::{Dtype, TensorView};
use serde_json::{Value, json};
use thinkcap_campaign::{Assignment, Pair, Report, Task, Work};
use thinkcap_crds::{CampaignSpec, CampaignStatus, condition};
use thinkcap_operator::job::JobBuilder;
use thinkcap_operator::observe::{Observed, RawCampaign};
use thinkcap_tests::{Server, binary, from_make, merged, repo, shared_data};
use tokenizers::Tokenizer;

const WIDTH: usize = 64;
const ROWS: usize = 151_936;

fn yaml(path: &str) -> Value {
    serde_saphyr::from_str(&std::fs::read_to_string(repo(path)).unwrap()).unwrap()
}

/// Weights whose layer does nothing, so that each token of `chain` is followed by the next, and any
/// other token by the first.
fn write_weights(file: &Path, chain: &[u32]) {
    let (mut embedding, mut head) = (vec![0_f32; ROWS * WIDTH], vec![0_f32; ROWS * WIDTH]);
    for id in 0..ROWS {
        let place = chain.iter().position(|&link| link as usize == id).map_or(0, |at| at + 1);
        embedding[id * WIDTH + place] = 1.0;
    }
    chain.iter().enumerate().for_each(|(place, &id)| head[id as usize * WIDTH + place] = 8.0);
    let mut tensors = vec![
        ("model.embed_tokens".to_owned(), vec![ROWS, WIDTH], embedding),
        ("lm_head".to_owned(), vec![ROWS, WIDTH], head),
        ("model.norm".to_owned(), vec![WIDTH], vec![1.0; WIDTH]),
    ];
    let matrices = [
        "self_attn.q",
        "self_attn.k",
        "self_attn.v",
        "self_attn.o",
        "mlp.gate",
        "mlp.up",
        "mlp.down",
    ];
    tensors.extend(matrices.map(|name| {
        (format!("model.layers.0.{name}_proj"), vec![WIDTH, WIDTH], vec![0.0; WIDTH * WIDTH])
    }));
    let norms = [
        ("input_layernorm", WIDTH),
        ("post_attention_layernorm", WIDTH),
        ("self_attn.q_norm", 32),
        ("self_attn.k_norm", 32),
    ];
    tensors.extend(
        norms.map(|(name, size)| (format!("model.layers.0.{name}"), vec![size], vec![1.0; size])),
    );
    let bf16 = |values: &[f32]| {
        values
            .iter()
            .flat_map(|value| ((value.to_bits() >> 16) as u16).to_le_bytes())
            .collect::<Vec<_>>()
    };
    let bytes: Vec<_> = tensors.iter().map(|(.., values)| bf16(values)).collect();
    let views = tensors.iter().zip(&bytes).map(|((name, shape, _), bytes)| {
        (format!("{name}.weight"), TensorView::new(Dtype::BF16, shape.clone(), bytes).unwrap())
    });
    safetensors::serialize_to_file(views, None, file).unwrap();
}

/// The study's manifest, with its models and benchmarks in this folder.
fn study(folder: &Path) -> Option<Value> {
    let (qwen, model) = (shared_data("models/Qwen3-8B")?, folder.join("model"));
    std::fs::create_dir(&model).unwrap();
    let packed = std::fs::File::open(qwen.join("tokenizer.json.gz")).unwrap();
    let tokenizer = std::io::read_to_string(flate2::read::GzDecoder::new(packed)).unwrap();
    std::fs::write(model.join("tokenizer.json"), &tokenizer).unwrap();
    std::fs::write(
        model.join("tokenizer_config.json"),
        std::fs::read(qwen.join("tokenizer_config.json")).unwrap(),
    )
    .unwrap();
    let config = serde_json::from_slice(&std::fs::read(qwen.join("config.json")).unwrap()).unwrap();
    let tiny = json!({"hidden_size": WIDTH, "intermediate_size": WIDTH, "num_hidden_layers": 1, "num_attention_heads": 2, "num_key_value_heads": 2, "head_dim": 32});
    std::fs::write(model.join("config.json"), merged(config, tiny).to_string()).unwrap();
    let tokenizer = Tokenizer::from_bytes(tokenizer).unwrap();
    let encode = |text: &str| tokenizer.encode(text, false).unwrap().get_ids().to_vec();
    write_weights(
        &model.join("model.safetensors"),
        &encode(r"Hm, well</think>So \boxed{7}<|im_end|>"),
    );

    let long = "Which of these is right? ".repeat(467);
    assert!((2800..2810).contains(&encode(&long).len()));
    let gpqa = json!({"Question": long, "Correct Answer": "a", "Incorrect Answer 1": "b", "Incorrect Answer 2": "c", "Incorrect Answer 3": "d"});
    std::fs::write(folder.join("gpqa.jsonl"), gpqa.to_string()).unwrap();
    std::fs::write(folder.join("math.jsonl"), r#"{"problem": "What is 3 + 4?", "answer": "7"}"#)
        .unwrap();
    let mut study = yaml("examples/study.yaml");
    study["spec"]["models"]
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .for_each(|model| model["source"] = json!("model"));
    for benchmark in study["spec"]["benchmarks"].as_array_mut().unwrap() {
        benchmark["source"] =
            json!(if benchmark["name"] == "gpqa-diamond" { "gpqa.jsonl" } else { "math.jsonl" });
    }
    Some(study)
}

async fn assert_decided(mut study: Value, engine: Value, folder: &Path) {
    for model in study["spec"]["models"].as_array_mut().unwrap() {
        *model = merged(model.take(), engine.clone());
    }
    std::fs::write(folder.join("study.yaml"), study.to_string()).unwrap();
    let run = binary("thinkcap")
        .arg("run")
        .arg(folder.join("study.yaml"))
        .arg("--store")
        .arg(folder.join("store"));
    let mut printed: Value =
        run.env("THINKCAP_KV_TOKENS", "65536").args(["-o", "json"]).json().await;
    let status: CampaignStatus = serde_json::from_value(printed["status"].take()).unwrap();
    assert!(status.holds(condition::DECIDED) && status.cells.len() == 96);
    let mut sums = status.cells.iter().filter(|cell| cell.benchmark != "gpqa-diamond");
    assert!(sums.all(|cell| (cell.accuracy, cell.cap_fidelity) == (Some(1.0), Some(1.0))));
}

#[tokio::test]
async fn the_study_is_decided_on_the_embedded_engine() {
    let folder = tempfile::tempdir().unwrap();
    let Some(study) = study(folder.path()) else { return };
    assert_decided(study, json!({"engine": "torch", "gpus": 0}), folder.path()).await;
}

/// Runs the prepare task and the pod's first container, and gives the arguments of its server as
/// Kubernetes would fill them in.
async fn sidecar_arguments(study: &Value, folder: &Path) -> Vec<String> {
    let spec: CampaignSpec = serde_json::from_value(study["spec"].clone()).unwrap();
    let model = spec.models[0].name.clone();
    let prepare = Task::without_gpu(Work::Prepare { model: model.clone() });
    let [assignment, report, link]: [PathBuf; 3] =
        ["assignment.json", "report.json", "link"].map(|name| folder.join(name));
    std::fs::write(&assignment, json!(Assignment::new("sidecar", &spec, &prepare)).to_string())
        .unwrap();
    let worker = || {
        binary("thinkcap-worker")
            .arg("--assignment")
            .arg(&assignment)
            .arg("--report")
            .arg(&report)
            .arg("--store")
            .arg(folder)
    };
    worker().ok().await;
    worker().arg("--link-model").arg(&link).ok().await;
    let Report::Prepared { size, .. } =
        serde_json::from_slice(&std::fs::read(&report).unwrap()).unwrap()
    else {
        panic!()
    };

    let metadata = json!({"name": "study", "namespace": "evals", "uid": "0123abcd", "generation": 1, "resourceVersion": "1"});
    let owner = &serde_json::from_value::<RawCampaign>(json!({"metadata": metadata}))
        .unwrap()
        .digest()
        .unwrap();
    let settings = &serde_json::from_value(merged(
        yaml("charts/thinkcap/values.yaml"),
        json!({"jobHistory": 1}),
    ))
    .unwrap();
    let pair = Pair { model, benchmark: spec.benchmarks[0].name.clone() };
    let task = &Task {
        work: Work::Cells { pair, budgets: vec![0], freeze: None },
        samples: true,
        grades: false,
        shards: 1,
    };
    let job = json!(JobBuilder { owner, spec: &spec, settings, task, size }.job(1, None).unwrap());
    let server = &job["spec"]["template"]["spec"]["initContainers"][1];
    let texts = |list: &Value| serde_json::from_value::<Vec<String>>(list.clone()).unwrap();
    let fill = |argument: String| {
        let variables = server["env"].as_array().unwrap().iter();
        let filled = variables.fold(argument, |text, v| {
            text.replace(
                &format!("$({})", v["name"].as_str().unwrap()),
                v["value"].as_str().unwrap(),
            )
        });
        filled.replace("/tmp/model", link.to_str().unwrap())
    };
    [texts(&server["command"]), texts(&server["args"])]
        .concat()
        .into_iter()
        .skip(1)
        .map(fill)
        .collect()
}

#[tokio::test]
#[ignore = "vLLM is a large install: `make test-vllm`"]
async fn the_study_is_decided_on_a_vllm_that_starts_as_its_sidecar_would() {
    let folder = tempfile::tempdir().unwrap();
    let Some(study) = study(folder.path()) else { return };
    let mut vllm = Command::new(repo("scripts/with_vllm_env.sh"));
    vllm.arg(from_make("THINKCAP_VLLM")).args(sidecar_arguments(&study, folder.path()).await);
    // What the build for CPUs needs beside them. The port is given again, as a free one.
    vllm.args(["--enforce-eager", "--no-enable-chunked-prefill", "--max-num-batched-tokens=40960"]);
    let server = Server::start(&mut vllm);
    assert_decided(study, json!({"endpoint": server.url()}), folder.path()).await;
}
