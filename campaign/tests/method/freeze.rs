use itertools::Itertools;
use sha2::{Digest, Sha256};
use thinkcap_campaign::{Evidence, Freeze, FreezeError};

use crate::traces::*;

fn pairs() -> [Evidence; 2] {
    let pair = |name, skill: u32| {
        let trace = |n: u32| Trace::right_from(40 + n * n, (n * n * 7 + n * 13) % 997 * 3 / skill);
        measured(&design(), name, &(0..30).map(|n| vec![trace(n), trace(n + 3)]).collect_vec())
    };
    [pair("strong", 9), pair("weak", 2)]
}

#[test]
fn the_same_probe_gives_the_golden_bytes() {
    // If this fails, stored freezes no longer verify: raise the version of the method that changed.
    assert_eq!(
        freeze(&design(), &pairs()).sha256(),
        "3efc06f6fb46d1d25455442c0de38194e20e5028a37fa33afe44052f84cc4fe3"
    );
}

#[test]
fn the_bytes_are_canonical_json() {
    let freeze = freeze(&design(), &pairs());
    let value: serde_json::Value = serde_json::from_slice(freeze.bytes()).unwrap();
    assert_eq!(serde_json_canonicalizer::to_vec(&value).unwrap(), freeze.bytes());
    assert_eq!((&value["formatVersion"], &freeze.inputs()["grader"]), (&2.into(), &1.into()));
}

#[test]
fn targets_hours_and_the_order_of_pairs_do_not_reach_it() {
    let mut others = pairs();
    others.reverse();
    others[0].cells.retain(|&budget, _| budget <= TOP);
    others[1].gpu_hours.insert(TOP, 3.0);
    assert_eq!(freeze(&design(), &others), freeze(&design(), &pairs()));
}

#[test]
fn a_changed_byte_is_refused() {
    let freeze = freeze(&design(), &pairs());
    assert_eq!(Freeze::open(freeze.bytes(), freeze.sha256()).unwrap(), freeze);
    let changed = String::from_utf8_lossy(freeze.bytes()).replacen("0.9", "0.8", 1);
    let opened = Freeze::open(changed.as_bytes(), freeze.sha256());
    assert!(matches!(opened, Err(FreezeError::Changed { .. })));
}

#[test]
fn another_format_version_is_named() {
    let bytes = br#"{"formatVersion":99}"#;
    let opened = Freeze::open(bytes, &hex::encode(Sha256::digest(bytes)));
    assert!(matches!(opened, Err(FreezeError::Version(99))));
}

#[test]
fn a_missing_probe_cell_is_named() {
    let mut pairs = pairs();
    pairs[1].cells.remove(&64);
    let error = Freeze::make(&design(), ().into(), &pairs).unwrap_err();
    assert_eq!(error.to_string(), "weak on sums has no whole cell at the probe budget 64");
}

#[test]
fn a_regraded_probe_moves_the_gains_and_none_of_the_frozen_forecasts_or_calls() {
    let pairs = pairs();
    let mut regraded = pairs.clone();
    regraded[0].cells.insert(TOP, pairs[1].cells[&TOP].clone());
    let freeze = freeze(&design(), &pairs);
    let [before, after] =
        [pairs, regraded].map(|pairs| freeze.findings(&pairs).decisions.remove(0));
    assert_ne!(after.measured_gain, before.measured_gain);
    let [before, after] = [before, after].map(|decision| {
        (
            decision.curve,
            decision.survival,
            decision.calls.iter().map(|call| call.call).collect_vec(),
        )
    });
    assert_eq!(after, before);
}

#[test]
fn remaking_copies_only_what_an_earlier_method_produced() {
    let edited = |edit: &dyn Fn(&mut serde_json::Value)| {
        let mut document = serde_json::from_slice(freeze(&design(), &pairs()).bytes()).unwrap();
        edit(&mut document);
        document["inputs"] = serde_json::json!({"graderVersion": 1});
        let bytes = serde_json_canonicalizer::to_vec(&document).unwrap();
        let stored = Freeze::open(&bytes, &hex::encode(Sha256::digest(&bytes))).unwrap();
        stored.remake(&design(), serde_json::json!({}), &pairs()).unwrap() == stored
    };
    let forge = |document: &mut serde_json::Value, forecast: &str, version: Option<u32>| {
        document["pairs"][0]["targets"][0][forecast]["gain"] = 0.777.into();
        version.into_iter().for_each(|version| document["methods"]["survival"] = version.into());
    };
    assert!(edited(&|_| {}));
    assert!(!edited(&|document| forge(document, "survival", None)));
    assert!(edited(&|document| forge(document, "survival", Some(0))));
    assert!(!edited(&|document| forge(document, "curve", Some(0))));
}
