//! The thinkcap command line.

/// In place of the standard one, which ends the process when standard error is closed.
macro_rules! eprintln {
    ($($text:tt)*) => {{
        let _ = std::io::Write::write_fmt(&mut std::io::stderr(), format_args!("{}\n", format_args!($($text)*)));
    }};
}

mod cluster;
mod commands;
mod exit;
mod local;
mod manifest;
mod output;
mod printed;
mod records;
mod store_job;
mod stored;
mod target;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};
use thinkcap_report::terminal::harmless;
use tracing_subscriber::EnvFilter;

/// Tells you whether a bigger thinking budget is worth its GPU-hours, before you pay for it.
#[derive(Parser)]
#[command(name = "thinkcap", version, after_help = exit::HELP)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

/// As kubectl's plugin, its help says `kubectl thinkcap`.
fn parse() -> Cli {
    let program = PathBuf::from(std::env::args_os().next().unwrap_or_default());
    let name = if program.ends_with("kubectl-thinkcap") { "kubectl thinkcap" } else { "thinkcap" };
    let matches = Cli::command().bin_name(name).get_matches();
    Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
}

#[tokio::main]
async fn main() -> ExitCode {
    let cli = parse();
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| "thinkcap=info".into());
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr);
    logs.with_ansi(false).with_target(false).without_time().log_internal_errors(false).init();
    match cli.command.run().await {
        Err(error) if !output::Stream::was_closed() => {
            format!("error: {error:#}").lines().for_each(|line| eprintln!("{}", harmless(line)));
            exit::code(&error).into()
        }
        _ => ExitCode::SUCCESS,
    }
}
