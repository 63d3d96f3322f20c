use jiff::Timestamp;
use k8s_openapi::api::batch::v1::Job;
use kube::ResourceExt;

use super::{ByName, Objects, Observed, Origin, text, time};
use crate::names;

#[derive(Clone, Debug)]
pub struct JobState {
    pub name: String,
    pub uid: String,
    pub origin: Origin,
    pub config_hash: String,
    /// When it was created, or last suspended or resumed.
    pub since: Timestamp,
    pub suspended: bool,
    pub deleting: bool,
    /// It has failed, and is stopping its pods.
    pub failing: bool,
    /// One of its pods failed, so its logs are worth keeping.
    pub has_failures: bool,
    pub end: Option<JobEnd>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum JobEnd {
    Complete,
    OutOfRetries,
    /// It has had its share of `maxGpuHours`.
    OutOfTime,
    Failed(String),
}

impl Observed for Job {
    type Digest = JobState;

    fn digest(mut self) -> Option<JobState> {
        let status = self.status.take().unwrap_or_default();
        let conditions = || status.conditions.iter().flatten();
        let end =
            conditions().filter(|condition| condition.status == "True").find_map(|held| {
                match (held.type_.as_str(), text(&held.reason)) {
                    ("Complete", _) => Some(JobEnd::Complete),
                    ("Failed", "BackoffLimitExceeded") => Some(JobEnd::OutOfRetries),
                    ("Failed", "DeadlineExceeded") => Some(JobEnd::OutOfTime),
                    ("Failed", _) => Some(JobEnd::Failed(text(&held.message).to_owned())),
                    _ => None,
                }
            });
        let suspension = conditions().find(|condition| condition.type_ == "Suspended");
        let since = suspension.and_then(|condition| time(&condition.last_transition_time));
        Some(JobState {
            name: self.name_any(),
            uid: self.uid()?,
            origin: Origin::of(&self.metadata)?,
            config_hash: self.annotations().get(names::CONFIG_HASH).cloned().unwrap_or_default(),
            since: since.or(time(&self.metadata.creation_timestamp))?,
            suspended: self.spec?.suspend == Some(true),
            deleting: self.metadata.deletion_timestamp.is_some(),
            failing: conditions().any(|it| it.type_ == "FailureTarget" && it.status == "True"),
            has_failures: status.failed.is_some_and(|pods| pods > 0),
            end,
        })
    }

    fn of_kind(objects: &mut Objects) -> &mut ByName<JobState> {
        &mut objects.jobs
    }
}
