//! Records: graded responses as rows, from a campaign's store or from files.

pub mod conditions;
pub mod spreadsheet;
