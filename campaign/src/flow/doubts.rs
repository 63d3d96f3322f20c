//! Reasons to stop a campaign because its figures could not be trusted.

use itertools::Itertools;
use thinkcap_crds::Model;

use super::plan::pair_of;
use super::{Campaign, Hold};
use crate::stats::share;
use crate::{Breakage, Evidence, Summary};

impl Campaign<'_> {
    pub(super) fn doubt(&self, pairs: &[Evidence]) -> Option<Hold> {
        let (reason, message) = (self.indistinct_models())
            .or_else(|| pairs.iter().find_map(broken_cap))
            .or_else(|| pairs.iter().find_map(|known| self.broken_measurement(known)))?;
        Some(Hold::Stalled { reason, message })
    }

    /// Two endpoints whose records would have the same keys may hold different weights.
    fn indistinct_models(&self) -> Option<(&'static str, String)> {
        let identity = |model: &Model| {
            let pin = self.results.model(&model.name)?;
            // A campaign that the first release began has neither the server nor the revision in its keys.
            let revision = pin.served.as_ref().and(model.revision.clone());
            let asked = (model.system.clone(), model.template_args.clone(), model.thinking.style);
            Some((pin, revision, model.engine, pin.sampling.ok_or(model.sampling), asked))
        };
        let remote = self.spec.models.iter().filter(|model| model.endpoint.is_some());
        let [a, b] = remote
            .array_combinations()
            .find(|[a, b]| a.address() != b.address() && identity(a) == identity(b))?;
        Some((
            "ModelsIndistinct",
            format!(
                "models {} and {} cannot be told apart: their files are the same, and so is what their \
                 servers say that they serve. Give each a `revision` of its own, in a campaign of a new name",
                a.name, b.name
            ),
        ))
    }

    fn broken_measurement(&self, known: &Evidence) -> Option<(&'static str, String)> {
        let stopped_early =
            self.results.pair(&pair_of(known)).and_then(|pair| pair.breakage.clone());
        let in_cells =
            || known.cells.iter().find_map(|(&budget, cell)| self.breakage(budget, cell));
        let breakage = stopped_early.or_else(in_cells)?;
        let (reason, message) = breakage.explain(self.spec.budgets.answer_tokens);
        Some((
            reason,
            format!("{} on {} at {}: {message}", known.model, known.benchmark, breakage.budget),
        ))
    }

    /// The probe is judged before the freeze, and the targets after it.
    fn breakage(&self, budget: u32, cell: &Summary) -> Option<Breakage> {
        let (top, &delta) = (self.spec.budgets.probe_top(), self.spec.rule.deltas.first()?);
        let (defects, items) = (cell.defects()?, cell.items());
        match self.freeze {
            None if budget < top => defects.plain_breakage(budget, cell.responses(), items),
            None => defects.breakage_at_top(
                budget,
                items,
                share(cell.cap_hits(), cell.responses()),
                delta,
            ),
            Some(freeze) if budget > top && freeze.counts_defects() => {
                defects.breakage_at_target(budget, items, delta)
            }
            Some(_) => None,
        }
    }
}

fn broken_cap(known: &Evidence) -> Option<(&'static str, String)> {
    let (budget, cell) = known.cells.iter().find(|(_, cell)| cell.faithful() < cell.responses())?;
    Some((
        "CapNotExact",
        format!(
            "{} on {} at {budget}: the stored ids show an exact cap for only {} of {} responses; \
         run `thinkcap verify`, and use a fresh store if its records were altered",
            known.model,
            known.benchmark,
            cell.faithful(),
            cell.responses()
        ),
    ))
}
