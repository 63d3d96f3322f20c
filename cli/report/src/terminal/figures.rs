//! Figures as a table writes them: in ASCII, and with no space, so that `awk` sees one field.

use std::fmt::Debug;

use super::layout::ABSENT;
use crate::words;

pub fn shown<T>(figure: impl Into<Option<T>>, show: impl Fn(T) -> String) -> String {
    figure.into().map_or(ABSENT.into(), show)
}

pub fn points(fraction: impl Into<Option<f64>>) -> String {
    shown(fraction, |fraction: f64| format!("{:.1}", words::tenths(fraction)))
}

pub fn gain(fraction: impl Into<Option<f64>>) -> String {
    shown(fraction, |fraction: f64| format!("{:+.1}", words::tenths(fraction)))
}

pub fn interval(ends: Option<(f64, f64)>) -> String {
    shown(ends, |(low, high): (f64, f64)| format!("{}..{}", points(low), points(high)))
}

pub fn hours(hours: Option<f64>) -> String {
    shown(hours.filter(|&hours| hours > 0.0), words::hours)
}

pub fn word<T: Debug>(value: T) -> String {
    format!("{value:?}")
}
