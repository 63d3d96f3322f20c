//! The objects of a campaign that a released operator left in the middle of a scout.

use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::{ConfigMap, Pod};
use serde_json::{Value, json};
use thinkcap_crds::Phase;
use thinkcap_operator::decide::Write;
use thinkcap_operator::observe::{Objects, RawCampaign};
use thinkcap_tests::{releases, unpack};

use crate::stage::Stage;

#[tokio::test]
async fn the_state_and_the_waiting_reports_of_a_released_operator_are_taken_up() {
    for release in releases() {
        let folder = tempfile::tempdir().unwrap();
        unpack(&release, "cluster", folder.path()).await;
        let read = |name: &str| -> Value {
            serde_json::from_slice(&std::fs::read(folder.path().join(name)).unwrap()).unwrap()
        };
        let items = |name| read(name)["items"].as_array().unwrap().clone().into_iter();
        let mut stage = Stage::new(json!({}));
        stage.view.objects = Objects::default();
        stage.put::<RawCampaign>(read("campaign.json"));
        items("configmaps.json").for_each(|object| stage.put::<ConfigMap>(object));
        items("jobs.json").for_each(|object| stage.put::<Job>(object));
        items("pods.json").for_each(|object| stage.put::<Pod>(object));
        let before = stage.status().clone();
        let state =
            stage.view.objects.config_maps.values().find_map(|map| map.state.clone()).unwrap();
        assert!(!state.attempts.is_empty());

        let decision =
            stage.reconcile(before.conditions[0].last_transition_time.0.as_second() + 600);
        let (after, new) = (stage.status(), &decision.state.as_ref().unwrap().state);
        assert!(state.attempts.keys().all(|serial| !new.attempts.contains_key(serial)));
        assert!(new.failed.is_empty() && after.phase != Phase::Stalled, "{after:?}");
        assert_eq!(after.freeze, before.freeze);
        assert!(after.usage.generated_thinking_tokens > before.usage.generated_thinking_tokens);
        assert!(after.usage.gpu_hours > before.usage.gpu_hours);
        for write in &decision.writes {
            let Write::CreateJob { task, .. } = write else { continue };
            assert!(task.gate().is_some() && !state.tasks().contains(task), "{task} runs again");
        }
    }
}
