//! Slow graders. A task that meets one stores its answers and ends, so that its GPU is free. The same
//! work is then planned again, as a task that grades those answers and reports their figures.

use super::{Campaign, Plan, Platform, Report, Results, Stored, Task};

impl Results {
    /// Takes in reports that leave a task's answers ungraded, and says whether these do.
    pub(super) fn record_ungraded(&mut self, task: &Task, reports: &[Report]) -> bool {
        let mut all = Stored::OF_NO_ITEMS;
        let Some((pair, _)) = task.cells() else { return false };
        for report in reports {
            let Report::Ungraded { stored } = report else { return false };
            all.merge(*stored);
        }
        self.note_stored(pair, all).ungraded = Some(task.work.clone());
        true
    }

    /// Once a task has graded its answers, its pair may go on.
    pub(super) fn record_graded(&mut self, task: &Task) {
        if let Some((pair, _)) = task.cells().filter(|_| task.grades) {
            self.entry(pair).ungraded.take_if(|work| *work == task.work);
        }
    }
}

impl Campaign<'_> {
    /// Puts grading in the place of the next task of each pair that has answers waiting for it.
    pub(super) fn grade_first(&self, plan: Plan) -> Plan {
        let Plan::Run(mut tasks) = plan else { return plan };
        for task in &mut tasks {
            let Some((pair, _)) = task.cells() else { continue };
            let Some(work) = self.results.pair(pair).and_then(|known| known.ungraded.clone())
            else {
                continue;
            };
            // On one machine a single worker already uses every core.
            let shards = if self.platform == Platform::Cluster { self.shards(pair) } else { 1 };
            *task = Task { work, samples: false, grades: true, shards };
        }
        Plan::Run(tasks)
    }
}
