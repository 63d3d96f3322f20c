//! Where a budget cuts a trace. This is the one place that enforces the cap.

use thinkcap_engine::Token;

use crate::ThinkingFormat;

/// How a trace stands at one budget.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cut {
    pub thinking_tokens: u32,
    pub end: End,
}

/// What ended the thinking.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// The budget's number of tokens was sampled with no end among them.
    Cap,
    /// The model wrote its closing marker, and goes on to its answer.
    Close,
    /// A Prompted model ended its turn, and is asked for its answer.
    Turn,
    /// A Native model ended its turn while thinking. Thinking is never graded, so it has no answer.
    Unclosed,
}

impl Cut {
    /// `None` while the trace is still thinking below the budget. Only a trace's last token can end it.
    ///
    /// A close of several tokens counts from its first, so one that begins within the budget is the
    /// model's own. Until the trace shows whether it has begun one, it must go on, a token at a time.
    pub fn at(budget: u32, trace: &[Token], format: &ThinkingFormat) -> Option<Self> {
        let is_within = |tokens: usize| tokens < budget as usize;
        match format.end(trace) {
            Some((end, tokens)) if is_within(tokens) => {
                Some(Self { thinking_tokens: tokens as u32, end })
            }
            None if is_within(format.closing_from(trace).unwrap_or(trace.len())) => None,
            _ => Some(Self { thinking_tokens: budget, end: End::Cap }),
        }
    }

    pub fn hit_cap(self) -> bool {
        self.end == End::Cap
    }

    /// Whether we insert text before the answer.
    pub fn is_forced(self) -> bool {
        matches!(self.end, End::Cap | End::Turn)
    }
}
