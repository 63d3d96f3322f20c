//! Approvals, limits and the order of purchases.

use thinkcap_crds::{Approval, Model};

use super::*;

#[test]
fn none_is_decided_and_widening_it_clears_that_until_the_new_cells_end() {
    let mut world = World::new(Purchase::None);
    let approved = world.run();
    assert!(approved.holds(condition::DECIDED));
    assert_eq!((approved.cells[5].state, &*approved.progress), (CellState::Skipped, "12/12"));
    world.spec.purchase = Purchase::Rule;
    let running = world.run_until(|_| true).tasks().to_vec();
    let buying = world.status.clone().unwrap();
    assert_eq!((buying.phase, buying.holds(condition::DECIDED)), (Phase::Buying, false));
    assert_eq!(buying.freeze, approved.freeze);

    world.spec.purchase = Purchase::None;
    assert_eq!(schedule(&world.campaign().plan(), &running, &[], 8).stop, running);
    world.results.record_stop(&running[0], &[700]);
    assert_eq!(world.run().usage.generated_thinking_tokens, 700);
}

#[test]
fn the_spend_limit_and_suspend_hold_work_until_they_are_lifted() {
    let mut world = World::new(Purchase::All);
    world.spec.execution.suspend = true;
    assert_eq!((world.run().phase, world.ran.len()), (Phase::Suspended, 0));
    (world.spec.execution.suspend, world.spec.execution.max_gpu_hours) = (false, Some(4.0));
    let held = world.run();
    assert!(held.holds(condition::STALLED));
    assert_eq!(held.usage.gpu_hours, 4.0);
    world.spec.execution.max_gpu_hours = Some(11.0);
    assert_eq!(world.run().phase, Phase::Complete);
}

#[test]
fn a_campaign_that_waits_for_approval_says_so_until_a_cell_is_approved() {
    let mut world = World::new(Purchase::None);
    let waiting = world.run();
    let ready = waiting.conditions.iter().find(|c| c.type_ == condition::READY).unwrap();
    assert!(waiting.holds(condition::AWAITING_APPROVAL) && ready.reason == "AwaitingApproval");

    let folder = campaign_folder("c", &world.spec);
    world.spec.approved =
        vec![Approval { model: "m".into(), benchmark: "hungry".into(), budget: 512 }];
    assert!(!world.run().holds(condition::AWAITING_APPROVAL));
    assert_eq!(world.budgets_run("hungry")[4..], [[128], [512]]);
    assert_eq!(campaign_folder("c", &world.spec), folder);
}

#[test]
fn no_task_starts_that_could_pass_the_token_limit() {
    let mut world = World::new(Purchase::All);
    let execution = &mut world.spec.execution;
    (execution.packing, execution.max_thinking_tokens) = (Some(Packing::Stage), Some(50 * 40));
    let plan = world.run_until(|task| task.stage() == "probe");
    let budgets: Vec<_> = plan.tasks().iter().map(|task| task.cells().unwrap().1).collect();
    assert_eq!(budgets, [&[0, 16, 32][..], &[0]]);

    plan.tasks().iter().for_each(|task| world.finish(task));
    world.results.record_stop(&plan.tasks()[0], &[1500]);
    let held = world.run();
    assert_eq!((held.phase, &*held.conditions[5].reason), (Phase::Suspended, "SpendLimitReached"));
    assert!(held.conditions[5].message.contains("raise it to at least 2300"), "{held:?}");
    world.spec.execution.max_thinking_tokens = Some(99_999);
    assert_eq!(world.run().phase, Phase::Complete);
}

#[test]
fn the_purchase_that_gains_most_for_its_cost_goes_first() {
    let first = |hours: [f64; 2]| {
        let mut world = World::new(Purchase::None);
        world.spec.models.push(Model { name: "n".into(), ..world.spec.models[0].clone() });
        world.run();
        for (model, hours) in ["m", "n"].into_iter().zip(hours) {
            let probe = world
                .ran
                .iter()
                .rfind(|t| t.cells().is_some_and(|(p, b)| p.model == model && b == [128]));
            world.spend.charge(probe.unwrap(), hours * 3600.0);
        }
        world.spec.purchase = Purchase::All;
        world.campaign().plan().tasks()[0].cells().unwrap().0.model.clone()
    };
    assert_eq!([first([1.0, 9.0]), first([9.0, 1.0])], ["m", "n"]);
}
