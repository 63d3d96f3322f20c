//! Multiple choice: the options, and the ways in which a file says which is right.

use std::sync::LazyLock;

use regex::Regex;
use thinkcap_crds::AnswerForm;

use super::cells::{pattern, whole_number};
use crate::table::{Members, cell_text};

pub(super) const MOST_OPTIONS: usize = 26;

pub(super) fn letter(position: usize) -> char {
    char::from(b'A' + position as u8)
}

/// An item's options, ready to ask.
pub(super) struct Choices {
    pub texts: Vec<String>,
    pub right: usize,
    /// An option speaks of others by their place, so that a shuffle would change its meaning.
    pub order_matters: bool,
}

/// The options of one row, in the file's order.
pub(super) struct Listed {
    pub texts: Vec<String>,
    /// The file's own labels, if it has any.
    labels: Vec<String>,
}

impl Listed {
    pub fn new(texts: Vec<String>) -> Self {
        Self { texts, labels: Vec::new() }
    }

    /// Reads `[…]`, `{"A": …}`, `{"text": […], "label": […]}` or `[{"text": …, "label": …}]`.
    pub fn parse(cell: &str) -> Option<Self> {
        let members = |text: &str| -> Option<Vec<(String, String)>> {
            let owned =
                |(key, value)| Some((String::from(key), cell_text(value).ok()?.into_owned()));
            Members::of(text)?.0.into_iter().map(owned).collect()
        };
        let member = |text: &str, name| Some(members(text)?.into_iter().find(|m| m.0 == name)?.1);
        let values = |text: &str| Some(members(text)?.into_iter().map(|m| m.1).collect::<Vec<_>>());
        if let Some(texts) = member(cell, "text") {
            let labels = member(cell, "label").and_then(|labels| values(&labels));
            return Some(Self { texts: values(&texts)?, labels: labels.unwrap_or_default() });
        }
        if cell.starts_with('{') {
            let mut options = members(cell)?;
            options.retain(|(_, text)| !text.is_empty());
            options.sort_by_key(|(label, _)| (label.len(), label.clone()));
            let (labels, texts) = options.into_iter().unzip();
            return Some(Self { texts, labels });
        }
        let options = values(cell)?;
        let each = |name| options.iter().map(|option| member(option, name)).collect::<Option<_>>();
        let labels = each("label").unwrap_or_default();
        Some(Self { texts: each("text").unwrap_or_else(|| options.clone()), labels })
    }

    /// The option that `answer` means when it is read in that form.
    pub fn position(&self, answer: &str, form: AnswerForm) -> Option<usize> {
        let number = || whole_number(answer).parse::<usize>().ok();
        let position = match form {
            AnswerForm::Text => {
                self.texts.iter().position(|text| whole_number(text.trim()) == whole_number(answer))
            }
            AnswerForm::FromZero => number().filter(|_| self.labels.is_empty()),
            AnswerForm::FromOne => number().filter(|_| self.labels.is_empty())?.checked_sub(1),
            AnswerForm::Letter => {
                let label = answer.trim_matches(['(', ')', '.']);
                let own = self.labels.iter().position(|other| other.eq_ignore_ascii_case(label));
                let is_at = |&at: &usize| label.eq_ignore_ascii_case(&letter(at).to_string());
                own.or_else(|| (0..MOST_OPTIONS).find(is_at))
            }
        };
        position.filter(|&position| position < self.texts.len())
    }

    pub fn into_choices(self, right: usize) -> Choices {
        static BY_PLACE: LazyLock<Regex> = LazyLock::new(|| {
            let others = r"(?i:\b(all|none|both|neither|any|either) (of )?(the )?(\w+ )?above\b)";
            let letters = concat!(
                r"^\s*(?i:both |neither |either |only )?\(?[A-E]\)?",
                r"((,|,? (and|or|nor|&)) \(?[A-E]\)?)+( only)?\.?\s*$"
            );
            let own_label = r"^\s*\(?A[.):] ";
            pattern(&[others, letters, own_label].join("|"))
        });
        let order_matters = self.texts.iter().any(|text| BY_PLACE.is_match(text));
        Choices { texts: self.texts, right, order_matters }
    }
}

/// How many options a question lists in its own text, as `A)`, `(A)`, `A.` or `A:`.
pub(super) fn count_labels(question: &str) -> Option<u32> {
    let is_listed = |&at: &usize| {
        question.match_indices(letter(at)).any(|(start, _)| {
            !question[..start].ends_with(char::is_alphanumeric)
                && question[start + 1..].starts_with([')', '.', ':'])
        })
    };
    Some((0..MOST_OPTIONS).take_while(is_listed).count() as u32).filter(|&count| count >= 2)
}
