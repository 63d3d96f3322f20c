//! Running programs and asking judges, in a task that holds no GPU.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Context;
use itertools::Itertools;
use thinkcap_campaign::Report;
use thinkcap_crds::{Benchmark, GraderKind, Judge as JudgeSpec};
use thinkcap_error::permanent;
use thinkcap_graders::code::Sandbox;
use thinkcap_graders::judge::Judge;
use thinkcap_graders::slow::{GradingThread, Problem, SlowGrader};
use thinkcap_store::records::{Answer, Record};
use thinkcap_store::{Items, OpenItem, PairRecords, PinnedBenchmark};

use super::Worker;

impl Worker<'_> {
    /// Fails unless a slow grader can grade the benchmark. A campaign that has begun has passed this.
    pub(super) fn check_grader(
        &self,
        spec: &Benchmark,
        (benchmark, items): &(PinnedBenchmark, Items),
    ) -> anyhow::Result<()> {
        let check = || {
            let grader = self.slow_grader(spec, benchmark.grader)?;
            if let Some(SlowGrader::Code(sandbox)) = &grader {
                sandbox.warn_of_missing_numpy();
            }
            match &grader {
                Some(_) if self.store.benchmark(&spec.name)?.is_some() => Ok(()),
                Some(SlowGrader::Judge(judge, runtime)) => runtime.block_on(judge.check()),
                Some(code) => code.for_each(items.iter()?, |thread, item| {
                    let checked = item.task().map_or(Ok(()), |task| thread.check(task));
                    checked.with_context(|| format!("item {:?}", item.id))
                }),
                None => Ok(()),
            }
        };
        check().with_context(|| format!("benchmark {}", spec.name))
    }

    /// Has a slow grader grade the chosen samples' answers, if that is this task's job. If it is not,
    /// gives the report that asks for a task whose job it is.
    pub(super) fn grade(
        &self,
        pair: &Arc<PairRecords>,
        budgets: &[u32],
        chosen: &dyn Fn(&OpenItem, u32) -> bool,
    ) -> anyhow::Result<Option<Report>> {
        if pair.benchmark.grader.is_slow() && !self.assignment.task.grades {
            return Ok(Some(Report::Ungraded {
                stored: self.read_back(pair, self.shard(), |_| {})?,
            }));
        }
        let mut benchmarks = self.assignment.spec.benchmarks.iter();
        let spec = benchmarks.find(|spec| spec.name == pair.names.benchmark);
        let spec = spec.context("the campaign has no such benchmark")?;
        let Some(grader) = self.slow_grader(spec, pair.benchmark.grader)? else { return Ok(None) };
        let mut waiting = HashMap::new();
        self.read_back(pair, self.shard(), |open| {
            waiting
                .insert(open.position, pair.samples().filter(|&s| chosen(open, s)).collect_vec());
        })?;
        let (counters, total) = (self.counters, waiting.values().flatten().count() as u64);
        counters.update(|counts| (counts.traces, counts.traces_done) = (total, 0));
        grader.for_each(pair.read(self.shard())?, |thread, open| {
            let (id, samples) = (open.item.id.clone(), &waiting[&open.position]);
            grade_item(thread, pair, open, samples, budgets)
                .with_context(|| format!("item {id:?}"))?;
            counters.update(|counts| counts.traces_done += samples.len() as u64);
            Ok(())
        })?;
        Ok(None)
    }

    fn slow_grader(
        &self,
        spec: &Benchmark,
        kind: GraderKind,
    ) -> anyhow::Result<Option<SlowGrader>> {
        Ok(match (kind, &spec.judge) {
            (GraderKind::Code, _) => Some(SlowGrader::Code(Sandbox::open()?)),
            (GraderKind::Judge, Some(judge)) => {
                // The key that names no benchmark counts only where there is one endpoint to send it to.
                let mut judges =
                    self.assignment.spec.benchmarks.iter().filter_map(|other| other.judge.as_ref());
                let is_only = judges.all(|other| other.endpoint == judge.endpoint);
                let shared = || std::env::var(JudgeSpec::KEY_VARIABLE).ok().filter(|_| is_only);
                let key = std::env::var(JudgeSpec::key_variable(&spec.name)).ok().or_else(shared);
                let judge = Judge::new(&judge.endpoint, &judge.model, key)?;
                Some(SlowGrader::Judge(judge, self.store.runtime.clone()))
            }
            (GraderKind::Judge, None) => return Err(permanent!("it has no `judge`; give one")),
            _ => None,
        })
    }
}

/// Grades and stores an item's answers that have no grade. If another worker has written to the item
/// meanwhile, its grades stand.
fn grade_item(
    thread: &mut GradingThread,
    pair: &PairRecords,
    mut open: OpenItem,
    samples: &[u32],
    budgets: &[u32],
) -> anyhow::Result<()> {
    let is_ungraded = |open: &OpenItem, answer: &Answer| {
        pair.stored_grade(pair.grader_version, open, answer).is_none()
    };
    let answers = itertools::iproduct!(samples, budgets);
    let answers = answers.filter_map(|(&sample, &budget)| pair.answer(&open, sample, budget));
    let answers =
        answers.filter(|answer| is_ungraded(&open, answer)).unique_by(|answer| answer.key);
    let answers = answers.cloned().collect_vec();
    // Only multiple choice asks its samples differently.
    let asked = &open.questions[0];
    let problem = Problem { question: &asked.whole(), gold: &asked.gold, task: open.item.task() };
    let grades =
        thread.grade(&problem, &answers.iter().map(|answer| &*answer.text).collect_vec())?;
    let runtime = &pair.store.runtime;
    loop {
        let new = answers.iter().zip(&grades).filter(|(answer, _)| is_ungraded(&open, answer));
        let new = new.map(|(answer, grade)| pair.grade_record(&open, answer, grade.clone()));
        let records = new.map(Record::Grade).collect_vec();
        if records.is_empty() {
            return Ok(());
        }
        let write = open.log.append(&pair.writer(), &records)?.write(pair.store.objects.clone());
        if runtime.block_on(write)? {
            return Ok(());
        }
        open = runtime.block_on(pair.read_item(open.position, open.item))?;
    }
}
