//! lm-evaluation-harness: `samples_TASK_TIME.jsonl`, with `results_TIME.json` beside it.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::score::{is_asked, no_such_metric};
use super::tokens::Said;
use super::{Response, Run, Sink, Tokens, answer, task_and_time, text};
use crate::file_error;
use crate::table::Objects;

/// What its filters give when they find no answer.
const NO_ANSWER: &str = "[invalid]";

/// The files of samples that belong to a file of results.
pub fn samples_of(results: &Path) -> Result<Vec<PathBuf>> {
    let (_, time) = task_and_time(results, "");
    let folder = results.parent().filter(|folder| *folder != Path::new("")).unwrap_or(".".as_ref());
    let files = folder.read_dir().map_err(|error| file_error(folder, error))?;
    let is_ours = |file: &PathBuf| {
        super::stem(file).starts_with("samples_") && task_and_time(file, "samples_").1 == time
    };
    let found: BTreeSet<_> = files.flatten().map(|file| file.path()).filter(is_ours).collect();
    if found.is_empty() {
        let results = results.display();
        return Err(permanent!("{results} has no samples beside it; run with --log_samples"));
    }
    Ok(found.into_iter().collect())
}

/// A sample's first request: its prompt, and its settings or the choice that it scores.
fn request(sample: &Value) -> (&Value, &Value) {
    match &sample["arguments"] {
        Value::Array(requests) => requests.first().map_or((sample, sample), |r| (&r[0], &r[1])),
        named => (&named["gen_args_0"]["arg_0"], &named["gen_args_0"]["arg_1"]),
    }
}

pub fn run(path: &Path) -> Result<Run> {
    let (benchmark, time) = task_and_time(path, "samples_");
    let mut run = Run { benchmark, ..Run::default() };
    let first: Value = Objects::open(path)?.head("")?;
    let (_, settings) = request(&first);
    run.configure(settings);
    let results = time.map(|time| path.with_file_name(format!("results_{time}.json")));
    if let Some(results) = results.filter(|results| results.exists()) {
        let results: Value = Objects::open(&results)?.head("samples")?;
        run.model = answer(&results["model_name"]);
        run.configure(&results["config"]["gen_kwargs"]);
        run.configure(&results["config"]["model_args"]);
        run.configure(&results["config"]["model_args"]["chat_template_args"]);
        let scores = results["results"][&run.benchmark].as_object().into_iter().flatten();
        run.scores =
            scores.filter_map(|(name, score)| Some((name.clone(), score.as_f64()?))).collect();
    }
    if settings.is_string() {
        (run.budget, run.max_tokens) = (Some("0".into()), None);
    }
    Ok(run)
}

/// A row's scores, named `METRIC,FILTER` as in the results. Older logs name neither.
fn scores(row: &Value) -> Vec<(String, &Value)> {
    let names: Vec<&str> = match row["metrics"].as_array() {
        Some(names) => names.iter().filter_map(Value::as_str).collect(),
        None => (row.as_object().into_iter().flatten())
            .filter(|(key, value)| value.is_number() && !["doc_id", "target"].contains(&&***key))
            .map(|(key, _)| key.as_str())
            .collect(),
    };
    let filter = row["filter"].as_str().unwrap_or("none");
    names.into_iter().map(|name| (format!("{name},{filter}"), &row[name])).collect()
}

/// A document has a row for each filter, and only one of them is its response.
pub fn read(path: &Path, sink: &mut Sink) -> Result<()> {
    let (mut metric, mut metrics, mut items) = (None::<String>, BTreeSet::new(), HashSet::new());
    let asked = sink.options.metric;
    Objects::open(path)?.each(|row: Value| {
        let item = text(&row["doc_id"]).ok_or_else(|| permanent!("it has no doc_id; remove it"))?;
        for (name, score) in scores(&row) {
            if metric.is_none() && asked.is_none_or(|asked| is_asked(asked, &name)) {
                metric = Some(name.clone());
            }
            if metric.as_ref() != Some(&name) {
                sink.offer(&name);
                metrics.insert(name);
            } else if items.insert(item.clone()) {
                let response = response(&row, item.clone(), name, score, sink)?;
                (sink.take)(response)?;
            } else {
                sink.note("only the first row of a doc_id is taken");
            }
        }
        Ok(())
    })?;
    match asked.filter(|_| metric.is_none()) {
        Some(asked) => Err(no_such_metric(asked, metrics.iter().map(String::as_str))
            .context(path.display().to_string())),
        None => Ok(()),
    }
}

fn response(
    row: &Value,
    item: String,
    metric: String,
    score: &Value,
    sink: &mut Sink,
) -> Result<Response> {
    let (prompt, settings) = request(row);
    let (prompt, gold) = (text(prompt), answer(&row["target"]));
    // A task that scores choices by their likelihood generates nothing.
    if settings.is_string() {
        let tokens = Tokens { thinking: Some(0), answer: Some(0), is_exact: true };
        let correct = sink.verdict(&metric, score)?;
        return Ok(Response { item, metric, correct, tokens, prompt, gold, ..Response::default() });
    }
    let (texts, filtered) = (&row["resps"][0], &row["filtered_resps"][0]);
    if texts.as_array().is_some_and(|texts| texts.len() > 1) {
        if metric.contains('@') || filtered.as_array().is_some_and(|kept| kept.len() > 1) {
            return Err(permanent!(
                "{metric} is one score for several responses; choose a --metric that scores the \
                 first, or run with `repeats: 1` and several seeds"
            ));
        }
        sink.note("only the first of a document's repeats is scored, so only that is taken");
    }
    let said = Said { text: texts[0].as_str().or(texts.as_str()), ..Said::default() };
    let has_filter = *filtered != texts[0];
    let extracted = answer(filtered).filter(|found| has_filter && found != NO_ANSWER);
    Ok(Response {
        correct: sink.verdict(&metric, score)?,
        tokens: sink.tokens(&said)?,
        finished: said.has_ended_thinking().then_some(true),
        answered: has_filter.then_some(extracted.is_some()),
        extracted,
        item,
        metric,
        prompt,
        gold,
    })
}
