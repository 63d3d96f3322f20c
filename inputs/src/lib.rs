//! Everything that reads users' files and the hub: tables, benchmarks, models and stores.
//!
//! An error that a retry cannot heal has [`thinkcap_error::Permanent`] in its chain.

#[macro_use]
extern crate thinkcap_error;

mod benchmark;
mod cache;
mod hub;
pub mod logs;
mod model;
mod places;
mod store;
pub mod table;
#[cfg(test)]
mod tests;

pub use benchmark::{
    CodeColumns, Item, OpenBenchmark, Question, Role, Turn, grader_of, open_benchmark,
};
pub use model::{ModelFiles, Revisions, fetch_model, fetch_model_settings};
pub use places::Places;
pub use store::{install_tls, open_store};

/// Names the file. A missing, forbidden or malformed one is permanent; a failing disk is not.
fn file_error(path: &std::path::Path, error: std::io::Error) -> anyhow::Error {
    use std::io::ErrorKind::*;
    let path = path.display();
    match error.kind() {
        NotFound => permanent!("{path} does not exist; check the path"),
        IsADirectory => permanent!("{path} is a folder; name a file in it"),
        PermissionDenied | NotADirectory | AlreadyExists | ReadOnlyFilesystem | InvalidData
        | InvalidInput | UnexpectedEof => permanent!("{path}: {error}"),
        _ => anyhow::Error::new(error).context(path.to_string()),
    }
}
