//! The status, and the Events that go with it.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use thinkcap_campaign::{Activity, Hold, Plan, Problem, Spend};
use thinkcap_crds::{CampaignStatus, Phase, condition};

use super::freeze::GatedPlan;
use super::{Decision, REFUSAL_HOLDS, Reconcile, Write};
use crate::observe::Owner;
use crate::state::OperatorState;

/// What an Event says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NewEvent {
    pub warning: bool,
    pub reason: String,
    /// The task that it is about, if any. An Event is not sent again when only its message differs.
    pub subject: String,
    pub message: String,
}

impl NewEvent {
    fn of(condition: &Condition, reason: &str, warning: bool) -> Self {
        let (reason, message) = (reason.to_owned(), condition.message.clone());
        Self { warning, reason, subject: String::new(), message }
    }

    /// Of something that happened, which only one decision sees.
    pub(super) fn once(reason: &str, subject: &str, message: String) -> Self {
        Self { warning: false, reason: reason.into(), subject: subject.into(), message }
    }

    fn about(problem: &Problem) -> Self {
        let task = problem.task.as_ref().map(ToString::to_string).unwrap_or_default();
        Self {
            warning: true,
            reason: problem.reason.clone(),
            subject: format!("{task} {}", problem.failed),
            message: problem.to_string(),
        }
    }
}

impl Reconcile<'_> {
    pub(super) fn report(
        self,
        state: &OperatorState,
        spend: &Spend,
        gated: &GatedPlan,
        problems: Vec<Problem>,
        decision: &mut Decision,
    ) {
        if let Some(why) = self.view.refusal(&self.owner.name) {
            let message = format!("{why}; split the campaign, and its parts reuse the records");
            decision.again_in =
                Some(decision.again_in.map_or(REFUSAL_HOLDS, |wait| wait.min(REFUSAL_HOLDS)));
            return stall(self.owner, "StatusRefused", message, self.view.now, decision);
        }
        let activity = Activity {
            now: Time(self.view.now),
            generation: Some(self.owner.generation),
            config_map: Some(self.owner.prefix.freeze()),
            running: state.tasks(),
            problems,
        };
        let before = self.owner.status.as_ref();
        let campaign = self.campaign(state, spend, gated.freeze.as_deref());
        let status = campaign.status(&gated.plan, &activity, before);

        decision.events.extend(activity.problems.iter().map(NewEvent::about));
        for now in &status.conditions {
            let is_milestone =
                [condition::PROBE_COMPLETE, condition::FORECAST_FROZEN, condition::DECIDED]
                    .contains(&now.type_.as_str());
            let is_warning = now.type_ == condition::PURCHASE_CANCELLED;
            let is_new = now.status == "True" && !before.is_some_and(|s| s.holds(&now.type_));
            if is_new && (is_milestone || is_warning) {
                decision.events.push(NewEvent::of(now, &now.type_, is_warning));
            } else if let (Plan::Hold(hold), condition::READY) = (&gated.plan, &*now.type_) {
                decision.events.push(NewEvent::of(now, &now.reason, *hold != Hold::Suspended));
            }
        }
        write_if_changed(self.owner, status, decision);
    }

    /// While the API server will not store the state or the freeze, all that can be done is say so.
    pub(super) fn blocked(self, state: &OperatorState) -> Option<Decision> {
        let prefix = &self.owner.prefix;
        let why = self.view.refusal(&prefix.state()).or(self.view.refusal(&prefix.freeze()))?;
        let message = format!("{why}; mend that, and the ConfigMap is tried again");
        let gated = GatedPlan {
            freeze: self.pinned_freeze(state),
            ..GatedPlan::stalled("ConfigMapRefused", message)
        };
        let mut decision = Decision { again_in: Some(REFUSAL_HOLDS), ..Decision::default() };
        self.report(state, &self.spend(state), &gated, Vec::new(), &mut decision);
        Some(decision)
    }
}

/// Marks the stored status as stalled, for when no new one can be made or stored.
pub(super) fn stall(
    owner: &Owner,
    reason: &str,
    message: String,
    now: Timestamp,
    decision: &mut Decision,
) {
    let mut status = owner.status.clone().unwrap_or_default();
    let old =
        status.conditions.iter().find(|c| c.type_ == condition::STALLED && c.status == "True");
    let stalled = Condition {
        type_: condition::STALLED.into(),
        status: "True".into(),
        reason: reason.into(),
        message,
        observed_generation: Some(owner.generation),
        last_transition_time: old.map_or(Time(now), |old| old.last_transition_time.clone()),
    };
    decision.events.push(NewEvent::of(&stalled, reason, true));
    let states = [condition::STALLED, condition::READY, condition::RECONCILING];
    status.conditions.retain(|condition| !states.contains(&condition.type_.as_str()));
    status.conditions.push(stalled);
    (status.phase, status.observed_generation) = (Phase::Stalled, Some(owner.generation));
    write_if_changed(owner, status, decision);
}

fn write_if_changed(owner: &Owner, status: CampaignStatus, decision: &mut Decision) {
    if owner.status.as_ref() != Some(&status) {
        decision.writes.push(Write::Status(Box::new(status)));
    }
}
