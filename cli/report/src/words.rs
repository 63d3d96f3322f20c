//! Figures and terms as the reports write them.

use itertools::Itertools;
use thinkcap_crds::{Basis, Outcome, Rule};

pub use crate::terminal::count;

/// A user's text, with what could break a line or reorder one spelled out.
pub use crate::terminal::harmless as name;

pub fn budget(tokens: u32) -> String {
    count(tokens.into())
}

/// `1 pair` or `2 pairs`.
pub fn several(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", count(number as u64), if number == 1 { "" } else { "s" })
}

/// Three digits of a large number: `18.4M`.
pub fn compact(number: f64) -> String {
    let scales = [(1e9, "B"), (1e6, "M"), (1e3, "k"), (1.0, "")];
    let (scale, suffix) =
        scales.into_iter().find(|(scale, _)| number >= scale * 0.9995).unwrap_or((1.0, ""));
    let scaled = number / scale;
    let places = if suffix.is_empty() || scaled >= 99.95 {
        0
    } else if scaled >= 9.995 {
        1
    } else {
        2
    };
    format!("{scaled:.places$}{suffix}")
}

pub fn hours(hours: f64) -> String {
    match hours {
        ..=0.0 => "0".into(),
        ..0.0005 => "<0.001".into(),
        ..0.1 => format!("{hours:.3}"),
        ..10.0 => format!("{hours:.2}"),
        ..100.0 => format!("{hours:.1}"),
        _ => count(hours.round() as u64),
    }
}

/// In the currency of `gpuHourPrice`, which is not known.
pub fn money(amount: f64) -> String {
    let cents = (amount * 100.0).round() as u64;
    format!("{}.{:02}", count(cents / 100), cents % 100)
}

/// A fraction in points, to the tenth that is shown.
pub fn tenths(fraction: f64) -> f64 {
    (1000.0 * fraction).round() / 10.0 + 0.0
}

pub fn points(fraction: f64) -> String {
    format!("{:.1}", tenths(fraction)).replace('-', "−")
}

pub fn percent(fraction: f64) -> String {
    points(fraction) + "%"
}

/// A setting, in as few digits as it was given: `2` or `0.25`.
pub fn setting(fraction: f64) -> String {
    ((fraction * 1e8).round() / 1e6).to_string()
}

pub fn delta(fraction: f64) -> String {
    let number = setting(fraction);
    format!("{number} point{}", if number == "1" { "" } else { "s" })
}

pub fn gain(fraction: f64) -> String {
    format!("{}{}", if fraction >= 0.0005 { "+" } else { "" }, points(fraction))
}

pub fn interval(low: f64, high: f64) -> String {
    format!("{} to {}", points(low), points(high))
}

/// `a, b and c`.
pub fn list(items: &[String]) -> String {
    match items {
        [most @ .., last] if !most.is_empty() => format!("{} and {last}", most.join(", ")),
        _ => items.iter().join(""),
    }
}

pub fn rule(rule: Rule) -> &'static str {
    match rule {
        Rule::Rule => "Rule",
        Rule::CurveOnly => "Curve only",
        Rule::Survival => "Survival",
        Rule::Scout => "Scout",
    }
}

pub fn basis(basis: Basis) -> &'static str {
    match basis {
        Basis::Measured => "measured",
        Basis::Estimate => "estimated",
        Basis::Scout => "scouted",
        Basis::Survival => "survival forecast",
        Basis::Curve => "curve forecast",
    }
}

pub fn outcome(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::CorrectBuy => "paid off",
        Outcome::OverPromise => "did not pay",
        Outcome::CorrectSkip => "rightly skipped",
        Outcome::UnderPromise => "missed a gain",
    }
}
