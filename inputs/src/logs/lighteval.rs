//! lighteval: `details/MODEL/TIME/details_TASK_TIME.parquet`, with flat columns in older
//! versions, and `doc`, `model_response` and `metric` in newer ones.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use serde_json::{Map, Value};
use thinkcap_graders::{Grader, grade};

use super::score::{is_asked, no_such_metric, number};
use super::tokens::Said;
use super::{Response, Run, Sink, answer, folders, task_and_time, text, whole};
use crate::table::{Objects, Place, Table};

const NESTED: [&str; 3] = ["metric", "doc", "model_response"];
const FLAT: [&str; 6] =
    ["metrics", "full_prompt", "gold", "predictions", "cont_tokens", "specifics"];

/// The names of metrics that are the share of right answers among several samples, such as
/// `math_pass@1:32_samples`, `pass@k:k=1&n=16` and `avg@n:n=64`.
static SHARE: LazyLock<Regex> = LazyLock::new(|| pattern(r"pass@1\b|pass@k\w*[:&].*\bk=1\b|avg@"));
static SAMPLES: LazyLock<Regex> = LazyLock::new(|| pattern(r"(\d+)_samples|\bn=(\d+)"));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the patterns are constants")
}

/// One row, in either form.
struct Detail {
    id: Option<String>,
    scores: Map<String, Value>,
    prompt: Option<String>,
    gold: Option<String>,
    texts: Value,
    thinking: Value,
    ids: Value,
    extracted: Value,
}

impl Detail {
    fn of(cells: &mut [Value]) -> Self {
        let scores = cells[0].as_object().cloned().unwrap_or_default();
        match cells {
            [_, doc, response] => {
                let index = whole(&doc["gold_index"]).or(whole(&doc["gold_index"][0]));
                let mut member = |key| response.get_mut(key).map(Value::take).unwrap_or_default();
                Self {
                    id: answer(&doc["id"]),
                    prompt: text(&doc["query"]),
                    gold: index.and_then(|index| answer(&doc["choices"][index as usize])),
                    texts: member("text"),
                    thinking: member("reasonings"),
                    ids: member("output_tokens"),
                    extracted: doc["specific"]["extracted_predictions"].clone(),
                    scores,
                }
            }
            flat => {
                // Some versions nest a request's samples in one more list.
                let samples = |all: Value, nested| if nested { all[0].clone() } else { all };
                let nested = (flat[3][0].is_array(), flat[4][0][0].is_array());
                Self {
                    id: None,
                    prompt: text(&flat[1]),
                    gold: answer(&flat[2][0]),
                    texts: samples(flat[3].take(), nested.0),
                    thinking: Value::Null,
                    ids: samples(flat[4].take(), nested.1),
                    extracted: flat[5]["extracted_predictions"].clone(),
                    scores,
                }
            }
        }
    }
}

/// The scores are the first column of either form.
fn each_row(
    path: &Path,
    columns: usize,
    mut take: impl FnMut(&mut [Value]) -> Result<()>,
) -> Result<()> {
    let is_nested = Table::open(path, &["metric", "metrics"])?.find("doc")?.is_some();
    let names = if is_nested { &NESTED[..] } else { &FLAT[..] };
    let names = &names[..columns.min(names.len())];
    let mut table = Table::open(path, names)?;
    table.require(names[0])?;
    let columns: Vec<_> = names.iter().map(|name| table.optional(name)).collect::<Result<_>>()?;
    while let Some(row) = table.next_row()? {
        let cell = |column| {
            let text = row.verbatim(column);
            let is_nested = text.starts_with(['[', '{']);
            let nested = is_nested.then(|| serde_json::from_str(&text).ok()).flatten();
            nested.unwrap_or_else(|| text.into())
        };
        let (Place::Row(number) | Place::Line(number)) = row.place();
        take(&mut columns.iter().map(cell).collect::<Vec<Value>>())
            .map_err(|error| error.context(format!("{}: row {number}", path.display())))?;
    }
    Ok(())
}

pub fn run(path: &Path) -> Result<Run> {
    let (task, time) = task_and_time(path, "details_");
    let is_shots = |part: &&str| part.parse::<u32>().is_ok();
    let benchmark = task.rsplit('|').find(|part| !is_shots(part)).unwrap_or(&task).to_owned();
    let mut run = Run { benchmark, ..Run::default() };
    let folders = folders(path);
    let details = folders.iter().position(|folder| folder == "details").filter(|&at| at > 1);
    if let (Some(details), Some(time)) = (details, time.filter(|time| *time == folders[0])) {
        let model = folders[1..details].iter().rev().cloned().collect::<Vec<_>>().join("/");
        let root = path.canonicalize()?.ancestors().nth(details + 2).map(Path::to_owned);
        let results = root.unwrap_or_default().join(format!("results/{model}/results_{time}.json"));
        if results.exists() {
            let results: Value = Objects::open(&results)?.head("")?;
            run.configure(&results["config_general"]["generation_parameters"]);
            run.configure(&results["config_general"]["model_config"]["generation_parameters"]);
            let of_task = |part: &str| {
                let tasks = results[part].as_object()?.iter();
                let mut named = tasks.filter(|(name, _)| task.starts_with(name.as_str()));
                named.next_back().and_then(|(_, value)| value.as_object())
            };
            let size = of_task("config_tasks").and_then(|task| whole(task.get("generation_size")?));
            run.max_tokens = run.max_tokens.or(size);
            let scores = of_task("results").into_iter().flatten();
            run.scores = scores.filter_map(|(name, s)| Some((name.clone(), s.as_f64()?))).collect();
        }
        run.model = Some(model);
    }
    Ok(run)
}

/// How many of a row's samples a metric scores, if its name says.
fn samples(metric: &str) -> Option<usize> {
    SAMPLES.captures(metric)?.iter().skip(1).flatten().next()?.as_str().parse().ok()
}

/// The metric that was asked for, or else the one that scores the most samples one by one.
fn choose(path: &Path, sink: &mut Sink) -> Result<Option<String>> {
    let mut metrics = BTreeSet::new();
    each_row(path, 1, |cells| {
        let scores = cells[0].as_object().into_iter().flatten();
        metrics.extend(scores.filter(|(_, s)| number(s).is_some()).map(|(name, _)| name.clone()));
        Ok(())
    })?;
    let rank = |name: &&String| match SHARE.is_match(name) {
        true => 1 + samples(name).unwrap_or(1),
        false => usize::from(!name.contains('@')),
    };
    let chosen = match sink.options.metric {
        None => metrics.iter().rev().max_by_key(rank),
        Some(asked) => {
            Some(metrics.iter().find(|name| is_asked(asked, name)).ok_or_else(|| {
                no_such_metric(asked, metrics.iter().map(String::as_str))
                    .context(path.display().to_string())
            })?)
        }
    };
    metrics.iter().filter(|name| Some(*name) != chosen).for_each(|other| sink.offer(other));
    Ok(chosen.cloned())
}

pub fn read(path: &Path, sink: &mut Sink) -> Result<()> {
    let Some(metric) = choose(path, sink)? else { return Ok(()) };
    let mut positions = 0_u64..;
    each_row(path, usize::MAX, |cells| {
        let detail = Detail::of(cells);
        // The flat form has a row for each kind of metric, with the other kinds null.
        let Some(score) = detail.scores.get(&metric).filter(|s| !s.is_null()) else {
            return Ok(());
        };
        let position = positions.next().unwrap_or_default();
        let item = detail.id.clone().unwrap_or_else(|| position.to_string());
        for (at, (correct, extracted)) in
            grades(&detail, &metric, score, sink)?.into_iter().enumerate()
        {
            let ids = detail.ids[at].as_array().filter(|ids| !ids.is_empty());
            let said = Said {
                output_tokens: ids.map(|ids| ids.len() as u32),
                thinking: detail.thinking[at].as_str(),
                text: detail.texts[at].as_str(),
                ..Said::default()
            };
            let response = Response {
                item: item.clone(),
                metric: metric.clone(),
                tokens: sink.tokens(&said)?,
                prompt: detail.prompt.clone(),
                gold: detail.gold.clone(),
                correct,
                extracted,
                ..Response::default()
            };
            (sink.take)(response)?;
        }
        Ok(())
    })
}

/// Each sample's verdict and answer. For several samples the log has only the share that is right.
fn grades(
    detail: &Detail,
    metric: &str,
    score: &Value,
    sink: &mut Sink,
) -> Result<Vec<(bool, Option<String>)>> {
    let logged = detail.texts.as_array().map_or(0, Vec::len);
    let count = samples(metric).unwrap_or(logged).min(logged);
    if count <= 1 {
        let extracted = detail.extracted.as_array().and_then(|forms| answer(forms.last()?));
        return Ok(vec![(sink.verdict(metric, score)?, extracted)]);
    }
    let right = number(score).map(|share| share * count as f64);
    let right =
        right.filter(|right| SHARE.is_match(metric) && (right - right.round()).abs() < 1e-3);
    let right = right.ok_or_else(|| {
        permanent!("{metric} is one score for {count} responses; choose a pass@1 or avg --metric")
    })?;
    let gold = detail.gold.as_deref().unwrap_or_default();
    let is_letter = gold.len() == 1 && gold.starts_with(|c: char| c.is_ascii_uppercase());
    let grader = if is_letter { Grader::Choice } else { Grader::Math };
    let ours = (0..count).map(|at| grade(grader, gold, detail.texts[at].as_str().unwrap_or("")));
    let mut grades: Vec<_> = ours.map(|grade| (grade.correct, grade.extracted)).collect();
    // The harness's count stands. Our grader only says which samples it falls on.
    let mut order: Vec<_> = (0..count).collect();
    order.sort_by_key(|&at| (!grades[at].0, grades[at].1.is_none()));
    for (rank, at) in order.into_iter().enumerate() {
        if std::mem::replace(&mut grades[at].0, rank < right.round() as usize) != grades[at].0 {
            sink.note("it gives only how many of an item's samples are right; that count is kept, though for some items thinkcap's grader finds another");
        }
    }
    Ok(grades)
}
