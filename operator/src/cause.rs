//! Why work does not go on, and what to do about it.

use serde::{Deserialize, Serialize};
use thinkcap_campaign::{Problem, Task};

/// With a task's name and a remedy, this much fits an Event.
const DETAIL_BYTES: usize = 560;

/// The reason of a `Stalled` condition, and of its Event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reason {
    JobRefused,
    Queued,
    PodsRefused,
    Unschedulable,
    ClaimUnavailable,
    SecretMissing,
    VolumeUnavailable,
    ImageUnavailable,
    PodNotStarting,
    NodeUnreachable,
    OutOfMemory,
    ServerFailed,
    WorkerFailed,
    WorkerHung,
    Interrupted,
    KeepsBeingInterrupted,
    CannotRun,
    InputChanged,
    SummaryLost,
}

/// A reason, and what was seen.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cause {
    pub reason: Reason,
    detail: String,
}

impl Reason {
    pub fn because(self, detail: impl AsRef<str>) -> Cause {
        let mut detail = detail.as_ref().split_whitespace().collect::<Vec<_>>().join(" ");
        detail.truncate(detail.floor_char_boundary(DETAIL_BYTES));
        Cause { reason: self, detail: detail.trim_end_matches('.').to_owned() }
    }

    fn remedy(self) -> &'static str {
        match self {
            Self::JobRefused => "Mend what the API server names; the Job is tried again",
            Self::Queued => "Check the quota of execution.queueName, or resume the Job",
            Self::PodsRefused => "Raise the quota, or fit the pod to the namespace's policy",
            Self::Unschedulable => {
                "Add a node that fits, or edit the model's gpus and resources, or execution's \
                 nodeSelector, tolerations and affinity"
            }
            Self::ClaimUnavailable => "Create the claim, and check that it is bound",
            Self::SecretMissing => "Create the Secret in this namespace, or name another",
            Self::VolumeUnavailable => {
                "Check the volume and its driver; pods on several nodes need ReadWriteMany"
            }
            Self::ImageUnavailable => "Correct the image or its pull secret in the chart's values",
            Self::PodNotStarting => "Run `kubectl describe pod` on it, and check its node",
            Self::NodeUnreachable => "Bring the node back or delete it, and the work resumes",
            Self::OutOfMemory => "Raise the memory in the model's resources",
            Self::ServerFailed => {
                "Read the server's log, and check the model's gpus and contextLength and the \
                 engine's arguments in the chart's values"
            }
            Self::WorkerFailed => "Read the pod's log",
            Self::WorkerHung => "Check its node and its GPU",
            Self::Interrupted => "Its saved work is kept, and another pod goes on from there",
            Self::KeepsBeingInterrupted => {
                "If it was evicted, raise the memory or ephemeral-storage in the model's resources, \
                 or set execution.cacheClaimName; if it was preempted, raise its priorityClassName"
            }
            Self::CannotRun | Self::InputChanged => {
                "If the experiment itself is wrong, apply a corrected campaign, which reuses the \
                 records"
            }
            Self::SummaryLost => "Its records are safe, and are read back from the store",
        }
    }
}

impl Cause {
    pub fn mentions(&self, text: &str) -> bool {
        self.detail.contains(text)
    }

    /// What it comes to when it has happened so many times in a row.
    pub fn repeated(&self, times: u32) -> Self {
        Reason::KeepsBeingInterrupted.because(format!(
            "{times} pods in a row were interrupted before they made progress; the last time, {}",
            self.detail
        ))
    }

    /// A problem that may yet heal.
    pub fn delays(&self, task: &Task) -> Problem {
        Problem {
            task: Some(task.clone()),
            failed: false,
            reason: format!("{:?}", self.reason),
            message: format!("{}. {}.", self.detail, self.reason.remedy()),
        }
    }

    /// A problem that waits for a person.
    pub fn fails(&self, task: &Task, campaign: &str) -> Problem {
        let problem = self.delays(task);
        let message = format!("{} `thinkcap retry {campaign}` resumes.", problem.message);
        Problem { failed: true, message, ..problem }
    }
}
