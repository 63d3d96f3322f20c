//! How much thinking a response was allowed, in any of the forms that records have.

use std::fmt;

use serde::{Deserialize, Serialize};

/// In JSON it is a number of tokens, or a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Budget {
    Tokens(u32),
    Named(Effort),
}

/// The efforts of hosted models, from the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Effort {
    None,
    Minimal,
    Low,
    Medium,
    High,
    Xhigh,
    Max,
    /// The model thought for as long as it chose to.
    Uncapped,
}

/// Each effort's own name comes before its other spellings.
const NAMES: [(&str, Effort); 14] = [
    ("none", Effort::None),
    ("minimal", Effort::Minimal),
    ("low", Effort::Low),
    ("medium", Effort::Medium),
    ("high", Effort::High),
    ("xhigh", Effort::Xhigh),
    ("max", Effort::Max),
    ("uncapped", Effort::Uncapped),
    ("off", Effort::None),
    ("unlimited", Effort::Uncapped),
    ("default", Effort::Uncapped),
    ("auto", Effort::Uncapped),
    ("dynamic", Effort::Uncapped),
    ("-1", Effort::Uncapped),
];

impl Budget {
    pub const UNCAPPED: Self = Self::Named(Effort::Uncapped);
    /// What a budget may be, for an error message.
    pub const EXPECTED: &str = "a whole number in plain digits, or none, minimal, low, medium, high, xhigh, max or uncapped";

    pub fn parse(text: &str) -> Option<Self> {
        let named = || NAMES.iter().find(|(name, _)| text.eq_ignore_ascii_case(name));
        text.parse().map(Self::Tokens).ok().or_else(|| Some(Self::Named(named()?.1)))
    }

    pub fn tokens(self) -> Option<u32> {
        match self {
            Self::Tokens(tokens) => Some(tokens),
            Self::Named(_) => None,
        }
    }
}

impl Default for Budget {
    fn default() -> Self {
        Self::UNCAPPED
    }
}

impl From<u32> for Budget {
    fn from(tokens: u32) -> Self {
        Self::Tokens(tokens)
    }
}

impl fmt::Display for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tokens(tokens) => tokens.fmt(f),
            Self::Named(effort) => {
                f.write_str(NAMES.iter().find(|(_, named)| named == effort).map_or("", |n| n.0))
            }
        }
    }
}
