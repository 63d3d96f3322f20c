use std::sync::Arc;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Event;

use super::{ByName, Objects, Observed, Owner, text, time};
use crate::cause::{Cause, Reason};

/// An Event that tells what a Job's or a pod's own status does not.
#[derive(Clone, Debug)]
pub struct SeenEvent {
    /// The uid of the Job or the pod.
    pub about: String,
    pub at: Timestamp,
    /// Absent when it only says that an image is being pulled.
    pub cause: Option<Cause>,
}

impl SeenEvent {
    /// The reasons of the Events that are watched.
    pub const REASONS: [&str; 5] =
        ["FailedCreate", "FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox", "Pulling"];
}

impl Observed for Event {
    type Digest = SeenEvent;

    fn digest(self) -> Option<SeenEvent> {
        let message = text(&self.message);
        let reason = match text(&self.reason) {
            "FailedCreate" => Some(Reason::PodsRefused),
            "FailedMount" if message.contains("secret") => Some(Reason::SecretMissing),
            "FailedMount" | "FailedAttachVolume" => Some(Reason::VolumeUnavailable),
            "FailedCreatePodSandBox" => Some(Reason::PodNotStarting),
            _ => None,
        };
        // Each refusal has a new pod name. It is cut off, so that the status does not keep changing.
        let message = message.split_once(" is forbidden: ").map_or(message, |(_, why)| why);
        Some(SeenEvent {
            at: time(&self.last_timestamp).or(time(&self.metadata.creation_timestamp))?,
            cause: reason.map(|reason| reason.because(message)),
            about: self.involved_object.uid?,
        })
    }

    fn of_kind(objects: &mut Objects) -> &mut ByName<SeenEvent> {
        &mut objects.events
    }

    fn campaign(&self, known: impl FnOnce() -> Vec<Arc<Owner>>) -> Option<String> {
        let about = self.involved_object.name.as_ref()?;
        known().iter().find(|owner| owner.prefix.starts(about)).map(|owner| owner.name.clone())
    }
}
