//! What only the file as a whole can show: its grader, and how its answers name an option.

use thinkcap_crds::{AnswerForm, Benchmark, GraderKind};
use thinkcap_graders::{GoldKind, Grader, aliases, check_gold, gold_kind};

use super::cells::depends_on_decimal_mark;
use super::choices::count_labels;
use super::columns::{Answer, Entry};
use crate::table::Row;

const FORMS: [AnswerForm; 4] =
    [AnswerForm::Letter, AnswerForm::Text, AnswerForm::FromZero, AnswerForm::FromOne];

#[derive(Default)]
pub(super) struct Survey {
    pub rows: usize,
    with_tests: usize,
    with_options: usize,
    integers: usize,
    letters: usize,
    formulas: usize,
    /// Golds that are words, or the letters of options in their questions.
    words: usize,
    sentences: usize,
    has_aliases: bool,
    /// For each of `FORMS`, the rows that it fits.
    fits: [usize; 4],
    /// For each two of `FORMS`, whether a row tells them apart.
    differ: [[bool; 4]; 4],
    lists_options: bool,
    /// Golds that are not whole numbers, and could not have a decimal comma.
    others: usize,
    doubt: Option<anyhow::Error>,
}

impl Survey {
    pub fn add(&mut self, entry: &Entry, row: &Row) {
        self.rows += 1;
        match &entry.answer {
            Answer::Gold(gold) => {
                let is_integer = check_gold(Grader::Integer, gold).is_ok();
                self.integers += usize::from(is_integer);
                if row.may_have_decimal_commas() && depends_on_decimal_mark(gold) {
                    self.doubt.get_or_insert_with(|| {
                        row.error(format!(
        "the answer {gold:?} may have a decimal comma or a thousands point; write numbers as \
         1234.5, and separate the cells with commas"
    ))
                    });
                } else {
                    self.others += usize::from(!is_integer);
                }
                self.letters += usize::from(check_gold(Grader::Choice, gold).is_ok());
                let lists_options = count_labels(&entry.question).is_some();
                self.lists_options |= lists_options;
                let kind = gold_kind(gold);
                match kind {
                    GoldKind::Letter if lists_options => self.words += 1,
                    GoldKind::Letter | GoldKind::Formula => self.formulas += 1,
                    GoldKind::Words => self.words += 1,
                    GoldKind::Sentences => self.sentences += 1,
                    GoldKind::Number => {}
                }
                self.has_aliases |= kind == GoldKind::Words && aliases(gold).is_some();
            }
            Answer::Tests(_) => self.with_tests += 1,
            Answer::First(_) => self.with_options += 1,
            Answer::Among(answer, listed) => {
                self.with_options += 1;
                let positions = FORMS.map(|form| listed.position(answer, form));
                for (a, position) in positions.iter().enumerate() {
                    self.fits[a] += usize::from(position.is_some());
                    for (b, other) in positions.iter().enumerate() {
                        self.differ[a][b] |= position != other;
                    }
                }
            }
        }
    }

    /// Among formulas `1,2` is a list, but in a spreadsheet of numbers it may be one number.
    pub fn check_numbers(&mut self) -> anyhow::Result<()> {
        self.doubt.take().filter(|_| self.others == 0).map_or(Ok(()), Err)
    }

    /// The spec's grader, or else the narrowest that can match every gold.
    pub fn grader(&self, spec: &Benchmark) -> Result<GraderKind, String> {
        let grader = spec.grader().unwrap_or_else(|| self.narrowest(spec.tolerance.is_some()));
        if grader == GraderKind::Text && self.sentences > 0 {
            tracing::warn!(
                "benchmark {}: {} of its answers are whole sentences, which `text` matches only word for \
                 word; a `judge` would grade them by their meaning",
                spec.name,
                self.sentences
            );
        }
        if spec.tolerance.is_some() && !grader.takes_tolerance() {
            return Err("its answers are no numbers; remove `tolerance`".into());
        }
        Ok(grader)
    }

    /// `math` grades a few words among its golds as text, and `text` grades formulas as mathematics. A
    /// file of mostly sentences holds worked solutions, which `math` then refuses.
    fn narrowest(&self, is_rounded: bool) -> GraderKind {
        let words = self.words + self.sentences;
        let is_text = self.has_aliases || (words > self.formulas && words * 10 >= self.rows);
        if self.with_tests > 0 {
            GraderKind::Code
        } else if self.with_options > 0 || (self.letters == self.rows && self.lists_options) {
            GraderKind::Choice
        } else if self.integers == self.rows && !is_rounded {
            GraderKind::Integer
        } else if is_text && self.sentences * 4 < self.rows {
            GraderKind::Text
        } else {
            GraderKind::Math
        }
    }

    /// The form that fits the most rows, unless another fits as many and picks other options.
    pub fn answer_form(&self) -> Result<AnswerForm, String> {
        let most = self.fits.into_iter().max().unwrap_or(0);
        let best: Vec<_> = (0..FORMS.len()).filter(|&form| self.fits[form] == most).collect();
        match best.iter().find(|&&other| self.differ[best[0]][other]) {
            None => Ok(FORMS[best[0]]),
            Some(&other) => Err(format!(
                "its answers can be read as {:?} or as {:?}, which pick different options; set \
                 fields.answerForm, or set fields.choices to [] if there are no options",
                FORMS[best[0]], FORMS[other]
            )),
        }
    }
}
