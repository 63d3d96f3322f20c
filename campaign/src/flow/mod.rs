//! What to do next, and how to report it. The operator and `thinkcap run` drive the same functions:
//! observe, [`Campaign::plan`], [`schedule`], [`Results::record`], [`Campaign::status`].

mod conditions;
mod cost_bound;
mod doubts;
mod experiment;
mod grading;
mod limits;
mod pack;
mod plan;
mod report;
mod results;
mod retry;
mod schedule;
mod spend;
mod status;
mod task;
#[cfg(test)]
mod tests;

pub use cost_bound::CostBound;
pub use experiment::{campaign_folder, experiment};
pub use pack::{PairWork, Purchasing, Sampled};
pub use plan::{Campaign, Hold, Plan, Platform};
pub use report::{
    BenchmarkPin, Counts, Earlier, ModelPin, ModelSize, ModelTraits, Report, Stored, exit_code,
};
pub use results::{ReportError, Results};
pub use retry::{HANG_SECONDS, fruitless_interruptions, is_given_up, retries};
pub use schedule::{Schedule, schedule};
pub use spend::Spend;
pub use status::{Activity, Problem, STATUS_VERSION};
pub use task::{Assignment, Pair, Task, Work};
