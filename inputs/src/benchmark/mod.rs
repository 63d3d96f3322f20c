//! Benchmarks: from a user's file to the items that a model is asked.

mod cells;
mod choices;
mod columns;
mod item;
mod source;
mod survey;

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Context, Result};
use thinkcap_crds::{AnswerForm, Benchmark, Fields, GraderKind};
use thinkcap_graders::{Grader, check_gold, instruction};

use crate::Places;
use crate::hub::Hub;
use crate::table::{Place, Row, Table, excerpt};
use choices::Choices;
use columns::{Answer, Columns, Entry};
pub use item::{Item, Question};
use survey::Survey;

/// The grader is chosen from at least this many rows, so that `limit` does not change it.
const SURVEYED_ROWS: usize = 10_000;

/// A benchmark whose files are on this machine.
#[derive(Clone, Debug)]
pub struct OpenBenchmark {
    pub grader: GraderKind,
    /// Samples of each item.
    pub seeds: u32,
    /// The hub commit, if it came from the hub.
    pub revision: Option<String>,
    name: String,
    files: Vec<PathBuf>,
    fields: Fields,
    answer_form: AnswerForm,
    prompt: Option<String>,
    limit: usize,
}

/// Fetches a benchmark if need be, and settles what its spec leaves open.
pub async fn open_benchmark(
    spec: &Benchmark,
    pinned_revision: Option<&str>,
    places: &Places,
) -> Result<OpenBenchmark> {
    open_from(&Hub::from_env(), spec, pinned_revision, places).await
}

pub(crate) async fn open_from(
    hub: &Hub,
    spec: &Benchmark,
    pinned_revision: Option<&str>,
    places: &Places,
) -> Result<OpenBenchmark> {
    let open = async {
        let source = spec.source().ok_or_else(|| permanent!("give it a source or a preset"))?;
        let (files, revision) = source::fetch(hub, source, pinned_revision, places).await?;
        let fields = spec.fields.clone().unwrap_or_default();
        let limit = spec.limit.map_or(usize::MAX, |limit| limit as usize);

        let (mut survey, mut entries) = (Survey::default(), Entries::new(&files, &fields));
        for position in 0..limit.max(SURVEYED_ROWS) {
            match entries.next(|entry, row| {
                survey.add(&entry, row);
                Ok(())
            }) {
                Ok(Some(())) => {}
                Err(error) if position < limit => return Err(error),
                Ok(None) | Err(_) => break,
            }
        }
        survey.check_numbers()?;
        let answer_form = fields.answer_form.map_or_else(|| survey.answer_form(), Ok);
        Ok(OpenBenchmark {
            grader: spec.grader().unwrap_or_else(|| survey.grader()),
            seeds: spec.seeds(),
            answer_form: answer_form.map_err(|fault| permanent!("{source}: {fault}"))?,
            name: spec.name.clone(),
            prompt: spec.prompt.clone(),
            revision,
            files,
            fields,
            limit,
        })
    };
    open.await.with_context(|| format!("benchmark {}", spec.name))
}

impl OpenBenchmark {
    /// Streams the items in the file's order. It ends after an error.
    pub fn items(&self) -> Result<impl Iterator<Item = Result<Item>> + Send + use<>> {
        let (benchmark, mut entries) = (self.clone(), Entries::new(&self.files, &self.fields));
        let (mut places, mut failed) = (HashMap::<String, Place>::new(), false);
        let items = (0..self.limit).map_while(move |position| {
            if failed {
                return None;
            }
            let item = entries.next(|entry, row| {
                let item = benchmark.item(entry, position).map_err(|fault| row.error(fault))?;
                match places.insert(item.id.clone(), row.place()) {
                    None => Ok(item),
                    Some(first) => Err(row.error(format!(
                        "the id {} is also that of {first}; make ids distinct, or set fields.id to \
                         another column, or to \"\" for positions",
                        excerpt(&item.id)
                    ))),
                }
            });
            failed = item.is_err();
            item.with_context(|| format!("benchmark {}", benchmark.name)).transpose()
        });
        Ok(items)
    }

    fn item(&self, entry: Entry, position: usize) -> Result<Item, String> {
        let Entry { id, question, answer } = entry;
        let id = id.unwrap_or_else(|| position.to_string());
        let template = match &self.prompt {
            Some(prompt) => prompt.clone(),
            // Training sets often come with their instruction already in the question.
            None if question.contains("\\boxed{}") => "{question}".to_owned(),
            None => format!("{{question}}\n\n{}", instruction(grader_of(self.grader))),
        };
        let fill = |part: &str| part.replace("{question}", &question);
        let choices = match answer {
            Answer::Gold(_) if template.contains("{choices}") => {
                return Err(
                    "it has no options for the prompt's {choices}; set fields.choices".into()
                );
            }
            Answer::Gold(gold) => {
                check_gold(grader_of(self.grader), &gold)?;
                let item = Item::new(id, fill(&template), gold);
                let is_choice = self.grader == GraderKind::Choice;
                return Ok(if is_choice { item.with_inline_options() } else { item });
            }
            _ if self.grader != GraderKind::Choice => {
                return Err("it has options; set grader: choice, or fields.choices: [] to ask it \
                            without them"
                    .into());
            }
            Answer::First(texts) => Choices { texts, right: 0, order_matters: false },
            Answer::Among(answer, listed) => {
                let right = listed.position(&answer, self.answer_form).ok_or_else(|| {
                    let (answer, form) = (excerpt(&answer), self.answer_form);
                    format!(
                        "the answer {answer}, read as {form:?}, is none of the options; mend it, \
                         set fields.answerForm, or set fields.choices to [] if there are no options"
                    )
                })?;
                listed.into_choices(right)
            }
        };
        let template = match template.contains("{choices}") {
            true => template,
            false => template.replacen("{question}", "{question}\n\n{choices}", 1),
        };
        let (before, after) = template.split_once("{choices}").unwrap_or((&template, ""));
        Ok(Item::with_choices(id, fill(before), choices, fill(after)))
    }
}

/// The rows of several files, one file after another.
struct Entries {
    files: std::vec::IntoIter<PathBuf>,
    fields: Fields,
    current: Option<(Table, Columns)>,
}

impl Entries {
    fn new(files: &[PathBuf], fields: &Fields) -> Self {
        Self { files: Vec::from(files).into_iter(), fields: fields.clone(), current: None }
    }

    fn next<T>(&mut self, then: impl FnOnce(Entry, &Row) -> Result<T>) -> Result<Option<T>> {
        loop {
            if let Some((table, columns)) = &mut self.current
                && let Some(row) = table.next_row()?
            {
                return then(columns.read(&row)?, &row).map(Some);
            }
            let Some(file) = self.files.next() else { return Ok(None) };
            self.current = Some(Columns::open(&file, &self.fields)?);
        }
    }
}

/// The grader that a manifest names.
pub fn grader_of(kind: GraderKind) -> Grader {
    match kind {
        GraderKind::Integer => Grader::Integer,
        GraderKind::Math => Grader::Math,
        GraderKind::Choice => Grader::Choice,
    }
}
