//! Starting the confined runner, and watching the programs that it forks.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use serde::Deserialize;
use thinkcap_error::permanent;

use super::confine::{MEMORY_BYTES, confine, program_filter};
use super::python::{Python, VARIABLE};
use super::{Task, Tests};

const TICK: Duration = Duration::from_millis(20);
/// How long a program may sleep or block in all. Waiting for a core does not count.
const IDLE: Duration = Duration::from_secs(5);
const THREADS: usize = 64;
/// What a container needs beside its programs.
const SPARE_BYTES: u64 = 512 << 20;

/// Passes only where a program is confined.
const SELF_TEST: &str = "import os, _socket
for attempt in [os.fork, _socket.socket, lambda: os.listdir('/')]:
    try:
        attempt()
    except OSError:
        continue
    raise AssertionError";

/// A Python that has been seen to run programs confined.
pub struct Sandbox {
    python: Python,
    /// How many programs the cores and the memory allow at once.
    pub parallelism: usize,
}

/// One runner, which tests one program at a time. It must stay on the thread that started it.
pub struct Session {
    runner: Child,
    messages: Receiver<String>,
}

/// What the runner says, a line each.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Message {
    /// This process is now running a program or the reference.
    Running(Option<i32>),
    /// This program got SIGKILL before its time was up.
    Killed(i32),
    /// Whether each program passed.
    Passed(Vec<bool>),
    /// The tests cannot be run.
    Unusable(String),
}

impl Sandbox {
    /// Fails, for good, where no sandbox can be had. Programs are never run without one.
    pub fn open() -> anyhow::Result<Self> {
        let open = || {
            let sandbox = Self { python: Python::find()?, parallelism: parallelism()? };
            let tests = Tests::Script(SELF_TEST.into());
            let task = Task { preamble: String::new(), entry: None, reference: None, tests };
            ensure!(
                sandbox.session()?.run(&task, &[""])? == [true],
                "a trial program was not confined"
            );
            Ok(sandbox)
        };
        open().map_err(|error| permanent!("no sandbox can be had for the `code` grader: {error:#}"))
    }

    /// Models often import NumPy, and other harnesses have it.
    pub fn warn_of_missing_numpy(&self) {
        if !self.python.has_numpy {
            tracing::warn!(
                "Python has no NumPy, so a program that imports it fails; install it, or set {VARIABLE}"
            );
        }
    }

    pub fn session(&self) -> anyhow::Result<Session> {
        let mut command = self.python.runner(&program_filter()?);
        confine(&mut command, &self.python.files())?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut runner = command.spawn().context("cannot start a confined Python")?;
        let mut lines = BufReader::new(runner.stdout.take().context("it has no output")?).lines();
        let (sender, messages) = channel();
        std::thread::spawn(move || lines.try_for_each(|line| sender.send(line.ok()?).ok()));
        Ok(Session { runner, messages })
    }
}

impl Session {
    /// Whether each program passes. After an error the session is of no more use.
    pub(super) fn run(&mut self, task: &Task, programs: &[&str]) -> anyhow::Result<Vec<bool>> {
        let mut job = serde_json::to_vec(&(task, programs))?;
        job.push(b'\n');
        if self.runner.stdin.as_mut().is_none_or(|input| input.write_all(&job).is_err()) {
            return Err(self.last_words());
        }
        let (mut running, mut idle, mut stopped) = (None, Duration::ZERO, None);
        loop {
            match self.messages.recv_timeout(TICK) {
                Ok(line) => match serde_json::from_str(&line)? {
                    Message::Running(pid) => (running, idle) = (pid, Duration::ZERO),
                    Message::Killed(pid) if stopped == Some(pid) => {}
                    Message::Killed(_) => {
                        bail!(
                            "a program was killed from outside, so it has no verdict; is memory short?"
                        )
                    }
                    Message::Passed(passed) if passed.len() == programs.len() => return Ok(passed),
                    Message::Passed(_) => bail!("the runner lost count of its programs"),
                    Message::Unusable(why) => {
                        return Err(permanent!("its tests cannot be run: {why}"));
                    }
                },
                Err(RecvTimeoutError::Timeout) => {
                    let Some(pid) = running else { continue };
                    let states = thread_states(pid);
                    if states.iter().all(|&state| state == 'S') {
                        idle += TICK;
                    }
                    if !states.is_empty() && (idle > IDLE || states.len() > THREADS) {
                        stopped = running.take();
                        kill(pid);
                    }
                }
                Err(RecvTimeoutError::Disconnected) => return Err(self.last_words()),
            }
        }
    }

    fn last_words(&mut self) -> anyhow::Error {
        kill(-self.runner.id().cast_signed());
        let mut said = String::new();
        self.runner.stderr.take().map(|errors| errors.take(2000).read_to_string(&mut said));
        anyhow::anyhow!("the confined Python ended with no verdict: {}", said.trim())
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        kill(-self.runner.id().cast_signed());
        let _ = self.runner.wait();
    }
}

/// A negative id names a whole group.
fn kill(pid: i32) {
    // SAFETY: `kill` takes no pointers.
    unsafe { libc::kill(pid, libc::SIGKILL) };
}

/// The kernel's letter for each thread of a process: `S` sleeps, and `R` runs or waits for a core.
fn thread_states(pid: i32) -> Vec<char> {
    let state = |thread: std::fs::DirEntry| {
        let stat = std::fs::read_to_string(thread.path().join("stat")).ok()?;
        stat.rsplit_once(") ")?.1.chars().next()
    };
    let threads = std::fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    // The first thread stays a zombie if it ends before the others.
    threads.filter_map(state).filter(|&state| state != 'Z').collect()
}

/// A program must meet its own limit before the container meets the kernel's, which kills the worker too.
fn parallelism() -> anyhow::Result<usize> {
    let cores = std::thread::available_parallelism()?.get();
    let limit = std::fs::read_to_string("/sys/fs/cgroup/memory.max").unwrap_or_default();
    let Ok(bytes) = limit.trim().parse::<u64>() else { return Ok(cores) };
    let fit = (bytes.saturating_sub(SPARE_BYTES) / MEMORY_BYTES) as usize;
    ensure!(
        fit > 0,
        "a program may take 4 GiB; raise this container's memory limit to 5Gi or more"
    );
    Ok(cores.min(fit))
}
