//! Whether a pair's budgets were cut from the same traces.

use std::ops::RangeBounds;

use itertools::Itertools;

use crate::records::{PairRecords, Row};

/// What some cells show. A trace that has ended can show it; one that is always capped cannot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Shown {
    Nothing,
    Paired,
    Independent,
}

/// Whether two rows can be one trace at a lower and at a higher budget.
type Follows = fn(&Row, &Row) -> bool;

fn length_follows(lower: &Row, higher: &Row) -> bool {
    if lower.hit_cap {
        higher.thinking_tokens >= lower.thinking_tokens
    } else {
        !higher.hit_cap && higher.thinking_tokens == lower.thinking_tokens
    }
}

fn all_follows(lower: &Row, higher: &Row) -> bool {
    length_follows(lower, higher) && (lower.hit_cap || lower.correct == higher.correct)
}

fn shown(pair: &PairRecords, budgets: impl RangeBounds<u32>, follows: Follows) -> Shown {
    let step = |(lower, higher): (&Row, &Row)| match follows(lower, higher) {
        false => Shown::Independent,
        true if lower.hit_cap => Shown::Nothing,
        true => Shown::Paired,
    };
    let cells = pair.cells.range(budgets).map(|(_, cell)| cell).tuple_windows();
    let each = cells.filter_map(|(lower, higher)| {
        let shared = lower.rows.iter().filter_map(|row| Some((row, higher.find(row.trace)?)));
        let whole = !lower.marked_partial && !higher.marked_partial;
        // Cells with no trace in common were sampled apart.
        shared.map(step).max().or(whole.then_some(Shown::Independent))
    });
    each.max().unwrap_or(Shown::Nothing)
}

/// For each pair: what its records declare, else what its probe shows. A probe that is capped
/// throughout shows nothing, and then follows the other pairs' probes or, failing those, the
/// lengths of its own traces above the probe top. No grade above the probe top is read.
pub fn paired(pairs: &[&PairRecords], top: u32) -> Vec<bool> {
    let probes = pairs.iter().map(|pair| shown(pair, ..=top, all_follows)).collect_vec();
    let others = probes.iter().filter(|&&shown| shown != Shown::Nothing).all_equal_value().ok();
    let judge = |(pair, &own): (&PairRecords, &Shown)| {
        let shown = || match (own, others) {
            (Shown::Nothing, Some(&others)) => others,
            (Shown::Nothing, None) => shown(pair, top.., length_follows),
            _ => own,
        };
        pair.paired.unwrap_or_else(|| shown() != Shown::Independent)
    };
    pairs.iter().copied().zip(&probes).map(judge).collect()
}

/// Whether the rows above the probe top cannot be continuations of the probe's traces.
pub fn broken_above(pair: &PairRecords, top: u32) -> bool {
    shown(pair, top.., all_follows) == Shown::Independent
}
