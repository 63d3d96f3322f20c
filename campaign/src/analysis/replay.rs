//! A sample of the capped traces, played against records in place of a model.

use super::Pair;
use crate::{CappedTraces, Freeze, Look, Purpose};

/// The looks that a campaign would have taken, as far as the records hold its traces.
pub(super) fn looks(pair: &Pair, freeze: &Freeze, order: &str, purposes: &[Purpose]) -> Vec<Look> {
    let Pair { records, design, evidence } = pair;
    let (ids, cells) = (records.item_ids(), &records.cells);
    let mut capped = CappedTraces::new(design, order, &records.model, &records.benchmark);
    for rows in cells[&design.probe_top()].by_item() {
        let (item, samples) = (rows[0].trace.0, rows.iter().map(|row| row.trace.1));
        capped.add_item(item.into(), ids[item as usize], samples, |sample, budget| {
            Some(cells.get(&budget)?.find((item, sample))?.response(budget))
        });
    }
    purposes.iter().flat_map(|&purpose| capped.replay(freeze, evidence, purpose)).collect()
}
