//! Which of the planned tasks run now.

use super::{Plan, Task};

/// The difference between what runs and what should.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Schedule {
    pub start: Vec<Task>,
    pub stop: Vec<Task>,
}

/// `failed` tasks wait for a retry, and take up no place. Nothing starts on a pair while another
/// task of that pair still runs, so that no token is sampled by two workers at once. Tasks that
/// grade have as many places again, so that no GPU waits for them.
pub fn schedule(plan: &Plan, running: &[Task], failed: &[Task], parallelism: u32) -> Schedule {
    let busy: Vec<_> = running.iter().flat_map(Task::all_cells).map(|(pair, _)| pair).collect();
    let waits = |task: &&Task| {
        !running.contains(task)
            && !failed.contains(task)
            && task.all_cells().all(|(pair, _)| !busy.contains(&pair))
    };
    let start = |grades: bool| {
        let is_alike = move |task: &&Task| task.grades == grades;
        let places = (parallelism as usize).saturating_sub(running.iter().filter(is_alike).count());
        plan.tasks().iter().filter(is_alike).filter(waits).take(places).cloned()
    };
    Schedule {
        start: start(false).chain(start(true)).collect(),
        stop: running.iter().filter(|task| !plan.tasks().contains(task)).cloned().collect(),
    }
}
