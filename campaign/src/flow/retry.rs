//! What follows when a worker fails. The operator and `thinkcap run` both ask here.

use super::Task;

const RETRIES_PER_SHARD: u32 = 3;
const FRUITLESS_PER_SHARD: u32 = 5;

/// By default, a worker that makes no progress for this long has failed.
pub const HANG_SECONDS: u32 = 300;

/// How many of a task's workers may fail before it is given up. An interruption is no failure.
pub fn retries(task: &Task) -> u32 {
    RETRIES_PER_SHARD * task.shards
}

/// A task is given up when so many of its workers in a row are interrupted before they make progress.
pub fn fruitless_interruptions(task: &Task) -> u32 {
    FRUITLESS_PER_SHARD * task.shards
}

/// Whether a task waits for a person. `permanent` means that a worker said a retry cannot help.
pub fn is_given_up(task: &Task, failures: u32, permanent: bool) -> bool {
    permanent || failures > retries(task)
}
