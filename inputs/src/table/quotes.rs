//! What the `csv` crate reads without complaint but wrongly.
//!
//! It lets an unclosed quote swallow the rest of the file, drops the quotes of `"so" he said`, and
//! does not see a quote that follows a space. This filter refuses the first two and mends the
//! third. It also blanks the title, and makes every line end `\n` so that lines can be counted.

use std::io::{self, BufRead, Read};

use super::delimited::Layout;
use super::{ROW_BYTES, invalid};

pub(super) struct Quotes<R> {
    text: R,
    scan: Scan,
}

struct Scan {
    layout: Layout,
    state: State,
    after_return: bool,
    line: usize,
    row_line: usize,
    row_bytes: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Title,
    CellStart,
    Plain,
    Quoted,
    Closed,
}

impl<R> Quotes<R> {
    pub fn new(text: R, layout: Layout) -> Self {
        let state = if layout.title_lines > 0 { State::Title } else { State::CellStart };
        let scan = Scan { layout, state, after_return: false, line: 1, row_line: 1, row_bytes: 0 };
        Self { text, scan }
    }
}

impl Scan {
    /// What to pass on for this byte.
    #[inline]
    fn step(&mut self, byte: u8) -> io::Result<Option<u8>> {
        let after_return = std::mem::replace(&mut self.after_return, byte == b'\r');
        self.state = match (self.state, byte) {
            (_, b'\n') if after_return => return Ok(None),
            (_, b'\n' | b'\r') => {
                self.end_line();
                return Ok(Some(b'\n'));
            }
            (State::Title, _) | (State::Closed, b' ') => return Ok(None),
            (State::CellStart, b' ') if self.layout.padded => return Ok(None),
            (State::Quoted, b'"') => State::Closed,
            (State::Quoted, _) | (State::CellStart | State::Closed, b'"') => State::Quoted,
            _ if byte == self.layout.separator => State::CellStart,
            (State::Closed, _) => return Err(self.error("text follows a closing quote")),
            _ => State::Plain,
        };
        Ok(Some(byte))
    }

    fn end_line(&mut self) {
        self.line += 1;
        if self.state != State::Quoted && self.line > self.layout.title_lines {
            (self.state, self.row_line, self.row_bytes) = (State::CellStart, self.line, 0);
        }
    }

    #[cold]
    fn error(&self, what: &str) -> io::Error {
        invalid(format!(
            "line {}: {what}; put quotes around the whole cell, and double each quote inside it",
            self.row_line
        ))
    }
}

impl<R: BufRead> Read for Quotes<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let mut filled = 0;
        while filled == 0 && !out.is_empty() {
            let bytes = self.text.fill_buf()?;
            let bytes = &bytes[..bytes.len().min(out.len())];
            match (bytes, self.scan.state) {
                ([], State::Quoted) => return Err(self.scan.error("a quote is never closed")),
                ([], _) => break,
                _ if self.scan.row_bytes > ROW_BYTES => {
                    return Err(self.scan.error("the row is over 64 MiB, or a quote is open"));
                }
                _ => self.scan.row_bytes += bytes.len(),
            }
            for &byte in bytes {
                if let Some(byte) = self.scan.step(byte)? {
                    out[filled] = byte;
                    filled += 1;
                }
            }
            let used = bytes.len();
            self.text.consume(used);
        }
        Ok(filled)
    }
}
