//! How two sides were asked or graded differently.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::sides::Sides;
use crate::records::PairRecords;

/// Of the shared items whose hashes both sides know: how many differ, and how many there are.
fn differing(sides: &Sides, hash: fn(&PairRecords, usize) -> Option<u32>) -> (usize, usize) {
    let known = sides.shared.iter().filter_map(|&(_, ours, theirs)| {
        Some(hash(sides.model, ours as usize)? != hash(sides.baseline, theirs as usize)?)
    });
    known.fold((0, 0), |(differ, all), differs| (differ + usize::from(differs), all + 1))
}

fn golds(sides: &Sides) -> (usize, usize) {
    differing(sides, |pair, item| pair.asked[item].gold)
}

/// Whether most shared items have one gold on both sides. `None` if the records do not say.
pub(super) fn has_same_golds(sides: &Sides) -> Option<bool> {
    let (differ, all) = golds(sides);
    (all > 0).then_some(2 * differ < all)
}

fn settings(pair: &PairRecords) -> Option<BTreeMap<&str, &str>> {
    Some(pair.settings.as_ref()?.split(' ').filter_map(|setting| setting.split_once('=')).collect())
}

pub(super) fn differences(sides: &Sides) -> Vec<String> {
    let Sides { model, baseline, shared } = sides;
    let (mut asked, mut graded) = (Vec::new(), Vec::new());
    let (prompts, with_prompts) = differing(sides, |pair, item| pair.asked[item].prompt);
    if prompts > 0 {
        asked.push(format!("{prompts} of {with_prompts} prompts differ"));
    }
    if let Some((ours, theirs)) = settings(model).zip(settings(baseline)) {
        for name in ours.keys().chain(theirs.keys()).sorted().dedup() {
            match [&ours, &theirs].map(|side| side.get(name).copied().unwrap_or("unset")) {
                [ours, theirs] if ours == theirs => {}
                // A long value is known only by its hash.
                both if both.iter().any(|value| value.starts_with('#')) => {
                    asked.push(format!("{name} differs"))
                }
                [ours, theirs] => asked.push(format!("{name} is {ours} against {theirs}")),
            }
        }
    }
    if let Some((ours, theirs)) = model.grader.as_ref().zip(baseline.grader.as_ref())
        && ours != theirs
    {
        graded.push(format!("by {ours} against {theirs}"));
    }
    // Options in another order have another letter as their gold.
    let is_reshuffled = prompts > 0 && model.options.is_some();
    if let (differ @ 1.., all) = golds(sides)
        && !is_reshuffled
    {
        graded
            .push(format!("{differ} of {all} golds differ, so one id may stand for two questions"));
    }
    let name = sides.name();
    let tell = |how: &str, parts: Vec<String>| {
        (!parts.is_empty()).then(|| format!("{name} were {how} differently: {}", parts.join("; ")))
    };
    let (ours, theirs) = (model.asked.len(), baseline.asked.len());
    let overlap = (shared.len() < ours.max(theirs))
        .then(|| format!("{name} share {} of their {ours} and {theirs} items", shared.len()));
    let unknown = (with_prompts == 0)
        .then(|| "some records do not say how they were asked, so that is not checked".to_owned());
    [overlap, tell("asked", asked), tell("graded", graded), unknown].into_iter().flatten().collect()
}
