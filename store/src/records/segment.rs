//! The bytes of one stored object: JSON lines, each with a checksum that also covers all before it.

use serde::{Deserialize, Serialize};

use super::{Key, Record};

const FORMAT: u32 = 1;
const BEFORE_SUM: &[u8] = br#"{"sum":""#;
const BEFORE_BODY: &[u8] = br#"","record":"#;
const AFTER_BODY: &[u8] = b"}\n";
const SUM_DIGITS: usize = 32;

/// A segment's first line.
#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
    by: String,
    records: usize,
    #[serde(default, rename = "acceptedDraftTokens", skip_serializing_if = "is_zero")]
    accepted: u64,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

/// The records of one object, and the checksum that the next object starts from.
pub struct Segment {
    /// The campaign and pair that paid for them.
    pub by: String,
    /// The draft tokens that its writer's engine had accepted since the save before.
    pub accepted: u64,
    pub records: Vec<Record>,
    pub sum: Key,
}

/// Adds a line to the chain.
fn frame(sum: &mut Key, body: &[u8]) -> Vec<u8> {
    *sum = Key::of(&[&sum.bytes(), body]);
    [BEFORE_SUM, &sum.digits(), BEFORE_BODY, body, AFTER_BODY].concat()
}

pub fn encode(
    mut sum: Key,
    by: &str,
    accepted: u64,
    records: &[Record],
) -> serde_json::Result<(Vec<u8>, Key)> {
    let header = Header { format: FORMAT, by: by.to_owned(), records: records.len(), accepted };
    let mut bytes = frame(&mut sum, &serde_json::to_vec(&header)?);
    for record in records {
        bytes.extend(frame(&mut sum, &serde_json::to_vec(record)?));
    }
    Ok((bytes, sum))
}

/// The error names the line at fault, and what it holds if that can still be read.
pub fn decode(mut sum: Key, bytes: &[u8]) -> Result<Segment, String> {
    let mut bodies = bytes.split_inclusive(|&byte| byte == b'\n').zip(1..).map(|(line, number)| {
        let start = BEFORE_SUM.len() + SUM_DIGITS + BEFORE_BODY.len();
        let body = line.get(start..line.len().saturating_sub(AFTER_BODY.len())).unwrap_or_default();
        if frame(&mut sum, body) == line {
            Ok(body)
        } else {
            Err(format!("line {number}{} does not match its checksum", describe(body)))
        }
    });
    let unreadable =
        |error| format!("it cannot be read ({error}); a newer thinkcap may have written it");
    let header = bodies.next().ok_or("it is empty")??;
    let header: Header = serde_json::from_slice(header).map_err(unreadable)?;
    if header.format != FORMAT {
        return Err(format!("it has format {}, which needs a newer thinkcap", header.format));
    }
    let records: Vec<Record> = bodies
        .map(|body| serde_json::from_slice(body?).map_err(unreadable))
        .collect::<Result<_, _>>()?;
    if records.len() != header.records {
        return Err(format!("it has {} of its {} records", records.len(), header.records));
    }
    Ok(Segment { by: header.by, accepted: header.accepted, records, sum })
}

fn describe(body: &[u8]) -> String {
    match serde_json::from_slice(body) {
        Ok(Record::Answer(answer)) => format!(
            ", the answer of sample {} after {} thinking tokens,",
            answer.sample, answer.thinking_tokens
        ),
        Ok(Record::Stretch { offset, .. }) => format!(", thinking from token {offset} on,"),
        Ok(Record::Grade(_)) => ", a grade,".into(),
        Ok(Record::PartialAnswer { .. }) => ", an unfinished answer,".into(),
        Err(_) => String::new(),
    }
}
