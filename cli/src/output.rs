//! Printing a status, for people or for programs.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use serde::Serialize;
use thinkcap_campaign::analysis::SoftFindings;
use thinkcap_crds::CampaignStatus;
use thinkcap_report::{Section, terminal};

use crate::printed;

/// The `-o` option.
#[derive(clap::Args)]
pub struct Output {
    /// How to print the result
    #[arg(short, long, value_enum, default_value = "table")]
    output: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Json,
}

/// The options of a command that prints a status.
#[derive(clap::Args)]
pub struct StatusOutput {
    /// Also show every figure of the cells, the forecasts, each rule's calls and their scores
    #[arg(long)]
    details: bool,
    #[command(flatten)]
    output: Output,
}

impl StatusOutput {
    pub fn print(&self, name: &str, status: &CampaignStatus) -> anyhow::Result<()> {
        self.output.print_either(&Object::new(name, status), || self.table(status))
    }

    /// The same, with what `analyze` found of the pairs that a status has no place for.
    pub fn print_with(
        &self,
        name: &str,
        status: &CampaignStatus,
        soft: &SoftFindings,
    ) -> anyhow::Result<()> {
        if soft.pairs.is_empty() {
            return self.print(name, status);
        }
        self.output.print_either(&Object::new(name, printed::joined(status, soft)), || {
            let capped = (!status.cells.is_empty()).then(|| self.table(status) + "\n\n");
            capped.unwrap_or_default() + &terminal::sections(&Section::of_soft(soft))
        })
    }

    fn table(&self, status: &CampaignStatus) -> String {
        if self.details { terminal::with_details(status) } else { terminal::status(status) }
    }
}

impl Output {
    pub fn is_json(&self) -> bool {
        matches!(self.output, Format::Json)
    }

    pub fn print_either(
        &self,
        object: &impl Serialize,
        table: impl Fn() -> String,
    ) -> anyhow::Result<()> {
        let printed = match self.output {
            Format::Table => writeln!(io::stdout(), "{}", table().trim_end()),
            Format::Json => write_json(io::BufWriter::new(io::stdout()), object),
        };
        // The command's own outcome still decides its exit code.
        printed.or_else(|error| {
            if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error.into()) }
        })
    }
}

pub fn write_json(mut out: impl Write, object: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut out, object)?;
    writeln!(out)?;
    out.flush()
}

#[derive(Serialize)]
struct Object<T> {
    metadata: serde_json::Value,
    status: T,
}

impl<T> Object<T> {
    fn new(name: &str, status: T) -> Self {
        Self { metadata: serde_json::json!({"name": name}), status }
    }
}

static CLOSED: AtomicBool = AtomicBool::new(false);

/// Standard output for a stream of lines, which a reader such as `head` may end early.
pub struct Stream;

impl Stream {
    /// Tells that from a broken pipe to a server, which is a failure.
    pub fn was_closed() -> bool {
        CLOSED.load(Ordering::Relaxed)
    }

    fn note(error: &io::Error) {
        CLOSED.fetch_or(error.kind() == io::ErrorKind::BrokenPipe, Ordering::Relaxed);
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        io::stdout().write(bytes).inspect_err(Self::note)
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush().inspect_err(Self::note)
    }
}
