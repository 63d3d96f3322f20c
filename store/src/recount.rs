//! What a budget allows of a stored trace. This is the check on the cap, so it shares no logic with
//! the code that enforces it.

use crate::records::{Answer, Key};
use crate::{Close, Markers, Token};

/// The thinking that a budget allows, counted from the stored ids.
pub(crate) struct Recount<'a> {
    pub thinking_tokens: u32,
    pub hit_cap: bool,
    /// The turn ended inside Native thinking.
    pub unclosed: bool,
    /// How many of the trace's tokens it takes to tell. That is more than the budget where a close
    /// of several tokens may have begun within it.
    pub read: usize,
    /// What must stand between the prompt and the answer: sampled ids, and then inserted ones.
    context: [&'a [Token]; 2],
}

impl<'a> Recount<'a> {
    /// `None` if the trace is too short to tell.
    pub fn of(budget: u32, trace: &'a [Token], markers: &'a Markers) -> Option<Self> {
        let (budget, forced) = (budget as usize, &markers.forced[..]);
        let ended = |thinking: usize, read: usize, unclosed: bool| {
            let context = if markers.close.is_some() {
                [&trace[..read], &[]]
            } else {
                [&trace[..thinking], forced]
            };
            Self { thinking_tokens: thinking as u32, hit_cap: false, unclosed, read, context }
        };
        // Each close that has begun within the budget: its first token, and the text still to come.
        let mut begun: Vec<(usize, &str)> = Vec::new();
        let mut at = 0;
        while at < budget || !begun.is_empty() {
            let id = *trace.get(at)?;
            match &markers.close {
                Some(Close::Token(close)) if *close == id => return Some(ended(at, at + 1, false)),
                close if at < budget && markers.turn_ends.contains(&id) => {
                    return Some(ended(at, at + 1, close.is_some()));
                }
                Some(close @ Close::Text { spelling, .. }) if let Some(piece) = close.piece(id) => {
                    let tails = piece
                        .char_indices()
                        .filter(|_| at < budget)
                        .map(|(from, _)| (at, &**spelling, &piece[from..]));
                    let continued = std::mem::take(&mut begun)
                        .into_iter()
                        .map(|(first, rest)| (first, rest, piece));
                    for (first, rest, piece) in continued.chain(tails) {
                        if piece.starts_with(rest) {
                            return Some(ended(first, at + 1, false));
                        }
                        begun.extend(rest.strip_prefix(piece).map(|rest| (first, rest)));
                    }
                }
                _ => begun.clear(),
            }
            at += 1;
        }
        let context = [&trace[..budget], forced];
        Some(Self {
            thinking_tokens: budget as u32,
            hit_cap: true,
            unclosed: false,
            read: at,
            context,
        })
    }

    /// Whether the answer followed exactly this thinking.
    pub fn matches(&self, answer: &Answer) -> bool {
        (answer.thinking_tokens, answer.hit_cap) == (self.thinking_tokens, self.hit_cap)
            && answer.context == Key::of_ids(&self.context.concat())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_recount_refuses_every_answer_that_did_not_follow_the_allowed_thinking() {
        let markers = Markers {
            close: Some(Close::Token(9)),
            turn_ends: vec![8],
            forced: vec![9, 7],
            lead: String::new(),
        };
        let answer = |thinking_tokens, hit_cap, context: &[u32]| Answer {
            key: Key(0),
            trace: Key(0),
            sample: 0,
            thinking_tokens,
            hit_cap,
            context: Key::of_ids(context),
            ids: Vec::new(),
            text: String::new(),
        };
        let exact = |budget, trace: &[u32], answer| {
            Recount::of(budget, trace, &markers).is_some_and(|allowed| allowed.matches(&answer))
        };
        assert!(exact(2, &[1, 2, 3], answer(2, true, &[1, 2, 9, 7])));
        assert!(exact(3, &[1, 2, 9], answer(2, false, &[1, 2, 9])));
        assert!(
            !exact(2, &[1, 2, 3], answer(2, true, &[1, 2, 3, 9, 7])),
            "it saw a token too many"
        );
        assert!(!exact(2, &[1, 2, 3], answer(2, true, &[1, 2])), "the close was not forced");
        assert!(!exact(2, &[1, 2, 9], answer(2, false, &[1, 2, 9])), "the marker is past the cap");
        assert!(
            !exact(3, &[1, 9, 3], answer(3, true, &[1, 9, 3, 9, 7])),
            "it thought on past a marker"
        );
        assert!(!exact(3, &[1, 2], answer(2, true, &[1, 2, 9, 7])), "it was cut early");
    }
}
