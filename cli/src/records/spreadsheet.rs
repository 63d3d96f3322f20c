//! Text in CSV that a spreadsheet must not run.

use std::borrow::Cow;

/// A spreadsheet takes text that starts with one of these for a formula, unless an apostrophe comes
/// first.
const GUARDED: [char; 7] = ['=', '+', '-', '@', '\t', '\r', '\''];

/// The text with an apostrophe before it, if it needs one. A negative number does not.
pub fn guarded(text: &str) -> Cow<'_, str> {
    let is_number = || text.strip_prefix('-').is_some_and(is_decimal);
    if text.starts_with(GUARDED) && !is_number() { format!("'{text}").into() } else { text.into() }
}

fn is_decimal(text: &str) -> bool {
    text.splitn(2, '.').all(|part| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit()))
}

/// The text as it was before [`guarded`].
pub fn unguarded(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| rest.starts_with(GUARDED)).unwrap_or(text)
}
