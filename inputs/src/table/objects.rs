//! A file's JSON objects one at a time, for readers that know their shape.

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::de::DeserializeOwned;

use super::json_frames::{Frames, without_nan};
use super::open_text;
use crate::file_error;

pub(crate) struct Objects {
    path: PathBuf,
    frames: Frames,
}

impl Objects {
    pub fn open(path: &Path) -> Result<Self> {
        let text = File::open(path).and_then(|file| open_text(BufReader::new(file)));
        let (text, _) = text.map_err(|error| file_error(path, error))?;
        Ok(Self { path: path.to_owned(), frames: Frames::new(text) })
    }

    /// The first object, up to its array under `key`. [`each`](Self::each) then reads that array.
    pub fn head<T: DeserializeOwned>(&mut self, key: &str) -> Result<T> {
        let head = self.frames.enter(key).map_err(|error| file_error(&self.path, error))?;
        parse_json(&head).map_err(|cause| permanent!("{}: {cause}", self.path.display()))
    }

    /// An error of `take` gets the file and the line.
    pub fn each<T: DeserializeOwned>(
        mut self,
        mut take: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let mut frame = Vec::new();
        while let Some(line) =
            self.frames.next(&mut frame).map_err(|error| file_error(&self.path, error))?
        {
            let taken = parse_json(&frame).and_then(&mut take);
            taken
                .map_err(|error| error.context(format!("{}: line {line}", self.path.display())))?;
        }
        Ok(())
    }
}

/// Parses JSON as Python writes it.
pub(crate) fn parse_json<T: DeserializeOwned>(text: &[u8]) -> Result<T> {
    let parsed =
        serde_json::from_slice(text).or_else(|_| serde_json::from_slice(&without_nan(text)));
    parsed.map_err(|error| {
        let message = error.to_string();
        let cause = message.split(" at line ").next().unwrap_or_default();
        permanent!("the object cannot be read ({cause}); give the file as its harness wrote it")
    })
}
