//! Printing a status, for people or for programs.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use serde::Serialize;
use thinkcap_crds::CampaignStatus;
use thinkcap_report::terminal;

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
        let object = Printed { metadata: serde_json::json!({"name": name}), status };
        let table = if self.details { terminal::with_details } else { terminal::status };
        self.output.print_either(&object, || table(status))
    }
}

impl Output {
    pub fn print_either(
        &self,
        object: &impl Serialize,
        table: impl Fn() -> String,
    ) -> anyhow::Result<()> {
        let text = match self.output {
            Format::Table => table(),
            Format::Json => serde_json::to_string_pretty(object)?,
        };
        let printed = writeln!(io::stdout(), "{}", text.trim_end());
        // The command's own outcome still decides its exit code.
        printed.or_else(|error| {
            if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error.into()) }
        })
    }
}

#[derive(Serialize)]
struct Printed<'a> {
    metadata: serde_json::Value,
    status: &'a CampaignStatus,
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
