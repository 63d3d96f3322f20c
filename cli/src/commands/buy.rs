//! `thinkcap buy`

use std::path::Path;

use anyhow::{Context, Result};
use itertools::Itertools;
use thinkcap_crds::{
    Approval, CampaignSpec, MANIFEST_BYTES, ManifestError, Purchase, parse_manifest,
};

use crate::exit::Exit;
use crate::manifest::read_text;
use crate::target::{Found, Target};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Which targets to run [default: rule, for a campaign that has bought none]
    #[arg(value_enum, ignore_case = true)]
    purchase: Option<Choice>,
    /// Approve one target, or with no budget all of a pair's. It may be repeated
    #[arg(long, value_name = "MODEL/BENCHMARK[@BUDGET]", value_parser = Only::parse)]
    only: Vec<Only>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Choice {
    /// Stop at the frozen calls
    None,
    /// Those that the study's rule says to buy
    Rule,
    /// Those that a random few continued traces show to pay
    Scout,
    /// A sample of each, until its accuracy is known to rule.precision
    Estimate,
    /// Every target
    All,
}

#[derive(Clone)]
struct Only {
    model: String,
    benchmark: String,
    budget: Option<u32>,
}

impl Only {
    fn parse(text: &str) -> Result<Self, &'static str> {
        let form = "write MODEL/BENCHMARK or MODEL/BENCHMARK@BUDGET, as in qwen3/aime@16384";
        let (pair, budget) = text.split_once('@').map_or((text, None), |(a, b)| (a, Some(b)));
        let (model, benchmark) = pair.split_once('/').ok_or(form)?;
        let budget = budget.map(str::parse).transpose().map_err(|_| form)?;
        Ok(Self { model: model.into(), benchmark: benchmark.into(), budget })
    }

    fn cells(&self, spec: &CampaignSpec) -> Vec<Approval> {
        let budgets = self.budget.map_or(spec.budgets.targets.clone(), |budget| vec![budget]);
        let cell = |budget| Approval {
            model: self.model.clone(),
            benchmark: self.benchmark.clone(),
            budget,
        };
        budgets.into_iter().map(cell).collect()
    }
}

pub async fn run(args: Args) -> Result<()> {
    let found = args.target.find().await?;
    let before = found.manifest().spec;
    let purchase = match (args.purchase, before.purchase) {
        (None, now) if !args.only.is_empty() => now,
        (Some(Choice::None), _) => Purchase::None,
        (Some(Choice::Rule), _) | (None, Purchase::None | Purchase::Rule) => Purchase::Rule,
        (Some(Choice::Scout), _) => Purchase::Scout,
        (Some(Choice::Estimate), _) => Purchase::Estimate,
        (Some(Choice::All), _) => Purchase::All,
        (None, now) => {
            let message = format!(
                "purchase is {now:?}; to change it, add none, rule, scout, estimate or all"
            );
            return Err(Exit::BadInput.error(message));
        }
    };
    let added = args.only.iter().flat_map(|only| only.cells(&before)).unique();
    let added = added.filter(|cell| !before.approved.contains(cell)).collect_vec();
    let approved = [&added[..], &before.approved].concat();
    let wanted = CampaignSpec { purchase, approved, ..before.clone() };
    wanted.validate().map_err(ManifestError::from)?;
    let next = match found {
        Found::Cluster(remote) => {
            let mut patch = serde_json::json!({"spec": {"purchase": purchase}});
            if !added.is_empty() {
                patch["spec"]["approved"] = serde_json::json!(wanted.approved);
            }
            remote.patch(patch).await?;
            "put that in its manifest too, or applying it again cancels the purchase"
        }
        Found::Local(_) => {
            edit(&args.target.campaign, &before, &wanted, &added)?;
            "`thinkcap run` goes on from there"
        }
    };
    if args.only.is_empty() || purchase != before.purchase {
        eprintln!("purchase is {purchase:?}, and was {:?}; {next}", before.purchase);
    }
    if !args.only.is_empty() {
        eprintln!("approved gains {}, and now has {}; {next}", added.len(), wanted.approved.len());
    }
    Ok(())
}

/// Changes no more of the text than it must, so that comments and layout stay. Parsing shows which
/// of the possible edits is the right one.
fn edit(
    file: &Path,
    before: &CampaignSpec,
    wanted: &CampaignSpec,
    added: &[Approval],
) -> Result<()> {
    let choose = |edits: Vec<String>, wanted: &CampaignSpec, remedy: String| {
        let is_right =
            |text: &String| parse_manifest(text).is_ok_and(|found| found.spec == *wanted);
        let failure = || Exit::BadInput.error(format!("{}: {remedy} by hand", file.display()));
        edits.into_iter().find(is_right).ok_or_else(failure)
    };
    let (old, new) = (format!("{:?}", before.purchase), format!("{:?}", wanted.purchase));
    let mut text = choose(
        with_purchase(&read_text(file, MANIFEST_BYTES)?, &old, &new),
        &CampaignSpec { purchase: wanted.purchase, ..before.clone() },
        format!("set spec.purchase to {new}"),
    )?;
    if !added.is_empty() {
        text = choose(with_approved(&text, added), wanted, "add to spec.approved".into())?;
    }
    std::fs::write(file, text).with_context(|| file.display().to_string())
}

fn with_purchase(text: &str, old: &str, new: &str) -> Vec<String> {
    let after_key = |(key, _)| Some(key + text[key..].find(old)?);
    let words = text.match_indices("purchase").filter_map(after_key);
    words.map(|at| [&text[..at], new, &text[at + old.len()..]].concat()).collect()
}

/// The text with the cells at the head of its list, or in a new list before `purchase`, in block
/// style and in flow style. Flow style is written as JSON, since the manifest may be that.
fn with_approved(text: &str, cells: &[Approval]) -> Vec<String> {
    let flow = cells.iter().map(|cell| serde_json::json!(cell)).join(", ");
    let block = |indent: &str| {
        let line = |Approval { model, benchmark, budget }: &Approval| {
            format!("{indent}- {{model: {model:?}, benchmark: {benchmark:?}, budget: {budget}}}\n")
        };
        cells.iter().map(line).join("")
    };
    let indent_at = |at: usize| {
        let start = text[..at].rfind('\n').map_or(0, |end| end + 1);
        (start, &text[start..at])
    };
    let mut insertions = Vec::new();
    for (key, _) in text.match_indices("approved") {
        if let Some(list) = text[key..].find('[').map(|bracket| key + bracket + 1) {
            insertions.extend([(list, flow.clone()), (list, format!("{flow}, "))]);
        }
        if let Some((line, indent)) = text[key..].find("- ").map(|dash| indent_at(key + dash)) {
            insertions.push((line, block(indent)));
        }
    }
    for (key, _) in text.match_indices("purchase") {
        let (line, indent) = indent_at(key);
        insertions.push((line, format!("{indent}approved:\n{}", block(&format!("{indent}  ")))));
        let key = text[..key].trim_end_matches(['"', '\'']).len();
        insertions.push((key, format!("\"approved\": [{flow}], ")));
    }
    insertions.into_iter().map(|(at, new)| [&text[..at], &new, &text[at..]].concat()).collect()
}
