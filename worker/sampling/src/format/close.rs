//! Finding a close of several tokens at the end of a trace.

use thinkcap_engine::Token;
use thinkcap_store::Close;

use crate::ModelText;

/// The close as this model's tokenizer writes it.
pub(super) fn of(close: &str, text: &ModelText) -> anyhow::Result<Close> {
    let ids = text.encode(close)?;
    match (&ids[..], &text.encode(close.trim())?[..]) {
        (&[id], _) => return Ok(Close::Token(id)),
        (_, &[id]) if text.is_added(id) => return Ok(Close::Token(id)),
        _ => {}
    }
    let mut spelling: String = ids.iter().filter_map(|&id| text.spelling(id)).collect();
    // Some tokenizers put a space before any text.
    if !close.starts_with(' ') && spelling.starts_with(['▁', 'Ġ']) {
        spelling.remove(0);
    }
    let overlaps = |piece: &str| {
        tails(piece).any(|tail| spelling.starts_with(tail) || tail.starts_with(&spelling))
            || tails(&spelling).any(|rest| rest.starts_with(piece) || piece.starts_with(rest))
    };
    let mut pieces: Vec<_> =
        text.vocabulary().filter(|(_, piece)| !piece.is_empty() && overlaps(piece)).collect();
    pieces.sort();
    Ok(Close::Text { text: close.to_owned(), spelling, pieces })
}

/// The text from each of its characters on.
fn tails(text: &str) -> impl Iterator<Item = &str> {
    text.char_indices().map(|(at, _)| &text[at..])
}

/// The spelling of the trace from each of its last tokens on, shortest first, as far back as a close
/// that reaches the last token could have begun.
fn endings<'a>(
    close: &'a Close,
    length: usize,
    trace: &'a [Token],
) -> impl Iterator<Item = (usize, String)> + 'a {
    let pieces = trace
        .iter()
        .enumerate()
        .rev()
        .take(length)
        .map_while(|(at, &id)| Some((at, close.piece(id)?)));
    pieces.scan(String::new(), |ending, (at, piece)| {
        ending.insert_str(0, piece);
        Some((at, ending.clone()))
    })
}

/// The token in which a close began that the trace has completed. A trace stops at its first close.
pub(super) fn completed(close: &Close, trace: &[Token]) -> Option<usize> {
    let Close::Text { spelling, .. } = close else { return None };
    endings(close, spelling.len(), trace)
        .find(|(_, ending)| ending.contains(spelling))
        .map(|(at, _)| at)
}

/// The earliest token in which a close began that more tokens could complete.
pub(super) fn begun(close: &Close, trace: &[Token]) -> Option<usize> {
    let Close::Text { spelling, .. } = close else { return None };
    let begins_in_first = |(at, ending): &(usize, String)| {
        let first = close.piece(trace[*at]).map_or(0, |piece| piece.chars().count());
        tails(ending).take(first).any(|tail| spelling.starts_with(tail))
    };
    endings(close, spelling.len(), trace).filter(begins_in_first).map(|(at, _)| at).last()
}
