//! Rows of a table, as records.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use anyhow::Result;
use icu_normalizer::ComposingNormalizerBorrowed as Form;
use thinkcap_campaign::analysis::{Origin, Record, Records, Stage};
use thinkcap_crds::limit;
use thinkcap_inputs::table::{Column, Place, Row, Table, excerpt};

use crate::records::spreadsheet::unguarded;

const REQUIRED: [&str; 8] =
    ["model", "benchmark", "item", "sample", "budget", "thinking_tokens", "hit_cap", "correct"];
const OPTIONAL: [&str; 8] =
    ["answered", "whole", "holdout", "blind", "paired", "options", "stage", "freeze"];

/// A kind of value that a cell may hold.
struct Kind<T> {
    parse: fn(&str) -> Option<T>,
    expected: &'static str,
}

const COUNT: Kind<u32> =
    Kind { parse: count, expected: "a whole number, 0 or more, in plain digits" };
const FLAG: Kind<bool> = Kind { parse: flag, expected: "0 or 1" };
const STAGE: Kind<Stage> = Kind { parse: stage, expected: "probe or target" };

/// Takes `4096`, `4096.0` as pandas writes it, and `4,096` as a spreadsheet may. It refuses `4.096`
/// and `4.000`, which are thousands in some countries and fractions in others.
fn count(text: &str) -> Option<u32> {
    text.parse().ok().or_else(|| {
        let whole = [".0", ".00"].iter().find_map(|zeros| text.strip_suffix(zeros)).unwrap_or(text);
        let is_grouped = whole.split(',').skip(1).all(|group| group.len() == 3);
        whole.replace(',', "").parse().ok().filter(|_| is_grouped)
    })
}

fn flag(text: &str) -> Option<bool> {
    let among = |words: [&str; 4]| words.iter().any(|word| text.eq_ignore_ascii_case(word));
    match count(text) {
        Some(number) => (number <= 1).then_some(number == 1),
        None if among(["true", "yes", "t", "y"]) => Some(true),
        None => among(["false", "no", "f", "n"]).then_some(false),
    }
}

fn stage(text: &str) -> Option<Stage> {
    let stages = [("probe", Stage::Probe), ("target", Stage::Target)];
    stages.into_iter().find(|(name, _)| text.eq_ignore_ascii_case(name)).map(|(_, stage)| stage)
}

fn empty(row: &Row, column: &Column) -> anyhow::Error {
    row.error(format!("{} is empty; fill it in, or remove the row", column.name()))
}

fn optional<T>(row: &Row, column: &Column, kind: Kind<T>) -> Result<Option<T>> {
    let text = row.text(column);
    let (name, expected) = (column.name(), kind.expected);
    let error_at = || row.error(format!("{name} is {}; give {expected}", excerpt(&text)));
    let has_decimal_comma = text.contains(',') && row.may_have_decimal_commas();
    let plain = if has_decimal_comma { text.replace(',', ".").into() } else { Cow::from(&*text) };
    if text.is_empty() { Ok(None) } else { (kind.parse)(&plain).map(Some).ok_or_else(error_at) }
}

fn required<T>(row: &Row, column: &Column, kind: Kind<T>) -> Result<T> {
    optional(row, column, kind)?.ok_or_else(|| empty(row, column))
}

/// A name in one Unicode form, so that two ways to type it do not make two names.
fn name<'a>(row: &Row<'a>, column: &Column, form: Form) -> Result<Cow<'a, str>> {
    match row.text(column) {
        text if text.is_empty() => Err(empty(row, column)),
        text if text.is_ascii() => Ok(text),
        text => Ok(form.normalize(&text).into_owned().into()),
    }
}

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
        Ok(files)
    }

    /// The file and the line that a record came from.
    pub fn place(&self, origin: Origin) -> String {
        let (path, in_lines) = &self.sources[origin.file as usize];
        let place = if *in_lines { Place::Line(origin.row) } else { Place::Row(origin.row) };
        format!("{}: {place}", path.display())
    }

    fn add(&mut self, path: &Path) -> Result<()> {
        let mut table = Table::open(path, &[REQUIRED, OPTIONAL].concat())?;
        let [model, benchmark, item, sample, budget, tokens, hit_cap, correct] =
            &columns(REQUIRED, |name| table.require(name))?;
        let [answered, whole, holdout, blind, paired, options, stage, freeze] =
            &columns(OPTIONAL, |name| table.optional(name))?;
        let (file, mut in_lines) = (self.sources.len() as u32, true);
        while let Some(row) = table.next_row()? {
            let (Place::Line(number) | Place::Row(number)) = row.place();
            in_lines = row.place() == Place::Line(number);
            let model = name(&row, model, Form::new_nfc())?;
            let benchmark = name(&row, benchmark, Form::new_nfc())?;
            // An item's id is never shown, so wide digits and the like can be folded too.
            let item = name(&row, item, Form::new_nfkc())?;
            let record = Record {
                model: &model,
                benchmark: &benchmark,
                item: unguarded(&item),
                sample: required(&row, sample, COUNT)?,
                budget: required(&row, budget, COUNT)?,
                thinking_tokens: required(&row, tokens, COUNT)?,
                hit_cap: required(&row, hit_cap, FLAG)?,
                correct: required(&row, correct, FLAG)?,
                answered: optional(&row, answered, FLAG)?,
                whole: optional(&row, whole, FLAG)?,
                holdout: optional(&row, holdout, FLAG)?,
                blind: optional(&row, blind, FLAG)?,
                paired: optional(&row, paired, FLAG)?,
                options: optional(&row, options, COUNT)?,
                stage: optional(&row, stage, STAGE)?,
                origin: Origin { file, row: number },
            };
            check(&record).map_err(|remedy| row.error(remedy))?;
            self.records.add(&record);
            self.freeze = self.freeze.take().or_else(|| {
                Some(row.text(freeze)).filter(|text| !text.is_empty()).map(Cow::into_owned)
            });
        }
        self.sources.push((path.to_owned(), in_lines));
        Ok(())
    }
}

fn columns<const N: usize>(
    names: [&str; N],
    find: impl FnMut(&str) -> Result<Column>,
) -> Result<[Column; N]> {
    let found: Vec<Column> = names.into_iter().map(find).collect::<Result<_>>()?;
    Ok(std::array::from_fn(|index| found[index].clone()))
}

fn check(&Record { budget, thinking_tokens, .. }: &Record) -> Result<(), String> {
    if budget > limit::TOKENS {
        Err(format!("budget is {budget}; give at most {}", limit::TOKENS))
    } else if thinking_tokens > budget {
        Err(format!(
            "thinking_tokens is {thinking_tokens}, above its budget of {budget}; count only the tokens sampled before the close"
        ))
    } else {
        Ok(())
    }
}
