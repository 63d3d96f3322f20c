//! The cells of a table of records, as people and their programs spell them.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use anyhow::Result;
use icu_normalizer::ComposingNormalizerBorrowed as Form;
use thinkcap_campaign::Budget;
use thinkcap_campaign::records::Stage;
use thinkcap_inputs::table::{Column, Row, excerpt};

/// A kind of value that a cell may hold.
pub struct Kind<T> {
    parse: fn(&str) -> Option<T>,
    expected: &'static str,
}

pub const COUNT: Kind<u32> =
    Kind { parse: count, expected: "a whole number, 0 or more, in plain digits" };
pub const BUDGET: Kind<Budget> = Kind {
    parse: |text| count(text).map(Budget::Tokens).or_else(|| Budget::parse(text)),
    expected: Budget::EXPECTED,
};
pub const FLAG: Kind<bool> = Kind { parse: flag, expected: "0 or 1" };
pub const STAGE: Kind<Stage> = Kind { parse: stage, expected: "probe or target" };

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

pub fn empty(row: &Row, column: &Column) -> anyhow::Error {
    row.error(format!("{} is empty; fill it in, or remove the row", column.name()))
}

pub fn optional<T>(row: &Row, column: &Column, kind: Kind<T>) -> Result<Option<T>> {
    let text = row.text(column);
    if text.is_empty() {
        return Ok(None);
    }
    let (name, expected) = (column.name(), kind.expected);
    let error_at = || row.error(format!("{name} is {}; give {expected}", excerpt(&text)));
    let has_decimal_comma = text.contains(',') && row.may_have_decimal_commas();
    let plain = if has_decimal_comma { text.replace(',', ".").into() } else { Cow::from(&*text) };
    (kind.parse)(&plain).map(Some).ok_or_else(error_at)
}

pub fn required<T>(row: &Row, column: &Column, kind: Kind<T>) -> Result<T> {
    optional(row, column, kind)?.ok_or_else(|| empty(row, column))
}

/// A name in one Unicode form, so that two ways to type it do not make two names.
pub fn name<'a>(row: &Row<'a>, column: &Column, form: Form) -> Result<Cow<'a, str>> {
    match row.text(column) {
        text if text.is_empty() => Err(empty(row, column)),
        text if text.is_ascii() => Ok(text),
        text => Ok(form.normalize(&text).into_owned().into()),
    }
}

/// The names in one column of a file. Two that differ only in letter case, letter width or a final
/// period may be one name or two, and reading them wrongly would split or mix their responses.
#[derive(Default)]
pub struct Names {
    known: HashSet<String>,
    by_plain_form: HashMap<String, String>,
}

impl Names {
    pub fn read<'a>(&mut self, row: &Row<'a>, column: &Column) -> Result<Cow<'a, str>> {
        let name = name(row, column, Form::new_nfc())?;
        if self.known.contains(&*name) {
            return Ok(name);
        }
        let plain = Form::new_nfkc().normalize(&name).trim_end_matches('.').to_lowercase();
        if let Some(earlier) = self.by_plain_form.insert(plain, name.to_string()) {
            return Err(row.error(format!(
                "{} is {}, and {} in an earlier row; spell them alike, or if they are two, rename one",
                column.name(),
                excerpt(&name),
                excerpt(&earlier)
            )));
        }
        self.known.insert(name.to_string());
        Ok(name)
    }
}
