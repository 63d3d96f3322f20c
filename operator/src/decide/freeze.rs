//! The plan, and the freeze that it is made with. Users can edit a status or a ConfigMap, so a freeze
//! counts only if the operator itself pinned its hash in its state.

use std::sync::Arc;

use thinkcap_campaign::{Campaign, Freeze, Hold, Plan, Platform, Spend};
use thinkcap_crds::condition;

use super::{NeedsFreshView, Reconcile};
use crate::state::{FreezePin, OperatorState};

const START_OVER: &str = "apply the campaign under a new name, which reuses its records";

/// A plan, and the freeze that it was made with.
pub(super) struct GatedPlan {
    pub plan: Plan,
    pub freeze: Option<Arc<Freeze>>,
    /// The freeze's ConfigMap is still to be created.
    pub is_new: bool,
}

impl GatedPlan {
    pub fn stalled(reason: &'static str, message: String) -> Self {
        Self { plan: Plan::Hold(Hold::Stalled { reason, message }), freeze: None, is_new: false }
    }
}

impl<'a> Reconcile<'a> {
    pub(super) fn gated_plan(
        self,
        state: &mut OperatorState,
        spend: &Spend,
    ) -> Result<GatedPlan, NeedsFreshView> {
        let pinned = state.freeze_pin.as_ref().map(|freeze_pin| &freeze_pin.sha256);
        let claimed = self.owner.status.as_ref().and_then(|status| status.freeze.as_ref());
        if claimed.zip(pinned).is_some_and(|(claimed, pinned)| claimed.sha256 != *pinned) {
            self.view.confirm()?;
            let message = format!("the operator did not write status.freeze; {START_OVER}");
            return Ok(GatedPlan::stalled("FreezeForged", message));
        }
        let name = self.owner.prefix.freeze();
        let record = self.view.objects.config_maps.get(&name);
        let freeze = self.pinned_freeze(state);
        if let (Some(freeze_pin), None) = (&state.freeze_pin, &freeze) {
            self.view.confirm()?;
            if record.is_some() {
                let message = format!(
                    "ConfigMap {name} does not hold the freeze {}; delete it, and it is made again",
                    freeze_pin.sha256
                );
                return Ok(GatedPlan::stalled("FreezeReplaced", message));
            }
            state.results.recall_blindness(self.spec, |pair| !freeze_pin.not_blind.contains(pair));
        }
        match self.campaign(state, spend, freeze.as_deref()).plan() {
            Plan::Freeze(made) => Ok(self.pin_freeze(state, spend, made, record.is_some())),
            plan => Ok(GatedPlan { plan, freeze, is_new: false }),
        }
    }

    pub(super) fn pinned_freeze(self, state: &OperatorState) -> Option<Arc<Freeze>> {
        let freeze =
            self.view.objects.config_maps.get(&self.owner.prefix.freeze())?.freeze.as_ref()?;
        (freeze.sha256() == state.freeze_pin.as_ref()?.sha256).then(|| freeze.clone())
    }

    fn pin_freeze(
        self,
        state: &mut OperatorState,
        spend: &Spend,
        made: Box<Freeze>,
        taken: bool,
    ) -> GatedPlan {
        let in_status = self.owner.status.as_ref().and_then(|status| status.freeze.as_ref());
        let in_status = in_status.and_then(|freeze| Some(freeze.frozen_at.as_ref()?.0));
        state.results.frozen_at.get_or_insert(in_status.unwrap_or(self.view.now));
        let freeze_pin = state.freeze_pin.get_or_insert_with(|| FreezePin::of(self.spec, &made));
        if freeze_pin.sha256 != made.sha256() {
            let message = format!(
                "the freeze's ConfigMap is gone, and the probe no longer gives the freeze {}; \
                 {START_OVER}",
                freeze_pin.sha256
            );
            return GatedPlan::stalled("FreezeLost", message);
        }
        // A ConfigMap of that name exists already. The next reconcile checks it against the pin.
        if taken {
            return GatedPlan { plan: Plan::Freeze(made), freeze: None, is_new: false };
        }
        let plan = self.campaign(state, spend, Some(&made)).plan();
        GatedPlan { plan, freeze: Some(made.into()), is_new: true }
    }

    pub(super) fn campaign<'b>(
        self,
        state: &'b OperatorState,
        spend: &'b Spend,
        freeze: Option<&'b Freeze>,
    ) -> Campaign<'b>
    where
        'a: 'b,
    {
        let frozen_in_status =
            self.owner.status.as_ref().zip(freeze).is_some_and(|(status, freeze)| {
                status.holds(condition::FORECAST_FROZEN)
                    && status.freeze.as_ref().is_some_and(|stored| stored.sha256 == freeze.sha256())
            });
        let (spec, results) = (self.spec, &state.results);
        Campaign { spec, results, spend, freeze, frozen_in_status, platform: Platform::Cluster }
    }
}
