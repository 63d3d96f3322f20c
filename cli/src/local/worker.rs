//! Starting `thinkcap-worker` on this machine.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::Sender;

use anyhow::{Context, ensure};
use jiff::Timestamp;
use thinkcap_campaign::{Assignment, Counts, Freeze, ModelTraits, Report, Work, exit_code};
use thinkcap_crds::metadata;

/// What the driver waits for. A worker is named by its process id.
pub enum Event {
    Progress(u32, Counts),
    Ended(u32, Result<Report, Failure>),
    Signal,
}

pub struct Failure {
    pub message: String,
    pub permanent: bool,
}

fn program() -> anyhow::Result<PathBuf> {
    let program = std::env::current_exe()?.with_file_name("thinkcap-worker");
    ensure!(program.exists(), "{} is missing; install it beside thinkcap", program.display());
    Ok(program)
}

/// Has the worker read a model's small files.
pub fn describe(source: &str) -> anyhow::Result<ModelTraits> {
    let output = Command::new(program()?).args(["describe", source]).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(serde_json::from_slice(&output.stdout)?)
}

/// Starts workers on one store.
pub struct Launcher {
    program: PathBuf,
    store: String,
    base: PathBuf,
    events: Sender<Event>,
}

impl Launcher {
    pub fn new(store: &str, base: &Path, events: Sender<Event>) -> anyhow::Result<Self> {
        let program = program()?;
        Ok(Self { program, store: store.to_owned(), base: base.to_owned(), events })
    }

    /// Returns the worker's process id. `gpu` is the one GPU that it may see.
    pub fn start(
        &self,
        assignment: &Assignment,
        shard: u32,
        gpu: Option<&str>,
        freeze: Option<(&Freeze, Timestamp)>,
    ) -> anyhow::Result<u32> {
        let files = tempfile::tempdir()?;
        let file = |name| files.path().join(name);
        let report = file("report.json");
        std::fs::write(file("assignment.json"), serde_json::to_vec(assignment)?)?;
        let mut command = Command::new(&self.program);
        command.arg("--assignment").arg(file("assignment.json")).arg("--report").arg(&report);
        command.arg(format!("--store={}", self.store)).arg("--base").arg(&self.base);
        command.arg(format!("--shard={shard}")).arg("--progress");
        if let (Work::Publish { .. }, Some((freeze, time))) = (&assignment.task.work, freeze) {
            std::fs::write(file(metadata::FROZEN_AT_KEY), time.to_string())?;
            std::fs::write(file("freeze.json"), freeze.bytes())?;
            command.arg("--freeze").arg(file("freeze.json"));
        }
        if std::env::var_os("THINKCAP_DEVICE").is_none() {
            command.arg("--device=auto");
        }
        command.envs(gpu.map(|gpu| ("CUDA_VISIBLE_DEVICES", gpu)));
        let started = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn();
        let mut child =
            started.with_context(|| format!("cannot start {}", self.program.display()))?;
        let (pid, events) = (child.id(), self.events.clone());
        let lines =
            BufReader::new(child.stdout.take().context("the worker has no output")?).lines();
        std::thread::spawn(move || {
            for counts in lines.map_while(Result::ok).flat_map(|line| serde_json::from_str(&line)) {
                let _ = events.send(Event::Progress(pid, counts));
            }
            let ended = outcome(child.wait(), &report);
            drop(files);
            let _ = events.send(Event::Ended(pid, ended));
        });
        Ok(pid)
    }
}

fn outcome(
    exit: std::io::Result<std::process::ExitStatus>,
    report: &Path,
) -> Result<Report, Failure> {
    let exit = exit.map_err(|error| Failure { message: error.to_string(), permanent: false })?;
    let permanent = exit.code() == Some(exit_code::PERMANENT.into());
    match std::fs::read(report).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()) {
        Some(Report::Failed { message }) => Err(Failure { message, permanent }),
        Some(report) => Ok(report),
        None => {
            Err(Failure { message: format!("the worker ended with no report ({exit})"), permanent })
        }
    }
}

/// Asks a worker to save its work and end.
pub fn stop(pid: u32) {
    send(pid, libc::SIGTERM);
}

/// Ends a worker that cannot be asked.
pub fn kill(pid: u32) {
    send(pid, libc::SIGKILL);
}

fn send(pid: u32, signal: libc::c_int) {
    // SAFETY: `kill` takes no pointers.
    unsafe { libc::kill(pid as libc::pid_t, signal) };
}

/// One place for each GPU of this machine, or a single place if it has none to share out.
pub fn places() -> Vec<Option<String>> {
    let gpus: Vec<String> = match std::env::var("CUDA_VISIBLE_DEVICES") {
        Ok(list) => list.split(',').map(str::to_owned).collect(),
        Err(_) => {
            let devices = std::fs::read_dir("/dev").into_iter().flatten().flatten();
            let is_gpu =
                |name: &str| name.strip_prefix("nvidia").is_some_and(|n| n.parse::<u8>().is_ok());
            let count =
                devices.filter(|file| file.file_name().to_str().is_some_and(is_gpu)).count();
            (0..count).map(|index| index.to_string()).collect()
        }
    };
    if gpus.len() > 1 { gpus.into_iter().map(Some).collect() } else { vec![None] }
}
