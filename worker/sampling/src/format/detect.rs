//! Finds from a model's own files what stands around its thinking.

use std::sync::LazyLock;

use anyhow::{bail, ensure};
use regex::Regex;
use serde_json::json;
use thinkcap_crds::Thinking;

use crate::ModelText;

pub(super) const THINK: &str = "<think>\n";
const THOUGHT: &str = "thinkcap-thought";
const ANSWER: &str = "thinkcap-answer";

/// Such as `<think>`, `[/THINK]` or `<|channel>`.
static MARKER: LazyLock<Regex> = LazyLock::new(|| regex(r"<[^<>\s]+>|\[[^\[\]\s]+\]|◁[^◁▷\s]+▷"));
/// A marker that is named for thinking, and has a twin with a slash.
static OPENER: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?i)^[<\[◁](\w+:)?(think|thinking|thought|reason|reasoning)[>\]▷]$"));

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is fixed")
}

/// What stands around a model's thinking.
#[derive(Clone, Debug)]
pub(super) struct Block {
    pub open: String,
    pub close: String,
    /// The white space that the model writes before and after its close.
    spacing: [String; 2],
    pub source: Source,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Source {
    Template,
    /// Only the tokenizer has the markers, or the manifest names them.
    Elsewhere,
}

/// The first way to find it that works, from the most exact to the least.
pub(super) fn block(text: &ModelText) -> anyhow::Result<Option<Block>> {
    let start = text.template.reply_start(true)?;
    let in_template = |marker: &str| text.template.mentions(&twin(marker));
    let from_tokens = || {
        let mut added: Vec<_> = text.added_tokens().collect();
        added.sort();
        let mut openers =
            added.iter().filter(|&token| OPENER.is_match(token) && added.contains(&&*twin(token)));
        let open = openers.clone().find(|open| in_template(open)).or_else(|| openers.next())?;
        Some(Block::between(
            open,
            if in_template(open) { Source::Template } else { Source::Elsewhere },
        ))
    };
    Ok(shown(text, &start)
        .or_else(|| switched_off(text, &start))
        .or_else(|| opened(&start).map(|open| Block::between(open, Source::Template)))
        .or_else(from_tokens)
        .or_else(|| in_template("<think>").then(|| Block::between("<think>", Source::Template)))
        .or_else(|| {
            text.added_tokens()
                .any(|token| token == "</think>")
                .then(|| Block::between("<think>", Source::Elsewhere))
        }))
}

/// Many templates write out a finished turn with its thinking, in one of two forms of message.
fn shown(text: &ModelText, start: &str) -> Option<Block> {
    let in_fields = json!({"role": "assistant", "content": ANSWER, "reasoning_content": THOUGHT, "reasoning": THOUGHT, "thinking": THOUGHT});
    let parts =
        json!([{"type": "thinking", "thinking": THOUGHT}, {"type": "text", "text": ANSWER}]);
    [in_fields, json!({"role": "assistant", "content": parts})].into_iter().find_map(|reply| {
        let turn = text.template.finished_turn(reply)?;
        let (before, after) = turn.split_once(THOUGHT)?;
        let (between, _) = after.split_once(ANSWER)?;
        // A template that knows no parts prints the list as it is.
        if between.trim().is_empty() || between.contains(['{', '}']) {
            return None;
        }
        let open =
            before.strip_prefix(start).or_else(|| start.starts_with(before).then_some(""))?;
        Some(Block::around(start, open, between))
    })
}

/// With thinking switched off, many write an empty block, or close the one that they opened.
fn switched_off(text: &ModelText, start: &str) -> Option<Block> {
    let off = text.template.reply_start(false).ok()?;
    let empty = off.strip_prefix(start)?;
    let close =
        MARKER.find_iter(empty).last().filter(|close| empty[close.end()..].trim().is_empty())?;
    let open = &empty[..close.start()];
    let open = open.strip_suffix('\n').filter(|open| open.ends_with('\n')).unwrap_or(open);
    let is_opened = !open.trim().is_empty() || opened(start).is_some();
    is_opened.then(|| Block::around(start, open, &empty[open.len()..]))
}

/// The opening marker that a prompt ends with.
fn opened(start: &str) -> Option<&str> {
    let last = MARKER.find_iter(start).last()?;
    (start[last.end()..].trim().is_empty() && OPENER.is_match(last.as_str()))
        .then_some(last.as_str())
}

/// `</x>` for `<x>`, and the other way round.
fn twin(marker: &str) -> String {
    let (bracket, rest) = marker.split_at(marker.chars().next().map_or(0, char::len_utf8));
    rest.strip_prefix('/')
        .map_or_else(|| format!("{bracket}/{rest}"), |rest| format!("{bracket}{rest}"))
}

/// An opener from its first marker to its last, without the white space or words around them.
pub(super) fn markers_of(open: &str) -> Option<&str> {
    let (first, last) = (MARKER.find(open)?, MARKER.find_iter(open).last()?);
    Some(&open[first.start()..last.end()])
}

/// The text, if it is one marker and nothing else.
fn lone_marker(text: &str) -> Option<&str> {
    Some(text.trim())
        .filter(|text| MARKER.find(text).is_some_and(|marker| marker.as_str() == *text))
}

impl Block {
    /// Between a marker and its twin. Models write `<think>` on a line of its own.
    fn between(marker: &str, source: Source) -> Self {
        let on_own_line = matches!(marker, "<think>" | "<thought>");
        let spacing = if on_own_line { ["\n", "\n\n"] } else { ["", ""] }.map(String::from);
        Self { open: marker.to_owned() + &spacing[0], close: twin(marker), spacing, source }
    }

    /// `open` follows the template's `start` of a reply, and `closing` follows the thinking.
    fn around(start: &str, open: &str, closing: &str) -> Self {
        let open = match opened(start) {
            Some(marker) if open.trim().is_empty() => Self::between(marker, Source::Template).open,
            _ => open.to_owned(),
        };
        let close = closing.trim();
        let (before, after) = closing.split_once(close).unwrap_or_default();
        Self {
            open,
            close: close.to_owned(),
            spacing: [before, after].map(String::from),
            source: Source::Template,
        }
    }

    /// What the manifest says, filled in from what was found.
    pub fn of(thinking: &Thinking, found: Option<Self>) -> anyhow::Result<Self> {
        let named = |marker: &str| Self::between(marker, Source::Elsewhere);
        let block = match (thinking.close.as_deref(), found) {
            (None, Some(found)) => found,
            (Some(close), Some(found)) if close.trim() == found.close => found,
            (Some(close), found) => {
                let whole =
                    found.map(|found| found.close).filter(|whole| whole.contains(close.trim()));
                ensure!(
                    whole.is_none(),
                    "thinking.close is only a part of what closes its thinking, {:?}; remove it",
                    whole.unwrap_or_default()
                );
                let opener =
                    lone_marker(close).map(twin).filter(|open| open.len() < close.trim().len());
                let usual =
                    opener.map_or(Self { open: String::new(), ..named("") }, |open| named(&open));
                Self { close: close.to_owned(), ..usual }
            }
            (None, None) => match thinking
                .open
                .as_deref()
                .and_then(lone_marker)
                .filter(|open| OPENER.is_match(open))
            {
                Some(open) => named(open),
                None => bail!(
                    "its chat template and its tokenizer do not show how its thinking opens and closes; \
                     set thinking.open and thinking.close to its markers, or thinking.style to Prompted \
                     if it has none"
                ),
            },
        };
        Ok(Self { open: thinking.open.clone().unwrap_or(block.open), ..block })
    }

    /// The close as the model writes it.
    pub fn closing(&self) -> String {
        format!("{}{}{}", self.spacing[0], self.close, self.spacing[1])
    }

    /// What makes a reply that starts so begin with an empty block that is closed.
    pub fn emptied(&self, start: &str) -> String {
        match start.trim_end() {
            start if start.ends_with(&self.close) => String::new(),
            start if start.ends_with(self.open.trim_end()) => self.closing(),
            _ => self.open.clone() + &self.closing(),
        }
    }
}
