//! The lengths of real reasoning traces, replayed through the runner on the study's grid.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::rig::{Rig, closes};
use super::script::Course;

/// The first three samples of each item, and the highest budget that the file knows.
fn courses(file: &Path) -> (Vec<Vec<Course>>, u32) {
    type Row = (String, String, String, u32, u32, usize, u8, u8);
    let mut reader = csv::Reader::from_path(file).unwrap();
    let rows: Vec<Row> = reader.deserialize().map(Result::unwrap).collect();
    let top = rows.iter().map(|row| row.4).max().unwrap();
    let mut items = BTreeMap::<_, Vec<_>>::new();
    for (_, _, item, _, _, thinking, ..) in rows.into_iter().filter(|row| row.4 == top) {
        items.entry(item).or_default().push(closes(thinking));
    }
    (items.into_values().map(|samples| samples[..3].to_vec()).collect(), top)
}

#[test]
fn real_lengths_take_each_thinking_token_once_and_about_a_third_of_a_run_for_each_budget() {
    let Some(data) = thinkcap_test_support::shared_data("records") else { return };
    let files = std::fs::read_dir(data).unwrap();
    let mut ratios = BTreeMap::new();
    for file in files.map(|file| file.unwrap().path()) {
        let (items, top) = courses(&file);
        let mut rig = Rig::new(&items, &[0, 512, 1024, 2048, 4096], &[8192, 16384, 32768]);
        (rig.store, rig.script.chunk) = (Arc::new(object_store::memory::InMemory::new()), 1 << 20);
        // Nothing is known of a trace past the file's highest budget, so it ends there.
        let status = rig.run().unwrap();

        let once: u64 = items.iter().flatten().map(|course| course.thinking as u64).sum();
        assert_eq!(rig.thinking_sampled(), once, "{file:?}");
        assert_eq!(status.usage.generated_thinking_tokens, once, "{file:?}");
        let afresh =
            |budget: u32| items.iter().flatten().map(move |c| c.thinking.min(budget as usize));
        let afresh: usize = rig.spec.budgets.all().filter(|&b| b <= top).flat_map(afresh).sum();
        ratios.insert(file.file_stem().unwrap().to_owned(), afresh as f64 / once as f64);
    }
    eprintln!("{ratios:#.2?}");
    assert_eq!(ratios.len(), 12);
    assert!(ratios.values().all(|ratio| (2.65..3.75).contains(ratio)), "{ratios:?}");
}
