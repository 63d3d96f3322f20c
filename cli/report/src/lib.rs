//! Tables and pages. They print findings, and derive none.

mod answer;
mod items;
mod page;
mod sections;
pub mod terminal;
mod words;

pub use page::{html, items_page, markdown};
pub use sections::Section;
