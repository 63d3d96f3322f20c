//! The campaigns of a store or of a namespace.

use itertools::Itertools;
use serde::Serialize;
use thinkcap_crds::Phase;

use super::paragraph;

/// One campaign, as `list` shows it.
#[derive(Default, Serialize)]
pub struct Listed {
    /// What opens it: in a store, its name and the hash of its experiment.
    pub id: String,
    pub name: String,
    /// When it last changed in a store, or was created on a cluster, in RFC 3339.
    pub time: Option<String>,
    pub models: Vec<String>,
    pub benchmarks: Vec<String>,
    pub phase: Option<Phase>,
    pub progress: Option<String>,
    pub verdict: Option<String>,
    /// Why it cannot be opened by its id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

/// Two lines for each campaign, since its names may fill one.
pub fn campaigns(place: &str, campaigns: &[Listed]) -> String {
    let entry = |campaign: &Listed| {
        let Listed { id, time, models, benchmarks, phase, progress, verdict, problem, .. } =
            campaign;
        let first = [
            Some(id.clone()),
            time.as_ref()
                .and_then(|time| Some(format!("{} UTC", time.get(..16)?.replace('T', " ")))),
            phase.map(|phase| format!("{phase:?}")),
            progress.clone(),
            verdict.clone(),
        ];
        let pairs = || format!("{} on {}", models.join(", "), benchmarks.join(", "));
        let second = paragraph(&problem.clone().unwrap_or_else(pairs));
        format!("{}\n{second}", paragraph(&first.iter().flatten().join("  ")))
    };
    match campaigns {
        [] => paragraph(&format!("There are no campaigns in {place}")),
        _ => campaigns.iter().map(entry).join("\n\n"),
    }
}
