//! Recomputes a campaign from its records, and names whatever differs.

use anyhow::{Context, bail, ensure};
use serde::Serialize;
use serde_json::Value;
use thinkcap_campaign::{
    Activity, Campaign, Design, Evidence, Freeze, Hold, Pair, Plan, Platform, Results, Spend,
};
use thinkcap_crds::{CampaignSpec, CampaignStatus, CellState, Phase, condition};

use crate::campaign::{FREEZE, FREEZE_HASH, REWRITE_HASH};
use crate::reread::Reread;
use crate::state::STATE;
use crate::{CampaignStore, OpenItem, PairRecords, SavedState};

const REBUILD: &str = "`thinkcap run` rebuilds it from the records";

/// What was found to hold.
#[derive(Debug)]
pub struct Verified {
    /// The hash of the freeze.
    pub sha256: String,
    /// The whole cells, and their responses.
    pub cells: usize,
    pub responses: u64,
    /// What could not be recomputed, and how it was checked instead.
    pub limits: Vec<String>,
}

/// Checks every record's checksum and grade, makes the freeze again byte for byte, and derives the
/// whole status from the two. `on_cluster` is the status of a campaign on a cluster. Without it, the
/// one that `thinkcap run` saved is checked.
pub fn verify(
    store: &CampaignStore,
    spec: &CampaignSpec,
    on_cluster: Option<&CampaignStatus>,
) -> anyhow::Result<Verified> {
    let (freeze_path, state_path) = (store.path(FREEZE), store.path(STATE));
    let freeze = store.freeze()?.with_context(|| {
        format!("the store has no {freeze_path}; run the campaign up to its freeze, on this store")
    })?;
    ensure!(
        store.published()?.is_some(),
        "the store has no {}; {REWRITE_HASH}",
        store.path(FREEZE_HASH)
    );
    let saved = if on_cluster.is_some() { SavedState::Absent } else { store.state()? };
    let claimed = match &saved {
        SavedState::Absent => on_cluster,
        SavedState::Damaged(why) => bail!("{state_path} is damaged ({why}); {REBUILD}"),
        SavedState::Earlier(status) | SavedState::Current { status, .. } => Some(&**status),
    };
    let results =
        Reread { store, spec, freeze: Some(&freeze), status: claimed, check: &check_grades }
            .results()?;
    for model in spec.models.iter().filter_map(|model| store.model(&model.name).transpose()) {
        store.tokenizer(&model?.tokenizer_file)?;
    }
    let mut limits = vec!["spend and times cannot be recomputed, and are not checked".to_owned()];
    limits.extend(earlier_grades(store, &freeze)?);
    limits.extend(freeze.methods().outdated().map(|method| {
        format!("{method} was frozen by an earlier version of its method, and is checked only against the hash")
    }));
    check_freeze(freeze_path.as_ref(), spec, &results, &freeze)?;

    let found = |spec| derive(spec, &results, &freeze, claimed);
    let status = found(spec)?;
    match (&saved, claimed) {
        (SavedState::Current { spec, edited, .. }, Some(claimed)) => {
            let check = || {
                check_status(claimed, found(spec)?, &freeze)?;
                ensure!(!edited, "it does not match its checksum");
                Ok(())
            };
            check().map_err(|error| anyhow::anyhow!("{state_path}: {error}; {REBUILD}"))?;
        }
        (SavedState::Earlier(_), Some(claimed)) => {
            check_earlier_cells(claimed, &status).with_context(|| state_path.to_string())?;
            limits.push(format!(
                "an earlier release wrote {STATE}, so only its cells are checked; its findings are never shown"
            ));
        }
        (_, Some(claimed)) => check_status(claimed, status.clone(), &freeze)?,
        (_, None) => {}
    }
    let responses: Vec<u64> = status.cells.iter().filter_map(|cell| cell.responses).collect();
    let sha256 = freeze.sha256().to_owned();
    Ok(Verified { sha256, cells: responses.len(), responses: responses.iter().sum(), limits })
}

/// Grades each answer again that today's graders have graded. No program is run and no judge is asked:
/// their verdicts are records, which their checksums and the freeze hold.
fn check_grades(pair: &PairRecords, open: &OpenItem) -> anyhow::Result<()> {
    for (sample, budget) in itertools::iproduct!(pair.samples(), pair.budgets.all()) {
        let Some(answer) = pair.answer(open, sample, budget) else { continue };
        let Pair { model, benchmark } = &pair.names;
        let stored = pair.stored_grade(thinkcap_graders::VERSION, open, answer);
        ensure!(
            stored
                .is_none_or(|stored| pair.grade(open, answer).is_none_or(|again| *stored == again)),
            "{model} on {benchmark}, item {:?}, sample {sample} at {budget}: the stored grade is not \
             the grade of the stored answer",
            open.item.id
        );
    }
    Ok(())
}

/// Says which grades come from earlier graders.
fn earlier_grades(store: &CampaignStore, freeze: &Freeze) -> anyhow::Result<Option<String>> {
    let Some(frozen) = freeze.grader_version().filter(|&v| v != thinkcap_graders::VERSION) else {
        return Ok(None);
    };
    let what = match store.upgraded_graders()? {
        Some(thinkcap_graders::VERSION) => "the frozen probe was",
        _ => "all cells were",
    };
    Ok(Some(format!(
        "{what} graded by earlier graders (version {frozen} at the freeze), whose grades are checked \
         only against their checksums and the hash"
    )))
}

/// The frozen probe has been compared with the records by now, so the freeze is made again from it.
fn check_freeze(
    path: &str,
    spec: &CampaignSpec,
    results: &Results,
    freeze: &Freeze,
) -> anyhow::Result<()> {
    let spend = &Spend::default();
    let known = campaign(spec, results, spend, freeze).evidence().into_iter().map(|known| {
        let cells = freeze.probe(&known.model, &known.benchmark).cloned().unwrap_or_default();
        Evidence { cells, ..known }
    });
    let remade =
        freeze.remake(&Design::of(spec), results.inputs(spec), &known.collect::<Vec<_>>())?;
    let parse = |freeze: &Freeze| serde_json::from_slice::<Value>(freeze.bytes());
    same(path, &parse(freeze)?, &parse(&remade)?)?;
    ensure!(freeze.sha256() == remade.sha256(), "{path} is not canonical JSON");
    Ok(())
}

fn campaign<'a>(
    spec: &'a CampaignSpec,
    results: &'a Results,
    spend: &'a Spend,
    freeze: &'a Freeze,
) -> Campaign<'a> {
    Campaign {
        spec,
        results,
        spend,
        freeze: Some(freeze),
        frozen_in_status: true,
        platform: Platform::Machine,
    }
}

/// The status that the records give, with the times of the claimed one.
fn derive(
    spec: &CampaignSpec,
    results: &Results,
    freeze: &Freeze,
    claimed: Option<&CampaignStatus>,
) -> anyhow::Result<CampaignStatus> {
    let spend = Spend::default();
    let campaign = campaign(spec, results, &spend, freeze);
    let plan = campaign.plan();
    if let Plan::Hold(Hold::Stalled { message, .. }) = plan {
        bail!(message);
    }
    let generation = claimed.and_then(|claimed| claimed.observed_generation);
    let activity = Activity { generation, ..Activity::idle(jiff::Timestamp::UNIX_EPOCH) };
    let mut status = campaign.status(&plan, &activity, claimed);
    status.freeze.iter_mut().for_each(|frozen| frozen.sha256 = freeze.sha256().to_owned());
    Ok(status)
}

/// Compares the two whole, so that a new field is covered without being listed.
fn check_status(
    claimed: &CampaignStatus,
    mut found: CampaignStatus,
    freeze: &Freeze,
) -> anyhow::Result<()> {
    let mut claimed = claimed.clone();
    // What is running, failed or waiting now is not in the records.
    if claimed.phase != Phase::Complete && !claimed.holds(condition::DECIDED) {
        (found.phase, found.conditions) = (claimed.phase, claimed.conditions.clone());
        let is_busy = |state| matches!(state, CellState::Running | CellState::Failed);
        claimed.cells.iter_mut().filter(|cell| is_busy(cell.state)).for_each(|cell| {
            (cell.state, cell.cut_off_rate, cell.unclosed_rate) = (CellState::Pending, None, None);
        });
    }
    // The first release's workers counted no defects.
    for (_, found) in claimed
        .cells
        .iter()
        .zip(&mut found.cells)
        .filter(|(claimed, _)| claimed.cut_off_rate.is_none() && !freeze.counts_defects())
    {
        (found.cut_off_rate, found.unclosed_rate) = (None, None);
    }
    // A worker that is killed has stored tokens that it never reported.
    if claimed.usage.generated_thinking_tokens < found.usage.generated_thinking_tokens {
        found.usage = claimed.usage.clone();
    }
    // Only a worker that ends its task reports its drafts.
    let accepted = &mut found.usage.accepted_draft_tokens;
    *accepted = claimed.usage.accepted_draft_tokens.min(*accepted);
    let (claimed, found) = (claimed.without_spend(), found.without_spend());
    // Everything else follows from the cells, so a difference there is the one to name.
    for (claimed, found) in claimed.cells.iter().zip(&found.cells) {
        same(&cell_name(found), claimed, found)?;
    }
    same("status", &claimed, &found)
}

/// An earlier release's cells have fewer fields, and only its measured ones say anything.
fn check_earlier_cells(claimed: &CampaignStatus, found: &CampaignStatus) -> anyhow::Result<()> {
    let cells = claimed.clone().without_spend().cells.into_iter().zip(&found.cells);
    for (claimed, found) in cells.filter(|(claimed, _)| claimed.responses.is_some()) {
        let (claimed, name) = (serde_json::to_value(claimed)?, cell_name(found));
        let mut found = serde_json::to_value(found)?;
        found
            .as_object_mut()
            .into_iter()
            .for_each(|found| found.retain(|key, _| claimed.get(key).is_some()));
        same(&name, &claimed, &found)?;
    }
    Ok(())
}

fn cell_name(cell: &thinkcap_crds::Cell) -> String {
    format!("the cell of {} on {} at {}: ", cell.model, cell.benchmark, cell.budget)
}

/// Fails with the path to the first difference.
fn same<T: Serialize>(place: &str, stored: &T, recomputed: &T) -> anyhow::Result<()> {
    fn walk(place: &str, stored: &Value, recomputed: &Value) -> anyhow::Result<()> {
        match (stored, recomputed) {
            _ if stored == recomputed => Ok(()),
            (Value::Object(a), Value::Object(b)) => {
                (a.keys().chain(b.keys())).try_for_each(|key| {
                    walk(&format!("{place}.{key}"), &stored[key], &recomputed[key])
                })
            }
            (Value::Array(a), Value::Array(b)) if a.len() != b.len() => {
                bail!("{place} has {} entries, but the records give {}", a.len(), b.len())
            }
            (Value::Array(a), Value::Array(b)) => (a.iter().zip(b).enumerate())
                .try_for_each(|(index, (a, b))| walk(&format!("{place}[{index}]"), a, b)),
            _ => bail!("{place} is {stored}, but the records give {recomputed}"),
        }
    }
    walk(place, &serde_json::to_value(stored)?, &serde_json::to_value(recomputed)?)
}
