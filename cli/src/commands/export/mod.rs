//! `thinkcap export`

mod columns;
mod parquet;

use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use columns::{Line, columns};
use serde::Serializer;
use thinkcap_store::tokenizer::decode;
use thinkcap_store::{Rows, Shard};

use crate::exit::Exit;
use crate::records::conditions::{Conditions, hashes};
use crate::store_job::{CampaignArgs, Job};

#[derive(clap::Args)]
pub struct Args {
    /// JSON lines and Parquet add the texts [default: by the extension of --out, or else csv]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Write to this file instead of standard output
    #[arg(long)]
    out: Option<PathBuf>,
    #[command(flatten)]
    campaign: CampaignArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum, serde::Serialize, serde::Deserialize)]
pub enum Format {
    Csv,
    Jsonl,
    Parquet,
}

impl Format {
    /// `--format` wins over the extension.
    fn of(Args { format, out, .. }: &Args) -> Result<Self> {
        let extension = out.as_deref().and_then(Path::extension).unwrap_or_default();
        match (format, &*extension.to_string_lossy().to_lowercase()) {
            (Some(format), _) => Ok(*format),
            (_, "jsonl" | "ndjson") => Ok(Self::Jsonl),
            (_, "parquet" | "pq") => Ok(Self::Parquet),
            (_, other @ ("json" | "tsv" | "xlsx" | "xls" | "gz" | "zip" | "html")) => {
                Err(Exit::BadInput.error(format!(
                    "export writes no .{other}; end --out in .csv, .jsonl or .parquet, or give --format"
                )))
            }
            _ => Ok(Self::Csv),
        }
    }
}

pub async fn run(args: Args) -> Result<()> {
    let format = Format::of(&args)?;
    if format == Format::Parquet && args.out.is_none() && std::io::stdout().is_terminal() {
        return Err(Exit::BadInput.error("Parquet is not text; give --out FILE"));
    }
    args.campaign.run_job(Job::Export(format), args.out.as_deref()).await
}

/// Reads the records twice, so that it fails before the first row if any are gone.
pub fn export(rows: &Rows, format: Format, mut out: impl Write + Send) -> Result<()> {
    let whole = rows.pairs.iter().map(|pair| rows.read(pair, |_, _| Ok(())));
    let whole: Vec<_> = whole.collect::<Result<_>>()?;
    let with_texts = format != Format::Csv;
    let columns = columns(with_texts);
    let names = || columns.iter().map(|column| column.name);
    match format {
        Format::Csv => {
            let mut csv = csv::Writer::from_writer(out);
            csv.write_record(names())?;
            each_line(rows, &whole, with_texts, |line| {
                columns.iter().try_for_each(|c| csv.write_field(&*c.field(line).in_csv()))?;
                Ok(csv.write_record(None::<&[u8]>)?)
            })?;
            Ok(csv.flush()?)
        }
        Format::Jsonl => each_line(rows, &whole, with_texts, |line| {
            let fields = columns.iter().map(|column| column.field(line));
            serde_json::Serializer::new(&mut out).collect_map(names().zip(fields))?;
            Ok(writeln!(out)?)
        }),
        Format::Parquet => {
            let mut file = parquet::Writer::new(out, &columns)?;
            each_line(rows, &whole, with_texts, |line| {
                file.push(columns.iter().map(|column| column.field(line)))
            })?;
            file.close()
        }
    }
}

/// `whole` has the budgets of each pair's whole cells.
fn each_line(
    rows: &Rows,
    whole: &[Vec<u32>],
    with_texts: bool,
    mut take: impl FnMut(&Line) -> Result<()>,
) -> Result<()> {
    for (pair, whole) in rows.pairs.iter().zip(whole) {
        let tokenizer = with_texts.then(|| pair.tokenizer()).transpose()?;
        let conditions = &Conditions::of(rows.spec, pair);
        for open in pair.read(Shard::ALL)? {
            let open = &open?;
            let hashes = hashes(open);
            for row in &pair.rows(open) {
                let thinking = tokenizer.as_ref().map(|tokenizer| decode(tokenizer, row.thinking));
                take(&Line {
                    spec: rows.spec,
                    freeze: rows.freeze.as_ref(),
                    whole: whole.contains(&row.budget),
                    hashes: hashes[row.answer.sample as usize],
                    thinking: &thinking.transpose()?.unwrap_or_default(),
                    pair,
                    conditions,
                    open,
                    row,
                })?;
            }
        }
    }
    Ok(())
}
