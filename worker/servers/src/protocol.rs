//! What the three protocols have in common.

use std::sync::Arc;

use anyhow::{Result, bail};
use futures::future::BoxFuture;
use serde::Deserialize;
use thinkcap_engine::{Request, Sampling, Token};
use thinkcap_error::Permanent;

pub trait Protocol: Send + Sync {
    /// The server's ids for a text, with no special tokens added.
    fn tokenize<'a>(&'a self, text: &'a str) -> BoxFuture<'a, Result<Vec<Token>>>;

    fn complete<'a>(&'a self, chunk: &'a Chunk) -> BoxFuture<'a, Result<Reply>>;

    /// What the server now says that it serves. It is asked once, and `None` is no answer.
    fn served(&self) -> BoxFuture<'_, Option<String>>;
}

/// What a server can hold.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The longest sequence.
    pub context: usize,
    /// The tokens of its KV cache, if it tells.
    pub cache: Option<usize>,
    /// For a server that keeps each sequence in a slot, and shares no prefix between slots.
    pub slots: Option<usize>,
}

/// One call to the server: the next tokens of a request.
#[derive(Clone, Debug)]
pub struct Chunk {
    pub context: Vec<Token>,
    pub max_new: u32,
    pub stop: Arc<[Token]>,
    pub sampling: Sampling,
    pub seed: u32,
}

pub struct Reply {
    pub tokens: Vec<Token>,
    /// The server says that it stopped for the last of these tokens. It may know end tokens that
    /// are not ours, and then the request goes on as if it had not stopped.
    pub ends_in_its_stop: bool,
}

/// How all three answer a request to tokenize.
#[derive(Deserialize)]
pub struct Tokenized {
    pub tokens: Vec<Token>,
}

/// The server's sequences share a cache that they have outgrown, and it dropped this one.
#[derive(Debug, thiserror::Error)]
#[error("the server ran out of KV cache: give it a larger context, or fewer other users")]
pub struct CacheFull;

impl Chunk {
    /// The next `max_new` tokens of a request.
    pub fn of(request: &Request, max_new: u32) -> Self {
        Self {
            context: request.context.clone(),
            max_new,
            stop: request.stop.clone(),
            sampling: request.sampling,
            seed: seed(request.stream, request.context.len()),
        }
    }

    /// The reply's tokens up to the first stop token or the limit, whatever the server sent after that.
    pub fn accept(&self, reply: Reply) -> Result<Vec<Token>> {
        let Reply { mut tokens, ends_in_its_stop } = reply;
        tokens.truncate(self.max_new as usize);
        if let Some(stop) = tokens.iter().position(|token| self.stop.contains(token)) {
            tokens.truncate(stop + 1);
        } else if tokens.is_empty() || (tokens.len() < self.max_new as usize && !ends_in_its_stop) {
            bail!(Permanent(format!(
                "the server stopped short, after {} of {} tokens at position {} and with no stop token: \
                 start it with no limit on new tokens and a context that holds the budget",
                tokens.len(),
                self.max_new,
                self.context.len(),
            )));
        }
        Ok(tokens)
    }
}

/// A server starts its generator afresh for each call, so each position of a stream needs a seed of
/// its own. This is SplitMix64's output at that position, cut to the 31 bits that all servers take.
fn seed(stream: u64, position: usize) -> u32 {
    let mut bits = stream.wrapping_add((position as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15));
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    (bits >> 33) as u32
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn neighbouring_streams_and_positions_get_different_seeds_that_fit_31_bits() {
        let seeds: HashSet<u32> =
            (0..40).flat_map(|stream| (1..=40).map(move |at| seed(stream, at))).collect();
        assert_eq!(seeds.len(), 1600);
        assert!(seeds.iter().all(|&seed| seed < 1 << 31));
    }
}
