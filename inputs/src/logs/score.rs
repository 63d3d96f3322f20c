//! From a harness's scores to right or wrong.

use anyhow::Result;
use serde::de::{Deserialize, DeserializeOwned, Deserializer};
use serde_json::Value;

use super::Sink;
use crate::table::{Members, excerpt};

/// A score as a number, in any of the spellings that harnesses have.
pub fn number(score: &Value) -> Option<f64> {
    match score {
        Value::Bool(right) => Some(f64::from(*right)),
        Value::String(word) => match &*word.to_lowercase() {
            "c" | "yes" | "true" => Some(1.0),
            "i" | "n" | "no" | "false" => Some(0.0),
            "p" => Some(0.5),
            digits => digits.parse().ok().filter(|number: &f64| number.is_finite()),
        },
        other => other.as_f64(),
    }
}

/// Whether `--metric` means this metric: its whole name, or one of the parts between commas.
pub fn is_asked(asked: &str, metric: &str) -> bool {
    metric == asked || metric.split(',').any(|part| part == asked)
}

pub fn no_such_metric<'a>(asked: &str, metrics: impl Iterator<Item = &'a str>) -> anyhow::Error {
    let metrics: Vec<_> = metrics.map(excerpt).collect();
    permanent!("it has no metric {asked:?}; choose --metric from {}", metrics.join(", "))
}

impl Sink<'_> {
    /// The one of a response's scores that counts. The first response fixes `chosen` for the rest.
    /// `None`, with a note, if the response was not scored.
    pub(super) fn choose<'a>(
        &mut self,
        chosen: &mut Option<String>,
        scores: &[(String, &'a Value)],
    ) -> Result<Option<(String, &'a Value)>> {
        let names = || scores.iter().map(|(name, _)| name.as_str());
        if chosen.is_none() && !scores.is_empty() {
            let asked = self.options.metric;
            let found = names().find(|name| asked.is_none_or(|asked| is_asked(asked, name)));
            let found = found.ok_or_else(|| no_such_metric(asked.unwrap_or_default(), names()))?;
            names().filter(|name| *name != found).for_each(|other| self.offer(other));
            *chosen = Some(found.to_owned());
        }
        let mut scored = scores.iter().filter(|(_, score)| !score.is_null());
        let found = scored.find(|(name, _)| Some(name) == chosen.as_ref()).cloned();
        if found.is_none() {
            self.note("responses without a score are left out, as they are from its own accuracy");
        }
        Ok(found)
    }

    /// Tells of a metric that is not the one in use.
    pub(super) fn offer(&mut self, metric: &str) {
        if self.options.metric.is_none() {
            self.note(&format!("it also has --metric {metric}"));
        }
    }

    pub(super) fn note(&mut self, note: &str) {
        if !self.notes.contains(note) {
            self.notes.insert(note.to_owned());
        }
    }

    pub(super) fn verdict(&self, metric: &str, score: &Value) -> Result<bool> {
        match (number(score), self.options.threshold) {
            (Some(number), Some(threshold)) => Ok(number >= threshold),
            (Some(number), None) if number == 0.0 || number == 1.0 => Ok(number == 1.0),
            _ => Err(permanent!(
                "{metric} is {}, which is neither right nor wrong; choose another --metric, or \
                 give the least score that is right as --threshold",
                excerpt(&super::text(score).unwrap_or_default())
            )),
        }
    }
}

/// A JSON object's members in the order of the file, since the first score is the main one.
pub struct Ordered<T>(pub Vec<(String, T)>);

impl<T> Default for Ordered<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Ordered<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Members(members) = Members::deserialize(deserializer)?;
        let parsed = (members.into_iter())
            .map(|(key, value)| Ok((key.into_owned(), serde_json::from_str(value.get())?)));
        parsed.collect::<serde_json::Result<_>>().map(Self).map_err(serde::de::Error::custom)
    }
}
