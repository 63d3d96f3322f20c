//! Where an answer ends when inserted text has led into it.

use crate::{box_closes, code, judge, text};

/// What a forced close leaves open, and so what ends the answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Box,
    /// A box whose answer may be a brace itself, as in `\boxed{] }}`.
    BoxOfText,
    CodeBlock,
    Paragraph,
}

impl Ending {
    /// `None` if the lead leaves nothing open. The answer then runs to the end of the turn.
    pub fn of(lead: &str, is_text: bool) -> Option<Self> {
        if lead.contains("```") && !code::block_closes(lead) {
            Some(Self::CodeBlock)
        } else if lead.contains(r"\boxed{") && !box_closes(lead) {
            Some(if is_text { Self::BoxOfText } else { Self::Box })
        } else {
            lead.ends_with(judge::LEAD).then_some(Self::Paragraph)
        }
    }

    /// Whether an answer can end with a token of this text. It spares most tokens the full test.
    pub fn may_follow(self, token: &str) -> bool {
        match self {
            Self::Box => token.contains('}'),
            Self::BoxOfText => true,
            Self::CodeBlock => token.contains('`'),
            Self::Paragraph => token.contains('\n'),
        }
    }

    /// Whether an answer, with its lead, is complete.
    pub fn is_reached(self, answer: &str) -> bool {
        match self {
            Self::Box => box_closes(answer),
            Self::BoxOfText => box_closes(answer) && !text::box_may_go_on(answer),
            Self::CodeBlock => code::block_closes(answer),
            Self::Paragraph => answer
                .split_once(judge::LEAD)
                .is_some_and(|(_, said)| said.trim_start().contains("\n\n")),
        }
    }
}
