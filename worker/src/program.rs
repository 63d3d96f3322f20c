//! The worker as a process: its arguments, logs, signals and report.

use std::io::IsTerminal;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Context;
use clap::Parser;
use thinkcap_campaign::{Assignment, Report, exit_code};
use thinkcap_error::Permanent;
use thinkcap_inputs::{Places, open_store};
use thinkcap_sampling::{Counters, Interrupted};
use thinkcap_store::CampaignStore;
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::EnvFilter;

use crate::{Worker, describe, engines, metrics, progress};

/// Even with every character escaped, a message of this length fits a termination message.
const MESSAGE_BYTES: usize = 1800;

/// Carries out one assignment of a campaign. The operator and `thinkcap run` start it.
#[derive(Parser)]
#[command(version)]
struct Args {
    /// The assignment, as JSON
    #[arg(long)]
    assignment: PathBuf,
    /// A folder, or an s3://, gs:// or az:// URL
    #[arg(long)]
    store: String,
    /// Where to write the report, as JSON
    #[arg(long)]
    report: PathBuf,
    /// What relative sources start from [default: the store]
    #[arg(long)]
    base: Option<String>,
    /// Holds downloaded models and benchmarks
    #[arg(long, env = "THINKCAP_CACHE")]
    cache: Option<PathBuf>,
    /// Refuse paths that leave the base
    #[arg(long)]
    confined: bool,
    /// Which of the assignment's shards to run
    #[arg(long, env = "JOB_COMPLETION_INDEX", default_value_t = 0)]
    shard: u32,
    /// The freeze to copy to the store
    #[arg(long)]
    freeze: Option<PathBuf>,
    /// Serve /metrics on this address
    #[arg(long)]
    metrics: Option<SocketAddr>,
    /// Print progress as JSON lines, and stop when no one reads them
    #[arg(long)]
    progress: bool,
    /// Only fetch the model, and make this path a link to its folder
    #[arg(long)]
    link_model: Option<PathBuf>,
    /// `json` gives structured logs
    #[arg(long, env = "THINKCAP_LOG", default_value = "text", value_parser = ["text", "json"])]
    log: String,
    #[command(flatten)]
    engine: engines::Settings,
}

/// The replay benchmark is this same program, with another way to load the embedded engine.
pub fn main(load: engines::LoadTorch) -> ExitCode {
    if let [_, verb, source] = &std::env::args().collect::<Vec<_>>()[..]
        && verb == "describe"
    {
        return describe::describe(source)
            .inspect_err(|error| eprint!("{error:#}"))
            .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    let args = Args::parse();
    start_logs(&args);
    let (report, code) = match work(&args, load) {
        Ok(None) => return ExitCode::SUCCESS,
        Ok(Some(report)) => (report, 0),
        Err(error) => report_of(&error),
    };
    let written = serde_json::to_vec(&report).map(|bytes| std::fs::write(&args.report, bytes));
    if let Ok(Ok(())) = written {
        return code.into();
    }
    tracing::error!("cannot write the report to {}", args.report.display());
    code.max(exit_code::RETRY).into()
}

fn report_of(error: &anyhow::Error) -> (Report, u8) {
    if let Some(Interrupted { sampled }) = error.downcast_ref() {
        tracing::info!("{error}");
        return (Report::Stopped { sampled: sampled.clone() }, exit_code::INTERRUPTED);
    }
    let mut message = format!("{error:#}");
    tracing::error!("{message}");
    message.retain(|c| c == '\n' || !c.is_control());
    message.truncate(message.floor_char_boundary(MESSAGE_BYTES));
    let permanent = thinkcap_error::is_permanent(error);
    (Report::Failed { message }, if permanent { exit_code::PERMANENT } else { exit_code::RETRY })
}

/// With `--progress` a person is watching `thinkcap run`, which shows the report's message itself.
fn start_logs(args: &Args) {
    let usual = if args.progress { "warn,thinkcap_worker=off" } else { "warn,thinkcap=info" };
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| usual.into());
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr);
    let logs = logs.with_ansi(std::io::stderr().is_terminal());
    if args.log == "json" { logs.json().init() } else { logs.init() }
}

fn work(args: &Args, load: engines::LoadTorch) -> anyhow::Result<Option<Report>> {
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let assignment = read_assignment(&args.assignment)?;
    let (counters, stop) = (Arc::new(Counters::default()), Arc::new(AtomicBool::new(false)));
    {
        let _inside = runtime.enter();
        for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
            runtime.spawn(stop_on(signal(kind)?, stop.clone(), counters.clone()));
        }
    }
    if let Some(address) = args.metrics {
        runtime.block_on(metrics::serve(address, &assignment, counters.clone()))?;
    }
    let _progress = args.progress.then(|| progress::Printer::start(counters.clone(), stop.clone()));

    let mut places = Places::local(Path::new(args.base.as_ref().unwrap_or(&args.store)));
    places.cache = args.cache.clone().unwrap_or(places.cache);
    places.confined = args.confined;
    let (store, handle) = (open_store(&args.store)?, runtime.handle().clone());
    let worker = Worker {
        assignment: &assignment,
        shard: args.shard,
        store: CampaignStore::new(store, handle, &assignment.name, &assignment.spec),
        places,
        freeze_file: args.freeze.clone(),
        engines: &engines::AllEngines { settings: &args.engine, counters: &counters, load },
        counters: &counters,
        stop: &stop,
    };
    if let Some(link) = &args.link_model {
        let folder = std::path::absolute(worker.model_folder()?)?;
        // An init container may run twice.
        let _ = std::fs::remove_file(link);
        std::os::unix::fs::symlink(folder, link).with_context(|| link.display().to_string())?;
        return Ok(None);
    }
    tracing::info!(campaign = assignment.name, shard = args.shard, "{}", assignment.task);
    let report = worker.run()?;
    let done = counters.read();
    tracing::info!(thinking_tokens = done.thinking_tokens, answers = done.answers, "done");
    Ok(Some(report))
}

/// While no model is loaded there is nothing to save, and a download or a slow server is not waited for.
async fn stop_on(
    mut signal: tokio::signal::unix::Signal,
    stop: Arc<AtomicBool>,
    counters: Arc<Counters>,
) {
    signal.recv().await;
    stop.store(true, Ordering::SeqCst);
    if !counters.read().loaded {
        // SAFETY: `_exit` takes no pointers. It runs no destructors, which other threads may be using.
        unsafe { libc::_exit(exit_code::INTERRUPTED.into()) }
    }
}

fn read_assignment(file: &Path) -> anyhow::Result<Assignment> {
    let bytes = std::fs::read(file).with_context(|| file.display().to_string())?;
    let unreadable = |why: &dyn std::fmt::Display| {
        Permanent(format!("{}: {why}; use a worker of the operator's version", file.display()))
    };
    let assignment: Assignment =
        serde_json::from_slice(&bytes).map_err(|error| unreadable(&error))?;
    anyhow::ensure!(assignment.format == Assignment::FORMAT, unreadable(&"it has another format"));
    Ok(assignment)
}
