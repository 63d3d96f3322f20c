//! Takes one request to its end, over as many streams as that needs.

use anyhow::{Result, bail};
use thinkcap_engine::{Request, Token};
use thinkcap_error::Permanent;

use crate::events::Cut;
use crate::http::MOST_FAULTS;
use crate::protocol::{End, Protocol};

/// A request under way.
pub struct Call {
    /// What is left of it: its context grows and its `max_new` shrinks.
    pub request: Request,
    report: Box<dyn Fn(Vec<Token>) + Send + Sync>,
    /// The tokens that end it. They wait for the stream to end, by when the server has freed its slot.
    last: Option<Vec<Token>>,
}

impl Call {
    /// `report` gets all tokens but the last few, which [`Self::run`] returns.
    pub fn new(request: Request, report: impl Fn(Vec<Token>) + Send + Sync + 'static) -> Self {
        Self { request, report: Box::new(report), last: None }
    }

    /// Takes new tokens up to the first stop token or the limit. False if the server has gone on
    /// past them, and so is no longer worth listening to.
    pub fn take(&mut self, tokens: &[Token]) -> bool {
        if self.last.is_some() || tokens.is_empty() {
            return tokens.is_empty();
        }
        let Request { context, max_new, stop, .. } = &mut self.request;
        let within = &tokens[..tokens.len().min(*max_new as usize)];
        let end = within.iter().position(|token| stop.contains(token));
        let kept = &within[..end.map_or(within.len(), |at| at + 1)];
        context.extend(kept);
        *max_new -= kept.len() as u32;
        if end.is_some() || *max_new == 0 {
            self.last = Some(kept.to_vec());
        } else {
            (self.report)(kept.to_vec());
        }
        kept.len() == tokens.len()
    }

    /// A stream that is cut is followed by another from its last token, so none is sampled twice.
    pub async fn run(mut self, protocol: &dyn Protocol) -> Result<Vec<Token>> {
        // Of the streams since the last token: how many broke, and whether one went quiet.
        let (mut broken, mut was_quiet) = (0, false);
        loop {
            let (position, asked) = (self.request.context.len(), self.request.max_new);
            let end = protocol.complete(&mut self).await;
            if let Some(last) = self.last.take() {
                return Ok(last);
            }
            let gained = asked - self.request.max_new;
            if gained > 0 {
                (broken, was_quiet) = (0, false);
            }
            let error = match end {
                Ok(End::Early) if gained > 0 => continue,
                Ok(_) => bail!(Permanent(format!(
                    "the server stopped short, after {gained} of {asked} tokens at position {position} and with \
                     no stop token: start it with no limit on new tokens and a context that holds the budget",
                ))),
                Err(error) => error,
            };
            match error.downcast_ref() {
                Some(Cut::Broken(_)) if broken + 1 < MOST_FAULTS => broken += 1,
                // While other streams go on, this one may only be waiting its turn.
                Some(&Cut::Quiet { all, .. }) if !(all && was_quiet) => was_quiet = true,
                Some(Cut::Quiet { .. }) => {
                    bail!("{error}, twice; if it is only slow, raise THINKCAP_SERVER_QUIET")
                }
                _ => return Err(error),
            }
            tracing::warn!("{error}; asking again from token {}", self.request.context.len());
        }
    }
}

/// A server starts its generator afresh for each call, so each position of a stream needs a seed of
/// its own. This is SplitMix64's output at that position, cut to the 31 bits that all servers take.
pub fn seed(request: &Request) -> u32 {
    seed_at(request.stream, request.context.len())
}

fn seed_at(stream: u64, position: usize) -> u32 {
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
            (0..40).flat_map(|stream| (1..=40).map(move |at| seed_at(stream, at))).collect();
        assert_eq!(seeds.len(), 1600);
        assert!(seeds.iter().all(|&seed| seed < 1 << 31));
    }
}
