//! The names, labels and annotations that only the operator reads.

use thinkcap_campaign::Task;

/// Tells a campaign's objects from those of an earlier campaign of the same name.
pub const OWNER: &str = "thinkcap.dev/campaign-uid";
/// Numbers a campaign's Jobs.
pub const SERIAL: &str = "thinkcap.dev/serial";
pub const ASSIGNMENT: &str = "thinkcap.dev/assignment";
pub const GPUS: &str = "thinkcap.dev/gpus";
pub const CONFIG_HASH: &str = "thinkcap.dev/config_hash";
pub const SHA256: &str = "thinkcap.dev/sha256";
/// Keeps a pod until its GPU time and its report are in the state.
pub const FINALIZER: &str = "thinkcap.dev/count-gpu-time";
/// A pod condition that fails its Job.
pub const SERVER_DEAD: &str = "thinkcap.dev/ServerDead";

pub const WORKER: &str = "worker";
pub const FETCH: &str = "fetch-model";
pub const SERVER: &str = "server";

/// Leaves room in a host name for the uid, the stage, the serial and the shard.
const NAME_CHARS: usize = 34;
const UID_CHARS: usize = 8;

/// How the names of all of one campaign's objects start.
#[derive(Clone, Debug)]
pub struct NamePrefix(String);

impl NamePrefix {
    pub fn new(name: &str, uid: &str) -> Self {
        // A pod of an Indexed Job is named in its host name, which can hold no dot.
        let name = name[..name.floor_char_boundary(NAME_CHARS)].replace('.', "-");
        let uid = &uid[..uid.floor_char_boundary(UID_CHARS)];
        Self(format!("{}-{uid}", name.trim_end_matches('-')))
    }

    pub fn state(&self) -> String {
        format!("{}-books", self.0)
    }

    pub fn freeze(&self) -> String {
        format!("{}-freeze", self.0)
    }

    pub fn job(&self, task: &Task, serial: u64) -> String {
        format!("{}-{}-{serial}", self.0, task.stage())
    }

    pub fn starts(&self, name: &str) -> bool {
        name.starts_with(&self.0)
    }
}
