//! Answers that are not in a box.

use std::sync::LazyLock;

use regex::{Match, Regex};

use super::math::MAX_BYTES;

/// How many of a response's last "the answer is" are tried.
const STATEMENTS: usize = 4;
/// How much may follow the last value of a response for that value to be its conclusion.
const SIGN_OFF_BYTES: usize = 160;
/// A text of more words than this may be a worked solution.
const ANSWER_WORDS: usize = 14;

const FORMULA: &str = r"\$\$(?s:.+?)\$\$|\\\[(?s:.+?)\\\]|\\\((?s:.+?)\\\)";
/// A dollar sign may be money, so `$5 and $6` is no formula.
const DOLLAR_FORMULA: &str = r"\$(?:(?:\\.|[^$\s\\0-9])(?:\\.|[^$\n\\])*|[0-9](?:(?:\\.|[^$\n\\])*[^$\s\\])?| (?:\\.|[^$\n\\])+)\$";
const POINT: &str = r"[(\[]-?[0-9./]+(?:, ?-?[0-9./]+)+[)\]]";
/// A number with all that clings to it, so that `2√5` or `\frac{1}{2}` is never read as 2.
const NUMBER: &str = concat!(
    r"(?:\B[-−])?(?:\\?\$)?(?:\b[0-9]|\B\.[0-9]|[√π]|\\(?:[dt]?frac|sqrt|pi))",
    r"(?:[0-9^/√π%²³]|(?:[-+,.]| [-+] )[0-9]|\\[a-z]+|\\%|\{\S*\}|[a-z]\b)*"
);

static VALUE: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!("{FORMULA}|{DOLLAR_FORMULA}|{POINT}|{NUMBER}")));
static STATEMENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r#"(?mi-u)(?:\banswer[*_" ]*(?:(?:is|would be|should be|must be)\b[*_ ]*:?|[:=])|^[#* ]*(?:final )?answer[* ]*$|<answer>)"#,
        r"[*\s]*|(?u:(?:答案|答え|正解|정답|답변)[\s*]*(?:[应應]?[该該]?[是为為は은:：][\s*]*)+)|",
        r"\b(?u:antwort|antwoord|réponse|respuesta|resposta|risposta|svar|odpowiedź|cevap|jawaban|jibu)",
        r"(?: (?:correct[ae]|corretta|finale?))?[* ]*(?: (?u:ist|lautet|is|est|es|é|è|är|adalah) |:)[*\s:]*|",
        r"(?u:(?:ответ|उत्तर|الإجابة|الجواب)[* ]*[:—][*\s]*)"
    ))
});
static GSM8K_LINE: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"(?m)#### *({NUMBER})[ .\r]*$")));
static SENTENCE_END: LazyLock<Regex> = LazyLock::new(|| pattern(r"[.!?](?:[\s*]|$)|[\n。]|<[/|]"));
static WORD: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:^|[\s*])[A-Za-z']{2,}(?:[\s,.:*]|$)|\p{Han}"));

pub fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the patterns are constants, and the tests use each")
}

/// What follows each of the last few "the answer is" or "Answer:", the last first.
pub fn statements(text: &str) -> impl Iterator<Item = &str> {
    let ends: Vec<_> = STATEMENT.find_iter(text).map(|found| found.end()).collect();
    ends.into_iter().rev().take(STATEMENTS).map(|end| &text[end..])
}

/// The answer that a response states, or else the value that it concludes with.
pub fn answer(text: &str) -> Option<String> {
    let ending = ending(text);
    let gsm8k = || Some(GSM8K_LINE.captures_iter(ending).last()?.get(1)?.as_str());
    let found = (gsm8k().or_else(|| set_apart(ending)))
        .or_else(|| statements(text).find_map(stated))
        .or_else(|| conclusion(ending))?;
    let bare = [("$$", "$$"), ("$", "$"), ("\\(", "\\)"), ("\\[", "\\]")].iter().find_map(
        |(open, close)| {
            found.strip_prefix(open)?.strip_suffix(close).filter(|inner| !inner.contains(open))
        },
    );
    let answer = bare.unwrap_or(found).trim();
    // Any box that is left is an empty one.
    (!answer.is_empty() && !answer.contains("\\boxed")).then(|| answer.to_owned())
}

/// Whether a text is sentences, which no answer would repeat word for word. A list of words, however
/// long, lacks the small words that hold sentences together.
pub fn is_solution(text: &str) -> bool {
    const SMALL: [&str; 14] = [
        "the", "of", "is", "are", "was", "we", "and", "so", "to", "that", "in", "for", "then",
        "has",
    ];
    let words = || {
        text.split_whitespace()
            .filter(|word| word.len() > 1 && word.chars().all(char::is_alphabetic))
    };
    let is_small = |word: &&str| SMALL.iter().any(|small| small.eq_ignore_ascii_case(word));
    words().count() > ANSWER_WORDS && (words().filter(is_small).count() > 2 || text.contains(". "))
}

/// The last paragraphs. A formula that never closes is searched to the end, so the whole text would be quadratic.
fn ending(text: &str) -> &str {
    let Some(start) = text.len().checked_sub(MAX_BYTES) else { return text };
    let ending = &text[text.ceil_char_boundary(start)..];
    ending.trim_end().split_once("\n\n").map_or(ending, |(_, paragraphs)| paragraphs)
}

/// The value that a response ends with, if it has its lines to itself.
fn set_apart(text: &str) -> Option<&str> {
    let last = VALUE.find_iter(text).last()?;
    let before = text[..last.start()].rsplit('\n').next()?;
    let is_blank =
        |margin: &str| margin.chars().all(|c| c.is_whitespace() || matches!(c, '*' | '.'));
    (is_blank(before) && is_blank(&text[last.end()..])).then_some(last.as_str())
}

/// The value in the sentence that `rest` opens with.
fn stated(rest: &str) -> Option<&str> {
    let rest = &rest[..rest.floor_char_boundary(MAX_BYTES)];
    let values: Vec<_> = VALUE.find_iter(rest).collect();
    let mut ends = SENTENCE_END.find_iter(rest).map(|end| end.start());
    let end = ends
        .find(|end| !values.iter().any(|value| value.range().contains(end)))
        .unwrap_or(rest.len());
    let values = &values[..values.partition_point(|value| value.start() < end)];
    let sentence = rest[..end].trim_end_matches(['*', ' ', '\r']);
    let mut words = VALUE.split(sentence).flat_map(|gap| WORD.find_iter(gap));
    match values {
        [] if sentence.split_whitespace().count() > 3 => None,
        [] => Some(sentence).filter(|sentence| sentence.contains(char::is_alphanumeric)),
        _ if words.all(|word| ["and", "or"].contains(&word.as_str().trim())) => Some(sentence),
        [first, ..] if first.start() == 0 && is_numeric(first) => Some(first.as_str()),
        _ => predicate(rest, values),
    }
}

/// The value of the last sentence that has one, unless the response breaks off or goes on to other things.
fn conclusion(text: &str) -> Option<&str> {
    let text = text.trim();
    let whole = text.trim_end_matches('.').trim_matches('*');
    if !whole.contains('\n')
        && !WORD.is_match(whole)
        && whole.contains(|c: char| c.is_numeric() || c == '\\')
    {
        return Some(whole);
    }
    let values: Vec<_> = VALUE.find_iter(text).collect();
    let tail = &text[values.last()?.end()..];
    let is_finished = tail.contains(['.', '!', '。']) || !tail.trim().contains([' ', ',', '\n']);
    if tail.len() > SIGN_OFF_BYTES || !is_finished {
        return None;
    }
    let ends_sentence = |a: &Match, b: &Match| {
        let formula = a.as_str().trim_end_matches(['$', '\\', ']', ')', ' ', '\n']);
        formula.ends_with('.') || SENTENCE_END.is_match(&text[a.end()..b.start()])
    };
    let sentence = values.chunk_by(|a, b| !ends_sentence(a, b)).next_back()?;
    predicate(text, sentence)
}

/// What a sentence says that something is: in "the 3 boxes hold a total of 12 for $n = 2$", 12.
fn predicate<'a>(text: &'a str, values: &[Match<'a>]) -> Option<&'a str> {
    let follows_verb = |value: &&Match| {
        let before = text[..value.start()].trim_end_matches([' ', '*', '\n']);
        [" is", " are", " be", " equals", " equal to", " total of", "=", ":"]
            .iter()
            .any(|verb| before.ends_with(verb))
    };
    let chosen = values
        .iter()
        .rfind(follows_verb)
        .or_else(|| values.iter().rfind(|value| is_numeric(value)));
    chosen.map(Match::as_str)
}

fn is_numeric(value: &Match) -> bool {
    value.as_str().contains(|c: char| c.is_ascii_digit())
}
