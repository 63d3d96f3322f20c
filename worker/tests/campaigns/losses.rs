//! Records that a campaign has counted, and that then leave the store.

use thinkcap_crds::Purchase;
use thinkcap_store::reread;

use super::reuse::rig;
use super::rig::{Rig, closes};

#[test]
fn a_target_samples_nothing_once_items_of_the_frozen_probe_are_gone() {
    let mut rig = rig();
    rig.spec.purchase = Purchase::None;
    let freeze = rig.run().unwrap().freeze.unwrap().sha256;
    let sampled = rig.thinking_sampled();
    let first = rig.files("records").into_iter().filter(|file| file.ends_with("000000.jsonl"));
    let gone: Vec<_> = first.take(4).map(|file| file.parent().unwrap().to_owned()).collect();
    gone.iter().for_each(|folder| std::fs::remove_dir_all(folder).unwrap());

    let refusal = rig.cells(&[32], Some(&freeze)).unwrap_err().to_string();
    assert!(refusal.contains("4 of its 12 items are missing"), "{refusal}");
    assert!(
        gone.iter().all(|folder| refusal.contains(folder.file_name().unwrap().to_str().unwrap()))
    );
    assert!(rig.run().is_err() && rig.read_rows().is_err());
    assert_eq!(rig.thinking_sampled(), sampled);

    // The remedy works. What it samples again differs, so the first campaign still cannot go on.
    let mut renamed = Rig { name: "second".into(), ..rig.clone() };
    renamed.script.voice = 1;
    renamed.run().unwrap();
    assert!(rig.thinking_sampled() < 2 * sampled);
    let refusal = rig.cells(&[32], Some(&freeze)).unwrap_err().to_string();
    assert!(refusal.contains("not those that freeze.json was made from"), "{refusal}");
}

#[test]
fn lost_records_of_the_scout_are_noticed() {
    let mut rig = Rig::new(&vec![vec![closes(500)]; 60], &[0, 4, 8, 16], &[64]);
    rig.spec.purchase = Purchase::None;
    rig.run().unwrap();
    let probe = rig.files("records");
    (rig.spec.purchase, rig.spec.rule.deltas) = (Purchase::Scout, vec![0.3]);
    let status = rig.run().unwrap();
    let store = rig.folder();
    let read = || reread(&store, &rig.spec, store.freeze().unwrap().as_ref(), Some(&status));
    read().unwrap();
    let scouted = rig.files("records").into_iter().filter(|file| !probe.contains(file));
    scouted.for_each(|file| std::fs::remove_file(file).unwrap());
    assert!(read().unwrap_err().to_string().contains("m on b at 64"));
}
