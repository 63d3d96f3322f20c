//! NeMo-Skills: `BENCHMARK/output-rsSEED.jsonl`, whose lines are the items in order.

use std::path::Path;

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use super::chat::has_finished;
use super::tokens::Said;
use super::{Response, Run, Sink, answer, folders, whole};
use crate::table::Objects;

/// A line with any of these is one of its own.
pub const KEYS: [&str; 5] =
    ["symbolic_correct", "judgement", "is_correct", "num_generated_tokens", "generation"];

#[derive(Default, Deserialize)]
#[serde(default)]
struct Line {
    problem: Value,
    expected_answer: Value,
    generation: Option<String>,
    reasoning_content: Option<String>,
    /// The text before the thinking was taken out of `generation`.
    #[serde(rename = "_full_generation")]
    full_generation: Option<String>,
    predicted_answer: Value,
    num_generated_tokens: Value,
    num_reasoning_tokens: Value,
    finish_reason: Option<String>,
    judgement: Option<String>,
    symbolic_correct: Value,
    is_correct: Value,
    graded_list: Value,
}

/// Its files name neither the model nor the settings.
pub fn run(path: &Path) -> Run {
    Run { benchmark: folders(path).into_iter().next().unwrap_or_default(), ..Run::default() }
}

/// A judge's text ends in `Judgement: Yes` or `Judgement: No`. Any other counts as No.
fn is_judged_right(judgement: &str) -> bool {
    let judgement = judgement.to_lowercase().replace('*', "");
    judgement
        .rsplit_once("judgement:")
        .is_some_and(|(_, word)| word.trim_start().starts_with("yes"))
}

pub fn read(path: &Path, sink: &mut Sink) -> Result<()> {
    let (mut metric, mut items) = (None, 0_u64..);
    Objects::open(path)?.each(|line: Line| {
        let item = items.next().unwrap_or_default().to_string();
        let judged = line.judgement.as_deref().map(is_judged_right).into();
        let scores = [
            ("judge_correct", &judged),
            ("symbolic_correct", &line.symbolic_correct),
            ("is_correct", &line.is_correct),
            ("graded_list", &line.graded_list[0]),
        ];
        let scores = scores.into_iter().filter(|(_, score)| !score.is_null());
        let scores: Vec<_> = scores.map(|(name, score)| (name.to_owned(), score)).collect();
        let Some((metric, score)) = sink.choose(&mut metric, &scores)? else { return Ok(()) };
        let extracted = answer(&line.predicted_answer);
        let response = Response {
            correct: sink.verdict(&metric, score)?,
            tokens: sink.tokens(&Said {
                thinking_tokens: whole(&line.num_reasoning_tokens),
                output_tokens: whole(&line.num_generated_tokens),
                thinking: line.reasoning_content.as_deref(),
                text: line.full_generation.as_deref().or(line.generation.as_deref()),
            })?,
            finished: line.finish_reason.as_deref().and_then(has_finished),
            answered: (metric == "symbolic_correct").then_some(extracted.is_some()),
            prompt: answer(&line.problem),
            gold: answer(&line.expected_answer),
            extracted,
            item,
            metric,
        };
        (sink.take)(response)
    })
}
