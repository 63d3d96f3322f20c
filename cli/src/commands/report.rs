//! `thinkcap report`

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use thinkcap_campaign::analysis::{Settings, analyze};
use thinkcap_crds::CampaignStatus;
use thinkcap_report::Section;

use super::analyze::fraction;
use super::compare::BaselineArgs;
use crate::exit::{self, Exit};
use crate::records::{Sources, holds_records};

#[derive(clap::Args)]
pub struct Args {
    /// The report to write, FILE.html or FILE.md [default: Markdown, to standard output]
    #[arg(long, value_name = "FILE", value_parser = destination)]
    out: Option<Destination>,
    /// Read no responses, and so leave out the frontier and the comparisons
    #[arg(long, conflicts_with_all = ["accuracy", "baseline", "baseline_benchmark"])]
    status_only: bool,
    /// Name the cheapest setting that reaches this accuracy, a fraction
    #[arg(long, value_parser = fraction)]
    accuracy: Option<f64>,
    #[command(flatten)]
    baseline: BaselineArgs,
    #[command(flatten)]
    sources: Sources,
}

#[derive(Clone)]
struct Destination {
    file: PathBuf,
    render: fn(&CampaignStatus, &str, &[Section]) -> String,
}

fn destination(file: &str) -> Result<Destination, &'static str> {
    let render = match file.to_lowercase().rsplit_once('.') {
        Some((_, "html" | "htm")) => thinkcap_report::html,
        Some((_, "md" | "markdown")) => thinkcap_report::markdown,
        _ => return Err("end the name in .html or .md"),
    };
    Ok(Destination { file: file.into(), render })
}

pub async fn run(args: Args) -> Result<()> {
    let (name, status, sections) = args.gather().await?;
    match args.out {
        Some(Destination { file, render }) => {
            std::fs::write(&file, render(&status, &name, &sections))
                .with_context(|| file.display().to_string())
        }
        None => Ok(crate::output::Stream
            .write_all(thinkcap_report::markdown(&status, &name, &sections).as_bytes())?),
    }
}

impl Args {
    /// The status is that of the last campaign among the sources, or else what `analyze` finds.
    async fn gather(&self) -> Result<(String, CampaignStatus, Vec<Section>)> {
        let sources = &self.sources.sources;
        let Some(campaign) = sources.iter().rfind(|source| !holds_records(source)) else {
            let mut records = self.sources.read().await?;
            let analysis = analyze(&mut records, &Settings::default());
            let analysis =
                analysis.inspect_err(|error| note(format!("no forecast is made: {error}")));
            let analysis = analysis.unwrap_or_default();
            analysis.notes.iter().for_each(note);
            let mut sections = Section::of_soft(&analysis.soft);
            if !self.status_only {
                sections.extend(self.sections(&records)?);
            }
            return Ok(("analysis".into(), analysis.status, sections));
        };
        let target = self.sources.target(campaign);
        let is_alone = sources.len() == 1 && self.accuracy.is_none() && !self.baseline.are_given();
        if is_alone && let Some(saved) = target.saved_status()? {
            return Ok((saved.name, saved.status, Section::of_soft(&saved.soft)));
        }
        let (name, status) = target.status(&self.sources.reach.store).await?;
        let is_measured = status.cells.iter().any(|cell| cell.responses.is_some());
        if self.status_only || (is_alone && !is_measured) {
            return Ok((name, status, Vec::new()));
        }
        // Whoever may read a cluster's status may not be allowed to start the pod that reads its store.
        let sections = match self.sources.read().await {
            Err(error) if is_alone && exit::code(&error) != Exit::Interrupted as u8 => {
                note(format!(
                    "the report has no frontier, because the responses cannot be read: {error:#}"
                ));
                Vec::new()
            }
            records => self.sections(&records?)?,
        };
        Ok((name, status, sections))
    }

    fn sections(&self, records: &thinkcap_campaign::records::Records) -> Result<Vec<Section>> {
        let compared = match self.baseline.compare(records, 0.0) {
            Err(_) if !self.baseline.are_given() => None,
            compared => Some(Section::of_comparisons(&compared?)),
        };
        let frontier = super::frontier::of(records, self.accuracy);
        let frontier = (!frontier.settings.is_empty()).then(|| Section::of_frontier(&frontier));
        Ok(compared.into_iter().chain(frontier).collect())
    }
}

fn note(note: impl AsRef<str>) {
    eprintln!("note: {}", thinkcap_report::terminal::harmless(note.as_ref()));
}
