//! A status as plain text. What matters most comes last, where a terminal leaves it in view.

mod campaigns;
mod layout;
mod tables;

pub use campaigns::{Listed, campaigns};
use itertools::Itertools;
pub use layout::{ABSENT, Table, count, harmless, paragraph};
use thinkcap_crds::{CampaignStatus, Phase, Usage, condition};

/// The cells, the forecasts, the scorecard, the calls and a summary.
pub fn status(status: &CampaignStatus) -> String {
    let findings = &status.findings;
    let sections = [
        tables::cells(&status.cells),
        tables::pairs(findings),
        tables::forecasts(&findings.decisions),
        tables::gates(&findings.forecast_gates),
        tables::scorecard("Scorecard", &findings.scorecard),
        tables::scorecard("Scorecard of the holdout models", &findings.holdout_scorecard),
        tables::scorecard("Scorecard of the blind pairs", &findings.blind_scorecard),
        tables::calls(&findings.decisions),
        Some(summary(status)),
    ];
    sections.into_iter().flatten().join("\n\n")
}

/// The phase, the progress and the verdict, in one line.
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
    let mut lines = vec![headline(status)];
    let Usage {
        gpu_hours, generated_thinking_tokens: sampled, reused_thinking_tokens: reused, ..
    } = status.usage;
    if sampled > 0 || reused > 0 {
        lines.push(format!(
            "Sampled {} thinking tokens, and reused {}",
            count(sampled),
            count(reused)
        ));
    }
    if gpu_hours > 0.0 {
        lines.push(format!("Spent {gpu_hours:.3} GPU-hours"));
    }
    if let Some(cost) = status.findings.probe_costs.first() {
        for (cost, unit) in
            [(cost.thinking_tokens, "thinking tokens"), (cost.gpu_hours, "GPU-hours")]
        {
            let percent = cost.map(|cost| 100.0 * cost.share);
            lines.extend(percent.map(|percent| {
                format!("The probe took {percent:.1}% of the targets' {unit}; the bar is 20%")
            }));
        }
    }
    lines.extend(status.freeze.iter().map(|freeze| format!("Freeze {}", freeze.sha256)));
    lines.extend(obstacle(status));
    paragraph(&lines.join("\n"))
}

/// Why a stalled or suspended campaign waits, and the remedy.
pub fn obstacle(status: &CampaignStatus) -> Option<String> {
    let waits = matches!(status.phase, Phase::Stalled | Phase::Suspended);
    let stalled = status.conditions.iter().find(|c| waits && c.type_ == condition::STALLED)?;
    Some(format!("{}: {}", stalled.reason, stalled.message))
}
