//! Finding `\boxed{…}`.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::prose::pattern;

/// More text than this between two boxes makes them two answers, and not one list.
const MAX_GLUE_BYTES: usize = 80;

struct Boxed<'a> {
    /// What the box holds, or `None` if the text ends before the box does.
    content: Option<&'a str>,
    /// From the backslash to just after the closing brace.
    span: Range<usize>,
}

/// The boxes of a text that hold something.
pub struct Boxes<'a> {
    text: &'a str,
    filled: Vec<(&'a str, Range<usize>)>,
}

impl<'a> Boxes<'a> {
    /// `None` if the text is cut off inside a box: the model was replacing whatever it said before.
    pub fn closed(text: &'a str) -> Option<Self> {
        let mut filled: Vec<_> =
            boxes(text).map(|found| Some((found.content?, found.span))).collect::<Option<_>>()?;
        filled.retain(|(content, _)| !content.trim_matches(['\\', ' ', ',', ';']).is_empty());
        Some(Self { text, filled })
    }

    /// The answers from the last to the first. Boxes joined by commas, "and" or "or" are one answer, a list.
    pub fn answers(&self) -> impl Iterator<Item = String> {
        self.filled
            .chunk_by(|(_, left), (_, right)| joins(&self.text[left.end..right.start]))
            .rev()
            .map(|run| {
                let mut contents: Vec<_> = run.iter().map(|(content, _)| *content).collect();
                contents.dedup();
                contents.join(", ")
            })
    }

    /// The last answer.
    pub fn answer(&self) -> Option<String> {
        self.parts().or_else(|| self.answers().next())
    }

    /// The last boxes as one list, if they answer parts (a), (b) and so on, one each.
    fn parts(&self) -> Option<String> {
        let last = self.filled.len().checked_sub(1).filter(|&last| last > 0)?;
        let part = |at: usize| {
            let start = at.checked_sub(1).map_or(0, |before| self.filled[before].1.end);
            part_number(&self.text[start..self.filled[at].1.start])
        };
        let count = part(last).filter(|&count| count > 1)?;
        let first = self.filled.len().checked_sub(count)?;
        let contents: Vec<_> = self.filled[first..].iter().map(|(content, _)| *content).collect();
        (first..last).all(|at| part(at) == Some(at - first + 1)).then(|| contents.join(", "))
    }
}

/// The number, from 1, of the last part that this text opens: `(b)`, `b)`, `(ii)` or `Part 2`. A plain
/// `2.` counts only right before its box, since the steps of one solution are numbered too.
fn part_number(text: &str) -> Option<usize> {
    static LABEL: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"(?:^|\n)[\s*#$,;.-]*(?:\\[\])]\s*|\\q?quad\s*|\\text(?:bf)?\{\s*)*",
            r"(?:(?i:part) \(?([a-hA-H1-9]|[iv]+)\b|\(([a-h1-9]|[iv]+)\)|([a-h]|[iv]+)[).]\s|([1-9])[).][\s*$\\(]*$)"
        ))
    });
    let found = LABEL.captures_iter(text).last()?;
    let label = found.iter().skip(1).flatten().next()?.as_str().to_ascii_lowercase();
    let roman = ["i", "ii", "iii", "iv", "v", "vi"].iter().position(|numeral| *numeral == label);
    let position = roman.or_else(|| "abcdefgh".find(&label)).or_else(|| "123456789".find(&label));
    position.map(|position| position + 1)
}

/// Whether the text between two boxes only separates the items of a list, as `\) and \(x =` does.
fn joins(glue: &str) -> bool {
    if glue.len() > MAX_GLUE_BYTES {
        return false;
    }
    let mut separated = glue.contains([',', ';']);
    for word in glue.split(|c: char| !c.is_alphabetic()).filter(|word| word.len() > 1) {
        match word {
            "and" | "or" | "quad" | "qquad" => separated = true,
            "text" | "textrm" | "mbox" | "displaystyle" => {}
            _ => return false,
        }
    }
    separated && !glue.contains('.')
}

/// What the last `\boxed{…}` or `\fbox{…}` holds, or `None` if there is none or it is never closed.
pub fn last_boxed(text: &str) -> Option<&str> {
    boxes(text).last()?.content
}

/// Whether the first `\boxed{` in the text has been closed.
pub fn box_closes(text: &str) -> bool {
    text.split_once("\\boxed{").is_some_and(|(_, rest)| closing_brace(rest).is_some())
}

/// Every box that holds no other box, in order, in one pass.
fn boxes(text: &str) -> impl Iterator<Item = Boxed<'_>> {
    let mut openings = memchr::memmem::find_iter(text.as_bytes(), "box")
        .filter_map(|at| opening(text, at))
        .peekable();
    std::iter::from_fn(move || {
        loop {
            let opening = openings.next()?;
            let limit = openings.peek().map_or(text.len(), |next| next.start);
            let rest = &text[opening.end..limit];
            let braced = text[opening.clone()].ends_with('{');
            let length = if braced {
                closing_brace(rest)
            } else {
                Some(rest.find(['$', '\n']).unwrap_or(rest.len()))
            };
            match length {
                Some(length) => {
                    let span = opening.start..opening.end + length + usize::from(braced);
                    return Some(Boxed { content: Some(rest[..length].trim()), span });
                }
                None if limit == text.len() => {
                    return Some(Boxed { content: None, span: opening.start..limit });
                }
                None => {}
            }
        }
    })
}

/// The command and brace that open a box, if the `box` at this offset is part of them.
fn opening(text: &str, at: usize) -> Option<Range<usize>> {
    let (before, after) = (&text[..at], &text[at + "box".len()..]);
    let (before, after) = match after.strip_prefix("ed") {
        Some(after) => (before.strip_suffix('\\')?, after),
        None => (before.strip_suffix("\\f").or_else(|| before.strip_suffix("\\frame"))?, after),
    };
    // `\boxed 5` is valid TeX, and some of MATH's solutions end with it.
    let content = after.trim_start_matches(' ').strip_prefix('{').or_else(|| {
        after.strip_prefix(' ').filter(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
    })?;
    Some(before.len()..text.len() - content.len())
}

/// Where the group that was opened just before `text` ends. Escaped braces do not count.
pub fn closing_brace(text: &str) -> Option<usize> {
    let mut depth = 0_usize;
    let mut bytes = text.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'{' => depth += 1,
            b'}' if depth == 0 => return Some(at),
            b'}' => depth -= 1,
            _ => {}
        }
    }
    None
}
