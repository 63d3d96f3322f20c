use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use thinkcap_crds::{ThinkingStyle, Traces};

use super::rig::{Rig, closes};
use super::script::Course;

fn settings() -> ProptestConfig {
    let (rng_seed, failure_persistence) = (RngSeed::Fixed(1), None);
    ProptestConfig { cases: 40, rng_seed, failure_persistence, ..ProptestConfig::default() }
}

proptest! {
    #![proptest_config(settings())]

    #[test]
    fn the_cap_is_exact_at_zero_and_for_a_marker_just_before_on_and_just_after_it(
        steps in prop::array::uniform3(1..20u32),
        chunk in 1..50usize,
        overrun in 0..3usize,
        prompted: bool,
        independent: bool,
    ) {
        let budgets = [0, steps[0], steps[0] + steps[1], steps.iter().sum()];
        // A trace of n thinking tokens has its marker as token n + 1.
        let near = |budget: &u32| (budget.saturating_sub(2)..=budget + 1).map(|n| n as usize);
        let lengths: Vec<usize> = budgets.iter().flat_map(near).collect();
        let items: Vec<_> = lengths.iter().map(|&n| vec![closes(n)]).collect();
        let mut rig = Rig::new(&items, &budgets[..3], &budgets[3..]);
        (rig.script.chunk, rig.script.overrun) = (chunk, overrun);
        if prompted {
            rig.spec.models[0].thinking.style = ThinkingStyle::Prompted;
        }
        if independent {
            rig.spec.traces = Traces::Independent;
        }
        let status = rig.run().unwrap();
        prop_assert!(status.cells.iter().all(|cell| cell.cap_fidelity == Some(1.0)));
        let rows = rig.rows();
        prop_assert_eq!(rows.len(), lengths.len() * budgets.len());
        for (item, budget, response, _) in rows {
            prop_assert_eq!(response.thinking_tokens, budget.min(lengths[item] as u32));
            prop_assert_eq!(response.hit_cap, lengths[item] as u32 >= budget);
        }
    }
}

#[test]
fn a_forced_answer_ends_with_its_box_and_a_natural_one_with_its_turn() {
    let rig = Rig::new(&[vec![closes(5)]], &[0, 4, 8], &[16]);
    rig.run().unwrap();
    let said: Vec<_> = rig.rows().into_iter().map(|(_, _, r, text)| (r.correct, text)).collect();
    let forced = (false, "\n\nThe final answer is \\boxed{0}".to_owned());
    let natural = (true, r"So \boxed{7}.".to_owned());
    assert_eq!(said, [forced.clone(), forced, natural.clone(), natural]);
}

#[test]
fn a_turn_that_ends_while_thinking_has_no_answer() {
    let rig = Rig::new(&[vec![Course { thinking: 5, silent: true }]], &[0, 4, 8], &[16]);
    let cell = &rig.run().unwrap().cells[2];
    let figures = (cell.no_answer_rate, cell.accuracy, cell.cap_hit_rate, cell.cap_fidelity);
    assert_eq!(figures, (Some(1.0), Some(0.0), Some(0.0), Some(1.0)));
}

#[test]
fn an_answer_is_cut_at_answer_tokens() {
    let mut rig = Rig::new(&[vec![closes(1)]], &[0, 4, 8], &[16]);
    rig.spec.budgets.answer_tokens = 2;
    rig.run().unwrap();
    assert_eq!(rig.rows()[1].3, "So");
}

#[test]
fn an_engine_that_stops_short_is_an_error_and_never_a_cap_hit() {
    let mut rig = Rig::new(&[vec![closes(50)]], &[0, 4, 8], &[16]);
    rig.script.underrun = 1;
    assert!(rig.run().unwrap_err().to_string().contains("stopped 1 tokens short"));
}
