//! Benchmarks: from a user's file to the items that a model is asked.

mod cells;
mod choices;
mod code;
mod columns;
mod gold_columns;
mod item;
mod prompt;
mod repeats;
mod source;
mod survey;

use std::path::PathBuf;

use anyhow::{Context, Result};
use thinkcap_crds::{AnswerForm, Benchmark, GraderKind};
use thinkcap_error::permanent;
use thinkcap_graders::{Grader, check_gold};

use crate::Places;
use crate::hub::Hub;
use crate::table::{Row, Table, excerpt};
use choices::Choices;
pub use code::CodeColumns;
use columns::{Answer, Columns, Entry};
pub use item::{Item, Question, Role, Turn};
use repeats::Repeats;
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
    spec: Benchmark,
    files: Vec<PathBuf>,
    answer_form: AnswerForm,
    limit: usize,
    surveyed_rows: usize,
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
        let limit = spec.limit.map_or(usize::MAX, |limit| limit as usize);

        let (mut survey, mut entries) = (Survey::default(), Entries::new(&files, spec));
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
        let answer_form = spec.fields().answer_form.map_or_else(|| survey.answer_form(), Ok);
        Ok(OpenBenchmark {
            grader: survey.grader(spec).map_err(|fault| permanent!("{source}: {fault}"))?,
            seeds: spec.seeds(),
            answer_form: answer_form.map_err(|fault| permanent!("{source}: {fault}"))?,
            spec: spec.clone(),
            surveyed_rows: survey.rows,
            revision,
            files,
            limit,
        })
    };
    open.await.with_context(|| format!("benchmark {}", spec.name))
}

impl OpenBenchmark {
    /// Streams the items in the file's order. It ends after an error.
    pub fn items(&self) -> Result<impl Iterator<Item = Result<Item>> + Send + use<>> {
        let (benchmark, mut entries) = (self.clone(), Entries::new(&self.files, &self.spec));
        let (mut repeats, mut failed) = (Repeats::new(&self.spec, self.surveyed_rows), false);
        let items = (0..self.limit).map_while(move |position| {
            if failed {
                return None;
            }
            let item = entries.next(|entry, row| {
                let item = benchmark.item(entry, position).map_err(|fault| row.error(fault))?;
                repeats.add(&item, row).map(|()| item)
            });
            failed = item.is_err();
            item.with_context(|| format!("benchmark {}", benchmark.spec.name)).transpose()
        });
        Ok(items)
    }

    fn item(&self, entry: Entry, position: usize) -> Result<Item, String> {
        let template = prompt::template(&self.spec, self.grader, &entry);
        let earlier = prompt::earlier_turns(&self.spec, &template, &entry.earlier);
        let Entry { id, question, cells, answer, earlier: _ } = entry;
        let id = id.unwrap_or_else(|| position.to_string());
        let fill = |part: &str| prompt::fill(part, &question, &cells);
        let with_options = |choices| {
            let (before, after) = prompt::around_choices(&template);
            Item::with_choices(id.clone(), fill(&before), choices, fill(&after))
        };
        let item = match answer {
            Answer::Gold(_) | Answer::Tests(_) if template.contains("{choices}") => {
                return Err(
                    "it has no options for the prompt's {choices}; set fields.choices".into()
                );
            }
            Answer::Tests(task) => Item::with_tests(id, fill(&template), task),
            Answer::Gold(gold) => {
                check_gold(grader_of(self.grader).unwrap_or(Grader::Text), &gold)?;
                if self.spec.tolerance.is_none() {
                    cells::check_digits(&gold)?;
                }
                let item = Item::new(id, fill(&template), gold);
                if self.grader == GraderKind::Choice { item.with_inline_options() } else { item }
            }
            _ if self.grader != GraderKind::Choice => {
                return Err("it has options; set grader: choice, or fields.choices: [] to ask it \
                            without them"
                    .into());
            }
            Answer::First(texts) => with_options(Choices { texts, right: 0, order_matters: false }),
            Answer::Among(answer, listed) => {
                let right = listed.position(&answer, self.answer_form).ok_or_else(|| {
                    let (answer, form) = (excerpt(&answer), self.answer_form);
                    format!(
                        "the answer {answer}, read as {form:?}, is none of the options; mend it, \
                         set fields.answerForm, or set fields.choices to [] if there are no options"
                    )
                })?;
                with_options(listed.into_choices(right))
            }
        };
        Ok(item.after(earlier))
    }
}

/// The rows of several files, one file after another.
struct Entries {
    files: std::vec::IntoIter<PathBuf>,
    spec: Benchmark,
    current: Option<(Table, Columns)>,
}

impl Entries {
    fn new(files: &[PathBuf], spec: &Benchmark) -> Self {
        Self { files: Vec::from(files).into_iter(), spec: spec.clone(), current: None }
    }

    fn next<T>(&mut self, then: impl FnOnce(Entry, &Row) -> Result<T>) -> Result<Option<T>> {
        loop {
            if let Some((table, columns)) = &mut self.current
                && let Some(row) = table.next_row()?
            {
                return then(columns.read(&row)?, &row).map(Some);
            }
            let Some(file) = self.files.next() else { return Ok(None) };
            self.current = Some(Columns::open(&file, &self.spec)?);
        }
    }
}

/// The grader that a manifest names, unless it is one of the slow ones, which compare no texts.
pub fn grader_of(kind: GraderKind) -> Option<Grader> {
    match kind {
        GraderKind::Integer => Some(Grader::Integer),
        GraderKind::Math => Some(Grader::Math),
        GraderKind::Choice => Some(Grader::Choice),
        GraderKind::Text => Some(Grader::Text),
        GraderKind::Code | GraderKind::Judge => None,
    }
}
