//! Stored records are found and read by these values, so a change here strands them.

use itertools::Itertools;

use super::rig::{Rig, closes};
use thinkcap_store::records::{Key, Record, segment};

#[test]
fn parts_of_a_key_cannot_run_together() {
    assert_ne!(Key::of(&[b"a", b"bc"]), Key::of(&[b"ab", b"c"]));
}

#[test]
fn folders_and_keys_keep_their_values() {
    let mut rig = Rig::new(&[vec![closes(3)]], &[0, 2, 4], &[8]);
    rig.use_weights(b"fixed");
    rig.run().unwrap();
    assert_eq!(rig.folder().name, "first-13f0732d1584e967");
    let files = rig.files("records");
    let item = "c30e0aac3e3a74674ede36adbfcba313/d007f2873a0482031858fa6ce3ef5236/000000.jsonl";
    assert!(files[0].ends_with(item), "{files:?}");
    let text = files.iter().map(|file| std::fs::read_to_string(file).unwrap()).join("");
    let answer = concat!(
        r#"{"answer":{"key":"771cf5bad8466cc672319550ffada39d","#,
        r#""trace":"4aac16a2bcead358533327e55379753b","sample":0,"thinkingTokens":2,"hitCap":true,"#,
        r#""context":"39314414a1645443626d39a1b69cb281","ids":[15,92],"#,
        r#""text":"\n\nThe final answer is \\boxed{0}"}}"#,
    );
    assert!(text.contains(answer), "{text}");
}

#[test]
fn a_segment_of_format_1_keeps_its_bytes() {
    let stored = concat!(
        r#"{"sum":"da10371ff792c319f776bdbaa978cb31","record":{"format":1,"by":"c/m/b","records":1}}"#,
        "\n",
        r#"{"sum":"c97ca760069a6b9a9a545a2c64af26a8","record":{"stretch":"#,
        r#"{"trace":"00000000000000000000000000000002","offset":4,"ids":[5,6]}}}"#,
        "\n",
    );
    let records = [Record::Stretch { trace: Key(2), offset: 4, ids: vec![5, 6] }];
    let (bytes, _) = segment::encode(Key(1), "c/m/b", 0, &records).unwrap();
    assert_eq!(String::from_utf8(bytes).unwrap(), stored);
    assert_eq!(segment::decode(Key(1), stored.as_bytes()).unwrap().records, records);
}
