//! Records: graded responses as rows, from a campaign's store or from files.

mod campaign;
pub mod conditions;
mod files;
mod sources;
pub mod spreadsheet;
mod values;

pub use campaign::of_campaign;
pub use files::Files;
pub use sources::{Sources, holds_records};
