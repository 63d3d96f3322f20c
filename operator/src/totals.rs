//! GPU time by namespace and label. It only grows, whatever becomes of a campaign or of the operator.

use std::collections::BTreeMap;

use prometheus::core::Collector;
use prometheus::{Counter, Opts, TextEncoder};
use serde::{Deserialize, Serialize};

/// Prometheus's names, and their values.
pub type Labels = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Totals {
    seconds: Vec<(Labels, f64)>,
    /// The GPU-seconds of each campaign that are in the totals, by its uid.
    counted: BTreeMap<String, f64>,
}

/// A campaign's labels as Prometheus can name them, with its namespace.
pub fn labels(namespace: &str, chosen: BTreeMap<String, String>) -> Labels {
    let name =
        |key: String| format!("label_{}", key.replace(|c: char| !c.is_ascii_alphanumeric(), "_"));
    let chosen = chosen.into_iter().map(|(key, value)| (name(key), value));
    chosen.chain([("namespace".to_owned(), namespace.to_owned())]).collect()
}

impl Totals {
    /// Adds what a campaign has spent since it was last counted. What it inherited was counted for
    /// the campaign before it.
    pub fn add(&mut self, uid: &str, labels: Labels, [spent, inherited]: [f64; 2]) {
        let counted = self.counted.entry(uid.to_owned()).or_default();
        let new = (spent - counted.max(inherited)).max(0.0);
        *counted = counted.max(spent);
        match self.seconds.iter_mut().find(|(known, _)| *known == labels) {
            Some((_, total)) => *total += new,
            None => self.seconds.push((labels, new)),
        }
    }

    /// Their spend stays in the totals.
    pub fn forget_campaigns(&mut self, is_gone: impl Fn(&str) -> bool) {
        self.counted.retain(|uid, _| !is_gone(uid));
    }

    pub fn render(&self) -> prometheus::Result<String> {
        let mut families = Vec::new();
        for (labels, seconds) in &self.seconds {
            let help = "GPU time of all campaigns that ever ran, deleted ones too.";
            let options = Opts::new("thinkcap_gpu_seconds_total", help);
            let counter =
                Counter::with_opts(options.const_labels(labels.clone().into_iter().collect()))?;
            counter.inc_by(*seconds);
            families.extend(counter.collect());
        }
        let family = families.into_iter().reduce(|mut all, mut next| {
            all.mut_metric().extend(next.take_metric());
            all
        });
        TextEncoder::new().encode_to_string(family.as_slice())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_teams_total_counts_each_second_once_through_stale_views_and_a_campaign_applied_again() {
        let team = |name: &str| labels("evals", [("example.org/team".into(), name.into())].into());
        let mut totals = Totals::default();
        for (uid, name, spent) in [("a", "red", 30.0), ("a", "red", 20.0), ("b", "blue", 5.0)] {
            totals.add(uid, team(name), [spent, 0.0]);
        }
        totals.forget_campaigns(|uid| uid == "a");
        totals.add("a again", team("red"), [32.0, 28.0]);
        // Its state is lost, and with it what it inherited.
        totals.add("a again", team("red"), [33.0, 0.0]);
        let text = totals.render().unwrap();
        let series: Vec<_> = text.lines().skip(2).collect();
        let expected = [("red", 35), ("blue", 5)].map(|(team, seconds)| {
            format!("thinkcap_gpu_seconds_total{{label_example_org_team=\"{team}\",namespace=\"evals\"}} {seconds}")
        });
        assert_eq!(series, expected);
    }
}
