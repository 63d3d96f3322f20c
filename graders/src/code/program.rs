//! Finding the program in a response.

use super::Task;
use crate::thinking::after_thinking;

const FENCE: &str = "```";
/// A longer program is no answer.
const MAX_BYTES: usize = 1 << 20;

struct Block<'a> {
    language: &'a str,
    code: String,
    is_closed: bool,
}

/// The last Python block that defines what the tests call, since an example of its use often follows
/// it. Failing that, the last Python block, or else a response that is itself code.
pub fn extract(task: &Task, response: &str) -> Option<String> {
    let text = after_thinking(response)?;
    let mut blocks = blocks(text);
    let has_blocks = !blocks.is_empty();
    blocks.retain(|block| {
        let language = block.language.to_ascii_lowercase();
        ["", "python", "python3", "py"].contains(&&*language) && !block.code.trim().is_empty()
    });
    let wanted = match (&task.entry, &task.tests) {
        (Some(entry), _) => vec![format!("def {entry}("), format!("def {entry} (")],
        (None, super::Tests::Cases(_)) => ["input", "stdin", "open(0"].map(String::from).into(),
        (None, _) => ["def ", "class "].map(String::from).into(),
    };
    // A block with no language may be a program's output.
    let rank = |block: &Block| {
        (wanted.iter().any(|text| block.code.contains(text)), !block.language.is_empty())
    };
    let is_code =
        !has_blocks && (text.contains(['(', '=']) || text.trim_start().starts_with("return "));
    let program = blocks.into_iter().max_by_key(rank).map(|block| block.code);
    let program = program.or_else(|| is_code.then(|| text.to_owned()));
    program.filter(|program| !program.trim().is_empty() && program.len() <= MAX_BYTES)
}

/// Whether the first code block in the text has been closed.
pub fn block_closes(text: &str) -> bool {
    blocks(text).first().is_some_and(|block| block.is_closed)
}

/// The fenced blocks, each without the indentation of its fence. The last may be open.
fn blocks(text: &str) -> Vec<Block<'_>> {
    let (mut blocks, mut lines) = (Vec::new(), text.lines());
    while let Some((before, language)) = lines.by_ref().find_map(opening) {
        let margin = if before.trim().is_empty() { before } else { "" };
        let mut block = Block { language, code: String::new(), is_closed: false };
        for line in lines.by_ref() {
            let line = line.strip_prefix(margin).unwrap_or(line);
            // A fence that is indented further is inside a string.
            block.is_closed = line.starts_with(FENCE);
            if block.is_closed {
                break;
            }
            block.code.extend([line, "\n"]);
        }
        blocks.push(block);
    }
    blocks
}

/// What stands before the fence and the language after it, if this line opens a block.
fn opening(line: &str) -> Option<(&str, &str)> {
    let (before, rest) = line.split_once(FENCE)?;
    let language = rest.trim_start_matches('`').trim();
    language.chars().all(|c| c.is_alphanumeric() || "+#-".contains(c)).then_some((before, language))
}
