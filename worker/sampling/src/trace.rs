//! Takes one trace up its budgets: think to the next one, branch off an answer, think on.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::ensure;
use thinkcap_engine::{Engine, Progress, Request, RequestId, Sampling, Token};

use thinkcap_error::permanent;
use thinkcap_graders::Ending;
use thinkcap_store::records::{Answer, Key};
use thinkcap_store::{OpenItem, PairRecords};

use crate::cap::{Cut, End};
use crate::reply::Reply;
use crate::watch::Watch;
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
    /// How many of them have been answered, from the lowest on, and shown to the watch.
    watched: usize,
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
    /// What ends an answer that follows inserted text.
    ending: Option<Ending>,
}

impl TraceRun {
    /// The traces that answer one sample at these budgets.
    pub fn all(pair: &PairRecords, open: &OpenItem, sample: u32, budgets: &[u32]) -> Vec<Self> {
        let size = if pair.shares_traces() { budgets.len().max(1) } else { 1 };
        let run = |budgets: &[u32]| Self {
            sample,
            trace: pair.trace_key(open, sample, budgets[0]),
            budgets: budgets.to_vec(),
            watched: 0,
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
                    self.under_way
                        .insert(self.trace)
                        .then_some(Need::Thinking { up_to: budget.max(trace.len() as u32 + 1) }),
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

    /// Shows the watch the responses that it has not seen.
    pub fn report_to(&mut self, watch: &mut Watch, pair: &PairRecords, open: &OpenItem) {
        while let Some(&budget) = self.budgets.get(self.watched)
            && let Some(response) = pair.response(open, self.sample, budget)
        {
            pair.count_defects(open, budget, &response, watch.at(budget));
            self.watched += 1;
        }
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
        let question = &open.questions[self.sample as usize];
        let prompt = match &self.prompt {
            Some(prompt) => prompt,
            None => self.prompt.insert(format.prompt(&sampler.text, question)?.1.into()),
        };
        let (markers, trace) = (&format.markers, open.records.trace(self.trace));
        let (key, context, so_far, most, stop): (_, _, _, _, Arc<[Token]>) = match need {
            Need::Thinking { up_to } => {
                (self.trace, Vec::new(), trace, up_to, markers.ends().collect())
            }
            Need::Answer { key, cut } => {
                let (context, so_far) =
                    (format.context(cut, trace), open.records.partial_answer(key));
                (key, context, so_far, pair.budgets.answer_tokens, markers.turn_ends[..].into())
            }
        };
        let ending =
            pair.ending().filter(|_| matches!(need, Need::Answer { cut, .. } if cut.is_forced()));
        let request = Request {
            id,
            context: [prompt, &context[..], so_far].concat(),
            prompt_length: prompt.len(),
            max_new: most - so_far.len() as u32,
            stop,
            sampling: sampler.sampling,
            stream: key.stream(),
            brief: ending.is_some_and(|ending| ending != Ending::CodeBlock),
        };
        let given = &request.context[prompt.len()..request.context.len() - so_far.len()];
        let pending =
            Pending { need, context: Key::of_ids(given), left: request.max_new as usize, ending };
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
        // Whatever an engine returns past its limit, or past an end, never reaches a record.
        let tokens = &progress.tokens[..progress.tokens.len().min(pending.left)];
        if let Some(id) = tokens.iter().find(|&&id| id as usize >= text.embedding_rows) {
            return Err(permanent!(
                "the engine returned the token id {id}, and the model has only {} ids; check that it \
                 runs the model that `source` names",
                text.embedding_rows
            ));
        }
        pending.left -= tokens.len();
        let (key, ended) = match pending.need {
            Need::Thinking { .. } => (self.trace, self.think(tokens, format, open, counters)),
            Need::Answer { key, cut } => {
                counters.update(|counts| counts.answer_tokens += tokens.len() as u64);
                let lead = format.lead(cut, open.records.trace(self.trace), text)?;
                let reply = Reply { key, lead, ending: pending.ending, format, text };
                let ended = reply.extend(tokens, open)?;
                if ended || pending.left == 0 {
                    let ids = open.records.partial_answer(key).to_vec();
                    let said = reply.text(&ids)?;
                    open.records.add_answer(self.answer(key, cut, pending.context, ids, said));
                    counters.update(|counts| {
                        counts.answers += 1;
                        counts.cap_hits += u64::from(cut.hit_cap());
                    });
                }
                (key, ended)
            }
        };
        let over = ended || pending.left == 0;
        ensure!(
            over || !progress.finished,
            "the engine stopped {} tokens short for no reason",
            pending.left
        );
        Ok(over && self.under_way.remove(&key))
    }

    /// Adds tokens to the trace, and says whether one of them ended its thinking.
    fn think(
        &self,
        tokens: &[Token],
        format: &ThinkingFormat,
        open: &mut OpenItem,
        counters: &Counters,
    ) -> bool {
        let before = open.records.trace(self.trace).len();
        let end = tokens.iter().find_map(|&id| {
            open.records.extend_trace(self.trace, &[id]);
            format.end(open.records.trace(self.trace))
        });
        let thought = end.map_or(tokens.len(), |(_, thinking)| thinking.saturating_sub(before));
        counters.update(|counts| counts.thinking_tokens += thought as u64);
        end.is_some()
    }

    fn answer(&self, key: Key, cut: Cut, context: Key, ids: Vec<Token>, text: String) -> Answer {
        let (trace, sample) = (self.trace, self.sample);
        let (thinking_tokens, hit_cap) = (cut.thinking_tokens, cut.hit_cap());
        Answer { key, trace, sample, thinking_tokens, hit_cap, context, ids, text }
    }
}

/// Grades a stored answer, unless today's graders already have, or its grader is a slow one.
fn grade(pair: &PairRecords, open: &mut OpenItem, key: Key) {
    let answer = open.records.answer(key);
    let ungraded = answer.filter(|a| pair.stored_grade(pair.grader_version, open, a).is_none());
    if let Some(grade) = ungraded.and_then(|answer| pair.grade(open, answer)) {
        open.records.add_grade(grade);
    }
}
