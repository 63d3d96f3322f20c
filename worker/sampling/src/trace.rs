//! Takes one trace up its budgets: think to the next one, branch off an answer, think on.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::ensure;
use thinkcap_engine::{Engine, Progress, Request, RequestId, Sampling, Token};

use thinkcap_store::records::{Answer, Key};
use thinkcap_store::{OpenItem, PairRecords};

use crate::cap::{Cut, End};
use crate::{Counters, ModelText, ThinkingFormat};

/// A loaded model.
pub struct Sampler {
    pub engine: Box<dyn Engine>,
    pub text: ModelText,
    pub sampling: Sampling,
}

/// One trace, and the budgets at which it must be answered.
pub struct TraceRun {
    sample: u32,
    trace: Key,
    /// Rising.
    budgets: Vec<u32>,
    prompt: Option<Arc<[Token]>>,
    /// The keys of the trace and of its answers for which a request is under way.
    under_way: BTreeSet<Key>,
}

/// A run of tokens that a trace needs.
#[derive(Clone, Copy)]
pub enum Need {
    Thinking { up_to: u32 },
    Answer { key: Key, cut: Cut },
}

/// A request under way.
pub struct Pending {
    need: Need,
    /// The hash of what the engine was given between the prompt and the answer.
    context: Key,
    /// How many more tokens the engine may return.
    left: usize,
}

impl TraceRun {
    /// The traces that answer one sample at these budgets.
    pub fn all(pair: &PairRecords, open: &OpenItem, sample: u32, budgets: &[u32]) -> Vec<Self> {
        let size = if pair.shares_traces() { budgets.len().max(1) } else { 1 };
        let run = |budgets: &[u32]| Self {
            sample,
            trace: pair.trace_key(open, sample, budgets[0]),
            budgets: budgets.to_vec(),
            prompt: None,
            under_way: BTreeSet::new(),
        };
        budgets.chunks(size).map(run).collect()
    }

    pub fn is_idle(&self) -> bool {
        self.under_way.is_empty()
    }

    /// Forgets the requests under way, once the caller has cancelled them.
    pub fn reset(&mut self) {
        self.under_way.clear();
    }

    /// Does what takes no model, and returns what is left to ask for: answers first, while their
    /// prefix is still cached. From here on those count as under way.
    pub fn advance(
        &mut self,
        pair: &PairRecords,
        format: &ThinkingFormat,
        open: &mut OpenItem,
    ) -> Vec<Need> {
        let mut needs = Vec::new();
        for &budget in &self.budgets {
            let trace = open.records.trace(self.trace);
            let Some(cut) = Cut::at(budget, trace, format) else {
                needs.extend(
                    self.under_way.insert(self.trace).then_some(Need::Thinking { up_to: budget }),
                );
                break;
            };
            let key = pair.answer_key(self.trace, cut.thinking_tokens, cut.hit_cap());
            if cut.end == End::Unclosed && open.records.answer(key).is_none() {
                let context = Key::of_ids(&format.context(cut, trace));
                open.records.add_answer(self.answer(key, cut, context, Vec::new(), String::new()));
            }
            if open.records.answer(key).is_some() {
                grade(pair, open, key);
            } else if self.under_way.insert(key) {
                needs.push(Need::Answer { key, cut });
            }
        }
        needs
    }

    /// Asks the engine for what the trace needs.
    pub fn ask(
        &mut self,
        need: Need,
        id: RequestId,
        pair: &PairRecords,
        format: &ThinkingFormat,
        open: &OpenItem,
        sampler: &mut Sampler,
    ) -> anyhow::Result<Pending> {
        let question = &open.questions[self.sample as usize].prompt;
        let prompt = match &self.prompt {
            Some(prompt) => prompt,
            None => self.prompt.insert(format.prompt(&sampler.text, question)?.into()),
        };
        let (markers, trace) = (&format.markers, open.records.trace(self.trace));
        let (key, context, so_far, most, stop): (_, _, _, _, Arc<[Token]>) = match need {
            Need::Thinking { up_to } => {
                (self.trace, Vec::new(), trace, up_to, markers.ends().collect())
            }
            Need::Answer { key, cut } => {
                let (context, draft) = (format.context(cut, trace), open.records.draft(key));
                (key, context, draft, pair.budgets.answer_tokens, markers.turn_ends[..].into())
            }
        };
        let request = Request {
            id,
            context: [prompt, &context[..], so_far].concat(),
            prompt_length: prompt.len(),
            max_new: most - so_far.len() as u32,
            stop,
            sampling: sampler.sampling,
            stream: key.stream(),
            brief: matches!(need, Need::Answer { cut, .. } if format.ends_with_box(cut)),
        };
        let given = &request.context[prompt.len()..request.context.len() - so_far.len()];
        let pending = Pending { need, context: Key::of_ids(given), left: request.max_new as usize };
        sampler.engine.submit(request);
        Ok(pending)
    }

    /// Takes in new tokens, and says whether the request is over.
    pub fn take(
        &mut self,
        pending: &mut Pending,
        progress: &Progress,
        format: &ThinkingFormat,
        open: &mut OpenItem,
        text: &ModelText,
        counters: &Counters,
    ) -> anyhow::Result<bool> {
        let (markers, tokens) = (&format.markers, &progress.tokens[..]);
        let stops = |id: &Token| match pending.need {
            Need::Thinking { .. } => markers.ends().any(|end| end == *id),
            Need::Answer { .. } => markers.turn_ends.contains(id),
        };
        // Whatever an engine returns past a stop or past its limit never reaches a record.
        let stop = tokens.iter().take(pending.left).position(stops);
        let tokens = &tokens[..stop.map_or(tokens.len().min(pending.left), |stop| stop + 1)];
        pending.left -= tokens.len();
        let over = stop.is_some() || pending.left == 0;
        ensure!(
            over || !progress.finished,
            "the engine stopped {} tokens short for no reason",
            pending.left
        );

        let Need::Answer { key, cut } = pending.need else {
            open.records.extend_trace(self.trace, tokens);
            let thought = tokens.len() as u64 - u64::from(stop.is_some());
            counters.update(|counts| counts.thinking_tokens += thought);
            return Ok(over && self.under_way.remove(&self.trace));
        };
        let lead = format.lead(cut);
        let said = |ids: &[Token]| anyhow::Ok(format!("{lead}{}", text.decode(ids)?));
        let mut closed = false;
        for &id in &tokens[..stop.unwrap_or(tokens.len())] {
            open.records.extend_draft(key, id);
            closed = format.ends_with_box(cut)
                && text.decode(&[id])?.contains('}')
                && thinkcap_graders::box_closes(&said(open.records.draft(key))?);
            if closed {
                break;
            }
        }
        counters.update(|counts| counts.answer_tokens += tokens.len() as u64);
        if !(over || closed) {
            return Ok(false);
        }
        let ids = open.records.draft(key).to_vec();
        let said = said(&ids)?;
        open.records.add_answer(self.answer(key, cut, pending.context, ids, said));
        counters.update(|counts| {
            counts.answers += 1;
            counts.cap_hits += u64::from(cut.hit_cap());
        });
        Ok(self.under_way.remove(&key))
    }

    fn answer(&self, key: Key, cut: Cut, context: Key, ids: Vec<Token>, text: String) -> Answer {
        let (trace, sample) = (self.trace, self.sample);
        let (thinking_tokens, hit_cap) = (cut.thinking_tokens, cut.hit_cap());
        Answer { key, trace, sample, thinking_tokens, hit_cap, context, ids, text }
    }
}

/// Grades a stored answer, unless today's graders already have.
fn grade(pair: &PairRecords, open: &mut OpenItem, key: Key) {
    let answer = open.records.answer(key);
    if let Some(answer) =
        answer.filter(|a| pair.stored_grade(pair.grader_version, open, a).is_none())
    {
        open.records.add_grade(pair.grade(open, answer));
    }
}
