//! llama.cpp streams no event for a token that ends inside a character, as many of mathematics do.
//! The event of the token that completes the character has the text of them all, but only its own id.

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;
use thinkcap_engine::Token;

use crate::http::Http;

#[derive(Deserialize)]
struct Pieces {
    tokens: Vec<Piece>,
}

#[derive(Deserialize)]
struct Piece {
    id: Token,
    piece: Bytes,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Bytes {
    Text(String),
    Raw(Vec<u8>),
}

/// The `count` tokens that spell `text` and end in those that were `sent`, if they can be told.
pub async fn recover(
    http: &Http,
    text: &str,
    sent: &[Token],
    count: usize,
) -> Result<Option<Vec<Token>>> {
    // The server writes this character for bytes that are no text.
    if sent.is_empty() || text.is_empty() || text.contains(char::REPLACEMENT_CHARACTER) {
        return Ok(None);
    }
    let body = json!({"content": text, "add_special": false, "with_pieces": true});
    let pieces: Pieces = http.post("tokenize", &body).await?;
    Ok(spelling(&pieces.tokens, text, count).filter(|tokens| tokens.ends_with(sent)))
}

/// The last `count` tokens, if they spell the text and each but the last ends inside a character.
/// Before them some tokenizers put a space.
fn spelling(pieces: &[Piece], text: &str, count: usize) -> Option<Vec<Token>> {
    let (pieces, mut end) = (&pieces[pieces.len().checked_sub(count)?..], 0);
    for (index, Piece { piece, .. }) in pieces.iter().enumerate() {
        let bytes = match piece {
            Bytes::Text(text) => text.as_bytes(),
            Bytes::Raw(bytes) => bytes,
        };
        let spells = text.as_bytes()[end..].starts_with(bytes);
        end += bytes.len();
        let in_place =
            if index + 1 == count { end == text.len() } else { !text.is_char_boundary(end) };
        if !(spells && in_place) {
            return None;
        }
    }
    Some(pieces.iter().map(|piece| piece.id).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_tokens_that_can_have_been_left_out_are_taken() {
        let pieces = json!([
            {"id": 1, "piece": " "}, {"id": 2, "piece": [0xe2, 0x88]}, {"id": 3, "piece": [0x9a]},
        ]);
        let pieces: Vec<Piece> = serde_json::from_value(pieces).unwrap();
        assert_eq!(spelling(&pieces, "√", 2), Some(vec![2, 3]));
        // The space would have had an event of its own, or else was part of another token.
        assert_eq!([2, 3, 4].map(|count| spelling(&pieces, " √", count)), [None, None, None]);
    }
}
