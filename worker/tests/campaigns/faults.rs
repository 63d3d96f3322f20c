use std::sync::atomic::Ordering;
use std::sync::{Arc, Barrier};

use thinkcap_sampling::Interrupted;
use thinkcap_store::verify;

use super::reuse::{rig, thinking_up_to};
use super::rig::Rig;
use super::script::Script;

const PROBE: [u32; 4] = [0, 4, 8, 16];

fn message(result: anyhow::Result<impl std::fmt::Debug>) -> String {
    format!("{:#}", result.unwrap_err())
}

#[test]
fn a_stop_at_any_step_loses_no_token_of_thinking_or_of_an_answer() {
    let undisturbed = rig();
    let expected = undisturbed.run().unwrap();
    let mut rig = rig();
    let stop = rig.stop.clone();
    rig.script.before_step = Arc::new(move |step| {
        stop.store(step % 2 == 0, Ordering::Relaxed);
        Ok(())
    });
    let (mut stops, mut counted) = (0, 0);
    let status = loop {
        match rig.run() {
            Ok(status) => break status,
            Err(error) => {
                counted =
                    counted.max(error.downcast::<Interrupted>().unwrap().sampled.iter().sum());
                assert!(counted <= rig.thinking_sampled() && counted > 0);
            }
        }
        stops += 1;
        rig.stop.store(false, Ordering::Relaxed);
    };
    assert!(stops > 10 && counted > thinking_up_to(32));
    assert_eq!(status, expected);
    assert_eq!(rig.thinking_sampled(), thinking_up_to(64));
    assert_eq!(rig.rows(), undisturbed.rows());
}

#[test]
fn an_engine_that_fails_leaves_its_work_in_the_store() {
    let mut rig = rig();
    rig.script.before_step =
        Arc::new(|step| if step == 4 { anyhow::bail!("lost") } else { Ok(()) });
    assert_eq!(message(rig.run()), "lost");
    rig.run().unwrap();
    assert_eq!(rig.thinking_sampled(), thinking_up_to(64));
}

#[test]
fn two_workers_that_sample_differently_leave_one_set_of_records() {
    let rig = rig();
    rig.prepare().unwrap();
    // Both have read the empty store before either writes.
    let both = Arc::new(Barrier::new(2));
    let rival = |voice| {
        let (both, notes) = (both.clone(), Script::default().notes);
        notes.lock().unwrap().unassigned = rig.script.notes.lock().unwrap().unassigned.clone();
        let before_step = Arc::new(move |step| Ok(_ = (step == 1).then(|| both.wait())));
        let mut rival = rig.clone();
        rival.script = Script { voice, notes, before_step, ..Script::default() };
        std::thread::spawn(move || rival.cells(&PROBE, None).unwrap())
    };
    let reports = [rival(0), rival(1)].map(|worker| worker.join().unwrap());
    assert_eq!(reports[0], reports[1]);
    let mut rig = rig;
    rig.spec.purchase = thinkcap_crds::Purchase::None;
    let status = rig.run().unwrap();
    assert_eq!(status.usage.generated_thinking_tokens, thinking_up_to(16));
    assert_eq!(verify(&rig.folder(), &rig.spec, Some(&status)).unwrap().responses, 4 * 24);
}

#[test]
fn a_writer_that_loses_keeps_the_work_that_the_winner_did_not_do() {
    let mut rig = rig();
    let mut rival = rig.clone();
    rival.spec.benchmarks[0].seeds = Some(1);
    rival.script = Script::default();
    rival.script.notes.lock().unwrap().unassigned =
        rig.script.notes.lock().unwrap().unassigned.clone();
    rig.script.before_step = Arc::new(move |step| {
        if step == 1 {
            rival.prepare()?;
            rival.cells(&[0, 4], None)?;
        }
        Ok(())
    });
    rig.prepare().unwrap();
    rig.cells(&PROBE, None).unwrap();
    assert_eq!(rig.thinking_sampled(), thinking_up_to(16));
}

#[test]
fn no_target_is_sampled_without_the_stored_freeze() {
    let rig = rig();
    rig.prepare().unwrap();
    assert!(message(rig.cells(&[32], None)).contains("without the hash of a freeze"));
    assert!(message(rig.cells(&[32], Some(&"0".repeat(64)))).contains("freeze.json"));
    assert_eq!(rig.thinking_sampled(), 0);
}

#[test]
fn a_benchmark_that_changes_stops_the_campaign_by_name() {
    let rig = rig();
    rig.prepare().unwrap();
    let file = rig.dir.path().join("items.jsonl");
    std::fs::write(&file, std::fs::read_to_string(&file).unwrap().replacen('7', "8", 1)).unwrap();
    for result in [rig.cells(&PROBE, None), rig.prepare()] {
        assert!(message(result).contains("benchmark b has changed"));
    }
    assert_eq!(rig.thinking_sampled(), 0);
}

#[test]
fn a_model_that_changes_stops_the_campaign_by_name() {
    let mut rig = rig();
    let weights = rig.use_weights(b"one");
    rig.prepare().unwrap();
    std::fs::write(weights, b"two").unwrap();
    assert!(message(rig.cells(&PROBE, None)).contains("model m has changed"));
}

fn verdict_with(rig: &Rig, file: &std::path::Path, change: impl Fn(&mut Vec<u8>)) -> String {
    let original = std::fs::read(file).unwrap();
    let mut changed = original.clone();
    change(&mut changed);
    std::fs::write(file, changed).unwrap();
    let verdict = message(verify(&rig.folder(), &rig.spec, None));
    std::fs::write(file, original).unwrap();
    verdict
}

#[test]
fn verify_names_any_file_in_which_one_byte_changed() {
    let rig = rig();
    rig.run().unwrap();
    let freeze = rig.files("campaigns").into_iter().filter(|file| file.ends_with("freeze.json"));
    let records = rig.files("records").into_iter().take(2);
    for file in freeze.chain(records).chain(rig.files("benchmarks")).chain(rig.files("tokenizers"))
    {
        let name = file.strip_prefix(rig.dir.path().join("store")).unwrap().to_str().unwrap();
        for share in 0..=7 {
            let flip = |bytes: &mut Vec<u8>| {
                let at = (bytes.len() - 1) * share / 7;
                bytes[at] ^= 1;
            };
            let verdict = verdict_with(&rig, &file, flip);
            assert!(verdict.contains(name), "{name}: {verdict}");
        }
    }
    verify(&rig.folder(), &rig.spec, None).unwrap();
}

#[test]
fn verify_names_a_changed_answer_and_a_cut_off_object() {
    let rig = rig();
    rig.run().unwrap();
    let file = &rig.files("records")[0];
    let edit = |bytes: &mut Vec<u8>| {
        *bytes = String::from_utf8_lossy(bytes).replacen("{0}", "{7}", 1).into()
    };
    let verdict = verdict_with(&rig, file, edit);
    assert!(
        verdict.contains("m on b, item") && verdict.contains("the answer of sample 0"),
        "{verdict}"
    );
    let last_line =
        |bytes: &Vec<u8>| bytes[..bytes.len() - 1].iter().rposition(|&b| b == b'\n').unwrap();
    assert!(
        verdict_with(&rig, file, |bytes| bytes.truncate(last_line(bytes) + 1)).contains("of its")
    );
}

#[test]
fn verify_sees_through_a_freeze_that_was_edited_and_hashed_again() {
    let rig = rig();
    rig.run().unwrap();
    let file =
        rig.files("campaigns").into_iter().find(|file| file.ends_with("freeze.json")).unwrap();
    let forged = std::fs::read_to_string(&file).unwrap().replacen("\"Buy\"", "\"Skip\"", 1);
    let line = format!("{}  freeze.json\n", thinkcap_campaign::sha256_of(forged.as_bytes()));
    std::fs::write(file.with_extension("sha256"), line).unwrap();
    let verdict = verdict_with(&rig, &file, |bytes| *bytes = forged.clone().into());
    assert!(verdict.contains(r#"is "Skip", but the records give "Buy""#), "{verdict}");
}

#[test]
fn verify_refuses_a_status_that_the_records_do_not_bear_out() {
    let rig = rig();
    let status = rig.run().unwrap();
    let mut flattered = status.clone();
    flattered.cells[5].accuracy = Some(1.0);
    let verdict = message(verify(&rig.folder(), &rig.spec, Some(&flattered)));
    assert!(verdict.contains("m on b at 64: .accuracy"), "{verdict}");

    let last = rig.files("records").into_iter().rfind(|file| !file.ends_with("000000.jsonl"));
    std::fs::remove_file(last.unwrap()).unwrap();
    assert!(message(verify(&rig.folder(), &rig.spec, Some(&status))).contains(" at 32 (records/"));
}
