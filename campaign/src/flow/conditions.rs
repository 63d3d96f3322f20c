//! The conditions of a status.

use itertools::Itertools;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use thinkcap_crds::{CampaignStatus, condition};

use super::{Activity, Hold, Plan};

/// The most problems that one message spells out.
const PROBLEMS_SHOWN: usize = 8;

pub(super) struct Milestones {
    pub probed: bool,
    pub frozen: bool,
    pub decided: bool,
    /// Nothing is approved, and some target may pay.
    pub needs_approval: bool,
    /// What an edit took back of the purchase.
    pub cancelled: Option<String>,
}

pub(super) fn conditions(
    milestones: &Milestones,
    plan: &Plan,
    activity: &Activity,
    previous: Option<&CampaignStatus>,
) -> Vec<Condition> {
    let make = |type_: &str, holds: bool, (reason, message): (&str, &str)| {
        let status = if holds { "True" } else { "False" };
        let before = previous.into_iter().flat_map(|previous| &previous.conditions);
        let same = { before }.find(|old| old.type_ == type_ && old.status == status);
        Condition {
            type_: type_.into(),
            status: status.into(),
            reason: reason.into(),
            message: message.into(),
            observed_generation: activity.generation,
            last_transition_time: same
                .map_or(&activity.now, |old| &old.last_transition_time)
                .clone(),
        }
    };
    let milestone = |type_, holds, yes, no| make(type_, holds, if holds { yes } else { no });
    let stall = stall(plan, activity);
    let stall = stall.as_ref().map(|(reason, message)| (reason.as_str(), message.as_str()));
    let suspended = matches!(plan, Plan::Hold(Hold::Suspended));
    let awaiting = milestones.decided && milestones.needs_approval;
    let cancelled = milestones.cancelled.as_deref().map(|why| (condition::PURCHASE_CANCELLED, why));
    let state = match stall.or(cancelled.filter(|_| milestones.decided)) {
        Some(state) => state,
        None if suspended => ("Suspended", "set execution.suspend to false to resume"),
        None if awaiting => (
            condition::AWAITING_APPROVAL,
            "purchase is None, so no target runs until `thinkcap buy` sets purchase or approved",
        ),
        None if milestones.decided => ("Complete", "everything that purchase allows is measured"),
        None => ("Running", "cells remain to be measured"),
    };
    let always = [
        milestone(
            condition::PROBE_COMPLETE,
            milestones.probed,
            ("Measured", "every probe cell is measured"),
            ("Probing", "probe cells remain"),
        ),
        milestone(
            condition::FORECAST_FROZEN,
            milestones.frozen,
            ("Frozen", "the forecasts and calls are hashed and in the store"),
            ("NotFrozen", "no target runs before the freeze is in the store"),
        ),
        make(condition::DECIDED, milestones.decided, state),
        make(condition::READY, milestones.decided, state),
        make(condition::RECONCILING, !(milestones.decided || suspended || stall.is_some()), state),
        make(condition::STALLED, stall.is_some(), state),
        make(condition::AWAITING_APPROVAL, awaiting, state),
    ];
    let cancelled = cancelled.map(|state| make(condition::PURCHASE_CANCELLED, true, state));
    always.into_iter().chain(cancelled).collect()
}

fn stall(plan: &Plan, activity: &Activity) -> Option<(String, String)> {
    match plan {
        Plan::Hold(Hold::Stalled { reason, message }) => Some(((*reason).into(), message.clone())),
        Plan::Hold(Hold::SpendLimit) => Some((
            "SpendLimitReached".into(),
            "execution.maxGpuHours is spent; raise it to resume, and nothing is sampled again"
                .into(),
        )),
        Plan::Hold(Hold::TokenLimit { needed }) => Some((
            "SpendLimitReached".into(),
            format!(
                "the next work could pass execution.maxThinkingTokens; raise it to at least {needed} \
                 to resume, and nothing is sampled again"
            ),
        )),
        Plan::Hold(Hold::Suspended) | Plan::Done => None,
        Plan::Run(_) | Plan::Freeze(_) => {
            let problems = &activity.problems;
            let mut message = problems.iter().take(PROBLEMS_SHOWN).join("\n");
            if problems.len() > PROBLEMS_SHOWN {
                message += &format!("\nand {} more", problems.len() - PROBLEMS_SHOWN);
            }
            Some((problems.first()?.reason.clone(), message))
        }
    }
}
