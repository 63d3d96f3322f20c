//! Guesses a text's next token, and the chance that the guess is right.
//!
//! The candidates are the tokens that followed the text's last few tokens before: in the same
//! trace, in its item's other samples, or anywhere. A softmax over learnt weights says how far each
//! count is to be trusted, so the chances suit whatever model is running.

use std::ops::Range;

use anyhow::Result;
use thinkcap_engine::{Request, Token};

use super::counts::Counts;
use crate::cpu::Buffer;
use crate::random::nth;

/// Whose tokens are counted together.
#[derive(Clone, Copy)]
enum Scope {
    Trace,
    Item,
    All,
}

/// Runs of contexts that grow longer. A range counts back from the text's end, so `1..4` skips the
/// last token, which is often a number that has changed.
const CONTEXTS: [(Scope, &[Range<usize>]); 5] = [
    (Scope::Trace, &[0..1, 0..2, 0..3, 0..5, 0..8, 0..LONGEST_CONTEXT]),
    (Scope::Trace, &[Range { start: 1, end: 4 }]),
    (Scope::Item, &[0..2, 0..4, 0..7, 0..12]),
    (Scope::All, &[0..1, 0..2, 0..3, 0..5]),
    (Scope::All, &[Range { start: 1, end: 3 }]),
];
const CONTEXT_COUNT: usize = 16;
pub const LONGEST_CONTEXT: usize = 16;
/// Of a run's new contexts only the shortest are stored, because most never come again.
const NEW_CONTEXTS: usize = 2;

/// Counts fall into this many levels.
const LEVELS: usize = 8;
/// A weight for each context, whether the token came last, its count, and the others' count.
const COUNT_WEIGHTS: usize = CONTEXT_COUNT * 2 * LEVELS * LEVELS;
const HASHED_WEIGHTS: usize = 1 << 20;
const HASHED_RATE: f32 = 0.03;

/// Names a text's trace and its item.
#[derive(Clone, Copy)]
pub struct Source([u64; 3]);

impl Source {
    pub fn of(request: &Request) -> Self {
        let prompt = request.context.iter().take(request.prompt_length);
        let item = prompt.fold(1, |hash, &token| nth(hash, token.into()));
        Self([nth(request.stream, 0), item, 0])
    }
}

#[derive(Clone, Copy, Default)]
struct Candidate {
    /// `None` stands for every token that is not a candidate.
    token: Option<Token>,
    /// A bit for each context that it has followed.
    contexts: u64,
    /// Its score, until the softmax.
    chance: f32,
}

pub struct Predictor {
    counts: Counts,
    weights: Buffer<f32>,
    learnt: u64,
    /// Of the last text that was weighed: the hashes of its contexts, its candidates, and which
    /// weights each candidate's score adds up.
    hashes: [u64; CONTEXT_COUNT],
    candidates: Vec<Candidate>,
    terms: Vec<(usize, usize)>,
}

impl Predictor {
    /// The most memory that one takes.
    pub const BYTES: usize = Counts::BYTES + (COUNT_WEIGHTS + HASHED_WEIGHTS) * size_of::<f32>();

    pub fn new(context_length: usize) -> Result<Self> {
        let mut weights = Buffer::new(COUNT_WEIGHTS + HASHED_WEIGHTS)?;
        // Before any learning, a token is trusted for its share of a context and for its count.
        for (index, weight) in weights[..COUNT_WEIGHTS].iter_mut().enumerate() {
            *weight = match (index / LEVELS % LEVELS, index % LEVELS) {
                (0, 0) => 0.2,
                (own, others) => (0.4 + 0.06 * own as f32) * own as f32 / (own + others) as f32,
            };
        }
        Ok(Self {
            counts: Counts::new(context_length)?,
            weights,
            learnt: 0,
            hashes: [0; _],
            candidates: Vec::new(),
            terms: Vec::new(),
        })
    }

    /// The likeliest token to follow `text`, and its chance.
    pub fn guess(&mut self, source: Source, text: &[Token]) -> Option<(Token, f32)> {
        self.weigh(source, text);
        let tokens = self.candidates.iter().filter_map(|one| Some((one.token?, one.chance)));
        tokens.max_by(|left, right| left.1.total_cmp(&right.1))
    }

    /// Takes note that `token` followed `text`.
    pub fn learn(&mut self, source: Source, text: &[Token], token: Token) {
        self.weigh(source, text);
        let right = self.candidates.iter().position(|one| one.token == Some(token)).unwrap_or(0);
        // Every token trains the counts' weights, so they can settle.
        self.learnt += 1;
        let count_rate = 0.003 + 40.0 / (2000 + self.learnt) as f32;
        let weights = &mut self.weights[..];
        for &(candidate, weight) in &self.terms {
            let error = f32::from(candidate == right) - self.candidates[candidate].chance;
            weights[weight] +=
                error * if weight < COUNT_WEIGHTS { count_rate } else { HASHED_RATE };
        }
        let mut hashes = self.hashes.iter();
        for (_, run) in CONTEXTS {
            let mut new = 0;
            for &hash in hashes.by_ref().take(run.len()) {
                if new < NEW_CONTEXTS {
                    new += usize::from(self.counts.add(hash, token));
                }
            }
        }
    }

    fn weigh(&mut self, source: Source, text: &[Token]) {
        // The difference of two of these sums is a hash of the tokens between them.
        let mut sums = [0u64; LONGEST_CONTEXT + 1];
        for back in 0..LONGEST_CONTEXT {
            let token = text.len().checked_sub(back + 1).map_or(u32::MAX, |at| text[at]);
            sums[back + 1] = sums[back].wrapping_add(nth(token.into(), back as u64));
        }
        let contexts = CONTEXTS.iter().flat_map(|&(scope, run)| {
            let scope = source.0[scope as usize];
            run.iter().map(move |back| nth(scope, sums[back.end].wrapping_sub(sums[back.start])))
        });
        self.hashes.iter_mut().zip(contexts).for_each(|(hash, context)| *hash = context);

        let Self { candidates, terms, .. } = self;
        candidates.clear();
        candidates.push(Candidate::default());
        terms.clear();
        // All are read before any is used, so that their cache misses overlap.
        for (context, seen) in self.hashes.map(|hash| self.counts.get(hash)).iter().enumerate() {
            let weight = |latest: bool, count: u32| {
                let row = (context * 2 + usize::from(latest)) * LEVELS + level(count);
                row * LEVELS + level(seen.total().saturating_sub(count))
            };
            terms.push((0, weight(false, 0)));
            candidates[0].contexts |= u64::from(seen.total() > 0) << context;
            for (age, (token, count)) in seen.tokens().enumerate() {
                let known = candidates.iter().position(|one| one.token == Some(token));
                let index = known.unwrap_or_else(|| {
                    candidates.push(Candidate { token: Some(token), ..Candidate::default() });
                    candidates.len() - 1
                });
                candidates[index].contexts |= 1 << context;
                terms.push((index, weight(age == 0, count)));
            }
        }
        for (index, one) in candidates.iter().enumerate() {
            // The token after this last token, the token in this trace, and which contexts agree.
            let token = one.token.unwrap_or(u32::MAX).into();
            let agreement = if index == 0 { 0 } else { one.contexts };
            let keys =
                [(sums[1], token), (source.0[0], token), (candidates[0].contexts, agreement)];
            let hashed = keys.map(|(seed, key)| nth(seed, key) as usize % HASHED_WEIGHTS);
            terms.extend(hashed.map(|weight| (index, COUNT_WEIGHTS + weight)));
        }
        let weights = &self.weights[..];
        terms.iter().for_each(|&(index, weight)| candidates[index].chance += weights[weight]);
        softmax(candidates);
    }
}

fn softmax(candidates: &mut [Candidate]) {
    let top = candidates.iter().map(|one| one.chance).fold(f32::MIN, f32::max);
    candidates.iter_mut().for_each(|one| one.chance = (one.chance - top).exp());
    let total: f32 = candidates.iter().map(|one| one.chance).sum();
    candidates.iter_mut().for_each(|one| one.chance /= total);
}

fn level(count: u32) -> usize {
    [1, 2, 3, 4, 7, 15, 41].iter().filter(|&&least| count >= least).count()
}
