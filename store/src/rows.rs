//! A campaign's records as rows.

use std::collections::BTreeMap;
use std::sync::Arc;

use thinkcap_campaign::{Defect, Freeze, Pair};
use thinkcap_crds::{CampaignSpec, CampaignStatus};
use thinkcap_inputs::Question;

use crate::losses::Losses;
use crate::records::Answer;
use crate::{CampaignStore, OpenItem, PairRecords, Shard, Token};

/// One graded response.
pub struct Row<'a> {
    pub budget: u32,
    pub question: &'a Question,
    /// The thinking that the answer followed.
    pub thinking: &'a [Token],
    pub answer: &'a Answer,
    pub extracted: Option<&'a str>,
    /// Which of the item's shuffled options that is.
    pub option: Option<u32>,
    pub correct: bool,
    /// False if the answer ran into `answerTokens`.
    pub finished: bool,
}

/// A campaign's pairs, for reading their responses.
pub struct Rows<'a> {
    pub spec: &'a CampaignSpec,
    pub freeze: Option<Freeze>,
    pub pairs: Vec<Arc<PairRecords>>,
    status: Option<&'a CampaignStatus>,
}

impl<'a> Rows<'a> {
    /// `status` says which records must be there.
    pub fn open(
        store: &CampaignStore,
        spec: &'a CampaignSpec,
        status: Option<&'a CampaignStatus>,
    ) -> anyhow::Result<Self> {
        let pairs = Pair::all(spec).map(|names| PairRecords::open(store, spec, &names));
        let freeze = store.freeze_of(status)?;
        Ok(Self { spec, status, freeze, pairs: pairs.collect::<Result<_, _>>()? })
    }

    /// Passes on each of a pair's items with its rows, and gives the budgets whose cells are whole.
    /// After the last item it fails if records are gone that the freeze or the status has counted.
    pub fn read(
        &self,
        pair: &Arc<PairRecords>,
        mut take: impl FnMut(&OpenItem, &[Row]) -> anyhow::Result<()>,
    ) -> anyhow::Result<Vec<u32>> {
        let mut losses = Losses::new(pair, self.spec, self.freeze.as_ref(), self.status);
        let mut counts = BTreeMap::<u32, u64>::new();
        for open in pair.read(Shard::ALL)? {
            let open = open?;
            let rows = pair.rows(&open);
            let count = |budget| rows.iter().filter(|row| row.budget == budget).count();
            losses.add_knowing(&open, |budget| count(budget) == pair.samples().len());
            rows.iter().for_each(|row| *counts.entry(row.budget).or_default() += 1);
            take(&open, &rows)?;
        }
        losses.check()?;
        let pin = &pair.benchmark.pin;
        counts.retain(|_, count| *count == pin.items * u64::from(pin.seeds));
        Ok(counts.into_keys().collect())
    }
}

impl PairRecords {
    /// An item's graded responses at the campaign's budgets, by sample and then by budget.
    pub fn rows<'a>(&self, open: &'a OpenItem) -> Vec<Row<'a>> {
        let mut shared = None;
        let row = |(sample, budget): (u32, u32)| {
            // Its key takes a hash of the whole prompt, and all budgets share it.
            let known = shared.filter(|&(of, _)| of == sample && self.shares_traces());
            let known = known.unwrap_or_else(|| (sample, self.trace_key(open, sample, budget)));
            let answer = self.answer_of(open, shared.insert(known).1, budget)?;
            let grade = self.stored_grade(self.grader_version, open, answer)?;
            let trace = open.records.trace(answer.trace);
            let extracted = grade.extracted.as_deref();
            Some(Row {
                budget,
                question: &open.questions[sample as usize],
                thinking: trace.get(..answer.thinking_tokens as usize).unwrap_or(trace),
                answer,
                extracted,
                option: extracted
                    .and_then(|letter| open.item.option_named(self.seed, sample, letter)),
                correct: grade.correct,
                finished: matches!(
                    self.defect(open, budget, answer),
                    None | Some(Defect::Unclosed)
                ),
            })
        };
        itertools::iproduct!(self.samples(), self.budgets.all()).filter_map(row).collect()
    }

    /// The store's copy of the model's tokenizer.
    pub fn tokenizer(&self) -> anyhow::Result<crate::tokenizer::Tokenizer> {
        self.store.tokenizer(&self.model.tokenizer_file)
    }
}
