//! A broken measurement stalls before the freeze, and names its cause.

use thinkcap_crds::{CampaignStatus, Phase, condition};

use super::rig::{Rig, closes};
use super::script::Course;
use super::speaker::Speaker;

/// The reason and the message of the stall.
fn stall(status: &CampaignStatus) -> (&str, &str) {
    assert_eq!((status.phase, &status.freeze, &status.verdict), (Phase::Stalled, &None, &None));
    let stalled = status.conditions.iter().find(|found| found.type_ == condition::STALLED).unwrap();
    (&stalled.reason, &stalled.message)
}

#[test]
fn answers_of_one_token_stall_long_before_the_probe_is_paid_for() {
    let mut rig = Rig::new(&vec![vec![closes(100)]; 200], &[0, 32, 64], &[128]);
    rig.spec.budgets.answer_tokens = 1;
    let status = rig.run().unwrap();
    let (reason, message) = stall(&status);
    assert!(reason == "AnswersCutOff" && message.contains("budgets.answerTokens"), "{message}");
    assert_eq!(status.cells[0].cut_off_rate, Some(1.0));
    assert!(rig.thinking_sampled() < 200 * 64 / 20, "{}", rig.thinking_sampled());
    assert_eq!(status.usage.generated_thinking_tokens, rig.thinking_sampled());
}

/// Forced answers fit four tokens, and those that the model gives by itself do not.
fn with_short_answers(ending_in_the_probe: usize) -> Rig {
    let items: Vec<_> = (0..32)
        .map(|item| vec![closes(if item < ending_in_the_probe { 12 } else { 24 })])
        .collect();
    let mut rig = Rig::new(&items, &[0, 8, 16], &[32]);
    rig.spec.budgets.answer_tokens = 4;
    rig
}

#[test]
fn the_few_traces_that_end_in_the_probe_show_that_the_targets_would_be_cut_off() {
    let mut rig = with_short_answers(3);
    let status = rig.run().unwrap();
    assert_eq!(stall(&status).0, "AnswersCutOff");
    assert_eq!(status.cells[2].cut_off_rate, Some(0.09375));

    rig.spec.budgets.answer_tokens = 32;
    assert_eq!(rig.run().unwrap().cells[3].accuracy, Some(1.0));
    assert_eq!(rig.thinking_sampled(), 3 * 12 + 29 * 24);
}

#[test]
fn what_the_probe_could_not_show_stalls_at_the_first_target() {
    let rig = with_short_answers(0);
    let status = rig.run().unwrap();
    assert_eq!((status.phase, status.cells[3].accuracy), (Phase::Stalled, None));
    assert!(status.conditions.iter().any(|found| found.reason == "AnswersCutOff"));
    thinkcap_store::verify(&rig.folder(), &rig.spec, Some(&status)).unwrap();
}

#[test]
fn a_model_that_has_the_markers_and_does_not_think_stalls() {
    let rig = Rig::new(&vec![vec![Course { thinking: 5, silent: true }]; 20], &[0, 4, 8], &[16]);
    let status = rig.run().unwrap();
    let (reason, message) = stall(&status);
    assert!(reason == "ThinkingUnclosed" && message.contains("Prompted"), "{message}");
    assert_eq!(status.cells[2].unclosed_rate, Some(1.0));
}

#[test]
fn a_wrong_close_stalls() {
    let mut rig = Speaker::usual().rig(16);
    let thinking = &mut rig.spec.models[0].thinking;
    (thinking.open, thinking.close) = (Some("<think>\n".into()), Some("</reason>".into()));
    assert!(stall(&rig.run().unwrap()).1.contains("thinking.close"));
}

#[test]
fn an_engine_that_returns_one_token_over_and_over_stalls() {
    let rig = Speaker { stuck_on: Some(20), ..Speaker::usual() }.rig(16);
    assert_eq!(stall(&rig.run().unwrap()).0, "OutputRepeats");
}

#[test]
fn answers_that_the_grader_cannot_find_stall() {
    let rig = Speaker { when_forced: Some("}"), ..Speaker::usual() }.rig(16);
    assert_eq!(stall(&rig.run().unwrap()).0, "AnswersMissing");
}

#[test]
fn a_model_that_is_always_wrong_and_always_capped_is_decided() {
    let status = Rig::new(&vec![vec![closes(500)]; 20], &[0, 4, 8], &[16]).run().unwrap();
    assert_eq!((status.phase, status.cells[3].cut_off_rate), (Phase::Complete, Some(0.0)));
}

#[test]
fn an_id_beyond_the_embedding_is_never_stored() {
    let rig = Speaker { stuck_on: Some(352), ..Speaker::usual() }.rig(2);
    assert!(rig.run().unwrap_err().to_string().contains("token id 352"));
    assert!(!rig.dir.path().join("store/records").exists());
}

#[test]
fn thinking_that_is_opened_again_after_a_forced_close_ends_the_answer() {
    let again = r"Hm.<think>It is surely seven.</think>\boxed{7}";
    let mut rig = Speaker { when_forced: Some(again), ..Speaker::usual() }.rig(1);
    rig.spec.models[0].thinking.forced_close = Some("\n</think>\n\n".into());
    rig.spec.budgets.answer_tokens = 64;
    rig.run().unwrap();
    let (_, _, response, said) = &rig.rows()[0];
    assert_eq!((response.correct, said.as_str()), (false, "\n\nHm."));
}
