//! The worker as a process: its arguments, logs, signals and report.

use std::io::IsTerminal;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Context;
use clap::Parser;
use thinkcap_campaign::{Assignment, HANG_SECONDS, Report, exit_code};
use thinkcap_error::Permanent;
use thinkcap_inputs::{Places, open_store};
use thinkcap_sampling::{Counters, Interrupted};
use thinkcap_store::CampaignStore;
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::EnvFilter;

use crate::{Worker, describe, engines, metrics, progress, spend, watchdog};

/// Even with every character escaped, a message of this length fits a termination message.
const MESSAGE_BYTES: usize = 1800;

/// How long a worker that hangs is given to save its work.
const LAST_SAVE: Duration = Duration::from_secs(15);

/// Why the watchdog stopped this process.
static HANG: OnceLock<String> = OnceLock::new();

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
    /// The GPUs that this pod holds, whose time is kept in the store
    #[arg(long, default_value_t = 0)]
    gpus: u32,
    /// Fail after so many seconds with no progress
    #[arg(long, env = "THINKCAP_HANG_SECONDS", default_value_t = HANG_SECONDS)]
    hang_seconds: u32,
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
    // When its terminal closes, `thinkcap run` stops its workers itself.
    // SAFETY: the disposition is no handler.
    unsafe { libc::signal(libc::SIGHUP, libc::SIG_IGN) };
    let (report, code) = match work(&args, load) {
        Ok(None) => return ExitCode::SUCCESS,
        Ok(Some(report)) => (report, 0),
        Err(error) => report_of(&HANG.get().map_or(error, |cause| anyhow::anyhow!(cause))),
    };
    write_report(&args.report, &report, code).into()
}

/// Gives the exit code.
fn write_report(file: &Path, report: &Report, code: u8) -> u8 {
    if let Ok(Ok(())) = serde_json::to_vec(report).map(|bytes| std::fs::write(file, bytes)) {
        return code;
    }
    tracing::error!("cannot write the report to {}", file.display());
    code.max(exit_code::RETRY)
}

/// Lets the runner save its work if it still can, and then ends the process.
fn end_hang(cause: String, stop: &AtomicBool, report_file: &Path) {
    let (report, code) = report_of(&anyhow::anyhow!(HANG.get_or_init(|| cause)));
    stop.store(true, Ordering::SeqCst);
    std::thread::sleep(LAST_SAVE);
    exit_now(write_report(report_file, &report, code));
}

fn exit_now(code: u8) {
    // SAFETY: `_exit` takes no pointers. It runs no destructors, which other threads may be using.
    unsafe { libc::_exit(code.into()) }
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
    // Reporting that standard error is closed would abort the process.
    let logs = logs.with_ansi(std::io::stderr().is_terminal()).log_internal_errors(false);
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
    if assignment.task.samples {
        let (stop, report_file) = (stop.clone(), args.report.clone());
        let on_hang = move |cause| end_hang(cause, &stop, &report_file);
        watchdog::start(counters.clone(), args.hang_seconds, on_hang);
        // A server in the same pod sees this process, and must not read its credentials.
        #[cfg(target_os = "linux")]
        if args.confined {
            // SAFETY: `prctl` is given no pointer.
            unsafe { libc::prctl(libc::PR_SET_DUMPABLE, 0) };
        }
    }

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
    let meter = || spend::Meter::start(worker.store.clone(), assignment.task.clone(), args.gpus);
    let _spend = (args.gpus > 0).then(meter);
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
        exit_now(exit_code::INTERRUPTED);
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
