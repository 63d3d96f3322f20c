//! Checkpoints as people have them. What the engine cannot run is refused for good, with the file
//! and the remedy.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use tch::{Kind, Tensor};
use tempfile::TempDir;
use thinkcap_engine::Engine;
use thinkcap_error::Permanent;
use thinkcap_torch::{Device, Options, TorchEngine, check, gpu_seen};

use crate::{VOCAB, devices, load, reference, request, run_one};

fn copy_of(name: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for file in fs::read_dir(reference(name)).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), folder.path().join(file.file_name())).unwrap();
    }
    folder
}

fn with_config(fields: Value) -> TempDir {
    let folder = copy_of("qwen3");
    let path = folder.path().join("config.json");
    let mut config: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    config.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    fs::write(path, config.to_string()).unwrap();
    folder
}

fn with_tensors(change: impl Fn(&mut HashMap<String, Tensor>)) -> TempDir {
    let folder = copy_of("qwen3");
    let path = folder.path().join("model.safetensors");
    let mut tensors = Tensor::read_safetensors(&path).unwrap().into_iter().collect();
    change(&mut tensors);
    Tensor::write_safetensors(&Vec::from_iter(tensors), path).unwrap();
    folder
}

fn with_final_norm(change: impl Fn(&Tensor) -> Tensor) -> TempDir {
    const NORM: &str = "model.norm.weight";
    with_tensors(|tensors| _ = tensors.insert(NORM.into(), change(&tensors[NORM])))
}

fn logits(folder: TempDir) -> Vec<f32> {
    let mut engine = TorchEngine::load(folder.path(), Options::new(Device::Cpu, 10)).unwrap();
    run_one(&mut engine, request(0, &[1, 2, 3], 1));
    engine.logits(0).unwrap()
}

#[track_caller]
fn assert_refused<T>(outcome: anyhow::Result<T>, words: &[&str]) {
    let error = outcome.err().expect("it should be refused");
    assert!(
        error.is::<Permanent>() && words.iter().all(|word| error.to_string().contains(word)),
        "{error:#}"
    );
}

#[test]
fn a_config_that_the_decoder_or_the_weights_do_not_match_is_refused() {
    for (fields, words) in [
        (json!({"model_type": "qwen3_moe"}), ["qwen3_moe", "engine: vllm"]),
        (json!({"quantization_config": {"quant_method": "awq"}}), ["quantised", "engine: vllm"]),
        (json!({"hidden_act": "gelu"}), ["gelu", "engine: vllm"]),
        (json!({"rope_parameters": {"rope_type": "longrope"}}), ["longrope", "engine: vllm"]),
        (
            json!({"rope_parameters": {"partial_rotary_factor": 0.5}}),
            ["partial_rotary_factor", "engine: vllm"],
        ),
        (json!({"rope_scaling": {"type": "linear"}}), ["no factor", "own file"]),
        (json!({"rope_scaling": {"type": "linear", "factor": 0}}), ["above zero", "own file"]),
        (json!({"num_key_value_heads": 0}), ["num_key_value_heads is 0", "own file"]),
        (json!({"num_key_value_heads": 4}), ["num_attention_heads is 6", "multiple of 4"]),
        (json!({"vocab_size": 90}), ["model.embed_tokens.weight", "[83, 36]"]),
        (json!({"num_hidden_layers": 1}), ["more than the 1 layers", "own config.json"]),
        (json!({"num_hidden_layers": 3}), ["no tensor model.layers.2", "whole checkpoint"]),
        (json!({"tie_word_embeddings": false}), ["no tensor lm_head.weight", "whole checkpoint"]),
    ] {
        assert_refused(check(with_config(fields).path()), &[words[0], words[1], "config.json"]);
    }
}

#[test]
fn missing_and_damaged_files_are_named() {
    const SHARD: &str = "model-00002-of-00003.safetensors";
    let remove: fn(&Path) = |path| fs::remove_file(path).unwrap();
    let cut: fn(&Path) =
        |path| fs::write(path, fs::read(path).unwrap().split_last_chunk::<3>().unwrap().0).unwrap();
    for (file, damage, words) in [
        ("config.json", remove, "beside the weights"),
        ("config.json", cut, "not JSON"),
        ("model.safetensors.index.json", remove, "save the model as safetensors"),
        ("model.safetensors.index.json", cut, "download it again"),
        (SHARD, remove, "download the model again"),
        (SHARD, cut, "cut off"),
        (SHARD, |path| fs::write(path, "").unwrap(), "cut off"),
        (
            SHARD,
            |path| fs::write(path, "version https://git-lfs.github.com/spec/v1").unwrap(),
            "git lfs pull",
        ),
    ] {
        let folder = copy_of("qwen2");
        damage(&folder.path().join(file));
        assert_refused(check(folder.path()), &[file, words]);
    }
    assert_refused(
        check(with_final_norm(|norm| norm.to_kind(Kind::Int8)).path()),
        &["model.norm.weight", "I8"],
    );
}

#[test]
fn a_tied_table_may_have_either_name_and_a_head_saved_beside_it_wins() {
    const TABLE: &str = "model.embed_tokens.weight";
    let plain = logits(copy_of("qwen3"));
    let renamed = with_tensors(|tensors| {
        let table = tensors.remove(TABLE).unwrap();
        tensors.insert("lm_head.weight".into(), table);
    });
    assert_eq!(logits(renamed), plain);
    let doubled =
        with_tensors(|tensors| _ = tensors.insert("lm_head.weight".into(), &tensors[TABLE] * 2));
    assert_eq!(logits(doubled), plain.iter().map(|logit| 2.0 * logit).collect::<Vec<_>>());
}

#[test]
fn rope_scaling_added_to_a_config_keeps_its_theta() {
    let added = json!({"rope_parameters": {"rope_theta": 50}, "rope_scaling": {"type": "linear", "factor": 2}});
    let whole = json!({"rope_parameters": {"rope_theta": 50, "rope_type": "linear", "factor": 2}});
    assert_eq!(logits(with_config(added)), logits(with_config(whole)));
}

#[test]
fn the_context_grows_with_yarn_and_ends_at_a_sliding_window() {
    let context = |fields| check(with_config(fields).path()).unwrap().context_length;
    assert_eq!(context(json!({"sliding_window": 100})), 4096);
    assert_eq!(context(json!({"sliding_window": 100, "use_sliding_window": true})), 100);
    let yarn =
        json!({"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 2048});
    assert_eq!(context(json!({"rope_scaling": yarn})), 8192);
    assert_refused(
        TorchEngine::load(&reference("qwen3"), Options::new(Device::Cpu, 4097)),
        &["4097", "allows 4096"],
    );
}

#[test]
fn asking_for_a_gpu_fails_exactly_when_none_is_seen() {
    let outcome = TorchEngine::load(&reference("qwen3"), Options::new(Device::Cuda, 10));
    if gpu_seen() {
        assert!(outcome.is_ok())
    } else {
        assert_refused(outcome, &["a GPU was asked for"])
    }
}

#[test]
fn a_request_that_cannot_run_fails_the_next_step() {
    for (request, words) in [
        (request(0, &[VOCAB], 1), "token 83"),
        (request(1, &[1], 4096), "4097 tokens"),
        (request(2, &[], 1), "a context"),
    ] {
        let mut engine = load("qwen3", Options::new(Device::Cpu, 100));
        engine.submit(request);
        assert_refused(engine.step(), &[words]);
    }
}

#[test]
fn logits_that_are_not_numbers_are_an_error_and_never_a_token() {
    for device in devices() {
        let folder = with_final_norm(|norm| norm * f64::NAN);
        let mut engine = TorchEngine::load(folder.path(), Options::new(device, 10)).unwrap();
        engine.submit(request(0, &[1], 1));
        assert_refused(engine.step(), &["not finite"]);
    }
}
