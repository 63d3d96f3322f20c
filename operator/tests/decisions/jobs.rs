//! The Jobs that are built.

use serde_json::{Value, json};

use crate::stage::Stage;

fn pod(model: Value, spec: Value) -> Value {
    let model = thinkcap_tests::merged(json!({"name": "m", "source": "org/m"}), model);
    let stage = Stage::probing(thinkcap_tests::merged(json!({"models": [model]}), spec));
    stage.jobs[0]["spec"]["template"]["spec"].clone()
}

fn env<'a>(container: &'a Value, name: &str) -> &'a Value {
    let all = container["env"].as_array().unwrap();
    all.iter().find(|variable| variable["name"] == name).unwrap_or(&Value::Null)
}

#[test]
fn a_server_holds_the_gpus_and_has_none_of_the_workers_secrets() {
    let model = json!({"engine": "llamacpp", "gguf": "$(HF_TOKEN).gguf", "gpus": 2});
    let pod = pod(model, json!({"execution": {"hubToken": {"name": "hub", "key": "token"}}}));
    let (server, worker) = (&pod["initContainers"][1], &pod["containers"][0]);
    assert_eq!(server["restartPolicy"], "Always");
    assert_eq!(server["resources"]["limits"], json!({"nvidia.com/gpu": "2"}));
    assert_eq!(worker["resources"]["limits"], Value::Null);
    assert_eq!(env(server, "THINKCAP_MODEL")["value"], "/tmp/model/$$(HF_TOKEN).gguf");
    assert_eq!(env(server, "THINKCAP_CONTEXT")["value"], "7000");
    assert!(env(server, "HF_TOKEN").is_null() && !env(worker, "HF_TOKEN").is_null());
}

#[test]
fn an_endpoint_takes_no_gpu_and_no_server() {
    let key = json!({"name": "server", "key": "key"});
    let model = json!({"engine": "vllm", "endpoint": "https://server", "gpus": 2, "apiKey": key});
    let pod = pod(model, json!({}));
    let worker = &pod["containers"][0];
    assert_eq!(
        (&pod["initContainers"], &worker["resources"]["limits"]),
        (&json!([]), &Value::Null)
    );
    assert_eq!(env(worker, "THINKCAP_API_KEY_M")["valueFrom"]["secretKeyRef"]["name"], "server");
}

#[test]
fn resources_cannot_ask_for_gpus_that_the_spend_would_miss() {
    let limits = json!({"nvidia.com/gpu": 8, "amd.com/gpu": 8, "cpu": 2});
    let pod = pod(json!({"gpus": 0, "resources": {"limits": limits}}), json!({}));
    assert_eq!(pod["containers"][0]["resources"]["limits"], json!({"cpu": "2"}));
}

#[test]
fn the_longest_name_leaves_room_for_the_last_shards_host_name() {
    let stage = Stage::probing(json!({}));
    let task = thinkcap_campaign::Task {
        work: thinkcap_campaign::Work::Prepare { model: "m".into() },
        samples: false,
        grades: false,
        shards: 1,
    };
    let host = format!("{}-63", stage.owner().prefix.job(&task, 9_999_999));
    assert!(host.len() <= 63 && !host.contains('.'), "{host}");
}

#[test]
fn default_requests_follow_the_size_of_the_weights() {
    let requests = |spec| {
        Stage::probing(spec).jobs[0]["spec"]["template"]["spec"]["containers"][0]["resources"]["requests"].take()
    };
    let on_a_volume = requests(json!({"store": {"claimName": "evals"}}));
    assert_eq!(on_a_volume, json!({"cpu": "3905m", "memory": "23624Mi"}));
    let on_a_bucket = requests(json!({"store": {"claimName": null, "url": "s3://evals"}}));
    assert_eq!(on_a_bucket["ephemeral-storage"], "17249Mi");
}

#[test]
fn vllm_runs_in_group_0_and_may_write_its_kernels_and_the_worker_may_not() {
    let pod = pod(json!({"engine": "vllm"}), json!({}));
    let [server, worker] =
        [&pod["initContainers"][1], &pod["containers"][0]].map(|c| &c["securityContext"]);
    assert_eq!(
        (&server["runAsGroup"], &server["readOnlyRootFilesystem"]),
        (&json!(0), &json!(false))
    );
    assert_eq!(
        (&worker["runAsGroup"], &worker["readOnlyRootFilesystem"]),
        (&Value::Null, &json!(true))
    );
    let image = pod["initContainers"][1]["image"].as_str().unwrap();
    assert!(image.rsplit_once(':').unwrap().1.contains(char::is_numeric), "{image}");
}
