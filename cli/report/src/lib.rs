//! Tables and pages made from a status. They print its findings, and derive none.

mod answer;
mod page;
pub mod terminal;
mod words;

pub use page::{html, markdown};
