//! The part of `show` that runs beside the store.

use std::collections::HashMap;
use std::io::Write;

use anyhow::Result;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use thinkcap_campaign::Transcript;
use thinkcap_campaign::records::{ItemRow, ItemTable, Records, Selection};
use thinkcap_report::terminal;
use thinkcap_store::Rows;

use crate::exit::Exit;
use crate::output::write_json;
use crate::records::of_campaign;

/// The text that a page holds, shared evenly among its pairs.
const PAGE_BYTES: usize = 32 << 20;
/// The most samples of one item in a page.
const PAGE_SAMPLES: usize = 16;
const NOTHING: &str = "check --model, --benchmark, --budget and --sample against what `thinkcap show` lists without them";

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub selection: Selection,
    pub item: Option<String>,
    pub limit: usize,
    pub view: View,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum View {
    Text,
    Json,
    Page,
}

impl Request {
    pub fn run(&self, name: &str, rows: &Rows, mut out: impl Write) -> Result<()> {
        match (&self.item, self.view) {
            (None, View::Page) => self.page(name, rows, out),
            (None, _) => self.list(&of_campaign(rows, &self.selection)?, out),
            (Some(item), View::Page) => {
                let found = self.transcripts(item, rows)?;
                let names = found
                    .iter()
                    .map(|of| (of[0].model.clone(), of[0].benchmark.clone()))
                    .collect_vec();
                let budgets = rows
                    .spec
                    .budgets
                    .all()
                    .map(Into::into)
                    .filter(|&b| self.selection.has_budget(b));
                let budgets = budgets.collect_vec();
                let tables = names.iter().map(|(model, benchmark)| ItemTable {
                    model,
                    benchmark,
                    budgets: budgets.clone(),
                    total: 1,
                    selected: 1,
                    items: vec![],
                });
                let pairs = tables.zip(found.into_iter().map(|of_pair| vec![of_pair])).collect();
                Ok(out.write_all(thinkcap_report::items_page(name, pairs).as_bytes())?)
            }
            (Some(item), view) => {
                let found = self.transcripts(item, rows)?.into_iter().flatten().collect_vec();
                match view {
                    View::Json => Ok(write_json(out, &HashMap::from([("transcripts", found)]))?),
                    _ => Ok(out.write_all(terminal::transcripts(&found).as_bytes())?),
                }
            }
        }
    }

    pub fn list(&self, records: &Records, mut out: impl Write) -> Result<()> {
        let tables = self.tables(records)?;
        match self.view {
            View::Json => Ok(write_json(out, &HashMap::from([("pairs", tables)]))?),
            _ => Ok(writeln!(out, "{}", terminal::items(&tables))?),
        }
    }

    fn tables<'a>(&self, records: &'a Records) -> Result<Vec<ItemTable<'a>>> {
        let tables = records.items(&self.selection, self.limit);
        if tables.is_empty() {
            return Err(Exit::BadInput.error(format!("there are no such responses; {NOTHING}")));
        }
        Ok(tables)
    }

    /// Those of each selected pair that has the item.
    fn transcripts(&self, item: &str, rows: &Rows) -> Result<Vec<Vec<Transcript>>> {
        let (selection, mut found) = (&self.selection, Vec::new());
        for pair in
            rows.pairs.iter().filter(|p| selection.has_pair(&p.names.model, &p.names.benchmark))
        {
            let keeps = |_: &str, sample| selection.has_sample(sample);
            pair.transcripts(&[item], selection, keeps, |transcripts| {
                found.extend((!transcripts.is_empty()).then_some(transcripts));
                true
            })?;
        }
        if found.is_empty() {
            return Err(
                Exit::BadInput.error(format!("there are no responses to item {item:?}; {NOTHING}"))
            );
        }
        Ok(found)
    }

    fn page(&self, name: &str, rows: &Rows, mut out: impl Write) -> Result<()> {
        let records = of_campaign(rows, &self.selection)?;
        let (tables, mut pairs) = (self.tables(&records)?, Vec::new());
        let share = PAGE_BYTES / tables.len();
        for table in tables {
            let mut stored = rows.pairs.iter();
            let stored = stored
                .find(|p| p.names.model == table.model && p.names.benchmark == table.benchmark);
            let samples: HashMap<_, _> =
                table.items.iter().map(|row| (row.item, self.page_samples(row))).collect();
            let (mut shown, mut bytes) = (Vec::new(), 0);
            let keeps = |item: &str, sample| samples[item].contains(&sample);
            let take = |transcripts: Vec<Transcript>| {
                bytes += transcripts.iter().map(size).sum::<usize>();
                shown.push(transcripts);
                bytes < share
            };
            let ids = samples.keys().copied().collect_vec();
            stored.map(|pair| pair.transcripts(&ids, &self.selection, keeps, take)).transpose()?;
            pairs.push((table, shown));
        }
        Ok(out.write_all(thinkcap_report::items_page(name, pairs).as_bytes())?)
    }

    /// Those that the filter found come before the others.
    fn page_samples(&self, row: &ItemRow) -> Vec<u32> {
        let others = self
            .selection
            .sample
            .map_or(0..PAGE_SAMPLES as u32, |sample| sample..sample.saturating_add(1));
        row.samples.iter().copied().chain(others).unique().take(PAGE_SAMPLES).collect()
    }
}

/// About how much of a page it takes, with its markup.
fn size(transcript: &Transcript) -> usize {
    let steps = transcript.steps.iter().map(|step| 600 + step.thinking.len() + step.answer.len());
    transcript.prompt.len() + steps.sum::<usize>()
}
