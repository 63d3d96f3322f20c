//! Rows of a table, as records.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use anyhow::Result;
use icu_normalizer::ComposingNormalizerBorrowed as Form;
use thinkcap_campaign::Budget;
use thinkcap_campaign::records::{Origin, Record, Records};
use thinkcap_crds::limit;
use thinkcap_inputs::table::{Column, Place, Row, Table};

use super::spreadsheet::unguarded;
use super::values::{BUDGET, COUNT, FLAG, Names, STAGE, empty, name, optional, required};
use crate::exit::Exit;

/// The records of one uncapped run, which have `finished`, may lack these.
const OF_THE_RUN: [&str; 3] = ["model", "benchmark", "budget"];
const REQUIRED: [&str; 4] = ["item", "sample", "thinking_tokens", "correct"];
const OF_THE_RESPONSE: [&str; 6] =
    ["hit_cap", "answered", "finished", "extracted", "option", "answer_tokens"];
const OF_THE_ASKING: [&str; 4] = ["prompt_hash", "gold_hash", "grader", "settings"];
const OF_THE_CAMPAIGN: [&str; 7] =
    ["whole", "holdout", "blind", "paired", "options", "stage", "freeze"];

/// The records of several files.
#[derive(Default)]
pub struct Files {
    pub records: Records,
    /// The hash of the freeze of the campaign that exported them.
    pub freeze: Option<String>,
    /// Each file, and whether its rows are counted in lines.
    sources: Vec<(PathBuf, bool)>,
}

impl Files {
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        let mut files = Self::default();
        paths.iter().try_for_each(|path| files.add(path))?;
        files.records.sort().map_err(|error| {
            let (again, first) = (files.place(error.again), files.place(error.first));
            Exit::BadInput.error(format!("{again} repeats {first}: {error}"))
        })?;
        Ok(files)
    }

    /// The file and the line that a record came from.
    fn place(&self, origin: Origin) -> String {
        let ((path, in_lines), row) = (&self.sources[origin.file as usize], origin.row.into());
        format!(
            "{}: {}",
            path.display(),
            if *in_lines { Place::Line(row) } else { Place::Row(row) }
        )
    }

    fn add(&mut self, path: &Path) -> Result<()> {
        let all = [&OF_THE_RUN[..], &REQUIRED, &OF_THE_RESPONSE, &OF_THE_ASKING, &OF_THE_CAMPAIGN];
        let mut table = Table::open(path, &all.concat())?;
        let tells_finished = table.find("finished")?.is_some();
        let [model, benchmark, budget] = &columns(OF_THE_RUN, |name| match tells_finished {
            true => table.find(name),
            false => table.require(name).map(Some),
        })?;
        let [item, sample, tokens, correct] = &columns(REQUIRED, |name| table.require(name))?;
        let mut find = |name: &str| table.optional(name);
        let [hit_cap, answered, finished, extracted, option, answer_tokens] =
            &columns(OF_THE_RESPONSE, &mut find)?;
        let [prompt_hash, gold_hash, grader, settings] = &columns(OF_THE_ASKING, &mut find)?;
        let [whole, holdout, blind, paired, options, stage, freeze] =
            &columns(OF_THE_CAMPAIGN, find)?;
        let stem = path.file_name().unwrap_or_default().to_string_lossy();
        let stem = stem.trim_end_matches(".gz");
        let stem = stem.rsplit_once('.').map_or(stem, |(stem, _)| stem);
        let (file_model, file_benchmark) = stem.split_once("__").unwrap_or((stem, "benchmark"));
        let (file, mut in_lines) = (self.sources.len() as u32, true);
        // The model of the latest row that said whether it hit its cap.
        let mut capped = String::new();
        let (mut models, mut benchmarks) = (Names::default(), Names::default());
        while let Some(row) = table.next_row()? {
            let (Place::Line(number) | Place::Row(number)) = row.place();
            in_lines = row.place() == Place::Line(number);
            let model = model.as_ref().map(|c| models.read(&row, c)).transpose()?;
            let benchmark = benchmark.as_ref().map(|c| benchmarks.read(&row, c)).transpose()?;
            // Wide digits and the like are folded too, since an id is only ever matched.
            let item = name(&row, item, Form::new_nfkc())?;
            let [extracted, option, grader, settings] =
                [extracted, option, grader, settings].map(|c| text(&row, c));
            let record = Record {
                model: model.as_deref().map_or(file_model, unguarded),
                benchmark: benchmark.as_deref().map_or(file_benchmark, unguarded),
                item: unguarded(&item),
                sample: required(&row, sample, COUNT)?,
                budget: budget
                    .as_ref()
                    .map_or(Ok(Budget::UNCAPPED), |c| required(&row, c, BUDGET))?,
                thinking_tokens: optional(&row, tokens, COUNT)?,
                hit_cap: optional(&row, hit_cap, FLAG)?,
                correct: required(&row, correct, FLAG)?,
                answered: optional(&row, answered, FLAG)?,
                finished: optional(&row, finished, FLAG)?,
                answer: option.as_deref().or(extracted.as_deref().map(unguarded)),
                answer_tokens: optional(&row, answer_tokens, COUNT)?,
                prompt_hash: optional(&row, prompt_hash, COUNT)?,
                gold_hash: optional(&row, gold_hash, COUNT)?,
                grader: grader.as_deref(),
                settings: settings.as_deref(),
                whole: optional(&row, whole, FLAG)?,
                holdout: optional(&row, holdout, FLAG)?,
                blind: optional(&row, blind, FLAG)?,
                paired: optional(&row, paired, FLAG)?,
                options: optional(&row, options, COUNT)?,
                stage: optional(&row, stage, STAGE)?,
                origin: Origin { file, row: number as u32 },
            };
            // Only imported logs have gaps here. In any other file a gap is a slip.
            match (record.thinking_tokens, record.hit_cap) {
                (None, cap) if cap.is_some() || !tells_finished => return Err(empty(&row, tokens)),
                (_, None) if !tells_finished && capped == record.model => {
                    return Err(empty(&row, hit_cap));
                }
                (_, Some(_)) => record.model.clone_into(&mut capped),
                _ => {}
            }
            check(&record).map_err(|remedy| row.error(remedy))?;
            self.records.add(&record);
            self.freeze = self.freeze.take().or_else(|| text(&row, freeze).map(Cow::into_owned));
        }
        self.sources.push((path.to_owned(), in_lines));
        Ok(())
    }
}

fn text<'a>(row: &Row<'a>, column: &Column) -> Option<Cow<'a, str>> {
    Some(row.text(column)).filter(|text| !text.is_empty())
}

fn columns<const N: usize, T: Clone>(
    names: [&str; N],
    find: impl FnMut(&str) -> Result<T>,
) -> Result<[T; N]> {
    let found: Vec<T> = names.into_iter().map(find).collect::<Result<_>>()?;
    Ok(std::array::from_fn(|index| found[index].clone()))
}

fn check(record: &Record) -> Result<(), String> {
    match (record.budget.tokens(), record.thinking_tokens) {
        (Some(budget), _) if budget > limit::TOKENS => {
            Err(format!("budget is {budget}; give at most {}", limit::TOKENS))
        }
        (Some(budget), Some(tokens)) if tokens > budget && record.hit_cap.is_some() => {
            Err(format!(
                "thinking_tokens is {tokens}, above its budget of {budget}; count only the tokens sampled \
             before the close, or if the budget is soft, leave out hit_cap"
            ))
        }
        _ => Ok(()),
    }
}
