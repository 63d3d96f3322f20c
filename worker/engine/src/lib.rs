//! What the runner asks of an engine. An engine speaks token ids and knows nothing of budgets.
//!
//! Requests carry their whole context. An engine is expected to notice shared prefixes by itself:
//! the runner submits a prompt's samples together, and it submits a trace's forced answer and its
//! continuation right after the step that ended the stretch before them.

use std::sync::Arc;

/// A token id of the model's own tokenizer.
pub type Token = u32;

/// Names a request until it finishes or is cancelled. The caller chooses it and never reuses it.
pub type RequestId = u64;

/// How the next token is drawn: temperature first, then top-k, then top-p of what is left.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sampling {
    /// Zero takes the likeliest token.
    pub temperature: f64,
    /// One keeps every token.
    pub top_p: f64,
    /// Zero keeps every token.
    pub top_k: u32,
}

/// One run of tokens to sample.
#[derive(Clone, Debug)]
pub struct Request {
    pub id: RequestId,
    /// Everything before the first new token. Never empty.
    pub context: Vec<Token>,
    /// How much of the context is the prompt. Requests with one prompt tend to write alike.
    pub prompt_length: usize,
    /// At least one.
    pub max_new: u32,
    /// Sampling any of these ends the request, and that token is returned.
    pub stop: Arc<[Token]>,
    pub sampling: Sampling,
    /// Names a random stream. What is drawn for a token depends only on the stream and on that
    /// token's position in the whole sequence, so a run that is cut and continued equals an
    /// unbroken one, whatever shares its batch.
    pub stream: u64,
    /// The caller expects to cancel after a few tokens.
    pub brief: bool,
}

impl Request {
    /// The length to keep room for: half as much again and at least 1,024 tokens more, or a few
    /// more if it is brief.
    pub fn likely_length(&self) -> usize {
        let length = self.context.len();
        let growth = if self.brief { 64 } else { (length / 2).max(1024) };
        length + growth.min(self.max_new as usize)
    }
}

/// Tokens that a request has gained since it was last reported.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Progress {
    pub id: RequestId,
    pub tokens: Vec<Token>,
    /// The last token is a stop token, or `max_new` tokens have been returned. Ending for any
    /// other reason is an error of [`Engine::step`].
    pub finished: bool,
}

/// Samples many requests at once. It is driven from one thread, which may block.
pub trait Engine {
    /// The longest sequence that it can hold, new tokens included.
    fn context_length(&self) -> usize;

    /// Whether it could start on new work now. True whenever it is idle. The caller begins a new
    /// trace only while this holds, but always submits the next request of a trace that has begun.
    fn has_room(&self) -> bool;

    /// Queues a request. What does not fit yet waits its turn.
    fn submit(&mut self, request: Request);

    /// Drops a request, which is then never reported again. An unknown id is ignored.
    fn cancel(&mut self, id: RequestId);

    /// Does some work and returns what came of it, which may be nothing. Returns within about a
    /// second, so that the caller can save its work and answer signals.
    fn step(&mut self) -> anyhow::Result<Vec<Progress>>;

    /// How many of the tokens so far were drafted, and so took no step of their own.
    fn accepted_draft_tokens(&self) -> u64 {
        0
    }

    /// Fails if the model is no longer the one that it started with. It is asked before tokens are saved.
    fn confirm(&mut self) -> anyhow::Result<()> {
        Ok(())
    }

    /// Starts nothing more, and returns the tokens that are paid for but not yet reported.
    fn drain(&mut self) -> anyhow::Result<Vec<Progress>> {
        Ok(Vec::new())
    }
}
