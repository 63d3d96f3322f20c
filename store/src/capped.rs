//! A pair's capped traces, from the records.

use thinkcap_campaign::{CappedTraces, Design, Pair};
use thinkcap_crds::CampaignSpec;

use crate::{OpenItem, PairRecords};

impl PairRecords {
    /// Has none of the traces yet.
    pub fn capped_traces(&self, spec: &CampaignSpec, freeze_sha256: &str) -> CappedTraces {
        let Pair { model, benchmark } = &self.names;
        CappedTraces::new(&Design::of(spec), freeze_sha256, model, benchmark)
    }

    /// Takes in an item's traces. A response whose cap was not exact counts as missing.
    pub fn add_capped(&self, open: &OpenItem, capped: &mut CappedTraces) {
        capped.add_item(open.position, &open.item.id, self.samples(), |sample, budget| {
            self.response(open, sample, budget).filter(|response| response.faithful)
        });
    }
}
