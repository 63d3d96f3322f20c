//! Cuts JSON text into its rows, so that an array streams just as lines do.

use std::io::{self, BufRead};

use super::{ROW_BYTES, Text, invalid};

pub(super) struct Frames {
    text: Text,
    line: u64,
    in_array: bool,
    /// The rows are an array inside an object, and what follows that array is not read.
    is_member: bool,
}

impl Frames {
    pub fn new(text: Text) -> Self {
        Self { text, line: 1, in_array: false, is_member: false }
    }

    /// The first object's text. If it has an array under this key, its text is closed there, and
    /// that array's objects are the rows from now on.
    pub fn enter(&mut self, key: &str) -> io::Result<Vec<u8>> {
        let (mut head, mut nesting, key) = (Vec::new(), Nesting::default(), format!("\"{key}\""));
        if !self.seek_object()? {
            return Ok(head);
        }
        for byte in io::Read::bytes(&mut self.text).take(ROW_BYTES) {
            let byte = byte?;
            let opens_rows = (byte, nesting.depth, nesting.in_string) == (b'[', 1, false)
                && (head.trim_ascii_end().strip_suffix(b":"))
                    .is_some_and(|before| before.trim_ascii_end().ends_with(key.as_bytes()));
            head.push(byte);
            if opens_rows {
                head.extend(b"]}");
                (self.in_array, self.is_member) = (true, true);
            }
            if opens_rows || nesting.ends_with(byte) {
                break;
            }
        }
        self.line += nesting.lines;
        Ok(head)
    }

    /// Whether nothing but space is left, outside any array.
    pub fn is_done(&mut self) -> io::Result<bool> {
        Ok(!self.in_array && !self.seek_object()?)
    }

    /// Puts the next object's text in `frame`, and gives the line on which it starts.
    pub fn next(&mut self, frame: &mut Vec<u8>) -> io::Result<Option<u64>> {
        if !self.seek_object()? {
            return Ok(None);
        }
        let (line, mut nesting) = (self.line, Nesting::default());
        frame.clear();
        loop {
            let bytes = self.text.fill_buf()?;
            let end = bytes.iter().position(|&byte| nesting.ends_with(byte));
            let used = end.map_or(bytes.len(), |end| end + 1);
            frame.extend_from_slice(&bytes[..used]);
            self.text.consume(used);
            if frame.len() > ROW_BYTES {
                let remedy = "close its braces, or write one object a line";
                return Err(invalid(format!("line {line}: the object is over 64 MiB; {remedy}")));
            }
            if end.is_some() || used == 0 {
                self.line += nesting.lines;
                return Ok(Some(line));
            }
        }
    }

    fn seek_object(&mut self) -> io::Result<bool> {
        loop {
            match (self.text.fill_buf()?.first(), self.in_array) {
                (Some(b'{'), _) => return Ok(true),
                (None, false) => return Ok(false),
                (None, true) => {
                    return Err(invalid("it ends before its closing ]; is it cut off?"));
                }
                (Some(b']'), true) if self.is_member => return Ok(false),
                (Some(b'\n'), _) => self.line += 1,
                (Some(b' ' | b'\t' | b'\r' | b','), _) => {}
                (Some(b'['), false) | (Some(b']'), true) => self.in_array = !self.in_array,
                (Some(_), _) => {
                    let mut found = String::new();
                    // Only to show the user, so text that cannot be read stays out.
                    let _ = io::Read::take(&mut self.text, 200).read_line(&mut found);
                    return Err(invalid(format!(
                        "line {}: {} is not a JSON object; give one {{…}} a line, or an array of \
                         them, with no comments or code fences",
                        self.line,
                        super::excerpt(found.trim_end())
                    )));
                }
            }
            self.text.consume(1);
        }
    }
}

#[derive(Default)]
struct Nesting {
    depth: u32,
    in_string: bool,
    escaped: bool,
    lines: u64,
}

impl Nesting {
    /// A line break inside a string also ends the frame, which the parser then refuses.
    #[inline]
    fn ends_with(&mut self, byte: u8) -> bool {
        match (self.in_string, byte) {
            (_, b'\n') => {
                self.lines += 1;
                return self.in_string;
            }
            _ if self.escaped => self.escaped = false,
            (true, b'\\') => self.escaped = true,
            (_, b'"') => self.in_string = !self.in_string,
            (false, b'{') => self.depth += 1,
            (false, b'}') => self.depth -= 1,
            _ => {}
        }
        self.depth == 0
    }
}

/// Python writes `NaN` for a missing number, and `Infinity`, which JSON lacks. Makes the first a null,
/// and the second a number that is read as infinite.
pub(super) fn without_nan(frame: &[u8]) -> Vec<u8> {
    let (mut mended, mut nesting) = (Vec::with_capacity(frame.len()), Nesting::default());
    for &byte in frame {
        nesting.ends_with(byte);
        mended.push(byte);
        if !nesting.in_string && mended.ends_with(b"NaN") {
            mended.splice(mended.len() - 3.., *b"null");
        } else if !nesting.in_string && mended.ends_with(b"Infinity") {
            mended.splice(mended.len() - 8.., *b"1e999");
        }
    }
    mended
}
