//! Figures, and Markdown tables of them.

use statrs::statistics::{Data, Median, Statistics};

pub fn percent(flags: impl IntoIterator<Item = bool>) -> f64 {
    100.0 * flags.into_iter().map(f64::from).mean()
}

pub fn median(figures: impl IntoIterator<Item = f64>) -> f64 {
    Data::new(figures.into_iter().collect::<Vec<_>>()).median()
}

/// A percentage, or a dash where there was nothing to count.
pub fn shown(percent: f64) -> String {
    if percent.is_nan() { "-".into() } else { format!("{percent:.1}%") }
}

/// Prints a title and a table's head. The columns are set apart by ` | `.
pub fn head(title: &str, columns: &str) {
    println!("\n{title}\n\n| {columns} |\n|{}", "---|".repeat(columns.split(" | ").count()));
}
