//! Every leaf of `state.json`, edited in turn.

use serde_json::{Value, json};
use thinkcap_campaign::hash_json;
use thinkcap_crds::{CampaignStatus, Purchase};
use thinkcap_store::verify;

use super::rig::{Rig, closes};

/// The JSON pointer of every number, flag and text.
fn leaves(value: &Value, at: String) -> Vec<String> {
    match value {
        Value::Object(fields) => {
            fields.iter().flat_map(|(key, v)| leaves(v, format!("{at}/{key}"))).collect()
        }
        Value::Array(list) => {
            list.iter().enumerate().flat_map(|(i, v)| leaves(v, format!("{at}/{i}"))).collect()
        }
        _ => vec![at],
    }
}

/// Another value, which still parses where one is known.
fn other(value: &Value) -> Value {
    let swaps = [
        ["Buy", "Skip"],
        ["Unsure", "Skip"],
        ["True", "False"],
        ["Complete", "Skipped"],
        ["Hungry", "Indifferent"],
        ["CorrectBuy", "OverPromise"],
        ["CorrectSkip", "UnderPromise"],
        ["Scout", "Survival"],
        ["Flat", "Logistic"],
    ];
    match value {
        Value::Bool(flag) => json!(!flag),
        Value::Number(number) => {
            number.as_u64().map_or(json!(number.as_f64().unwrap() + 0.01), |n| json!(n + 1))
        }
        Value::String(text) if text.starts_with("1970-") => json!("1999-01-01T00:00:00Z"),
        Value::String(text) => match swaps.iter().find(|swap| swap.contains(&text.as_str())) {
            Some([a, b]) => json!(if text == a { b } else { a }),
            None => json!(format!("{text}0")),
        },
        _ => json!(1),
    }
}

/// A scout that buys one target and skips the other, with its status saved.
fn scouted() -> (Rig, CampaignStatus, std::path::PathBuf) {
    let items: Vec<_> =
        (0..10).map(|item| vec![closes(10 + 4 * item), closes(40), closes(50)]).collect();
    let mut rig = Rig::new(&items, &[4, 8, 16], &[17, 64]);
    (rig.spec.purchase, rig.spec.rule.deltas) = (Purchase::Scout, vec![0.3]);
    let status = rig.run().unwrap();
    rig.folder().save_state(&rig.spec, &status).unwrap();
    let file = rig.files("campaigns").into_iter().find(|file| file.ends_with("state.json"));
    (rig, status, file.unwrap())
}

fn refusal(rig: &Rig) -> Option<String> {
    verify(&rig.folder(), &rig.spec, None).err().map(|error| format!("{error:#}"))
}

fn shown(rig: &Rig) -> CampaignStatus {
    let mut status = rig.folder().status(&rig.spec).unwrap().unwrap();
    let epoch = jiff::Timestamp::UNIX_EPOCH;
    status.conditions.iter_mut().for_each(|condition| condition.last_transition_time.0 = epoch);
    status
        .freeze
        .iter_mut()
        .flat_map(|freeze| &mut freeze.frozen_at)
        .for_each(|time| time.0 = epoch);
    status
}

#[test]
fn every_edited_leaf_of_the_state_fails_verify_by_name_and_never_shows() {
    let (rig, status, file) = scouted();
    let state: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
    assert_eq!(refusal(&rig), None);
    let all = leaves(&state, String::new());
    assert!(all.len() > 300 && status.findings.decisions.iter().all(|d| d.scout.is_some()));
    for leaf in all.iter().filter(|leaf| *leaf != "/format") {
        let mut edited = state.clone();
        *edited.pointer_mut(leaf).unwrap() = other(state.pointer(leaf).unwrap());
        std::fs::write(&file, edited.to_string()).unwrap();
        assert_eq!(shown(&rig), status, "{leaf}");
        assert!(refusal(&rig).is_some(), "{leaf}");

        // Whoever edits it can also give it a new checksum. Then only spend and times get through.
        let key = leaf.rsplit('/').find(|part| part.parse::<u32>().is_err()).unwrap();
        let is_spend_or_time = ["gpuHours", "lastTransitionTime", "frozenAt"].contains(&key);
        if !leaf.starts_with("/status/") || is_spend_or_time {
            continue;
        }
        edited["sha256"] =
            hash_json(&(&edited["version"], &edited["spec"], &edited["status"])).into();
        std::fs::write(&file, edited.to_string()).unwrap();
        let refusal = refusal(&rig).unwrap_or_else(|| panic!("{leaf} passes"));
        // Another number of traces is another sample, whose figures differ.
        let key = if key == "traces" { ".scout." } else { key };
        assert!(refusal.contains(key) || refusal.contains("unknown variant"), "{leaf}: {refusal}");
    }
}

#[test]
fn an_emptied_list_fails_verify_on_a_cluster_too() {
    let (rig, status, _) = scouted();
    let status = serde_json::to_value(status).unwrap();
    for list in ["cells", "decisions", "scorecard", "pairs", "conditions"] {
        let mut emptied = status.clone();
        emptied[list] = json!([]);
        let emptied = serde_json::from_value(emptied).unwrap();
        assert!(verify(&rig.folder(), &rig.spec, Some(&emptied)).is_err(), "{list}");
    }
}

#[test]
fn a_state_that_is_cut_off_is_rebuilt_from_the_records() {
    let (rig, status, file) = scouted();
    std::fs::write(&file, &std::fs::read(&file).unwrap()[..100]).unwrap();
    assert_eq!(shown(&rig), status);
    assert!(refusal(&rig).unwrap().contains("state.json is damaged"));
}

#[test]
fn a_status_still_verifies_after_its_purchase_is_edited_or_another_campaign_buys_more() {
    let (mut rig, ..) = scouted();
    rig.spec.purchase = Purchase::All;
    assert_eq!(refusal(&rig), None);
    Rig { name: "second".into(), ..rig.clone() }.run().unwrap();
    assert_eq!(refusal(&rig), None);
}
