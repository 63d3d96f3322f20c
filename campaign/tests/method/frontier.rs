//! `frontier` against a count over every subset of the samples.

use itertools::Itertools;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use thinkcap_campaign::frontier::{Frontier, frontier};
use thinkcap_campaign::records::{Record, Records};

/// A sample's answer, if it gave one, and its grade.
type Sample = (Option<&'static str>, bool);

/// Answers that differ only in their letters' case mean the same.
fn score(items: &[Vec<Sample>]) -> Frontier {
    let mut records = Records::default();
    for (item, samples) in items.iter().enumerate() {
        for (sample, &(answer, correct)) in (0..).zip(samples) {
            let (item, thinking_tokens) = (&item.to_string(), Some(10));
            records.add(&Record {
                item,
                sample,
                answer,
                correct,
                thinking_tokens,
                ..Record::default()
            });
        }
    }
    records.sort().unwrap();
    frontier(&records, None, &|_, answers| {
        let first =
            |answer: &&str| answers.iter().position(|other| other.eq_ignore_ascii_case(answer));
        answers.iter().filter_map(first).collect()
    })
}

/// The chance that a sample drawn from the commonest answers is right.
fn vote(subset: &[&Sample]) -> f64 {
    let answered =
        subset.iter().filter_map(|(answer, right)| Some((answer.as_ref()?.to_lowercase(), *right)));
    let winners = answered.into_group_map().into_values().max_set_by_key(Vec::len).concat();
    winners.iter().filter(|&&right| right).count() as f64 / winners.len().max(1) as f64
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let values = values.collect_vec();
    values.iter().sum::<f64>() / values.len() as f64
}

#[test]
fn votes_and_passes_equal_a_count_over_all_subsets() {
    let random = &mut ChaCha8Rng::seed_from_u64(15);
    let answers =
        [Some("aa"), Some("bb"), None, Some("AA"), Some("cc"), Some("dd"), Some("BB"), Some("ee")];
    for _ in 0..150 {
        let mut item = || {
            let (samples, kinds) =
                (random.random_range(6..=9), random.random_range(2..=answers.len()));
            let mut sample = || {
                let answer = answers[random.random_range(0..kinds)];
                // Two answers are right, and a judge is of two minds about a third.
                let is_right = matches!(answer, Some("aa" | "AA" | "dd"));
                (answer, is_right || answer == Some("cc") && random.random_bool(0.5))
            };
            (0..samples).map(|_| sample()).collect_vec()
        };
        let items = [item(), item()];
        let found = score(&items);
        assert_eq!(found.settings.len(), items[0].len().min(items[1].len()));
        for (setting, pass) in found.settings.iter().zip(&found.pass_at_k) {
            let counted = |score: &dyn Fn(&[&Sample]) -> f64| {
                mean(
                    items
                        .iter()
                        .map(|item| mean(item.iter().combinations(pass.k).map(|s| score(&s)))),
                )
            };
            let any = counted(&|subset| f64::from(subset.iter().any(|sample| sample.1)));
            assert!((setting.accuracy - counted(&vote)).abs() < 1e-6, "{items:?} {setting:?}");
            assert!((pass.accuracy - any).abs() < 1e-6, "{items:?} {pass:?}");
            assert_eq!(setting.mean_tokens, Some(10.0 * setting.votes as f64));
        }
    }
}

#[test]
fn two_answers_that_are_equally_common_stay_even_among_thousands_of_samples() {
    let samples = [(Some("aa"), true), (Some("bb"), false)].repeat(5000);
    let found = score(&[samples]);
    assert_eq!(found.settings.last().unwrap().votes, 64);
    assert!(found.settings.iter().all(|setting| setting.accuracy == 0.5));
}
