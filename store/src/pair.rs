//! One pair's records, as one campaign sees them.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Context;
use futures::{StreamExt, stream};
use object_store::path::Path;
use thinkcap_campaign::{Defect, Defects, Pair, Response, Stored};
use thinkcap_crds::{Benchmark, Budgets, CampaignSpec, GraderKind, Traces};
use thinkcap_error::permanent;
use thinkcap_graders::Ending;
use thinkcap_inputs::{Item, Question, grader_of};

use crate::pins::{benchmark_file, model_file};
use crate::records::{Answer, Grade, ItemRecords, Key, Log, Record};
use crate::recount::Recount;
use crate::{CampaignStore, Items, PinnedBenchmark, PinnedModel};

/// How many items are fetched ahead of the one in hand.
const READ_AHEAD: usize = 16;
/// An answer of so many tokens, all the same, is no answer that a working model gives.
const REPEATS: usize = 6;

/// Which of a pair's items a worker takes.
#[derive(Clone, Copy)]
pub struct Shard {
    pub index: u32,
    pub of: u32,
}

impl Shard {
    pub const ALL: Self = Self { index: 0, of: 1 };

    pub fn holds(self, position: u64) -> bool {
        position % u64::from(self.of) == u64::from(self.index)
    }
}

/// One pair's records, as one campaign sees them.
pub struct PairRecords {
    pub store: CampaignStore,
    pub names: Pair,
    pub model: PinnedModel,
    pub benchmark: PinnedBenchmark,
    pub budgets: Budgets,
    /// The version of the graders whose grades the campaign counts.
    pub grader_version: u32,
    /// The grader, with the settings that can change a verdict.
    grading: String,
    tolerance: Option<f64>,
    pub(crate) items: Items,
    pub(crate) seed: u32,
    traces: Traces,
    /// The hash of the forced close.
    forced: Key,
}

/// An item with its records.
pub struct OpenItem {
    /// Counts from 0 in the benchmark.
    pub position: u64,
    pub item: Item,
    /// What each sample is asked.
    pub questions: Vec<Question>,
    pub records: ItemRecords,
    pub log: Log,
    /// The thinking tokens that this campaign paid for.
    pub sampled: u64,
    /// The accepted draft tokens that this campaign noted in the item's log.
    accepted: u64,
}

/// Grades are keyed by this, so its form is fixed.
fn grading(grader: GraderKind, benchmark: &Benchmark) -> String {
    let name = match grader {
        GraderKind::Integer => "integer",
        GraderKind::Math => "math",
        GraderKind::Choice => "choice",
        GraderKind::Text => "text",
        GraderKind::Code => "code",
        GraderKind::Judge => "judge",
    };
    let tolerance = benchmark.tolerance.map(|tolerance| format!(" within {tolerance}"));
    let judge = benchmark.judge.as_ref().map(|judge| format!(" by {}", judge.model));
    [Some(name.to_owned()), tolerance, judge].into_iter().flatten().collect()
}

/// Names the folder of an item's records.
fn item_key(item: &Item, first: &Question) -> Key {
    Key::of(&[item.id.as_bytes(), first.whole().as_bytes()])
}

impl PairRecords {
    /// `None` until the pair has been prepared.
    pub(crate) fn find(
        store: &CampaignStore,
        spec: &CampaignSpec,
        names: &Pair,
    ) -> anyhow::Result<Option<Self>> {
        let pins = store.model(&names.model)?.zip(store.benchmark(&names.benchmark)?);
        let Some((mut model, benchmark)) = pins else { return Ok(None) };
        if let Some(close) = model.closes.iter().find(|close| close.grader == benchmark.grader) {
            (model.markers.forced, model.markers.lead) = (close.forced.clone(), close.lead.clone());
        }
        let own = spec.benchmarks.iter().find(|own| own.name == names.benchmark);
        let own = own.context("the campaign has no such benchmark")?;
        Ok(Some(Self {
            grading: grading(benchmark.grader, own),
            tolerance: own.tolerance,
            items: store.items(&benchmark.pin.sha256)?,
            forced: Key::of_ids(&model.markers.forced),
            grader_version: store.upgraded_graders()?.unwrap_or(benchmark.grader_version),
            store: store.clone(),
            names: names.clone(),
            budgets: spec.budgets.clone(),
            seed: spec.seed,
            traces: spec.traces,
            model,
            benchmark,
        }))
    }

    pub fn open(
        store: &CampaignStore,
        spec: &CampaignSpec,
        names: &Pair,
    ) -> anyhow::Result<Arc<Self>> {
        Self::find(store, spec, names)?.map(Arc::new).ok_or_else(|| {
            permanent!(
                "the store lacks {} or {}; check that it is the store that this campaign ran on, \
                 and that the experiment is unchanged",
                store.path(&model_file(&names.model)),
                benchmark_file(&names.benchmark)
            )
        })
    }

    /// For a worker, which grades with today's graders. The campaign counts their grades from now on.
    pub fn open_to_grade(
        store: &CampaignStore,
        spec: &CampaignSpec,
        names: &Pair,
    ) -> anyhow::Result<Arc<Self>> {
        let (pair, ours) = (Self::open(store, spec, names)?, thinkcap_graders::VERSION);
        match pair.grader_version {
            used if used == ours => Ok(pair),
            used if used < ours => {
                store.upgrade_graders().and_then(|()| Self::open(store, spec, names))
            }
            used => Err(permanent!(
                "the campaign uses version {used} of the graders, and this thinkcap has {ours}; upgrade it"
            )),
        }
    }

    pub fn samples(&self) -> std::ops::Range<u32> {
        0..self.benchmark.pin.seeds
    }

    /// What ends an answer that follows inserted text, if anything but the end of the turn does.
    pub fn ending(&self) -> Option<Ending> {
        Ending::of(&self.model.markers.lead, self.benchmark.grader == GraderKind::Text)
    }

    pub fn shares_traces(&self) -> bool {
        self.traces == Traces::Shared
    }

    /// Marks the records that this campaign writes for this pair.
    pub fn writer(&self) -> String {
        format!("{}/{}/{}", self.store.name, self.names.model, self.names.benchmark)
    }

    pub fn trace_key(&self, open: &OpenItem, sample: u32, budget: u32) -> Key {
        let budget = budget.to_le_bytes();
        Key::of(&[
            &self.model.sampler.bytes(),
            open.item.id.as_bytes(),
            open.questions[sample as usize].whole().as_bytes(),
            &sample.to_le_bytes(),
            if self.shares_traces() { &[] } else { &budget },
        ])
    }

    /// A trace that ended by itself has one answer, whatever the budget.
    pub fn answer_key(&self, trace: Key, thinking_tokens: u32, hit_cap: bool) -> Key {
        let (forced, is_forced) =
            (self.forced.bytes(), hit_cap || self.model.markers.close.is_none());
        Key::of(&[
            &trace.bytes(),
            &thinking_tokens.to_le_bytes(),
            &[u8::from(hit_cap)],
            if is_forced { &forced } else { &[] },
            &self.budgets.answer_tokens.to_le_bytes(),
        ])
    }

    fn grade_key(&self, version: u32, open: &OpenItem, answer: &Answer) -> Key {
        let gold = &open.questions[answer.sample as usize].gold;
        Key::of(&[
            &answer.key.bytes(),
            self.grading.as_bytes(),
            &version.to_le_bytes(),
            gold.as_bytes(),
        ])
    }

    /// The stored grade of an answer, by one version of the graders.
    pub fn stored_grade<'a>(
        &self,
        version: u32,
        open: &'a OpenItem,
        answer: &Answer,
    ) -> Option<&'a Grade> {
        open.records.grade(self.grade_key(version, open, answer))
    }

    /// Grades an answer with today's graders. `None` if the grader is slow, and has a task of its own.
    pub fn grade(&self, open: &OpenItem, answer: &Answer) -> Option<Grade> {
        let (grader, gold) =
            (grader_of(self.benchmark.grader)?, &open.questions[answer.sample as usize].gold);
        let grade = thinkcap_graders::grade_within(grader, self.tolerance, gold, &answer.text);
        Some(self.grade_record(open, answer, grade))
    }

    /// The record of a verdict that today's graders gave an answer.
    pub fn grade_record(
        &self,
        open: &OpenItem,
        answer: &Answer,
        grade: thinkcap_graders::Grade,
    ) -> Grade {
        let thinkcap_graders::Grade { extracted, correct } = grade;
        Grade { key: self.grade_key(thinkcap_graders::VERSION, open, answer), extracted, correct }
    }

    pub(crate) fn first_item_key(&self) -> anyhow::Result<Key> {
        let item = self.items.iter()?.next().context("the benchmark has no item")??;
        Ok(item_key(&item, &item.ask(self.seed, 0)))
    }

    /// Whether some trace goes beyond the probe top, whoever sampled it.
    pub fn goes_beyond(self: &Arc<Self>) -> anyhow::Result<bool> {
        let beyond = self.read(Shard::ALL)?.map(|open| Ok(self.stored(&open?).beyond));
        itertools::process_results(beyond, |mut beyond| beyond.any(|beyond| beyond))
    }

    pub async fn read_item(&self, position: u64, item: Item) -> anyhow::Result<OpenItem> {
        let questions: Vec<_> = self.samples().map(|sample| item.ask(self.seed, sample)).collect();
        let key = item_key(&item, &questions[0]);
        let path = Path::from(format!("records/{}/{key}", self.model.sampler));
        let (mut records, mut own, writer) = (ItemRecords::default(), Vec::new(), self.writer());
        let mut accepted = 0;
        let log = Log::read(&*self.store.objects, path, |segment| {
            accepted += if segment.by == writer { segment.accepted } else { 0 };
            segment.records.into_iter().try_for_each(|record| {
                if let (Record::Stretch { trace, offset, ids }, true) =
                    (&record, segment.by == writer)
                {
                    own.push((*trace, *offset, offset + ids.len()));
                }
                records.load(record)
            })
        });
        let Pair { model, benchmark } = &self.names;
        let log =
            log.await.with_context(|| format!("{model} on {benchmark}, item {:?}", item.id))?;
        let mut thinking = HashMap::new();
        let thought = own.into_iter().map(|(trace, from, to)| {
            let length = *thinking.entry(trace).or_insert_with(|| {
                let ended = Recount::of(u32::MAX, records.trace(trace), &self.model.markers);
                ended.map_or(usize::MAX, |ended| ended.thinking_tokens as usize)
            });
            to.min(length).saturating_sub(from) as u64
        });
        let sampled = thought.sum();
        Ok(OpenItem { position, item, questions, records, log, sampled, accepted })
    }

    /// A shard's items in order. The next few are fetched while the caller works.
    pub fn read(
        self: &Arc<Self>,
        shard: Shard,
    ) -> anyhow::Result<impl Iterator<Item = anyhow::Result<OpenItem>> + use<>> {
        let items = (0..).zip(self.items.iter()?);
        Ok(self.fetch(items.filter(move |(position, _)| shard.holds(*position))))
    }

    /// The same for the items at these positions, in this order.
    pub fn read_at(
        self: &Arc<Self>,
        positions: &[u64],
    ) -> anyhow::Result<impl Iterator<Item = anyhow::Result<OpenItem>> + use<>> {
        let ranks: HashMap<u64, usize> = positions.iter().copied().zip(0..).collect();
        let items =
            (0..).zip(self.items.iter()?).filter(|(position, _)| ranks.contains_key(position));
        let mut items: Vec<_> = items.collect();
        items.sort_by_key(|(position, _)| ranks[position]);
        Ok(self.fetch(items.into_iter()))
    }

    fn fetch<I: Iterator<Item = (u64, anyhow::Result<Item>)>>(
        self: &Arc<Self>,
        items: I,
    ) -> impl Iterator<Item = anyhow::Result<OpenItem>> + use<I> {
        let (pair, runtime) = (self.clone(), self.store.runtime.clone());
        let spawn = move |(position, item): (u64, anyhow::Result<Item>)| {
            let pair = pair.clone();
            runtime.spawn(async move { pair.read_item(position, item?).await })
        };
        let fetches = stream::iter(items).map(spawn).buffered(READ_AHEAD);
        futures::executor::block_on_stream(Box::pin(fetches)).map(|fetched| fetched?)
    }

    /// A sample's answer at a budget, if the store has it.
    pub fn answer<'a>(&self, open: &'a OpenItem, sample: u32, budget: u32) -> Option<&'a Answer> {
        self.answer_of(open, self.trace_key(open, sample, budget), budget)
    }

    pub(crate) fn answer_of<'a>(
        &self,
        open: &'a OpenItem,
        trace: Key,
        budget: u32,
    ) -> Option<&'a Answer> {
        let allowed = Recount::of(budget, open.records.trace(trace), &self.model.markers)?;
        open.records.answer(self.answer_key(trace, allowed.thinking_tokens, allowed.hit_cap))
    }

    /// What a summary counts of a sample at a budget. Nothing beyond that budget has a part in it.
    pub fn response(&self, open: &OpenItem, sample: u32, budget: u32) -> Option<Response> {
        self.response_by(self.grader_version, open, sample, budget)
    }

    /// The same with the stored grade of one version of the graders.
    pub(crate) fn response_by(
        &self,
        version: u32,
        open: &OpenItem,
        sample: u32,
        budget: u32,
    ) -> Option<Response> {
        let answer = self.answer(open, sample, budget)?;
        let grade = self.stored_grade(version, open, answer)?;
        let trace = open.records.trace(answer.trace);
        let digest = Key::of(&[
            &grade.key.bytes(),
            &answer.context.bytes(),
            &Key::of_ids(&answer.ids).bytes(),
            answer.text.as_bytes(),
            &[u8::from(grade.correct), u8::from(grade.extracted.is_some())],
        ]);
        Some(Response {
            sample,
            thinking_tokens: answer.thinking_tokens,
            hit_cap: answer.hit_cap,
            correct: grade.correct,
            answered: grade.extracted.is_some(),
            faithful: Recount::of(budget, trace, &self.model.markers)?.matches(answer),
            digest: digest.0,
        })
    }

    /// Counts a sample's response at a budget among a cell's defects.
    pub fn count_defects(
        &self,
        open: &OpenItem,
        budget: u32,
        response: &Response,
        defects: &mut Defects,
    ) {
        let Some(answer) = self.answer(open, response.sample, budget) else { return };
        defects.add(response, self.is_forced(answer), self.defect(open, budget, answer));
    }

    /// Whether inserted text stands between the thinking and the answer.
    pub(crate) fn is_forced(&self, answer: &Answer) -> bool {
        answer.hit_cap || self.model.markers.close.is_none()
    }

    pub(crate) fn defect(&self, open: &OpenItem, budget: u32, answer: &Answer) -> Option<Defect> {
        let (markers, ids, is_forced) = (&self.model.markers, &answer.ids, self.is_forced(answer));
        let is_unclosed = || {
            Recount::of(budget, open.records.trace(answer.trace), markers)
                .is_some_and(|end| end.unclosed)
        };
        let is_complete =
            || is_forced && self.ending().is_some_and(|ending| ending.is_reached(&answer.text));
        if ids.is_empty() {
            is_unclosed().then_some(Defect::Unclosed)
        } else if ids.len() < self.budgets.answer_tokens as usize || is_complete() {
            None
        } else if ids.len() >= REPEATS && ids.iter().all(|id| *id == ids[0]) {
            Some(Defect::Repeated)
        } else {
            Some(Defect::CutOff)
        }
    }

    /// Whether the store has an answer of each of the item's samples at this budget.
    pub(crate) fn is_answered(&self, open: &OpenItem, budget: u32) -> bool {
        self.samples().all(|sample| self.answer(open, sample, budget).is_some())
    }

    pub fn stored(&self, open: &OpenItem) -> Stored {
        Stored {
            budgets: Stored::mask(&self.budgets, |budget| self.is_answered(open, budget)),
            beyond: open.records.traces().any(|trace| {
                let at_top = Recount::of(self.budgets.probe_top(), trace, &self.model.markers);
                at_top.is_some_and(|at_top| trace.len() > at_top.read)
            }),
            sampled: open.sampled,
            accepted: open.accepted,
        }
    }
}
