//! The logs of other evaluation harnesses, read as graded responses.

mod chat;
mod evalscope;
mod find;
mod inspect;
mod lighteval;
mod lm_eval;
mod nemo;
mod score;
mod tokens;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
pub use find::{Harness, find};
use serde_json::Value;
pub use tokens::{CountTokens, Tokens, fetch_tokenizer};

/// How to read a log.
#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// The score that counts, where a log has several. By default its first.
    pub metric: Option<&'a str>,
    /// A score from this up is right. Without it, only 0 and 1 are scores.
    pub threshold: Option<f64>,
    /// Counts the tokens that a log has not counted.
    pub count: Option<CountTokens<'a>>,
}

/// What a log says of its whole run.
#[derive(Clone, Debug, Default)]
pub struct Run {
    /// The same for two copies of one run.
    pub id: Option<String>,
    pub model: Option<String>,
    pub benchmark: String,
    /// A thinking budget in tokens, or the name of an effort.
    pub budget: Option<String>,
    /// The limit on the whole response, thinking and answer.
    pub max_tokens: Option<u32>,
    /// `temperature`, `topP` and `topK`, where they were set.
    pub sampling: BTreeMap<&'static str, f64>,
    /// The scores that the harness gave the run, by metric.
    pub scores: BTreeMap<String, f64>,
}

/// One graded response.
#[derive(Clone, Debug, Default)]
pub struct Response {
    pub item: String,
    /// The metric that graded it.
    pub metric: String,
    pub correct: bool,
    pub tokens: Tokens,
    /// False if it ran into its limit. `None` if the log does not say.
    pub finished: Option<bool>,
    pub extracted: Option<String>,
    /// Whether an answer was found in it, if the log says.
    pub answered: Option<bool>,
    pub prompt: Option<String>,
    pub gold: Option<String>,
}

/// Takes each response, and what the user should know of the log.
pub struct Sink<'a> {
    pub options: Options<'a>,
    pub take: &'a mut dyn FnMut(Response) -> Result<()>,
    pub notes: BTreeSet<String>,
}

/// One run of one benchmark.
pub struct Log {
    pub path: PathBuf,
    pub harness: Harness,
    pub run: Run,
}

impl Log {
    fn open(path: &Path, harness: Harness) -> Result<Self> {
        let run = match harness {
            Harness::LmEval => lm_eval::run(path),
            Harness::Inspect => inspect::run(path),
            Harness::Lighteval => lighteval::run(path),
            Harness::NemoSkills => Ok(nemo::run(path)),
            Harness::Evalscope => evalscope::run(path),
        };
        Ok(Self { path: path.to_owned(), harness, run: run? })
    }

    /// Passes on its responses. Those of one item come in the order of their samples.
    pub fn read(&self, sink: &mut Sink) -> Result<()> {
        let read = match self.harness {
            Harness::LmEval => lm_eval::read,
            Harness::Inspect => inspect::read,
            Harness::Lighteval => lighteval::read,
            Harness::NemoSkills => nemo::read,
            Harness::Evalscope => evalscope::read,
        };
        read(&self.path, sink)
    }
}

impl Run {
    /// Takes what it still lacks from generation settings, under any harness's names for them.
    fn configure(&mut self, settings: &Value) {
        let nested = [&settings["extra_body"], &settings["extra_body"]["chat_template_kwargs"]];
        let places = [settings, &settings["chat_template_kwargs"], nested[0], nested[1]];
        let first = |names: &[&str]| {
            let values = names.iter().flat_map(|name| places.map(|place| &place[name]));
            values.into_iter().find(|value| value.is_number() || value.is_string())
        };
        let budget = first(&["reasoning_tokens", "thinking_budget", "reasoning_effort", "effort"]);
        let limit =
            first(&["max_gen_toks", "max_tokens", "max_new_tokens", "max_completion_tokens"]);
        self.budget = self.budget.take().or(budget.and_then(text));
        self.max_tokens = self.max_tokens.or(limit.and_then(whole));
        for (ours, theirs) in [("temperature", "temperature"), ("topP", "top_p"), ("topK", "top_k")]
        {
            if let Some(value) = score::number(&settings[theirs]) {
                self.sampling.entry(ours).or_insert(value);
            }
        }
    }
}

/// A string's own text, nothing for null, and any other value as JSON.
fn text(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        Value::Array(one) if one.len() == 1 => text(&one[0]),
        other => Some(other.to_string()),
    }
}

fn whole(value: &Value) -> Option<u32> {
    score::number(value).filter(|number| number.fract() == 0.0 && *number >= 0.0).map(|n| n as u32)
}

/// An extracted answer, unless it is blank.
fn answer(value: &Value) -> Option<String> {
    text(value).map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
}

/// A file's name without `.gz` and without its extension.
fn stem(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let name = name.strip_suffix(".gz").unwrap_or(&name);
    name.rsplit_once('.').map_or(name, |(stem, _)| stem).to_owned()
}

/// The task and the time in a name such as `samples_TASK_2026-05-17T13-25-31.291152.jsonl`.
fn task_and_time(path: &Path, prefix: &str) -> (String, Option<String>) {
    let stem = stem(path);
    let name = stem.strip_prefix(prefix).unwrap_or(&stem);
    let is_time = |time: &str| time.get(10..11) == Some("T") && time.starts_with(char::is_numeric);
    match name.rsplit_once('_').filter(|(_, time)| is_time(time)) {
        Some((task, time)) => (task.to_owned(), Some(time.to_owned())),
        None => (name.to_owned(), None),
    }
}

/// The names of the folders that a file is in, from the nearest outwards.
fn folders(path: &Path) -> Vec<String> {
    let path = std::fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let names = path.ancestors().skip(1).filter_map(Path::file_name);
    names.map(|name| name.to_string_lossy().into_owned()).collect()
}
