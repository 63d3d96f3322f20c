//! The graders that take long, run on many items at once.

use std::sync::Mutex;

use anyhow::{Context, Result};
use tokio::runtime::Handle;

use crate::Grade;
use crate::code::{Sandbox, Session, Task};
use crate::judge::Judge;

/// How many requests a judge is sent at once.
const JUDGE_REQUESTS: usize = 8;

pub enum SlowGrader {
    Code(Sandbox),
    Judge(Judge, Handle),
}

/// One thread's way to a [`SlowGrader`].
pub enum GradingThread<'a> {
    Code(Session),
    Judge(&'a Judge, &'a Handle),
}

/// What responses are graded against. A judge reads the texts, and programs are run on the task.
pub struct Problem<'a> {
    pub question: &'a str,
    pub gold: &'a str,
    pub task: Option<&'a Task>,
}

impl SlowGrader {
    /// Works through the items on as many threads as suit the grader. No item is begun after an error.
    pub fn for_each<T>(
        &self,
        items: impl Iterator<Item = Result<T>> + Send,
        work: impl Fn(&mut GradingThread, T) -> Result<()> + Sync,
    ) -> Result<()> {
        let items = Mutex::new(Some(items));
        let waiting = || items.lock().expect("no thread panics with the lock");
        let thread = || {
            let mut thread = match self {
                Self::Code(sandbox) => GradingThread::Code(sandbox.session()?),
                Self::Judge(judge, runtime) => GradingThread::Judge(judge, runtime),
            };
            std::iter::from_fn(|| waiting().as_mut()?.next())
                .try_for_each(|item| work(&mut thread, item?))
        };
        let count =
            if let Self::Code(sandbox) = self { sandbox.parallelism } else { JUDGE_REQUESTS };
        std::thread::scope(|scope| {
            let spawn = |_| scope.spawn(|| thread().inspect_err(|_| *waiting() = None));
            let threads: Vec<_> = (0..count).map(spawn).collect();
            threads
                .into_iter()
                .try_for_each(|thread| thread.join().expect("grading does not panic"))
        })
    }
}

impl GradingThread<'_> {
    /// A grade for each response, in order. Responses that are alike are graded once.
    pub fn grade(&mut self, problem: &Problem, responses: &[&str]) -> Result<Vec<Grade>> {
        match self {
            Self::Code(session) => {
                session.grade(problem.task.context("it has no tests")?, responses)
            }
            Self::Judge(judge, runtime) => {
                let mut grades: Vec<Grade> = Vec::new();
                for response in responses {
                    let first = responses.iter().position(|other| other == response);
                    grades.push(match first.and_then(|first| grades.get(first)) {
                        Some(grade) => grade.clone(),
                        None => runtime.block_on(judge.grade(
                            problem.question,
                            problem.gold,
                            response,
                        ))?,
                    });
                }
                Ok(grades)
            }
        }
    }

    /// Fails if the problem's tests cannot tell right from wrong.
    pub fn check(&mut self, task: &Task) -> Result<()> {
        if let Self::Code(session) = self { session.check(task) } else { Ok(()) }
    }
}
