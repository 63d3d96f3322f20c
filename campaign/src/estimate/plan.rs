//! The next tranche of an estimate: the cheapest that should reach the precision.

use itertools::Itertools;

use super::interval::{MOST_VARIANCE, between_items};
use super::{Estimator, sampling_rates};
use crate::sample::TimeModel;
use crate::stats::{Z90, share, square};
use crate::{Purpose, Summary, Tranche};

/// No interval is trusted on fewer traces.
const FEWEST_TRACES: u64 = 12;
/// The first tranche hopes that an item's wrong traces vary as little as a weak model's do, and
/// that right answers stay right. A tranche that is too small can be added to.
const HOPED_WITHIN_ITEMS: f64 = 0.045;
const HOPED_OF_RIGHT: f64 = 0.02;
/// A later tranche takes extra traces for this share of its idle time, so that it is likely the last.
const MARGIN: f64 = 0.2;
/// Past this share of the traces, the rest costs little and makes the cells whole.
const NEARLY_ALL: f64 = 0.85;
/// Figures are rounded to four decimals, which must not widen an interval past the precision.
const ROUNDING: f64 = 5e-5;

/// The fewest traces in a range that are enough, or else its end.
fn fewest(mut least: u64, mut most: u64, enough: impl Fn(u64) -> bool) -> u64 {
    while least < most {
        let middle = least.midpoint(most);
        if enough(middle) { most = middle } else { least = middle + 1 }
    }
    most
}

/// How many of the first so many traces each stratum of these sizes can expect.
fn shares(top: &Summary, sizes: [f64; 3], traces: u64) -> [f64; 3] {
    let rates = sampling_rates(top.responses(), top.items());
    let rate = |index: &usize| rates[*index];
    let (mut left, mut counts) = (traces as f64, [0.0; 3]);
    let mut weight: f64 = (0..3).map(|index| sizes[index] * rate(&index)).sum();
    // The densest stratum is the first to run out.
    for index in (0..3).sorted_by(|a, b| rate(b).total_cmp(&rate(a))) {
        let own = sizes[index] * rate(&index);
        counts[index] = if own > 0.0 { (left * own / weight).min(sizes[index]) } else { 0.0 };
        (left, weight) = (left - counts[index], weight - own);
    }
    counts
}

impl Estimator<'_> {
    pub fn next_tranche(&self, precision: f64) -> Option<Tranche> {
        let needs_sample = |&t: &usize| self.cells[t].is_none() && !self.is_bounded(t, precision);
        let targets = (1..self.cells.len()).filter(needs_sample).collect_vec();
        let (&highest, half) = (targets.last()?, precision - ROUNDING);
        let is_precise = |sizes: &[[f64; 3]]| {
            targets.iter().all(|&t| self.samples.half_width(self.base(t).0, t, sizes) <= half)
        };
        let (time, capped) = (TimeModel::of(self.pair), self.pair.top().1.cap_hits());
        let first = self.foreseen(highest, half, HOPED_WITHIN_ITEMS, HOPED_OF_RIGHT);
        let (seen, tranches, (mut depth, mut traces)) = match self.samples.looks.get(highest - 1) {
            None => (0, 1, (highest, first)),
            Some(_) if is_precise(&self.samples.sizes()) => return None,
            Some(look) => {
                // Looks do not count their tranches. Past the second, there is seldom a third.
                let tranches = if self.samples.looks[0].traces() <= first { 2 } else { 4 };
                (look.traces(), tranches, self.cheapest(highest, &time, is_precise)?)
            }
        };
        // Where the time allows no further tranche, this one must be enough whatever it shows.
        let certain = self.foreseen(highest, half, MOST_VARIANCE, MOST_VARIANCE);
        let rounded_up = |traces| if share(traces, capped) > NEARLY_ALL { capped } else { traces };
        if time.spare_tranches(rounded_up(certain + certain / 8)) < tranches && seen < certain {
            (depth, traces) = (highest, traces.max(certain));
        }
        Some(Tranche {
            purpose: Purpose::Estimate,
            budgets: self.pair.targets[..depth].iter().map(|target| target.budget).collect(),
            traces: rounded_up(traces),
        })
    }

    /// The traces that a target needs if changes have these variances: that of wrong traces within
    /// an item, and that of right ones.
    fn foreseen(&self, target: usize, half: f64, within_items: f64, of_right: f64) -> u64 {
        let top = self.pair.top().1;
        let (wrong, capped) = (top.capped_wrong() as f64, top.cap_hits());
        // Before a look, nothing says how the wrong traces divide between their two strata.
        let sizes = [wrong * 0.7, wrong * 0.3, capped as f64 - wrong];
        let of_right = if self.samples.multiple_choice { MOST_VARIANCE } else { of_right };
        let still_capped = share(self.base(target).1.cap_hits(), capped);
        fewest(FEWEST_TRACES.min(capped), capped, |traces| {
            let [unsolved, solved, right] = shares(top, sizes, traces);
            let between = between_items(top.items() as f64 / (unsolved + solved));
            let of_wrong = within_items + (MOST_VARIANCE - within_items) * between;
            let variance = |size: f64, sampled: f64, each: f64| {
                (size / sampled.max(1.0) - 1.0).max(0.0) * size * each
            };
            let sum =
                variance(wrong, unsolved + solved, of_wrong) + variance(sizes[2], right, of_right);
            sum * still_capped <= square(half / Z90 * self.samples.responses)
        })
    }

    /// How far up the ladder to go, and with how many traces, to be precise in the least time.
    /// Stopping short of the highest target pays when the sample shows that little changes up there.
    fn cheapest(
        &self,
        highest: usize,
        time: &TimeModel,
        is_precise: impl Fn(&[[f64; 3]]) -> bool,
    ) -> Option<(usize, u64)> {
        let (looks, capped) = (&self.samples.looks, self.pair.top().1.cap_hits());
        let strata = looks[0].strata.each_ref().map(|stratum| stratum.size as f64);
        let up_to = |depth: usize| {
            let enough = |traces| {
                let mut sizes = self.samples.sizes();
                let grown = sizes.iter_mut().zip(looks).take(depth);
                for (size, _) in grown.filter(|(_, look)| look.traces() < traces) {
                    *size = shares(self.pair.top().1, strata, traces);
                }
                is_precise(&sizes)
            };
            let seen = Some(looks[depth - 1].traces()).filter(|&seen| seen < capped)?;
            let traces = fewest((seen + seen / 10 + 2).min(capped), capped, enough);
            let traces =
                traces.saturating_add((MARGIN * time.idle_traces(depth)) as u64).min(capped);
            let more = looks[..depth].iter().map(|look| traces.saturating_sub(look.traces()));
            (depth == highest || enough(traces))
                .then(|| (time.tranche(&more.collect_vec()), depth, traces))
        };
        let cheapest = (1..=highest).filter_map(up_to).min_by(|a, b| a.0.total_cmp(&b.0));
        cheapest.map(|(_, depth, traces)| (depth, traces))
    }
}
