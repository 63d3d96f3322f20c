//! What a budget allows of a stored trace. This is the check on the cap, so it shares no logic with
//! the code that enforces it.

use crate::records::{Answer, Key};
use crate::{Markers, Token};

/// The thinking that a budget allows, counted from the stored ids.
pub(crate) struct Recount<'a> {
    pub thinking_tokens: u32,
    pub hit_cap: bool,
    /// What must stand between the prompt and the answer: sampled ids, and then inserted ones.
    context: [&'a [Token]; 2],
}

impl<'a> Recount<'a> {
    /// `None` if the trace has neither ended nor reached the budget.
    pub fn of(budget: u32, trace: &'a [Token], markers: &'a Markers) -> Option<Self> {
        let is_end = |id: &Token| markers.close == Some(*id) || markers.turn_ends.contains(id);
        let end = trace.iter().take(budget as usize).position(is_end);
        let context = match end {
            Some(at) if markers.close.is_some() => [&trace[..=at], &[]],
            Some(at) => [&trace[..at], &markers.forced],
            None => [trace.get(..budget as usize)?, &markers.forced],
        };
        Some(Self {
            thinking_tokens: end.map_or(budget, |at| at as u32),
            hit_cap: end.is_none(),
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
        let markers =
            Markers { close: Some(9), turn_ends: vec![8], forced: vec![9, 7], lead: String::new() };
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
