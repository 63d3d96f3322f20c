//! What the three protocols have in common.

use anyhow::Result;
use futures::future::BoxFuture;
use serde::Deserialize;
use thinkcap_engine::Token;

use crate::call::Call;

pub trait Protocol: Send + Sync {
    /// The server's ids for a text, with no special tokens added.
    fn tokenize<'a>(&'a self, text: &'a str) -> BoxFuture<'a, Result<Vec<Token>>>;

    /// Opens one stream for what is left of the request, and passes its tokens to the call.
    fn complete<'a>(&'a self, call: &'a mut Call) -> BoxFuture<'a, Result<End>>;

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

/// Why a stream ended. It matters only if the request has not ended too.
#[derive(Clone, Copy, PartialEq)]
pub enum End {
    /// For a reason that ends nothing of ours, such as an end token that only the server knows.
    /// The request goes on in another stream.
    Early,
    /// At the limit or at one of our stop tokens, by the server's account.
    Asked,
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
