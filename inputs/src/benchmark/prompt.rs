//! A benchmark's prompt, filled in for one item, and the turns that come before it.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use thinkcap_crds::{Benchmark, GraderKind};
use thinkcap_graders::{GoldKind, Grader, code, gold_kind, instruction, judge};

use super::cells::pattern;
use super::choices::count_labels;
use super::columns::{Answer, Entry};
use super::grader_of;
use super::item::{Role, Turn};

/// A name in braces. The groups of a LaTeX command are matched too, so as to be passed over.
static BRACES: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?<latex>(?:\\[A-Za-z]{2,}|[\^_])(?:\{[^{}]*\})+)|",
        r"\{\{(?<escaped>\w[\w .-]*)\}\}|\{(?<name>[\p{L}_][\w .-]*)\}"
    ))
});

/// The names in a prompt that may be columns.
pub(super) fn names(prompt: &str) -> impl Iterator<Item = &str> {
    let names = BRACES.captures_iter(prompt).filter_map(|found| Some(found.name("name")?.as_str()));
    names.filter(|name| !["question", "choices"].contains(name))
}

/// Fills in the question and the named cells in one pass, so that braces in them stay text.
pub(super) fn fill(template: &str, question: &str, cells: &[(String, String)]) -> String {
    let filled = |found: &Captures| {
        let cell =
            found.name("name").and_then(|name| cells.iter().find(|cell| cell.0 == name.as_str()));
        match (cell, found.name("escaped")) {
            (Some((_, text)), _) => text.clone(),
            (None, Some(name)) if name.as_str() != "question" => format!("{{{}}}", name.as_str()),
            _ => found[0].replace("{question}", question),
        }
    };
    BRACES.replace_all(template, filled).into_owned()
}

/// The benchmark's own prompt, or else the question and the grader's instruction.
pub(super) fn template(spec: &Benchmark, grader: GraderKind, entry: &Entry) -> String {
    let is_lettered = || {
        matches!(&entry.answer, Answer::Gold(gold) if gold_kind(gold) == GoldKind::Letter)
            && count_labels(&entry.question).is_some()
    };
    let instruction = match (&spec.prompt, grader_of(grader)) {
        (Some(prompt), _) => return prompt.clone(),
        (None, None) if grader == GraderKind::Code => code::INSTRUCTION,
        // Training sets often come with their instruction already in the question.
        _ if entry.question.contains("\\boxed{}") => return "{question}".to_owned(),
        (None, None) => judge::INSTRUCTION,
        (None, Some(Grader::Text)) if is_lettered() => instruction(Grader::Choice),
        (None, Some(grader)) => instruction(grader),
    };
    format!("{{question}}\n\n{instruction}")
}

/// The template before and after the options. Unless it places them, they follow the question.
pub(super) fn around_choices(template: &str) -> (String, String) {
    let end = template.find("{question}").map_or(template.len(), |at| at + "{question}".len());
    match template.split_once("{choices}") {
        Some((before, after)) => (before.to_owned(), after.to_owned()),
        None => (format!("{}\n\n", &template[..end]), template[end..].to_owned()),
    }
}

/// One system message, then the examples, then the earlier turns of the file's own chat.
pub(super) fn earlier_turns(spec: &Benchmark, template: &str, chat: &[Turn]) -> Vec<Turn> {
    let turn = |role, content| Turn { role, content };
    let (systems, chat): (Vec<_>, Vec<_>) =
        chat.iter().cloned().partition(|turn| turn.role == Role::System);
    let systems: Vec<_> =
        spec.system.iter().cloned().chain(systems.into_iter().map(|turn| turn.content)).collect();
    let system = (!systems.is_empty()).then(|| turn(Role::System, systems.join("\n\n")));
    let examples = spec.examples.iter().flat_map(|example| {
        // An example has no other cell, and no options, to fill a template that needs them.
        let is_plain = names(template).next().is_none() && !template.contains("{choices}");
        let asked = fill(if is_plain { template } else { "{question}" }, &example.question, &[]);
        [turn(Role::User, asked), turn(Role::Assistant, example.answer.clone())]
    });
    system.into_iter().chain(examples).chain(chat).collect()
}
