//! The object that `-o json` prints for a status.
//!
//! What `analyze` finds of soft budgets joins the status's own lists, marked `"soft": true`, so that
//! one script reads the advice for both.

use serde_json::{Value, json};
use thinkcap_campaign::analysis::SoftFindings;
use thinkcap_crds::CampaignStatus;

/// A status with its name.
pub struct Printed {
    pub name: String,
    pub status: CampaignStatus,
    pub soft: SoftFindings,
}

/// The status with the soft findings in it.
pub fn joined(status: &CampaignStatus, soft: &SoftFindings) -> Value {
    let mut status = json!(status);
    let Value::Object(lists) = json!(soft) else { return status };
    for (list, entries) in lists {
        for mut entry in serde_json::from_value::<Vec<Value>>(entries).unwrap_or_default() {
            entry["soft"] = true.into();
            match &mut status[&list] {
                Value::Array(entries) => entries.push(entry),
                absent => *absent = json!([entry]),
            }
        }
    }
    status
}

/// Undoes [`joined`].
pub fn split(mut status: Value) -> serde_json::Result<(CampaignStatus, SoftFindings)> {
    let lists = status.as_object_mut().into_iter().flatten().filter_map(|(list, entries)| {
        let soft = entries.as_array_mut()?.extract_if(.., |entry| entry["soft"] == true);
        Some((list.clone(), soft.collect::<Value>()))
    });
    let soft = serde_json::from_value(Value::Object(lists.collect()))?;
    Ok((serde_json::from_value(status)?, soft))
}
