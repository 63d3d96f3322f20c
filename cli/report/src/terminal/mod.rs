//! A status as plain text. What matters most comes last, where a terminal leaves it in view.

mod campaigns;
mod details;
mod figures;
mod items;
mod layout;
mod overview;
mod sections;

pub use campaigns::{Listed, campaigns};
pub use items::{items, transcripts};
use itertools::Itertools;
pub use layout::{ABSENT, Table, count, harmless, paragraph};
pub use sections::sections;
use thinkcap_crds::CampaignStatus;

pub use crate::answer::obstacle;
use crate::answer::{self, Figure, Unit};
pub use crate::words::money;

/// The cells, the advice and the totals.
pub fn status(status: &CampaignStatus) -> String {
    let tables = overview::cells(status).into_iter().chain(overview::advice(status));
    tables.chain([summary(status)]).join("\n\n")
}

/// The same, after every figure of the cells, the forecasts, each rule's calls and their scores.
pub fn with_details(status: &CampaignStatus) -> String {
    let (findings, unit) = (&status.findings, Unit::of(status));
    let sections = [
        details::cells(&status.cells, unit),
        details::pairs(findings),
        details::forecasts(&findings.decisions),
        details::calls(&findings.decisions),
        details::gates(&findings.forecast_gates),
        details::scorecard("Scorecard", &findings.scorecard),
        details::scorecard("Scorecard of the holdout models", &findings.holdout_scorecard),
        details::scorecard("Scorecard of the blind pairs", &findings.blind_scorecard),
        details::probe_share(findings),
        Some(self::status(status)),
    ];
    sections.into_iter().flatten().join("\n\n")
}

/// The phase, the progress and the count of each advice, in one line.
pub fn headline(status: &CampaignStatus) -> String {
    let mut line = format!("{:?}", status.phase);
    if !status.progress.is_empty() {
        line += &format!(", {} cells", status.progress);
    }
    if let Some(verdict) = &status.verdict {
        line += &format!(": {verdict}");
    }
    line
}

fn summary(status: &CampaignStatus) -> String {
    let figure = |Figure { label, amount, unit, note }| format!("{label}: {amount} {unit}. {note}");
    let lines = (answer::figures(status).into_iter().map(figure))
        .chain(status.freeze.iter().map(|freeze| format!("Freeze {}", freeze.sha256)))
        .chain([headline(status), answer::headline(status)])
        .chain(obstacle(status));
    paragraph(&lines.collect_vec().join("\n"))
}
