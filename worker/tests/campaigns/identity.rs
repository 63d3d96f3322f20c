//! One model's records are never another's, and one endpoint's key never goes to another.

use serde_json::json;
use thinkcap_campaign::{ModelSize, Report};
use thinkcap_crds::{EngineKind, FullSampling, Model, Phase};
use thinkcap_worker::server::api_key;

use super::rig::Rig;
use super::speaker::Speaker;

fn behind_endpoint(speaker: &Speaker, served: &str) -> Rig {
    *speaker.served.lock().unwrap() = served.into();
    let mut rig = speaker.rig(8);
    let model = &mut rig.spec.models[0];
    (model.engine, model.endpoint) = (EngineKind::Vllm, Some("http://127.0.0.1:1".into()));
    rig
}

fn sampled(rig: &Rig) -> u64 {
    rig.run().unwrap().usage.generated_thinking_tokens
}

#[test]
fn what_a_server_serves_and_a_revision_are_part_of_the_identity_and_its_address_is_not() {
    let speaker = Speaker::usual();
    let mut rig = behind_endpoint(&speaker, "base");
    assert_eq!(sampled(&rig), 28);
    (rig.name, rig.spec.models[0].endpoint) = ("moved".into(), Some("http://127.0.0.1:2".into()));
    assert_eq!(sampled(&rig), 0);
    rig.spec.models[0].revision = Some("step-200".into());
    assert_eq!(sampled(&rig), 28);
    (rig.name, *speaker.served.lock().unwrap()) = ("tuned".into(), "fine-tune".into());
    assert_eq!(sampled(&rig), 28);
}

#[test]
fn two_endpoints_that_cannot_be_told_apart_are_refused_until_a_revision_parts_them() {
    let mut rig = behind_endpoint(&Speaker::usual(), "model");
    let second = Model {
        name: "tuned".into(),
        endpoint: Some("http://127.0.0.1:2".into()),
        ..rig.spec.models[0].clone()
    };
    rig.spec.models.push(second);
    let status = rig.run().unwrap();
    assert!(status.conditions.iter().any(|found| found.reason == "ModelsIndistinct"));
    assert!(!rig.dir.path().join("store/records").exists());
    rig.spec.models[1].revision = Some("tuned".into());
    assert_eq!(sampled(&rig), 2 * 28);
}

#[test]
fn a_server_that_changes_between_tasks_or_during_one_stops_the_campaign_and_stores_nothing() {
    let speaker = Speaker::usual();
    let rig = behind_endpoint(&speaker, "base");
    rig.prepare().unwrap();
    *speaker.served.lock().unwrap() = "fine-tune".into();
    let refusal = rig.run().unwrap_err().to_string();
    assert!(refusal.contains("served base and now serves fine-tune"), "{refusal}");

    let swapped = behind_endpoint(&Speaker { swaps_at: Some(1), ..Speaker::usual() }, "base");
    assert!(swapped.run().unwrap_err().to_string().contains("has changed"));
    assert!([rig, swapped].iter().all(|rig| !rig.dir.path().join("store/records").exists()));
}

#[test]
fn no_server_gets_the_key_that_the_first_release_gave_to_the_records_of_every_server() {
    let mut rig = Speaker::usual().rig(1);
    rig.spec.models[0].engine = EngineKind::Vllm;
    rig.prepare().unwrap();
    let pinned = rig.folder().model("m").unwrap().unwrap();
    let released = thinkcap_campaign::hash_json(&json!({
        "version": 1, "weights": pinned.pin.weights, "tokenizer": pinned.pin.tokenizer, "style": "Native",
        "open": "<think>\n", "ends": pinned.markers.ends().collect::<Vec<_>>(),
        "sampling": FullSampling::USUAL, "engine": "vllm", "seed": 0,
    }));
    assert_ne!(pinned.sampler, thinkcap_store::records::Key::of(&[released.as_bytes()]));
}

#[test]
fn a_system_message_has_records_of_its_own() {
    let mut rig = Speaker::usual().rig(8);
    rig.run().unwrap();
    rig.spec.models[0].system = Some("Be brief.".into());
    assert_eq!(sampled(&rig), 28);
    let pair = thinkcap_campaign::Pair { model: "m".into(), benchmark: "b".into() };
    let first = rig.folder().prompts(&pair).unwrap().unwrap().next().unwrap().unwrap();
    assert!(
        first.text.starts_with("<|im_start|>system\nBe brief.<|im_end|>\n<|im_start|>user\n#0#")
    );
}

#[test]
fn unset_sampling_follows_the_models_file_and_a_campaign_keeps_what_it_began_with() {
    let mut rig = Speaker::usual().rig(2);
    let file = rig.use_weights(b"none").with_file_name("generation_config.json");
    std::fs::write(
        file,
        r#"{"do_sample": true, "temperature": 0.8, "top_k": 64, "eos_token_id": 333}"#,
    )
    .unwrap();
    rig.spec.models[0].sampling.top_k = Some(5);
    assert_eq!(rig.run().unwrap().phase, Phase::Complete);
    let pinned = rig.folder().model("m").unwrap().unwrap().pin.sampling;
    assert_eq!(pinned, Some(FullSampling { temperature: 0.8, top_p: 1.0, top_k: 5 }));
    rig.spec.models[0].sampling.temperature = Some(0.6);
    assert!(rig.run().unwrap_err().to_string().contains("the sampling of model m has changed"));
}

#[test]
fn a_sidecars_context_follows_the_longest_prompt_and_must_fit_the_model() {
    let mut rig = Speaker::usual().rig(1);
    let long = json!({"id": "long", "question": "z".repeat(2800), "answer": 7});
    std::fs::write(rig.dir.path().join("items.jsonl"), long.to_string()).unwrap();
    rig.spec.models[0].engine = EngineKind::Vllm;
    let Report::Prepared { size: Some(ModelSize { context, weight_bytes }), .. } =
        rig.prepare().unwrap()
    else {
        panic!()
    };
    assert!((2800 + 24 + 32..2950).contains(&context) && weight_bytes == 736_504, "{context}");

    for (given, budget, remedy) in [
        (Some(2048), 24, "raise or remove"),
        (Some(8192), 24, "lower or remove"),
        (None, 2048, "item \"long\" of b"),
    ] {
        (rig.spec.models[0].context_length, rig.spec.budgets.targets) = (given, vec![budget]);
        let refusal = rig.prepare().unwrap_err().to_string();
        assert!(refusal.contains(remedy), "{refusal}");
    }
}

#[test]
fn a_key_reaches_only_the_endpoint_that_it_is_for() {
    let mut spec = behind_endpoint(&Speaker::usual(), "").spec;
    let keys = |spec: &thinkcap_crds::CampaignSpec| {
        let set = |name: &str| {
            ["THINKCAP_API_KEY", "THINKCAP_API_KEY_GPT_OSS"]
                .contains(&name)
                .then(|| name.to_owned())
        };
        spec.models
            .iter()
            .map(|model| api_key(spec, model, set))
            .collect::<anyhow::Result<Vec<_>>>()
    };
    let first = spec.models[0].clone();
    let at = |name: &str, endpoint: &str| Model {
        name: name.into(),
        endpoint: Some(endpoint.into()),
        ..first.clone()
    };
    spec.models.push(at("same", "http://127.0.0.1:1/v1"));
    assert_eq!(
        keys(&spec).unwrap(),
        [Some("THINKCAP_API_KEY".to_owned()), Some("THINKCAP_API_KEY".to_owned())]
    );
    spec.models.push(at("gpt-oss", "http://127.0.0.1:2"));
    assert_eq!(keys(&spec).unwrap(), [None, None, Some("THINKCAP_API_KEY_GPT_OSS".to_owned())]);
    spec.models.push(at("gpt.oss", "http://127.0.0.1:3"));
    assert!(keys(&spec).is_err());
}
