//! The limits on a campaign's spend, and the order in which purchases meet them.

use itertools::Itertools;
use thinkcap_crds::{Amount, Traces};

use super::{Campaign, Hold, Pair, Plan, Task, Work};
use crate::priority::steps;
use crate::{Evidence, Freeze, Summary};

impl Campaign<'_> {
    /// The tasks that the limits allow. Earlier ones have the first claim.
    pub(super) fn within_limits(&self, mut tasks: Vec<Task>) -> Plan {
        let execution = &self.spec.execution;
        if tasks.is_empty() {
            return Plan::Run(tasks);
        }
        if execution.max_gpu_hours.is_some_and(|most| self.spend.gpu_hours() >= most) {
            tasks.retain(|task| task.gpus(self.spec) == 0);
        }
        if tasks.is_empty() {
            return Plan::Hold(Hold::SpendLimit);
        }
        let Some(most) = execution.max_thinking_tokens else { return Plan::Run(tasks) };
        let sampled: u64 = Pair::all(self.spec).map(|pair| self.results.sampled(&pair)).sum();
        let (pairs, mut left, mut least) =
            (self.evidence(), most.saturating_sub(sampled), u64::MAX);
        tasks.retain_mut(|task| {
            while self.most_tokens(task, &pairs) > left
                && let Work::Cells { budgets, .. } = &mut task.work
                && budgets.len() > 1
            {
                budgets.pop();
            }
            let bound = self.most_tokens(task, &pairs);
            least = least.min(bound);
            left.checked_sub(bound).map(|rest| left = rest).is_some()
        });
        match tasks.is_empty() {
            true => Plan::Hold(Hold::TokenLimit { needed: sampled.saturating_add(least) }),
            false => Plan::Run(tasks),
        }
    }

    /// The thinking tokens that a task samples if every trace runs to its cap.
    fn most_tokens(&self, task: &Task, pairs: &[Evidence]) -> u64 {
        let Some((pair, budgets)) = task.cells().filter(|_| task.samples) else { return 0 };
        let [known] = pair.share_of(self.spec, pairs, 1) else { return 0 };
        let pin = self.results.benchmarks.get(&pair.benchmark);
        let responses = pin.map_or(0, |pin| pin.items * u64::from(pin.seeds));
        if self.spec.traces == Traces::Independent {
            return responses * budgets.iter().copied().map(u64::from).sum::<u64>();
        }
        let (purpose, wanted) = match task.work {
            Work::Scout { purpose, traces, .. } => (Some(purpose), traces),
            _ => {
                let top = known.cells.get(&self.spec.budgets.probe_top());
                (None, top.map_or(responses, Summary::cap_hits))
            }
        };
        let step = |(from, to): (u32, u32)| {
            let looks = known.looks.iter().filter(|look| look.budget == to);
            let looks = looks.filter(|look| purpose.is_none_or(|purpose| purpose == look.purpose));
            let continued = looks.map(|look| look.traces()).max().unwrap_or(0);
            let below = known.cells.range(..to).next_back();
            let thinking = below.map_or(responses, |(_, cell)| cell.cap_hits());
            wanted.saturating_sub(continued).min(thinking) * u64::from(to - from)
        };
        let measured = known.cells.keys().copied().max().unwrap_or(0);
        let ladder =
            self.spec.budgets.all().filter(|&b| b > measured && Some(&b) <= budgets.last());
        [measured].into_iter().chain(ladder).tuple_windows().map(step).sum()
    }

    /// Puts first the tasks that lead to the most gain for their cost, so that a limit cuts off the
    /// least useful.
    pub(super) fn by_usefulness(&self, freeze: &Freeze, pairs: &[Evidence], tasks: &mut [Task]) {
        if tasks.len() < 2 {
            return;
        }
        let findings = freeze.findings(pairs);
        let in_hours = findings.costs.first().is_some_and(|all| all.probe.gpu_hours.is_some());
        let cost = |amount: Amount| {
            amount.gpu_hours.filter(|_| in_hours).unwrap_or(amount.thinking_tokens as f64)
        };
        let usefulness = |task: &Task| {
            let (pair, _) = task.cells().filter(|_| task.samples)?;
            let known = pair.share_of(self.spec, pairs, 1).first()?;
            let wanted = freeze.purchases(known, self.spec.purchase).budgets();
            let own =
                pair.share_of(self.spec, &findings.decisions, self.spec.budgets.targets.len());
            let steps = steps(own, None, &cost).into_iter();
            let steps = steps.filter(|step| wanted.contains(&step.target.budget));
            steps.map(|step| step.gain_for_cost()).reduce(f64::max)
        };
        let scored = tasks.iter().map(|task| (usefulness(task).unwrap_or(f64::MAX), task.clone()));
        let ordered = scored.sorted_by(|a, b| b.0.total_cmp(&a.0));
        tasks.iter_mut().zip(ordered).for_each(|(place, (_, task))| *place = task);
    }
}
