//! Real inference servers on loopback that serve the miniature reasoner.

use std::io::{Read, Seek};
use std::net::{TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use crate::repo;

const START: Duration = Duration::from_secs(420);

/// A server that is killed when dropped.
pub struct Server {
    pub port: u16,
    child: Child,
}

/// The miniature reasoner's folder with `model.gguf` in it.
pub fn mini_with_gguf() -> PathBuf {
    from_make("THINKCAP_MINI_GGUF_DIR")
}

/// The same for the one that spells its close out in several tokens.
pub fn spelled_with_gguf() -> PathBuf {
    format!("{}-spelled", mini_with_gguf().display()).into()
}

/// A path that the Makefile exports.
pub fn from_make(variable: &str) -> PathBuf {
    let path = std::env::var_os(variable);
    path.unwrap_or_else(|| panic!("{variable} is not set: run this suite with `make test-servers`"))
        .into()
}

impl Server {
    pub fn llamacpp(args: &[&str]) -> Self {
        Self::llamacpp_of(&mini_with_gguf(), args)
    }

    /// Serves the `model.gguf` of a folder.
    pub fn llamacpp_of(folder: &Path, args: &[&str]) -> Self {
        let mut command = Command::new(from_make("THINKCAP_LLAMA_SERVER"));
        command.arg("--model").arg(folder.join("model.gguf"));
        Self::start(command.args(["--host", "127.0.0.1", "--threads", "1"]).args(args))
    }

    pub fn vllm() -> Self {
        Self::start(Command::new(repo("scripts/serve_vllm.sh")).arg(mini_with_gguf()))
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// Returns once it listens, which may be before it has loaded the model.
    pub fn start(command: &mut Command) -> Self {
        let port =
            TcpListener::bind("127.0.0.1:0").and_then(|free| free.local_addr()).unwrap().port();
        let mut log = tempfile::tempfile().unwrap();
        command.args(["--port", &port.to_string()]).process_group(0);
        command.stdout(log.try_clone().unwrap()).stderr(log.try_clone().unwrap());
        let child = command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let (mut server, start) = (Self { port, child }, Instant::now());
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            if server.child.try_wait().unwrap().is_some() || start.elapsed() > START {
                let mut text = String::new();
                log.rewind().and_then(|()| log.read_to_string(&mut text)).unwrap();
                panic!("{command:?} did not start:\n{text}");
            }
            std::thread::sleep(Duration::from_millis(50));
        }
        server
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // SAFETY: this only sends a signal, to the group that the child leads. vLLM has children of its own.
        unsafe { libc::kill(-(self.child.id() as i32), libc::SIGKILL) };
        let _ = self.child.wait();
    }
}
