//! Inspect: a zip archive of JSON documents (`.eval`), or one JSON document.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use zip::ZipArchive;

use super::chat::{self, Message, Output, Usage};
use super::find::is_zip;
use super::score::Ordered;
use super::{Response, Run, Sink, answer, text};
use crate::file_error;
use crate::table::{Objects, parse_json};

/// The most that one document in an archive may hold, unpacked.
const DOCUMENT_BYTES: u64 = 256 << 20;

#[derive(Deserialize)]
struct Sample {
    id: Value,
    #[serde(default)]
    target: Value,
    #[serde(default)]
    messages: Vec<Message>,
    output: Option<Output>,
    scores: Option<Ordered<Score>>,
    #[serde(default)]
    model_usage: HashMap<String, Usage>,
}

#[derive(Deserialize)]
struct Score {
    #[serde(default)]
    value: Value,
    #[serde(default)]
    answer: Value,
}

struct Archive<'a> {
    path: &'a Path,
    zip: ZipArchive<BufReader<File>>,
}

impl<'a> Archive<'a> {
    fn open(path: &'a Path) -> Result<Self> {
        let file = File::open(path).map_err(|error| file_error(path, error))?;
        let zip = ZipArchive::new(BufReader::new(file)).map_err(|error| {
            permanent!("{} is no whole archive ({error}); copy it again", path.display())
        })?;
        Ok(Self { path, zip })
    }

    fn document<T: DeserializeOwned>(&mut self, name: &str) -> Result<T> {
        let mut bytes = Vec::new();
        let unpacked = self.zip.by_name(name).map_err(std::io::Error::from);
        (unpacked.and_then(|file| file.take(DOCUMENT_BYTES + 1).read_to_end(&mut bytes)))
            .map_err(|error| permanent!("{error}; give an .eval that Inspect wrote"))
            .and_then(|length| match length as u64 > DOCUMENT_BYTES {
                true => Err(permanent!("it is over 256 MiB; log without images")),
                false => parse_json(&bytes),
            })
            .with_context(|| self.place(name))
    }

    fn place(&self, name: &str) -> String {
        format!("{}: {name}", self.path.display())
    }

    /// A run that did not end has only the header that it started with.
    fn header(&mut self) -> Result<Value> {
        let has_ended = self.zip.index_for_name("header.json").is_some();
        self.document(if has_ended { "header.json" } else { "_journal/start.json" })
    }

    /// The names `samples/ID_epoch_N.json`, with the epochs of an item in order.
    fn samples(&self) -> Vec<String> {
        let names = self.zip.file_names().map(str::to_owned);
        let mut names: Vec<_> =
            names.filter(|name| name.starts_with("samples/") && name.ends_with(".json")).collect();
        names.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
        names
    }
}

fn header(path: &Path) -> Result<Value> {
    if is_zip(path)? { Archive::open(path)?.header() } else { Objects::open(path)?.head("samples") }
}

pub fn run(path: &Path) -> Result<Run> {
    let header = header(path)?;
    let (eval, plan) = (&header["eval"], &header["plan"]);
    let task = eval["task"].as_str().unwrap_or("task");
    let mut run = Run {
        id: text(&eval["eval_id"]),
        model: text(&eval["model"]),
        benchmark: task.rsplit('/').next().unwrap_or(task).to_owned(),
        ..Run::default()
    };
    // A solver's own settings override the task's, and those the model's.
    for step in plan["steps"].as_array().into_iter().flatten() {
        run.configure(&step["params"]);
        run.configure(&step["params"]["kwargs"]);
    }
    run.configure(&plan["config"]);
    run.configure(&eval["model_generate_config"]);
    let scores = header["results"]["scores"].as_array().into_iter().flatten();
    let is_mean = |score: &&Value| score["reducer"].as_str().is_none_or(|name| name == "mean");
    for score in scores.filter(is_mean) {
        let mean = ["accuracy", "mean"].iter().find_map(|m| score["metrics"][m]["value"].as_f64());
        let (scorer, name) = (text(&score["scorer"]), text(&score["name"]).unwrap_or_default());
        let metric = scorer.filter(|scorer| *scorer != name).map(|s| format!("{s},{name}"));
        run.scores.extend(mean.map(|mean| (metric.unwrap_or(name), mean)));
    }
    Ok(run)
}

pub fn read(path: &Path, sink: &mut Sink) -> Result<()> {
    let header = header(path)?;
    if header["status"] != "success" {
        sink.note("its run did not succeed, so samples may be missing");
    }
    let (model, mut metric) = (header["eval"]["model"].as_str().unwrap_or_default(), None);
    let mut take = |sample| take(sample, model, &mut metric, sink);
    if !is_zip(path)? {
        let mut objects = Objects::open(path)?;
        objects.head::<serde::de::IgnoredAny>("samples")?;
        return objects.each(take);
    }
    let mut archive = Archive::open(path)?;
    (archive.samples().iter())
        .try_for_each(|name| take(archive.document(name)?).with_context(|| archive.place(name)))
}

fn take(sample: Sample, model: &str, metric: &mut Option<String>, sink: &mut Sink) -> Result<()> {
    let scorers = sample.scores.unwrap_or_default().0;
    let mut scores = Vec::new();
    for (scorer, Score { value, .. }) in &scorers {
        match value.as_object() {
            Some(parts) => {
                scores.extend(parts.iter().map(|(key, part)| (format!("{scorer},{key}"), part)))
            }
            None => scores.push((scorer.clone(), value)),
        }
    }
    let Some((metric, score)) = sink.choose(metric, &scores)? else { return Ok(()) };
    let mut output = sample.output.unwrap_or_default();
    // The sample's total also has the calls of a scorer that asks the same model.
    if sample.messages.iter().filter(|message| message.is_generated()).count() > 1 {
        sink.note(
            "where a sample has several turns, the tokens are those of all calls to its model",
        );
        output.usage = sample.model_usage.get(model).copied().or(output.usage);
    }
    let scorer = scorers.iter().find(|(scorer, _)| metric.split(',').next() == Some(scorer));
    let given = scorer.map_or(&Value::Null, |(_, score)| &score.answer);
    let response = Response {
        item: text(&sample.id).unwrap_or_default(),
        correct: sink.verdict(&metric, score)?,
        extracted: answer(given),
        answered: (!given.is_null()).then(|| answer(given).is_some()),
        prompt: chat::prompt(&sample.messages),
        gold: answer(&sample.target),
        metric,
        ..output.measure(sink)?
    };
    (sink.take)(response)
}
