//! Leaving out a response's thinking, whichever family of models wrote it.

use std::sync::LazyLock;

use regex::Regex;

use crate::prose::pattern;

/// What opens thinking and what closes it, as patterns.
const MARKERS: [(&str, &str); 10] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<seed:think>", "</seed:think>"),
    (r"\[THINK\]", r"\[/THINK\]"),
    ("◁think▷", "◁/think▷"),
    (r"<\|channel>thought", r"<channel\|>"),
    (r"<\|begin_of_thought\|>", r"<\|end_of_thought\|>"),
    (r"<\|START_THINKING\|>", r"<\|END_THINKING\|>"),
    // A server that drops special tokens leaves `assistantfinal` of gpt-oss's.
    (
        r"<\|channel\|>analysis",
        r"<\|channel\|>final(?:\s*<\|constrain\|>\w+)?<\|message\|>|assistantfinal",
    ),
];

static OPEN: LazyLock<Regex> = LazyLock::new(|| pattern(&MARKERS.map(|(open, _)| open).join("|")));
static CLOSE: LazyLock<Regex> =
    LazyLock::new(|| pattern(&MARKERS.map(|(_, close)| close).join("|")));
static END_OF_TURN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?:\s*(?:<[|｜][\w▁]+[|｜]>|</s>|<turn\|>|<end_of_turn>|<seed:eos>|<eos>))+\s*$")
});

/// What follows the last close of thinking, without the tokens that end a turn. `None` if thinking
/// opens there and never closes.
pub fn after_thinking(response: &str) -> Option<&str> {
    let answer = &response[CLOSE.find_iter(response).last().map_or(0, |close| close.end())..];
    let end = answer.trim_end().ends_with('>').then(|| END_OF_TURN.find(answer)).flatten();
    (!OPEN.is_match(answer)).then(|| &answer[..end.map_or(answer.len(), |end| end.start())])
}
