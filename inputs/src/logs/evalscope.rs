//! evalscope 1: `reviews/MODEL/NAME.jsonl` has the grades, and `predictions/MODEL/NAME.jsonl` the
//! replies. Their rows are in different orders, and are joined on `index`.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use super::chat::Output;
use super::score::Ordered;
use super::{Response, Run, Sink, answer, folders, stem, text};
use crate::table::Objects;

#[derive(Deserialize)]
struct Prediction {
    index: u64,
    model_output: Option<Output>,
}

#[derive(Deserialize)]
struct Review {
    index: u64,
    #[serde(default)]
    input: Value,
    #[serde(default)]
    target: Value,
    sample_score: SampleScore,
}

#[derive(Deserialize)]
struct SampleScore {
    score: Score,
    /// The same for the repeats of one item.
    #[serde(default)]
    group_id: Value,
}

#[derive(Deserialize)]
struct Score {
    value: Ordered<Value>,
    main_score_name: Option<String>,
    #[serde(default)]
    extracted_prediction: Value,
}

pub fn is_review(path: &Path) -> bool {
    folders(path).get(1).is_some_and(|folder| folder == "reviews")
}

/// The file of the same model and name in another folder of the run.
fn beside(path: &Path, folder: &str) -> Option<PathBuf> {
    let path = path.canonicalize().ok()?;
    let model = path.parent()?;
    let other = model.ancestors().nth(2)?.join(folder).join(model.file_name()?);
    Some(other.join(path.file_name()?)).filter(|file| file.is_file() && *file != path)
}

pub fn reviews_of(predictions: &Path) -> Result<PathBuf> {
    beside(predictions, "reviews").ok_or_else(|| {
        permanent!("{} has no grades; keep the run's reviews/ beside it", predictions.display())
    })
}

/// The run's settings, from the latest of its `configs/task_config*.yaml` that can be read.
fn config(path: &Path) -> Option<Value> {
    let files = path.canonicalize().ok()?.ancestors().nth(3)?.join("configs").read_dir().ok()?;
    let latest = files.flatten().max_by_key(|file| file.metadata().and_then(|m| m.modified()).ok());
    serde_saphyr::from_str(&std::fs::read_to_string(latest?.path()).ok()?).ok()
}

pub fn run(path: &Path) -> Result<Run> {
    let model = folders(path).into_iter().next().filter(|_| is_review(path));
    let mut run = Run { model, benchmark: stem(path), ..Run::default() };
    run.configure(&config(path).unwrap_or_default()["generation_config"]);
    Ok(run)
}

pub fn read(path: &Path, sink: &mut Sink) -> Result<()> {
    let mut replies = HashMap::new();
    match beside(path, "predictions") {
        None => sink.note("it has no token counts, because predictions/ is not beside reviews/"),
        Some(predictions) => Objects::open(&predictions)?.each(|prediction: Prediction| {
            let reply = prediction.model_output.unwrap_or_default().measure(sink)?;
            replies.insert(prediction.index, (reply.tokens, reply.finished));
            Ok(())
        })?,
    }
    // A run that was resumed may review an index again, and then the later row counts.
    let (mut metric, mut last_rows, mut rows) = (None, BTreeMap::new(), 0_u64..);
    Objects::open(path)?.each(|review: Review| {
        last_rows.insert(review.index, rows.next());
        Ok(())
    })?;
    let mut rows = 0_u64..;
    Objects::open(path)?.each(|review: Review| {
        if last_rows.get(&review.index) != Some(&rows.next()) {
            return Ok(());
        }
        let SampleScore { score, group_id } = review.sample_score;
        let mut scores: Vec<_> = score.value.0.iter().map(|(name, v)| (name.clone(), v)).collect();
        scores.sort_by_key(|(name, _)| Some(name) != score.main_score_name.as_ref());
        let Some((metric, value)) = sink.choose(&mut metric, &scores)? else { return Ok(()) };
        let (tokens, finished) = replies.get(&review.index).copied().unwrap_or_default();
        let extracted = answer(&score.extracted_prediction);
        let response = Response {
            item: text(&group_id).unwrap_or_else(|| review.index.to_string()),
            correct: sink.verdict(&metric, value)?,
            answered: Some(extracted.is_some()),
            prompt: text(&review.input),
            gold: answer(&review.target),
            extracted,
            metric,
            tokens,
            finished,
        };
        (sink.take)(response)
    })
}
