//! How long a response was: by the log's own counts, or else by a tokenizer.

use std::io::Read;
use std::path::Path;

use anyhow::Result;
use thinkcap_crds::Model;

use super::Sink;
use crate::{Places, fetch_model, file_error};

/// Counts a text's tokens.
pub type CountTokens<'a> = &'a dyn Fn(&str) -> Result<u32>;

/// The bytes of a `tokenizer.json`, given that file, its model's folder or its model's hub id.
pub async fn fetch_tokenizer(source: &str) -> Result<Vec<u8>> {
    let path = match Path::new(source) {
        file if file.is_file() || source.ends_with(".json") => file.to_owned(),
        folder if folder.is_dir() => folder.join("tokenizer.json"),
        _ => {
            let model = Model { source: source.to_owned(), ..Model::default() };
            let files =
                fetch_model(&model, Default::default(), false, &Places::local(".".as_ref()))
                    .await?;
            files.folder.join("tokenizer.json")
        }
    };
    let read = || {
        let (bytes, mut unpacked) = (std::fs::read(&path)?, Vec::new());
        if !bytes.starts_with(&[0x1f, 0x8b]) {
            return Ok(bytes);
        }
        flate2::read::GzDecoder::new(&bytes[..]).read_to_end(&mut unpacked).map(|_| unpacked)
    };
    read().map_err(|error| file_error(&path, error))
}

/// What ends the thinking in the text of open models.
const CLOSES: [&str; 6] = [
    "</think>",
    "<|channel|>final<|message|>",
    "assistantfinal",
    "</seed:think>",
    "[/THINK]",
    "<channel|>",
];

/// The length of a response.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tokens {
    /// Of the whole response, where the thinking cannot be told from the answer.
    pub thinking: Option<u32>,
    pub answer: Option<u32>,
    /// The log counted them, so they are all that was sampled.
    pub is_exact: bool,
}

/// What a log holds of one response.
#[derive(Default)]
pub struct Said<'a> {
    pub thinking_tokens: Option<u32>,
    /// Thinking and answer together.
    pub output_tokens: Option<u32>,
    /// The thinking, if the log keeps it apart from the text.
    pub thinking: Option<&'a str>,
    pub text: Option<&'a str>,
}

impl Said<'_> {
    fn thinking_and_answer(&self) -> Option<(&str, &str)> {
        let text = self.text.unwrap_or_default();
        let apart = self.thinking.filter(|thinking| !thinking.is_empty());
        apart.zip(Some(text)).or_else(|| CLOSES.iter().find_map(|close| text.rsplit_once(close)))
    }

    /// Whether the text has thinking, and an answer after it.
    pub fn has_ended_thinking(&self) -> bool {
        self.thinking_and_answer().is_some_and(|(_, answer)| !answer.trim().is_empty())
    }
}

impl Sink<'_> {
    pub(super) fn tokens(&mut self, said: &Said) -> Result<Tokens> {
        let (parts, total) = (said.thinking_and_answer(), said.output_tokens);
        let count = |text| self.options.count.map(|count| count(text)).transpose();
        // Servers that do not count the thinking give 0 for it.
        let has_thinking = parts.is_some_and(|(thinking, _)| !thinking.trim().is_empty());
        let reported = said.thinking_tokens.filter(|&tokens| tokens > 0 || !has_thinking);
        let (thinking, answer) = match (reported, total, parts) {
            // Some providers leave the thinking out of the output's count.
            (Some(thinking), ..) => {
                (reported, total.map(|total| total.checked_sub(thinking).unwrap_or(total)))
            }
            (None, Some(total), Some((_, answer))) if self.options.count.is_some() => {
                let answer = count(answer)?.map(|answer| answer.min(total));
                (answer.map(|answer| total - answer), answer)
            }
            (None, None, Some((thinking, answer))) => (count(thinking)?, count(answer)?),
            (None, Some(_), _) => {
                self.note("thinking_tokens counts the whole response where the thinking has no count of its own");
                (total, Some(0))
            }
            (None, None, None) => {
                let whole = said.text.map(count).transpose()?.flatten();
                if whole.is_some() {
                    self.note("where no thinking is marked, thinking_tokens counts the logged text; thinking that the server or the harness took out is missed");
                }
                (whole, whole.map(|_| 0))
            }
        };
        if thinking.is_none() {
            self.note("it has no token counts; --tokenizer counts its texts");
        }
        Ok(Tokens { thinking, answer, is_exact: reported.or(total).is_some() })
    }
}
